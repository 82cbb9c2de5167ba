/** Turns the flags into the configurations to compare: each model with each settings file, effort and mode. */
import { existsSync } from "node:fs";
import { basename, extname, resolve } from "node:path";
import { Failure } from "../../base/errors.ts";
import { digest } from "../../base/hash.ts";
import type { Configuration } from "../../eval/trial.ts";
import { KEY_VARIABLES } from "../../models/select.ts";
import { readBytes } from "../../settings/files.ts";
import { guardVariablesOf } from "../../settings/key-variables.ts";
import { isSameProvider } from "../../settings/load.ts";
import { LOCAL_SETTINGS } from "../../settings/local-schema.ts";
import { MODEL_SETTINGS } from "../../settings/model-schema.ts";
import { explain, parseSettings } from "../../settings/parse.ts";
import type { Settings } from "../../settings/schema.ts";
import { chooseModel } from "../session/configure.ts";
import { type ConfineFlags, secretVariablesIn } from "./confines.ts";

export interface ConfigurationFlags extends ConfineFlags {
  model?: string[];
  baseUrl?: string;
  mode?: ("auto" | "solo" | "fan-out")[];
  effort?: string[];
  settings?: string[];
  timeout: number;
}

const FAN_OUT = "Split this work among child agents that run in parallel, and merge what they do.";
/** How models are reached, and what keeps the user safe. Any other setting of theirs could tilt a score. */
const CARRIED = [
  ...Object.keys({ ...MODEL_SETTINGS, ...LOCAL_SETTINGS }).filter((key) => !/^(effort|fallback)$/.test(key)),
  ...["timeouts", "sandbox", "budgets", "audit"],
];

const PROVIDER_VARIABLES = ["DIVISI_BASE_URL", "DIVISI_API_KEY", "DIVISI_CONTEXT_WINDOW"];

function carriedFrom(user: Settings): Settings {
  const carried = Object.entries(user).filter(([key]) => CARRIED.includes(key));
  // Skills are also found in the home folder, which a trial shares with the user.
  return { ...Object.fromEntries(carried), skills: false, memory: false };
}

function readVariant(file: string): { name?: string; settings: Settings } {
  const bytes = readBytes(file);
  if (!bytes) throw new Failure("usage", `--settings ${file} does not exist. Name a file of Divisi's settings.`);
  const settings = parseSettings(file, bytes);
  guardVariablesOf(settings.providers);
  return { name: basename(file, extname(file)), settings };
}

function parseEffort(given: string): Settings["effort"] {
  const { success, data, error } = MODEL_SETTINGS.effort.safeParse(given);
  if (success) return data;
  const problems = error.issues.map((issue) => explain(MODEL_SETTINGS.effort, issue).problem);
  throw new Failure("usage", `--effort ${problems[0]}.`);
}

/** Deny and ask rules add up, so that neither the user's nor those that hide the tasks can be lost. */
function settingsOf(user: Settings, tried: Settings, hidden: readonly string[], model?: string): Settings {
  const changesProvider = user.model && model && !isSameProvider(user.model, model);
  const both = (effect: "deny" | "ask"): NonNullable<Settings["rules"]>["deny"] & object =>
    [user, tried].flatMap(({ rules }) => rules?.[effect] ?? []);
  return {
    ...carriedFrom(user),
    ...(changesProvider && { baseUrl: undefined, contextWindow: undefined }),
    ...tried,
    providers: { ...user.providers, ...tried.providers },
    rules: {
      allow: tried.rules?.allow,
      ask: both("ask"),
      deny: [...both("deny"), ...hidden.map((path) => ({ path }))],
    },
  };
}

/** A trial does not know the user's MCP servers and grants, so it would not keep their tokens from its commands. */
function environmentFor(user: Settings, settings: Settings, model?: string): Record<string, string> {
  const needed = [...KEY_VARIABLES, ...secretVariablesIn(settings)];
  const dropped = secretVariablesIn(user).filter((name) => !needed.includes(name));
  const { DIVISI_MODEL: described } = process.env;
  if (described && model && !isSameProvider(described, model)) dropped.push(...PROVIDER_VARIABLES);
  return Object.fromEntries(
    Object.entries(process.env).flatMap(([name, value]) =>
      value === undefined || dropped.includes(name) ? [] : [[name, value]],
    ),
  );
}

/** A trial runs in another folder, where a relative path to a model's file would lead nowhere. */
function anchored(model: string): string {
  const path = /^local\/(.+\.gguf)$/i.exec(model)?.[1];
  return path && existsSync(path) ? `local/${resolve(path)}` : model;
}

/** Given to several providers, an address would get another's key, and its model would be scored under another's name. */
function requireOwner(models: (string | undefined)[], baseUrl: string | undefined, user: Settings): void {
  const [first, ...others] = models.filter((model) => model !== undefined);
  const other = others.find((model) => !isSameProvider(first, model));
  const { env } = process;
  const loose =
    (baseUrl && "--base-url") ||
    (!env.DIVISI_MODEL && ["DIVISI_BASE_URL", "DIVISI_API_KEY"].find((name) => env[name])) ||
    (!user.model && user.baseUrl && "The baseUrl setting");
  if (!other || !loose) return;
  throw new Failure(
    "usage",
    `${loose} is for one provider, and would go to both ${first} and ${other}. Give each provider its address and key variable under "providers" in the settings, or set DIVISI_MODEL to the model that the DIVISI_ variables are for.`,
  );
}

export function chooseConfigurations(
  flags: ConfigurationFlags,
  user: Settings,
  hidden: readonly string[],
): Configuration[] {
  const { baseUrl, allowHost = [], sandbox, timeout: seconds } = flags;
  const variants = (flags.settings?.map(readVariant) ?? [{ settings: {} }]).flatMap((variant) =>
    (flags.effort ?? [undefined]).flatMap((effort) =>
      (flags.mode ?? ["auto"]).map((mode) => ({
        words: [variant.name, effort, mode !== "auto" && mode].filter(Boolean),
        advice: mode === "fan-out" ? FAN_OUT : undefined,
        tried: {
          ...variant.settings,
          ...(effort && { effort: parseEffort(effort) }),
          ...(mode !== "auto" && { children: mode === "fan-out" }),
        },
      })),
    ),
  );
  const usual = process.env.DIVISI_MODEL || user.model;
  requireOwner(flags.model ?? variants.map(({ tried }) => tried.model ?? usual), baseUrl, user);
  const configurations = (flags.model ?? [undefined]).flatMap((given) =>
    variants.map(({ words, advice, tried }): Configuration => {
      const named = given ?? tried.model;
      const settings = settingsOf(user, tried, hidden, named ?? usual);
      const env = environmentFor(user, settings, named);
      // Throws now for an unknown provider or a missing key, and not once in every trial.
      const model = chooseModel({ model: named, baseUrl }, env, settings).name;
      return {
        name: [model, ...words].join(" "),
        model,
        digest: digest(JSON.stringify([model, tried, advice, seconds, sandbox])),
        settings,
        flags: [
          ...["--model", anchored(model), ...(baseUrl ? ["--base-url", baseUrl] : [])],
          ...allowHost.flatMap((host) => ["--allow-host", host]),
          ...(sandbox === false ? ["--no-sandbox"] : []),
        ],
        env,
        advice,
        seconds,
      };
    }),
  );
  const twin = configurations.find(({ name }, at) => configurations.findIndex((each) => each.name === name) < at);
  if (twin) throw new Failure("usage", `Two configurations would be named "${twin.name}". Rename or leave out one.`);
  return configurations;
}
