/** Runs the project's checks on a snapshot, in a worktree of their own. */

import type { EffectContext } from "../agent/effect.ts";
import { Failure, isDiskFull } from "../base/errors.ts";
import { describeFailure, runCheck } from "../checks/checks.ts";
import { changedManifests, installsFor, isLockfile } from "../checks/manifests.ts";
import type { Draft } from "../log/schema.ts";
import { LEAD } from "../log/state.ts";
import { runForUser } from "../policy/commands.ts";
import type { RunOptions, Shell } from "../sandbox/shell.ts";
import { CHECKER, type Workspace } from "../workspace/workspace.ts";

export type Verdict = { tree: string; failure?: undefined } | { failure: "setup" | "checks"; text: string };

/** Runs and logs one command. Returns what went wrong, if anything did. */
async function run(
  { services, signal, record }: EffectContext,
  subject: { agent: string; tree: string; workspace: Workspace },
  command: string,
  options: Pick<RunOptions, "folder" | "env">,
): Promise<string | undefined> {
  const { agent, tree, workspace } = subject;
  const order = { agent, from: "check", reason: "It is one of the project's checks or installs." } as const;
  const shell: Pick<Shell, "run"> = { run: (text, how) => runForUser(services.gate, workspace, text, how, order) };
  const result = await runCheck(shell, command, services.clock, {
    ...options,
    signal,
    timeoutMs: services.checkTimeoutMs,
  });
  await record({ agent, type: "check.ran", tree, ...result });
  return result.passed ? undefined : describeFailure(result);
}

/** Brings a worktree's dependencies up to date with manifests that the user's own install does not reflect. */
export async function installDependencies(
  context: EffectContext,
  agent: string,
  workspace: Workspace,
  tree: string,
  changed: readonly string[] = [],
): Promise<string | undefined> {
  const { install, workspaces } = context.services;
  const { leadBranch, changedManifests: landed } = context.state;
  // Dependencies come from the user's folder, which never gets what a lead with its own worktree installs.
  const byLead = leadBranch ? await changedManifests(workspaces.trees, leadBranch.base, tree) : [];
  const manifests = [...new Set([...landed, ...byLead, ...changed])];
  if (manifests.length === 0) return undefined;
  const installs = install
    ? [{ folder: ".", command: install }]
    : installsFor(manifests, await workspaces.trees.list(tree));
  for (const { folder, command } of installs) {
    const failure = await run(context, { agent, tree, workspace }, command, { folder });
    if (failure) return failure;
  }
  return undefined;
}

async function openChecker(
  { services, signal }: EffectContext,
  base: string,
  tree: string,
): Promise<Workspace | string> {
  try {
    return await services.workspaces.checkOut(CHECKER, base, tree, signal);
  } catch (error) {
    if (!(error instanceof Failure) || isDiskFull(error)) throw error;
    return error.message;
  }
}

/** The tree in a passing verdict is `candidate` with any lockfiles that installing brought up to date. */
export async function validate(
  context: EffectContext,
  agent: string,
  base: string,
  candidate: string,
  manifests: readonly string[],
): Promise<Verdict> {
  const { trees } = context.services.workspaces;
  const workspace = await openChecker(context, base, candidate);
  if (typeof workspace === "string") return { failure: "setup", text: `The checks could not be set up. ${workspace}` };
  const installFailure = await installDependencies(context, agent, workspace, candidate, manifests);
  if (installFailure)
    return { failure: "setup", text: `Dependencies could not be installed, so no check ran. ${installFailure}` };
  const installed = manifests.length > 0 ? await trees.diff(candidate, (await workspace.snapshot()).tree) : [];
  const tree = await trees.edit(
    candidate,
    installed.filter(({ path, before }) => before && isLockfile(path)),
  );
  for (const command of context.state.setup?.checks ?? []) {
    // Test runners that would otherwise watch for changes run once when CI is set.
    const failure = await run(context, { agent, tree, workspace }, command, { env: { CI: "true" } });
    if (failure) return { failure: "checks", text: failure };
  }
  return { tree };
}

export async function verifyLead(context: EffectContext, tree: string): Promise<Draft> {
  const verdict = await validate(context, LEAD, context.state.turn?.startTree ?? tree, tree, []);
  return { agent: LEAD, type: "verify.ended", passed: !verdict.failure, text: verdict.failure ? verdict.text : "" };
}
