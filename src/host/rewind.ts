/** Works out what going back to a safe point would change, and goes back. */
import { describeChange } from "../agent/run-tool.ts";
import { takeSnapshot, workspaceOf } from "../agent/snapshots.ts";
import { listOf } from "../base/text.ts";
import { History } from "../log/history.ts";
import type { Draft } from "../log/schema.ts";
import { hasUnmergedWork, LEAD } from "../log/state.ts";
import type { Change } from "../workspace/workspace.ts";
import { editedSinceWritten, keepHandEdits, spareUnseen } from "./hand-edits.ts";
import type { Session } from "./session.ts";
import { pointNamed, readTimeline, type SafePoint, type Timeline } from "./timeline.ts";

export interface RewindScope {
  conversation: boolean;
  files: boolean;
}

export interface RewindPlan {
  point: SafePoint;
  scope: RewindScope;
  changes: Change[];
  /** Files edited by hand since the point: those whose edits survive, and those whose edits clash with going back. */
  kept: string[];
  overwritten: string[];
  /** Files that go back although a crash left it unknown whether an agent or the user changed them. */
  unsure: string[];
  /** What no snapshot holds, and a rewind therefore leaves alone. */
  uncovered: string[];
  /** Branches with the unmerged work of children that the conversation will forget. */
  branches: string[];
  files?: { from: string; to: string };
  /** The present versions of ignored files, to be logged so that the rewind can be undone. */
  saves: Draft<"file.saved">[];
}

async function planFiles(session: Session, timeline: Timeline, plan: RewindPlan): Promise<void> {
  const { trees } = session.services.workspaces;
  const { files, seq } = plan.point;
  const now = session.state.lead.tree;
  if (!files || !now) return;
  const { tree, kept, overwritten } = await keepHandEdits(
    trees,
    files.tree,
    timeline.handEdits.filter((edit) => edit.seq > files.seq),
  );
  const earliest = new Map(
    timeline.saved
      .filter((each) => each.seq > seq && !each.written)
      .reverse()
      .map(({ path, version }) => [path, version]),
  );
  const workspace = await workspaceOf(session, session.state.lead);
  for (const path of earliest.keys())
    plan.saves.push({ agent: LEAD, type: "file.saved", path, version: await workspace.save(path) });
  const from = await trees.edit(
    now,
    plan.saves.map(({ path, version }) => ({ path, after: version })),
  );
  const to = await trees.edit(
    await spareUnseen(trees, now, tree, files.uncovered),
    Array.from(earliest, ([path, after]) => ({ path, after })),
  );
  const changes = await trees.diff(from, to);
  const isChanged = (path: string): boolean => changes.some((change) => change.path === path);
  const unsure = new Set<string>();
  for (const edit of timeline.unsure.filter((each) => each.seq > files.seq))
    for (const { path } of await trees.diff(edit.from, edit.to)) unsure.add(path);
  overwritten.push(
    ...editedSinceWritten([...timeline.saved.filter((each) => each.seq > seq), ...plan.saves]).filter(isChanged),
  );
  Object.assign(plan, {
    files: { from, to },
    changes,
    kept,
    overwritten,
    unsure: [...unsure].filter(isChanged),
    uncovered: session.state.lead.uncovered,
  });
}

async function savePresent(session: Session): Promise<Timeline> {
  await session.quiesce();
  const snapshot = await takeSnapshot(session, session.state.lead, true);
  if (snapshot.tree !== session.state.lead.tree || snapshot.uncovered) await session.apply(snapshot);
  return readTimeline(session.place);
}

async function planTo(session: Session, timeline: Timeline, point: SafePoint, scope: RewindScope): Promise<RewindPlan> {
  const forgotten = session.state.children.filter(
    (child) => scope.conversation && child.spawned > point.seq && hasUnmergedWork(child),
  );
  const branches = forgotten.flatMap(({ result }) => result?.branch ?? []);
  const plan: RewindPlan = {
    point,
    scope,
    changes: [],
    kept: [],
    overwritten: [],
    unsure: [],
    uncovered: [],
    branches,
    saves: [],
  };
  if (scope.files) await planFiles(session, timeline, plan);
  return plan;
}

/** Saves the present state and works out what going back would change. It changes no file. */
export async function planRewind(session: Session, id: string, scope: RewindScope): Promise<RewindPlan> {
  pointNamed(readTimeline(session.place), id);
  const timeline = await savePresent(session);
  return planTo(session, timeline, pointNamed(timeline, id), scope);
}

/** The same for many points, oldest first: the latest steps, and the latest prompts and rewinds. */
export async function planRewinds(session: Session, pointsMax: number): Promise<RewindPlan[]> {
  const timeline = await savePresent(session);
  const latest = (isStep: boolean): SafePoint[] =>
    timeline.points.filter(({ kind }) => (kind === "step") === isStep).slice(-pointsMax / 2);
  const plans: RewindPlan[] = [];
  for (const point of [...latest(true), ...latest(false)].sort((a, b) => a.seq - b.seq)) {
    plans.push(await planTo(session, timeline, point, { conversation: true, files: true }));
  }
  return plans;
}

/** Returns the point that undoes it. */
export async function rewind(session: Session, { point, scope, files, saves, changes }: RewindPlan): Promise<number> {
  const undo = session.state.seq;
  const earlier = scope.conversation ? new History(session.place).upTo(point.seq) : undefined;
  for (const save of saves) await session.apply(save);
  await session.apply(
    { agent: LEAD, type: "rewind.started", point: point.seq, conversation: scope.conversation, files },
    earlier,
  );
  for (const { path } of saves) {
    const version = await (await workspaceOf(session, session.state.lead)).save(path);
    await session.apply({ agent: LEAD, type: "file.saved", path, version, written: true });
  }
  if (!scope.conversation && changes.length > 0) {
    await session.tellLead(
      `The user has taken the files back to an earlier state: ${listOf(changes.map(describeChange), 50)}. Later edits to them are undone, so read them again.`,
    );
  } else if (!scope.files && point.files && point.files.tree !== session.state.lead.tree) {
    await session.tellLead(
      "The files have changed since this point in the conversation. Read them again before relying on them.",
    );
  }
  return undo;
}

/** Takes an interrupted turn's prompt out of the conversation, unless the model has acted on it. */
export async function retractTurn(session: Session, id: string): Promise<boolean> {
  const { turn, lead } = session.state;
  if (turn?.id !== id || turn.outcome !== "interrupted" || turn.job || lead.steps > 0 || turn.usage.input > 0)
    return false;
  await rewind(session, await planRewind(session, String(turn.seq - 1), { conversation: true, files: false }));
  return true;
}
