/** Decides each option of a run: from a flag, else the environment, else the session or the settings. */

import { availableParallelism } from "node:os";
import { systemClock } from "../../base/clock.ts";
import { Failure } from "../../base/errors.ts";
import { requireReachable } from "../../base/offline.ts";
import { credentialsPath, type Environment, foldersFor } from "../../base/paths.ts";
import type { Setup } from "../../host/session.ts";
import type { Limits } from "../../log/schema.ts";
import type { State } from "../../log/state.ts";
import { modelNames } from "../../models/catalog.ts";
import { connectModel } from "../../models/connect.ts";
import { LOCAL_PROVIDERS, withLocal } from "../../models/local/index.ts";
import type { Model } from "../../models/model.ts";
import { HOSTS, own, providerOf } from "../../models/providers.ts";
import {
  baseUrlOf,
  idOf,
  isLocalModel,
  keyVariablesOf,
  type ModelChoice,
  selectModel,
  UnknownProvider,
  type Wanted,
} from "../../models/select.ts";
import type { ApprovalMode, Effort } from "../../protocol/view.ts";
import { accountOf, readKeys } from "../../settings/credentials.ts";
import { isSameProvider } from "../../settings/load.ts";
import type { Endpoints } from "../../settings/model-schema.ts";
import { type Policy, requireMode } from "../../settings/policy.ts";
import type { Settings } from "../../settings/schema.ts";
import type { BudgetFlag } from "./budgets.ts";

export interface Flags {
  model?: string;
  baseUrl?: string;
  check?: string[];
  /** False with --no-checks. */
  checks?: boolean;
  review?: boolean;
  reviewer?: string[];
  /** False with --no-hooks. */
  hooks?: boolean;
  /** False with --no-children. */
  children?: boolean;
  maxAgents?: number;
  maxSteps?: number;
  worktree?: boolean;
  sandbox?: boolean;
  yolo?: boolean;
  approvalMode?: ApprovalMode;
  trustWorkspace?: boolean;
  allowHost?: string[];
  grant?: string[];
  budget?: BudgetFlag;
  childBudget?: BudgetFlag;
  peers?: Settings["peers"];
  effort?: Effort;
  /** False with --no-fallback. */
  fallback?: string[] | false;
  disableWrite?: boolean;
  disableShell?: boolean;
  /** Those of `withAgentFlags`, as they were typed. */
  agentArgs?: string[];
  detach?: boolean;
}

const CONTEXT_TOKENS_MIN = 1000;
const COMPACT_AT_SHARE = 0.8;

export const FIXED_LIMITS = {
  repeatsToWarn: 4,
  repeatsToStop: 8,
  nudges: 2,
  overflows: 3,
  checkRounds: 3,
  mergeAttempts: 4,
  crashes: 3,
  restingChildren: 32,
  team: { checkers: Math.max(2, Math.min(8, availableParallelism() >> 1)), batch: 32, repairs: 2 },
};

function contextWindow(env: Environment, fromSettings: number | undefined): number | undefined {
  const given = env.DIVISI_CONTEXT_WINDOW?.trim();
  if (!given) return fromSettings;
  if (/^\d{1,10}$/.test(given) && Number(given) >= CONTEXT_TOKENS_MIN) return Number(given);
  throw new Failure(
    "configuration",
    `DIVISI_CONTEXT_WINDOW is "${given}". Set it to a number of tokens, at least ${CONTEXT_TOKENS_MIN}, such as 128000.`,
  );
}

/** An address belongs with the provider that it was given for, or another's key could go to the wrong server. */
function inheritedUrl(model: string | undefined, settings: Settings, earlier?: Readonly<State>): string | undefined {
  const hasOwn = own(settings.providers, providerOf(model))?.baseUrl !== undefined;
  const isDescribed = settings.model ? isSameProvider(settings.model, model) : !hasOwn;
  const fromSettings = isDescribed ? settings.baseUrl : undefined;
  const fromSession = isSameProvider(earlier?.roles.lead?.model, model) ? earlier?.setup?.baseUrl : undefined;
  // Settings for this very model come first, so that correcting them repairs a session.
  return settings.model === model ? (fromSettings ?? fromSession) : (fromSession ?? fromSettings);
}

export const isConfinedBy = ({ sandbox, yolo }: Pick<Flags, "sandbox" | "yolo">): boolean => sandbox !== false && !yolo;

/** Throws if the flags ask for what the administrator has ruled out. */
export function chooseApprovalMode(
  flags: Pick<Flags, "approvalMode" | "sandbox" | "yolo">,
  settings: Settings,
  { enforce }: Pick<Policy, "enforce">,
  carried?: ApprovalMode,
): ApprovalMode {
  if (enforce.sandbox && !isConfinedBy(flags))
    throw new Failure(
      "configuration",
      `Your administrator requires the sandbox. Leave out ${flags.yolo ? "--yolo" : "--no-sandbox"}.`,
    );
  const flagged = flags.yolo ? "allowAll" : flags.approvalMode;
  if (flagged) requireMode(enforce, flagged);
  const wanted = flagged ?? carried ?? settings.approvalMode ?? "onRequest";
  return enforce.approvalModes?.includes(wanted) === false ? (enforce.approvalModes[0] ?? wanted) : wanted;
}

function hasKeyInEnvironment(provider: string, env: Environment, providers?: Endpoints): boolean {
  return keyVariablesOf(provider, providers).some((variable) => env[variable]?.trim());
}

function hasKeyFor(model: string, env: Environment): boolean {
  const provider = providerOf(model);
  return hasKeyInEnvironment(provider, env) || Object.hasOwn(readKeys(foldersFor(env)), provider);
}

/** False on a first run, when nothing says which model to use. */
export function isModelWanted(flags: Flags, env: Environment, settings: Settings): boolean {
  return (
    !!(flags.model || env.DIVISI_MODEL || settings.model) ||
    Object.entries(HOSTS).some(([provider, { defaultId }]) => defaultId && hasKeyInEnvironment(provider, env))
  );
}

/** A client may name only a provider, or only a model. `usual` is the model that it would get otherwise. */
export function nameModel(
  provider: string | undefined,
  id: string | undefined,
  usual: string | undefined,
): string | undefined {
  const [usualProvider] = usual?.split("/") ?? [];
  if (provider && id) return id.startsWith(`${provider}/`) ? id : `${provider}/${id}`;
  if (provider) return provider === usualProvider ? usual : `${provider}/${own(HOSTS, provider)?.defaultId ?? ""}`;
  if (!id) return undefined;
  if (usual === `${usualProvider}/${id}`) return usual;
  if (id.includes("/")) return id;
  const sellers = modelNames(process.env).filter((name) => idOf(name) === id);
  if (sellers.includes(`${usualProvider}/${id}`)) return `${usualProvider}/${id}`;
  const known = sellers.find((name) => !usual || hasKeyFor(name, process.env));
  return known ?? (usualProvider ? `${usualProvider}/${id}` : id);
}

/** The account under which a key is stored. However an address is spelt, it is the one that requests go to. */
export function accountFor({ model, baseUrl, providers, env }: Wanted): string {
  const choice = selectModel({ model, baseUrl, providers, env: { ...env, DIVISI_API_KEY: "not-sent" } });
  // Settings and variables can move a provider, and its key must not follow.
  const isMovable = choice.address !== own(HOSTS, choice.provider)?.address && !choice.aws;
  return accountOf(choice.provider, choice.baseUrl ?? (isMovable ? choice.address : undefined));
}

function storedKey(wanted: Wanted): string | undefined {
  const { model, env, providers } = wanted;
  const provider = providerOf(model);
  if (!provider || env.DIVISI_API_KEY?.trim() || hasKeyInEnvironment(provider, env, providers)) return undefined;
  const keys = readKeys(foldersFor(env));
  return Object.keys(keys).length > 0 ? keys[accountFor(wanted)] : undefined;
}

/** Among these the DIVISI_ variables have always gone with --model, whatever DIVISI_MODEL says, and scripts rely on it. */
const TAKE_ANY_VARIABLES = ["anthropic", "openai", "google", "meta", "compat", ...LOCAL_PROVIDERS];

/** Leaves out an address and a key that were meant for another provider. */
function environmentFor(model: string | undefined, env: Environment, { providers }: Settings): Environment {
  const endpoint = own(providers, providerOf(model));
  const shares = (name: string): boolean =>
    TAKE_ANY_VARIABLES.includes(providerOf(name)) && !own(providers, providerOf(name))?.baseUrl;
  if (!model || (shares(model) && shares(env.DIVISI_MODEL || model))) return env;
  const isForAnother = env.DIVISI_MODEL
    ? !isSameProvider(env.DIVISI_MODEL, model)
    : endpoint?.baseUrl && env.DIVISI_BASE_URL;
  return isForAnother ? { ...env, DIVISI_BASE_URL: undefined, DIVISI_API_KEY: undefined } : env;
}

export function chooseModel(
  flags: Flags,
  whole: Environment,
  settings: Settings,
  earlier?: Readonly<State>,
): ModelChoice {
  const named = flags.model ?? (whole.DIVISI_MODEL || undefined);
  const sessions = earlier?.roles.lead?.model;
  const model = named ?? sessions ?? settings.model;
  const env = environmentFor(model, whole, settings);
  const { providers } = settings;
  const baseUrl = flags.baseUrl ?? (env.DIVISI_BASE_URL || inheritedUrl(model, settings, earlier));
  const described = own(own(providers, providerOf(model))?.models, idOf(model ?? ""))?.contextWindow;
  const contextTokens =
    contextWindow(env, described ?? settings.contextWindow) ??
    // A local server says what it has now.
    (model === sessions && !isLocalModel(model ?? "") ? earlier?.setup?.limits.contextTokens : undefined);
  try {
    const wanted = { model, baseUrl, contextTokens, providers, env };
    const key = storedKey(wanted);
    const choice = selectModel(key ? { ...wanted, env: { ...env, DIVISI_API_KEY: key } } : wanted);
    if (baseUrlOf(choice)) requireReachable(baseUrlOf(choice), choice.name);
    return key ? { ...choice, keyVariable: credentialsPath(foldersFor(env)) } : choice;
  } catch (error) {
    if (!(error instanceof UnknownProvider) || flags.model !== undefined) throw error;
    const source = named
      ? "DIVISI_MODEL"
      : sessions
        ? "The session's model (change it with --model)"
        : 'The "model" setting';
    throw new Failure("configuration", `${source}: ${error.message}`);
  }
}

export function connect(choice: ModelChoice, env: Environment, settings: Settings): Model {
  const { timeouts, retries, effort } = settings;
  const ms = (seconds: number | undefined): number | undefined => seconds && seconds * 1000;
  const options = {
    env,
    clock: systemClock,
    firstTokenMs: ms(timeouts?.firstTokenSeconds),
    progressMs: ms(timeouts?.progressSeconds),
    retriesMax: retries,
    effort,
  };
  return withLocal(choice, (ready) => connectModel(ready, options), { env, settings });
}

/**
 * A session keeps the checks that it was given, as it keeps its model, so that a later prompt is never held to less
 * than the first. Those that were detected it keeps only until its turn is finished.
 */
export function chooseChecks(
  { check }: Flags,
  { checks }: Settings,
  earlier: Pick<Setup, "checks" | "detected"> | undefined,
  { detect, warn }: { detect?(): string[]; warn(text: string): void },
): Pick<Setup, "checks" | "detected"> {
  if (check) return { checks: check };
  if (earlier?.checks.length && !earlier.detected) {
    if (checks?.some((command) => !earlier.checks.includes(command)))
      warn(
        `This session keeps its own checks (${earlier.checks.join("; ")}), not those in the settings. --check replaces them.`,
      );
    return { checks: earlier.checks };
  }
  if (checks) return { checks };
  const found = detect?.() ?? earlier?.checks ?? [];
  return { checks: found, detected: found.length > 0 || undefined };
}

/** `carried` are the limits of a turn that is being finished, which outrank the settings. */
export function chooseLimits(flags: Flags, settings: Settings, contextTokens: number, carried?: Limits): Limits {
  return {
    contextTokens,
    compactAtTokens: Math.floor(contextTokens * COMPACT_AT_SHARE),
    agents:
      flags.maxAgents ?? carried?.agents ?? settings.maxAgents ?? Math.max(2, Math.min(16, availableParallelism() - 2)),
    leadSteps: flags.maxSteps ?? settings.maxSteps ?? carried?.leadSteps ?? 2000,
    childSteps: settings.maxChildSteps ?? 500,
    ...FIXED_LIMITS,
  };
}

/** An address as it may be logged: without the parts that can hold a secret. */
export function loggableUrl(url: string | undefined): string | undefined {
  const parsed = url ? URL.parse(url) : null;
  return parsed ? parsed.origin + parsed.pathname : undefined;
}
