/** Wires the policy to this machine: the settings on disk, the audit trail, known secrets and MCP servers. */

import { version } from "../../../package.json";
import { openTrail } from "../../audit/trail.ts";
import { Failure } from "../../base/errors.ts";
import { digest } from "../../base/hash.ts";
import { isLoopback, isOffline } from "../../base/offline.ts";
import type { Folders } from "../../base/paths.ts";
import { listOf } from "../../base/text.ts";
import { KEY_VARIABLES } from "../../models/select.ts";
import type { Guard } from "../../policy/gate.ts";
import { lapseOf } from "../../policy/judge-tool.ts";
import type { Connections } from "../../policy/mcp-access.ts";
import { isSecretName, type Secrets, secretsIn } from "../../policy/secrets.ts";
import { commandEnvironment } from "../../sandbox/environment.ts";
import { readKeys } from "../../settings/credentials.ts";
import { livePolicy } from "../../settings/live.ts";
import type { LoadedSettings } from "../../settings/load.ts";
import { type Layer, type Policy, policyOf } from "../../settings/policy.ts";
import type { ServerSettings } from "../../settings/servers.ts";
import { variablesIn } from "../../settings/variables.ts";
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
  { settings, serverFiles, layers }: LoadedSettings,
  warn: (text: string) => void,
): Promise<Record<string, ServerSettings>> {
  const entries = Object.entries(settings.mcpServers ?? {});
  if (entries.length === 0) return {};
  const { parseServer } = await import("../../settings/servers.ts");
  return Object.fromEntries(
    entries.flatMap(([name, entry]) => {
      const server = parseServer(entry);
      if (typeof server === "string") warn(`The MCP server "${name}" in ${serverFiles[name]} is left out: ${server}.`);
      if (typeof server === "string" || server.disabled) return [];
      if (isOffline() && "url" in server && !isLoopback(URL.parse(server.url)?.hostname ?? "localhost")) {
        warn(`The MCP server "${name}" is left out, because Divisi is offline.`);
        return [];
      }
      const isBound =
        layers.some((layer) => layer.settings.enforce?.sandbox) &&
        layers.find(({ file }) => file === serverFiles[name])?.origin !== "admin";
      return [[name, (isBound || isOffline()) && "command" in server ? { ...server, sandbox: true } : server]];
    }),
  );
}

type Entry = [name: string, value: string];

const entriesOf = (all: (Dictionary | undefined)[]): Entry[] => all.flatMap((each) => Object.entries(each ?? {}));
const carriesSecret = ([name, value]: Entry): boolean => [name, ...variablesIn(value)].some(isSecretName);
const variablesOf = (entries: Entry[]): string[] =>
  entries.flatMap(([, value]) => variablesIn(value)).filter((name) => !/^(HOME|PATH|USER|PWD|TMPDIR)$/.test(name));

/** An account's name or a region may stand beside a grant's token. */
function credentialsOf({ grants }: Pick<Policy, "grants">): Entry[] {
  const isOpaque = ([, value]: Entry): boolean => /^(\$\{\w+\}|[\w+/=.-]{20,})$/.test(value);
  return entriesOf(grants.flatMap(({ credential }) => [credential?.env, credential?.headers])).filter(
    (entry) => carriesSecret(entry) || isOpaque(entry),
  );
}

function credentialsOfServer(server: ServerSettings): Entry[] {
  const entries: Entry[] =
    "url" in server
      ? [
          ...entriesOf([server.headers]),
          ["CLIENT_SECRET", server.oauth?.clientSecret ?? ""],
          ...[...server.url.matchAll(/[?&]([\w-]+)=([^&]+)/g)].map(([, name = "", value = ""]): Entry => [name, value]),
        ]
      : [
          ...entriesOf([server.env]),
          ...(server.args ?? []).map(
            (arg, at, all): Entry =>
              /^--[\w-]+=/.test(arg)
                ? [arg.slice(2, arg.indexOf("=")), arg.slice(arg.indexOf("=") + 1)]
                : [/^--([\w-]+)$/.exec(all[at - 1] ?? "")?.[1] ?? "", arg],
          ),
        ];
  return entries.filter(carriesSecret);
}

function secretsOf(entries: Entry[]): Secrets {
  const literal = entries
    .filter(([, value]) => variablesIn(value).length === 0)
    .map(([name, value]) => [`${name}_${digest(value, 4)}`, value]);
  return secretsIn(
    Object.fromEntries([...literal, ...variablesOf(entries).map((name) => [name, process.env[name]])]),
    true,
  );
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
  const ofServers = Object.values(servers).flatMap(credentialsOfServer);
  const ofServices = entriesOf([
    loaded.settings.audit?.headers,
    loaded.settings.webhook && { ...loaded.settings.webhook.headers, SECRET: loaded.settings.webhook.url },
    { KEY: loaded.settings.atlas?.embeddings?.key ?? "" },
  ]).filter(carriesSecret);
  const guarded = [
    ...credentialsOf({ grants: loaded.layers.flatMap((layer) => policyOf([layer], () => false).grants) }),
    ...ofServices,
  ];
  // A command that had a server's token would need no grant.
  const env = commandEnvironment(process.env, [...KEY_VARIABLES, ...variablesOf([...guarded, ...ofServers])]);
  // A server's own token is often the one that gh and the like need, once the user lets them outside.
  const usersOwn = commandEnvironment(process.env, [...KEY_VARIABLES, ...variablesOf(guarded)]);
  const outsideOnly = Object.entries(usersOwn).filter(([name]) => !Object.hasOwn(env, name));
  const known: Secrets = {
    ...secretsIn(process.env),
    ...secretsIn(
      { ...Object.fromEntries(KEY_VARIABLES.map((name) => [name, process.env[name]])), ...storedKeys(folders) },
      true,
    ),
    ...secretsOf([...guarded, ...ofServers]),
  };
  const client =
    wantsServers && Object.keys(servers).length > 0
      ? (await import("../../mcp/servers.ts")).openServers({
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
    secretsOf: (policy) => secretsOf(credentialsOf(policy)),
    envFor: (policy, isOutside) =>
      Object.fromEntries([
        ...(isOutside ? outsideOnly : []),
        ...variablesOf(credentialsOf(policy))
          .filter((name) => Object.hasOwn(usersOwn, name))
          .map((name) => [name, ""]),
      ]),
    remember: async (rules) => (await import("../../settings/answers.ts")).saveAnswers(folders, root, rules),
  };
  return { guard, env, connections: client && { settings: servers, client } };
}
