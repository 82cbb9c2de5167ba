/** Wires the policy to this machine: the settings on disk, the audit trail, known secrets and MCP servers. */
import { version } from "../../package.json";
import { openTrail } from "../audit/trail.ts";
import { Failure } from "../base/errors.ts";
import type { Folders } from "../base/paths.ts";
import { listOf } from "../base/text.ts";
import { KEY_VARIABLES } from "../models/select.ts";
import type { Guard } from "../policy/gate.ts";
import { lapseOf } from "../policy/judge-tool.ts";
import type { Connections } from "../policy/mcp-access.ts";
import { isSecretName, type Secrets, secretsIn } from "../policy/secrets.ts";
import { commandEnvironment } from "../sandbox/environment.ts";
import { readKeys } from "../settings/credentials.ts";
import { livePolicy } from "../settings/live.ts";
import type { LoadedSettings } from "../settings/load.ts";
import type { Layer, Policy } from "../settings/policy.ts";
import type { ServerSettings } from "../settings/servers.ts";
import { variablesIn } from "../settings/variables.ts";
import type { Flags } from "./configure.ts";

type Dictionary = Record<string, string>;

export interface AccessOptions {
  folders: Folders;
  root: string;
  flags: Flags;
  loaded: LoadedSettings;
  /** False for a command that runs no agent, and so starts no server. */
  wantsServers: boolean;
  /** The demo reads no settings. */
  fixedPolicy?: Policy;
  warn(text: string): void;
}

export interface Access {
  guard: Guard;
  connections?: Connections;
  /** The environment of commands. */
  env: Dictionary;
}

export function flagLayers({ allowHost = [] }: Pick<Flags, "allowHost">): Layer[] {
  return [
    { file: "--allow-host", origin: "flag", settings: { rules: { allow: allowHost.map((host) => ({ host })) } } },
  ];
}

/** Throws unless the lead can be held to these. */
export function requireGrants({ grants }: Policy, names: readonly string[]): void {
  for (const name of names) {
    const grant = grants.find((each) => each.name === name);
    const known =
      grants.length > 0
        ? `There are: ${listOf(grants.map((each) => each.name))}.`
        : 'Define it under "grants" in the settings.';
    const lapse = grant ? lapseOf(grant, Date.now()) : `there is no grant named ${name}`;
    if (lapse)
      throw new Failure(
        "configuration",
        `--grant cannot apply, because ${lapse}. ${grant ? "See divisi grant list." : known}`,
      );
  }
}

async function serversIn(
  { settings, serverFiles }: LoadedSettings,
  warn: (text: string) => void,
): Promise<Record<string, ServerSettings>> {
  const entries = Object.entries(settings.mcpServers ?? {});
  if (entries.length === 0) return {};
  const { parseServer } = await import("../settings/servers.ts");
  return Object.fromEntries(
    entries.flatMap(([name, entry]) => {
      const server = parseServer(entry);
      if (typeof server === "string") warn(`The MCP server "${name}" in ${serverFiles[name]} is left out: ${server}.`);
      return typeof server === "string" || server.disabled ? [] : [[name, server]];
    }),
  );
}

/** The variables and headers that carry credentials to servers and to the collector. */
function credentialsIn(
  { layers, settings }: LoadedSettings,
  servers: Record<string, ServerSettings>,
): [name: string, value: string][] {
  const granted = layers
    .flatMap((layer) => Object.values(layer.settings.grants ?? {}))
    .flatMap(({ credential }) => [credential?.env, credential?.headers]);
  const own = Object.values(servers).map((server) =>
    "url" in server ? { ...server.headers, CLIENT_SECRET: server.oauth?.clientSecret ?? "" } : server.env,
  );
  const entriesOf = (all: (Dictionary | undefined)[]): [string, string][] =>
    all.flatMap((each) => Object.entries(each ?? {}));
  const carriesSecret = ([name, value]: [string, string]): boolean => [name, ...variablesIn(value)].some(isSecretName);
  return [...entriesOf(granted), ...entriesOf([...own, settings.audit?.headers]).filter(carriesSecret)];
}

function storedKeys(folders: Folders): Dictionary {
  try {
    return Object.fromEntries(Object.values(readKeys(folders)).map((key, index) => [`STORED_KEY_${index + 1}`, key]));
  } catch {
    // Whatever needs a key reports that the file is broken.
    return {};
  }
}

export async function openAccess({
  folders,
  root,
  flags,
  loaded,
  wantsServers,
  fixedPolicy,
  warn,
}: AccessOptions): Promise<Access> {
  const servers = await serversIn(loaded, wantsServers ? warn : () => {});
  const credentials = credentialsIn(loaded, servers);
  // A command that had a server's token would need no grant.
  const withheld = [
    ...KEY_VARIABLES,
    ...credentials
      .flatMap(([, value]) => variablesIn(value))
      .filter((name) => !/^(HOME|PATH|USER|PWD|TMPDIR)$/.test(name)),
  ];
  const env = commandEnvironment(process.env, withheld);
  const literal = credentials.filter(([, value]) => variablesIn(value).length === 0);
  const known: Secrets = {
    ...secretsIn(process.env),
    ...secretsIn(Object.fromEntries(withheld.map((name) => [name, process.env[name]])), true),
    ...secretsIn(Object.fromEntries(literal.map(([name, value], index) => [`${name}_${index + 1}`, value])), true),
    ...secretsIn(storedKeys(folders), true),
  };
  const client =
    wantsServers && Object.keys(servers).length > 0
      ? (await import("../mcp/servers.ts")).openServers({
          servers,
          folders,
          env: process.env,
          baseEnv: env,
          version,
          warn,
        })
      : undefined;
  const guard: Guard = {
    root,
    home: folders.home,
    policy: fixedPolicy
      ? async () => fixedPolicy
      : livePolicy(folders, root, flags.trustWorkspace ?? false, flagLayers(flags)),
    trail: openTrail({ folders, settings: loaded.settings.audit, env: process.env, version, warn }),
    secrets: () => ({ ...known, ...client?.secrets() }),
    remember: async (rules) => (await import("../settings/answers.ts")).saveAnswers(folders, root, rules),
  };
  return { guard, env, connections: client && { settings: servers, client } };
}
