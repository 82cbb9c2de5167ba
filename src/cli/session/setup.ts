/** Decides the terms on which a process opens a session, from its options and what the session had before. */

import * as fs from "node:fs";
import { version } from "../../../package.json";
import { Failure } from "../../base/errors.ts";
import { restrictionsIn } from "../../host/background/terms.ts";
import { isUnfinished, type Setup } from "../../host/session.ts";
import { isStrict } from "../../policy/ruling.ts";
import type { ApprovalMode } from "../../protocol/view.ts";
import type { Hook } from "../../settings/hooks.ts";
import type { Policy } from "../../settings/policy.ts";
import type { Settings } from "../../settings/schema.ts";
import type { chooseBudgets } from "./budgets.ts";
import { chooseApprovalMode, chooseChecks, chooseLimits, isConfinedBy, loggableUrl } from "./configure.ts";
import type { ModelSlot } from "./model-slot.ts";
import type { OpenOptions } from "./open-options.ts";
import { folderOf, type Stored } from "./stored.ts";

function existingFolder(path = process.cwd()): string {
  if (fs.existsSync(path) && fs.statSync(path).isDirectory()) return fs.realpathSync(path);
  throw new Failure("usage", `${path} does not exist as a folder. Name the project's folder.`);
}

export function folderFor(
  stored: Stored | undefined,
  { given, folder, isServing }: OpenOptions,
  warn: (text: string) => void,
): string {
  if (given) return given.folder;
  return stored
    ? folderOf(stored, isServing && !folder ? undefined : existingFolder(folder), warn)
    : existingFolder(folder);
}

/** One that was chosen for the session, in place of the command line's. */
export function modelFor({ model, keepsTerms }: OpenOptions, stored: Stored | undefined): string | undefined {
  const latest = stored?.state.roles.lead?.model;
  return model ?? (keepsTerms && latest !== stored?.state.firstModel ? latest : undefined);
}

export function approvalModeFor(
  options: OpenOptions,
  stored: Stored | undefined,
  settings: Settings,
  policy: Policy,
): ApprovalMode {
  const { flags, isFinishing, isServing } = options;
  const isFlagged = options.keepsTerms === false && (flags.yolo || flags.approvalMode);
  // Only a stricter mode is inherited, and only by the work that it was chosen for.
  const goesOn = isFinishing || (stored && isUnfinished(stored.state));
  const strictMode = isStrict(stored?.state.approvalMode) ? stored?.state.approvalMode : undefined;
  // A program chooses a mode for each session, and has no way to give it again with a resume.
  const kept = options.keepsTerms ? stored?.state.approvalMode : undefined;
  const chosen = options.approvalMode ?? kept ?? (isServing && !isFlagged ? strictMode : undefined);
  const modeFlags = chosen ? { approvalMode: chosen, sandbox: isConfinedBy(flags) } : flags;
  return chooseApprovalMode(modeFlags, settings, policy, goesOn ? strictMode : undefined);
}

interface Found {
  folder: string;
  settings: Settings;
  slot: ModelSlot;
  money: ReturnType<typeof chooseBudgets>;
  hooks: readonly Hook[];
  approvalMode: ApprovalMode;
  isConfined: boolean;
  detect(): string[];
  warn(text: string): void;
}

export function setupOf(options: OpenOptions, stored: Stored | undefined, found: Found): Setup {
  const { flags, needs } = options;
  const isFinishing = options.isFinishing || options.keepsTerms;
  const { folder, settings, slot, money, hooks, approvalMode } = found;
  const earlier = stored?.state.setup;
  const contextTokens = slot.contextTokens ?? earlier?.limits.contextTokens ?? 0;
  const restrictions = needs.model ? restrictionsIn(flags.agentArgs ?? []) : (earlier?.restrictions ?? []);
  return {
    app: version,
    folder,
    limits: {
      ...chooseLimits(flags, settings, contextTokens, isFinishing ? earlier?.limits : undefined),
      budgets: money.budgets,
    },
    ...chooseChecks(flags, settings, earlier, {
      // The agent may have changed the very files that they are detected from.
      detect: stored && isUnfinished(stored.state) ? undefined : found.detect,
      warn: needs.commands ? found.warn : () => {},
    }),
    skipChecks:
      (options.keepsTerms && stored ? stored.state.skipChecks : flags.checks === false) ||
      flags.disableShell ||
      undefined,
    readOnly: flags.disableWrite || stored?.header.forkedFrom?.side || undefined,
    noShell: flags.disableShell,
    hooks: hooks.length > 0 ? [...new Set(hooks.map(({ event }) => event))] : undefined,
    solo: flags.children === false || settings.children === false || undefined,
    restrictions: restrictions.length > 0 ? restrictions : undefined,
    interactive: options.isInteractive,
    sandbox: found.isConfined,
    worktree: earlier?.worktree ?? flags.worktree ?? false,
    baseUrl: slot.choice ? loggableUrl(slot.choice.baseUrl) : earlier?.baseUrl,
    approvalMode,
    grants: flags.grant ?? earlier?.grants,
    givenBudgets: money.given,
    trusted: flags.trustWorkspace || undefined,
  };
}
