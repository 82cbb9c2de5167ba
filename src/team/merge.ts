/** The two halves of a merge. The first changes nothing, and the second is safe to repeat. */

import type { EffectContext } from "../agent/effect.ts";
import { freshLeadTree, workspaceOf } from "../agent/snapshots.ts";
import { Failure } from "../base/errors.ts";
import { listOf } from "../base/text.ts";
import { changedManifests, isLockfile } from "../checks/manifests.ts";
import type { Draft } from "../log/schema.ts";
import { type Child, hasUnmergedWork, limitsOf, type Merge } from "../log/state.ts";
import { admitChanges } from "../policy/files.ts";
import { branchOf, publish } from "./children.ts";
import { describeSize } from "./reports.ts";
import { validate } from "./validate.ts";

const IN_PLAN_MODE = "The user has turned plan mode on, so nothing can land. Merge it once that is off.";

function refusal(child: Child, reason: Draft<"merge.refused">["reason"], text: string): Draft {
  return { agent: child.name, type: "merge.refused", reason, text };
}

/** The combined tree, with the lead's version of any lockfile that conflicts; or why there is none. */
async function combine(
  context: EffectContext,
  child: Child,
  ours: string,
): Promise<{ tree: string; lockfiles: string[] } | string> {
  const { trees } = context.services.workspaces;
  const { base, tree: theirs = base } = child;
  const [marked, merged] = await Promise.all([
    trees.withConflictMarkers(base, theirs),
    trees.merge(base, ours, theirs),
  ]);
  const clashes = merged.conflicts.filter((path) => !isLockfile(path));
  const unresolved = marked.filter((path) => !isLockfile(path));
  if (unresolved.length > 0) return `It left conflict markers in: ${listOf(unresolved)}.`;
  if (clashes.length > 0)
    return `It conflicts with changes made since it started in: ${listOf(clashes)}. If those are not yours or another child's, they are the user's and must be kept.`;
  const lockfiles = [...new Set([...merged.conflicts, ...marked])];
  const restored = lockfiles.length > 0 ? await trees.diff(merged.tree, ours) : [];
  const tree = await trees.edit(
    merged.tree,
    restored.filter(({ path }) => lockfiles.includes(path)),
  );
  const obstacles = await (await workspaceOf(context, context.state.lead)).obstacles(ours, tree);
  if (obstacles.length > 0)
    return `It would overwrite files that are ignored, too large or not writable: ${listOf(obstacles)}.`;
  return { tree, lockfiles };
}

/** Why the rules keep this work out, if they do. */
async function objectionTo(
  { services, signal }: EffectContext,
  { name, base, tree = base }: Child,
): Promise<string | undefined> {
  const { gate, workspaces } = services;
  try {
    const paths = (await workspaces.trees.diff(base, tree)).map(({ path }) => path);
    return await admitChanges(gate, { agent: name, signal, reason: "Its work is being merged." }, paths);
  } catch (error) {
    if (error instanceof Failure && error.kind === "configuration") return error.message;
    throw error;
  }
}

export async function validateMerge(context: EffectContext, child: Child): Promise<Draft> {
  if (!hasUnmergedWork(child)) return refusal(child, "empty", "It has no changes that are not already merged.");
  if (context.state.planMode) return refusal(child, "busy", IN_PLAN_MODE);
  const objection = await objectionTo(context, child);
  if (objection) return refusal(child, "conflict", objection);
  const { trees } = context.services.workspaces;
  const checks = context.state.setup?.checks ?? [];
  const from = await freshLeadTree(context);
  const combined = await combine(context, child, from);
  if (typeof combined === "string") return refusal(child, "conflict", combined);
  const { tree, lockfiles } = combined;
  const manifests = [...new Set([...(await changedManifests(trees, from, tree)), ...lockfiles])];
  const checked = checks.length > 0;
  const verdict =
    checked || lockfiles.length > 0 ? await validate(context, child.name, from, tree, manifests) : { tree };
  if ("text" in verdict) {
    const where = verdict.failure === "checks" ? "With its changes added to the workspace, " : "";
    return refusal(child, verdict.failure, where + verdict.text);
  }
  const text = [
    `${describeSize(await trees.size(from, verdict.tree))}.`,
    checked
      ? `Checks passed on the combined tree: ${checks.join("; ")}.`
      : "This is unchecked: no checks are configured.",
    ...(child.conflicts.length > 0
      ? [`It settled conflicts in ${listOf(child.conflicts)}: tell the user to review those.`]
      : []),
    ...(lockfiles.length > 0 ? [`Regenerated after a conflict: ${listOf(lockfiles)}.`] : []),
    ...(manifests.length > 0 ? [`Dependencies changed (${listOf(manifests)}): tell the user to reinstall them.`] : []),
  ].join(" ");
  return {
    agent: child.name,
    type: "merge.validated",
    from,
    to: verdict.tree,
    checked,
    manifests: manifests.length > 0 ? manifests : undefined,
    text,
  };
}

export async function landMerge(
  context: EffectContext,
  child: Child,
  { attempt, validated }: Required<Merge>,
): Promise<Draft> {
  const { state, services } = context;
  const { trees } = services.workspaces;
  const { from, to, orphaned } = validated;
  const workspace = await workspaceOf(context, state.lead);
  const drift = await trees.diff(from, (await workspace.snapshot()).tree);
  const wanted = new Map(
    (orphaned ? await trees.diff(from, to) : []).map(({ path, after }) => [path, JSON.stringify(after)]),
  );
  // Once any of it is on disk, the only way to a whole tree is forwards.
  const hasBegun = drift.some(({ path, after }) => wanted.get(path) === JSON.stringify(after));
  if (state.planMode && !hasBegun) return refusal(child, "busy", IN_PLAN_MODE);
  // An ignored file that has appeared in the way shows in no snapshot.
  const moved = drift.length > 0 ? drift.map(({ path }) => path) : await workspace.obstacles(from, to);
  if (moved.length > 0 && !hasBegun) {
    const paths = moved.slice(0, 20);
    if (attempt < limitsOf(state).mergeAttempts) return { agent: child.name, type: "merge.stale", paths };
    return refusal(
      child,
      "busy",
      `The workspace changed during each of ${attempt} attempts, last in: ${listOf(paths)}. Stop what is writing there, or ignore those files in git, and merge again.`,
    );
  }
  const skipped = await workspace.apply(from, to);
  if (skipped.length > 0) {
    const text = `${validated.text} But these were edited by hand in the middle of the merge and were left alone: ${listOf(skipped)}. The child's versions are on ${child.result?.branch ?? "its branch"}.`;
    return { agent: child.name, type: "merge.landed", text };
  }
  await publish(context, { ...branchOf(services.session, child.name, child.spawned), base: to, tree: to, subject: "" });
  return { agent: child.name, type: "merge.landed", text: validated.text };
}
