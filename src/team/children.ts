/** Getting a child its worktree, and putting its work away when it ends. */

import { contextPack } from "../agent/atlas-tools.ts";
import { briefing, unread } from "../agent/briefing.ts";
import type { EffectContext } from "../agent/effect.ts";
import { extensionPins } from "../agent/extensions.ts";
import { childStartNote } from "../agent/hooks/turns.ts";
import { offerMcp } from "../agent/mcp-tools.ts";
import { Failure, isDiskFull, messageOf } from "../base/errors.ts";
import { listOf, oneLine } from "../base/text.ts";
import type { Draft } from "../log/schema.ts";
import { type Child, isActive, keepsNothing, LEAD } from "../log/state.ts";
import { privateIn } from "../policy/files.ts";
import type { Work } from "../workspace/workspace.ts";
import { installDependencies } from "./checker.ts";
import { showExhibits } from "./exhibits.ts";
import { describeFinish } from "./reports.ts";

export function branchOf(session: string, name: string, spawned = 0): Pick<Work, "branch" | "id"> {
  return { branch: `divisi/${session}/${name}`, id: `${session}/${spawned}` };
}

/** A child that goes back to work needs what has landed since, or it could not repair a clash with it. */
async function catchUp(
  { state, services }: EffectContext,
  child: Child,
): Promise<{ base: string; tree: string; conflicts?: string[]; note?: string }> {
  const [own, base] = [child.tree ?? child.base, state.lead.tree];
  const on = child.reviewer?.on;
  if (on) return { base: on.base, tree: on.tree };
  if (base && keepsNothing(child) && (child.behind || !child.base))
    return { base, tree: base, note: "Your copy now has the lead's latest files." };
  if (!child.behind || !base || base === child.base) return { base: child.base, tree: own };
  const { trees } = services.workspaces;
  const merged = await trees.merge(child.base, base, own);
  const marked = merged.conflicts.length > 0 ? await trees.withConflictMarkers(base, merged.tree) : [];
  // A conflict that shows no marker, as in a binary or a deleted file, would otherwise pass as resolved.
  const unmarked = merged.conflicts.filter((path) => !marked.includes(path));
  const restored = unmarked.length > 0 ? await trees.diff(merged.tree, base) : [];
  const tree = await trees.edit(
    merged.tree,
    restored.filter(({ path }) => unmarked.includes(path)),
  );
  const arrived = (await trees.diff(child.base, base))
    .map(({ path }) => path)
    .filter((path) => !child.touched.includes(path) || merged.conflicts.includes(path));
  const notes = [
    arrived.length > 0 &&
      `Your copy now also has what changed in the lead's workspace since you began: ${listOf(arrived)}. Some of that may be the user's own uncommitted work, which you must keep.`,
    marked.length > 0 &&
      `Resolve the conflict markers in: ${listOf(marked)}. The workspace's lines come first, then yours. Keep the intent of both.`,
    unmarked.length > 0 &&
      `Your changes to these files could not be combined, so they now have the workspace's version: ${listOf(unmarked)}. Do not overwrite that; say in your report what is left undone.`,
  ];
  return {
    base,
    tree,
    conflicts: merged.conflicts.length > 0 ? merged.conflicts : undefined,
    note: notes.filter(Boolean).join("\n") || undefined,
  };
}

export async function prepareChild(context: EffectContext, child: Child): Promise<Draft> {
  const { state, services, signal } = context;
  try {
    const { base, tree, conflicts, note } = await catchUp(context, child);
    await services.mcp?.release(child.name);
    // Made while the worktree is, and never rejects.
    const pack = contextPack(context, child, tree);
    const workspace = await services.workspaces.checkOut(child.name, base, tree, signal);
    const failure = await installDependencies(context, child.name, workspace, tree);
    const { tools } = await offerMcp(context, child, workspace);
    const isPrivate = await privateIn(services.gate, workspace.view);
    const extensions = await extensionPins(context, child, workspace.view);
    const briefed = unread({ ...briefing(state, child.pins, workspace, isPrivate), ...extensions }, child.pins);
    const shown = await showExhibits(context, child, workspace.view);
    const text = [
      briefed?.text,
      await pack,
      shown,
      await childStartNote(context, child, workspace),
      note,
      failure && `Installing dependencies went wrong. ${failure}`,
    ]
      .filter(Boolean)
      .join("\n\n");
    return { agent: child.name, type: "child.ready", base, tree, conflicts, text, pins: briefed?.pins, tools };
  } catch (error) {
    if (!(error instanceof Failure) || isDiskFull(error)) throw error;
    return {
      agent: child.name,
      type: "agent.halted",
      reason: "setup",
      text: `Its worktree could not be set up. ${error.message}`,
    };
  }
}

/** The work is safe in a snapshot either way, so a branch that cannot be written is reported and no more. */
export async function publish({ services }: EffectContext, work: Work): Promise<{ branch?: string; problem?: string }> {
  try {
    if (work.tree !== work.base) return { branch: await services.workspaces.publish(work) };
    await services.workspaces.unpublish(work);
    return {};
  } catch (error) {
    if (!(error instanceof Failure) || isDiskFull(error)) throw error;
    return { problem: `The branch ${work.branch} could not be written: ${messageOf(error)}` };
  }
}

/** The event that stops a child, unless it is not at work or is stopping already. */
export function orderToStop(child: Child): Draft<"agent.halted"> | undefined {
  if (!isActive(child) || child.halt || child.status === "ending") return undefined;
  return { agent: child.name, type: "agent.halted", reason: "stopped", text: "" };
}

export async function finishChild(context: EffectContext, child: Child): Promise<Draft> {
  const { session, workspaces } = context.services;
  const { name, base } = child;
  const { tree = base, uncovered = [] } = keepsNothing(child) ? {} : child;
  await context.services.mcp?.release(name);
  const [size, { branch, problem }, keptAt] = await Promise.all([
    workspaces.trees.size(base, tree),
    publish(context, {
      ...branchOf(session, name, child.spawned),
      base,
      tree,
      subject: `${name}: ${oneLine(child.task, 60)}`,
    }),
    workspaces.release(name, uncovered.length > 0),
  ]);
  const remarks = [
    ...(problem ? [`${problem} The work is saved and can still be merged.`] : []),
    ...(keptAt
      ? [`Too large, or a repository of its own, and so not mergeable: ${listOf(uncovered)}. Kept in ${keptAt}.`]
      : []),
  ];
  return { agent: name, type: "child.finished", size, branch, text: describeFinish(child, size, remarks) };
}

export async function publishLead(context: EffectContext, base: string, tree: string): Promise<Draft> {
  const subject = oneLine(context.state.lead.requests[0] ?? "Work by Divisi", 70);
  const published = await publish(context, { ...branchOf(context.services.session, LEAD), base, tree, subject });
  return { agent: LEAD, type: "branch.published", tree, ...published };
}
