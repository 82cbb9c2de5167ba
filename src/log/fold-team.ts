/** How events move children and merges along. */
import { remember, startOver } from "./conversation.ts";
import type { Event, EventType } from "./schema.ts";
import { type Child, childNamed, DIVISI, isQueuedToMerge, LEAD, newAgent, type State } from "./state.ts";

export type TeamEvent = Event<Extract<EventType, `child.${string}` | `merge.${string}`>>;

/** A finished child that has something new to read goes back to work. */
export function wake(state: State, child: Child): void {
  if (child.paused) startOver(child);
  child.paused = undefined;
  if (child.status !== "finished") return;
  startOver(child);
  Object.assign(child, { episode: child.episode + 1, discarded: undefined, landedFrom: undefined });
  Object.assign(child, { status: "queued", behind: true, result: undefined, merge: undefined });
  if (state.turn?.status === "halting") child.halt = { reason: "interrupted", text: "" };
}

function onSpawned(state: State, { agent: name, seq, task, base, grants }: Event<"child.spawned">): void {
  const child: Child = {
    ...newAgent(name),
    spawned: seq,
    task,
    grants,
    status: "queued",
    base,
    tree: base,
    behind: false,
    episode: 0,
    touched: [],
    conflicts: [],
  };
  child.inbox.push({ from: LEAD, text: task });
  remember(child, task);
  // The name is taken only if the record that freed it was lost.
  state.children = [...state.children.filter((each) => each.name !== name), child];
  if (state.turn) state.turn.spawns++;
}

function onReady(child: Child, { base, tree, conflicts = [], text, pins }: Event<"child.ready">): void {
  Object.assign(child, { status: "running", base, tree, behind: false, dirty: undefined });
  Object.assign(child.pins, pins);
  child.conflicts = [...new Set([...child.conflicts, ...conflicts])];
  if (text) child.inbox.unshift({ from: DIVISI, text });
}

function onLanded(state: State, child: Child, text: string): void {
  const validated = state.merge?.validated;
  state.merge = undefined;
  if (!validated) return;
  const { to, checked, manifests = [] } = validated;
  child.merge = { landed: true, checked, text };
  Object.assign(child, { landedFrom: child.base, base: child.tree ?? child.base });
  if (child.result) child.result.branch = undefined;
  state.lead.tree = to;
  state.verdict = checked ? { tree: to, passed: true, text: "", told: false } : undefined;
  if (state.turn) state.turn.manifests = [...new Set([...(state.turn.manifests ?? []), ...manifests])];
  if (state.turn) state.turn.resolved = [...new Set([...(state.turn.resolved ?? []), ...child.conflicts.splice(0)])];
  state.changedManifests = [...new Set([...state.changedManifests, ...manifests])];
}

function applyToChild(
  state: State,
  child: Child,
  event: Exclude<TeamEvent, Event<"child.spawned" | "merge.queued">>,
): void {
  switch (event.type) {
    case "child.started":
      Object.assign(child, { status: "preparing", startedAt: event.time, finishedAt: undefined });
      break;
    case "child.ready":
      onReady(child, event);
      break;
    case "child.paused":
      Object.assign(child, { paused: true, asking: undefined });
      break;
    case "child.discarded":
      // Ending again with no changes deletes its branch.
      Object.assign(child, {
        status: "ending",
        tree: child.base,
        discarded: true,
        merge: undefined,
        result: undefined,
        touched: [],
      });
      break;
    case "child.ending":
      child.status = "ending";
      break;
    case "child.finished":
      Object.assign(child, { status: "finished", finishedAt: child.finishedAt ?? event.time });
      child.result = {
        size: event.size,
        branch: event.branch,
        text: event.text,
        reported: child.discarded ?? child.result?.reported ?? false,
      };
      if (!child.halt && child.inbox.length > 0) wake(state, child);
      break;
    case "child.retired":
      state.children = state.children.filter((each) => each !== child);
      // It can be in the merge queue only if the records of its merge were lost, and would block it for good.
      state.mergeQueue = state.mergeQueue.filter(({ name }) => name !== child.name);
      if (state.merge?.name === child.name) state.merge = undefined;
      break;
    case "merge.started": {
      const entry = state.mergeQueue.find(({ name }) => name === child.name);
      state.mergeQueue = state.mergeQueue.filter((each) => each !== entry);
      state.merge = { attempt: 1, byUser: false, ...entry, name: child.name, seq: event.seq };
      break;
    }
    case "merge.validated": {
      const { from, to, checked, manifests, text } = event;
      if (state.merge) state.merge.validated = { from, to, checked, manifests, text };
      break;
    }
    case "merge.stale": {
      const { attempt = 1, byUser = false } = state.merge ?? {};
      state.mergeQueue.unshift({ name: child.name, attempt: attempt + 1, byUser });
      state.merge = undefined;
      break;
    }
    case "merge.landed":
      onLanded(state, child, event.text);
      break;
    case "merge.refused":
      child.merge = { landed: false, checked: event.reason === "checks", text: event.text };
      if (state.turn && event.reason === "checks") state.turn.hasRedMerge = true;
      state.merge = undefined;
      break;
    default:
      event satisfies never;
  }
}

export function applyTeamEvent(state: State, event: TeamEvent): void {
  if (event.type === "child.spawned") {
    onSpawned(state, event);
  } else if (event.type === "merge.queued") {
    for (const name of event.names) {
      if (!childNamed(state, name) || isQueuedToMerge(state, name)) continue;
      state.mergeQueue.push({ name, attempt: 1, byUser: event.cause === undefined });
    }
  } else {
    const child = childNamed(state, event.agent);
    if (child) applyToChild(state, child, event);
  }
}
