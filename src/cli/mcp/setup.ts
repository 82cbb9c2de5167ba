/** What the `divisi mcp` commands share: this folder's servers, reached outside any session. */
import { version } from "../../../package.json";
import { Failure } from "../../base/errors.ts";
import { listOf } from "../../base/text.ts";
import { openServers } from "../../mcp/servers.ts";
import { titleOf } from "../../mcp/target.ts";
import type { Caller, Servers } from "../../mcp/types.ts";
import { loadSettings } from "../../settings/load.ts";
import { parseServer, type ServerSettings } from "../../settings/servers.ts";
import { warn } from "../io.ts";
import { userFolders } from "../locate.ts";
import { keylessEnvironment, projectRoot } from "../repository-at.ts";

export interface McpFlags {
  trustWorkspace?: boolean;
}

export interface Entry {
  name: string;
  file: string | undefined;
  /** Or what is wrong with it. */
  server: ServerSettings | string;
}

export interface Setup {
  root: string | undefined;
  entries: Entry[];
}

/** A session's sandbox is built from its workspace and its rules, and a command has neither. */
export const ONLY_IN_SESSIONS = 'has "sandbox": true, so only a session starts it';

export async function loadSetup({ trustWorkspace = false }: McpFlags): Promise<Setup> {
  const root = await projectRoot();
  const { settings, serverFiles, warnings } = await loadSettings(userFolders(), root, trustWorkspace);
  for (const text of warnings) warn(text);
  const entries = Object.entries(settings.mcpServers ?? {});
  return {
    root,
    entries: entries.map(([name, entry]) => ({ name, file: serverFiles[name], server: parseServer(entry) })),
  };
}

export function serverNamed({ entries }: Setup, name: string): ServerSettings {
  const entry = entries.find((each) => each.name === name);
  if (!entry) {
    const others = entries.length > 0 ? `There are: ${listOf(entries.map((each) => each.name))}` : "See divisi mcp add";
    throw new Failure("usage", `There is no ${titleOf(name)}. ${others}.`);
  }
  if (typeof entry.server !== "string") return entry.server;
  throw new Failure("configuration", `${titleOf(name)} is not valid: ${entry.server}. Correct ${entry.file}.`);
}

export async function withServers<Result>(
  { root = process.cwd(), entries }: Setup,
  work: (servers: Servers, caller: Caller) => Promise<Result>,
): Promise<Result> {
  const valid = entries.flatMap(({ name, server }) => (typeof server === "string" ? [] : [[name, server] as const]));
  const servers = openServers({
    servers: Object.fromEntries(valid),
    folders: userFolders(),
    env: process.env,
    baseEnv: keylessEnvironment(),
    version,
    warn,
  });
  const launch: Caller["launch"] = async (argv, { env, cwd = root, confined }) => {
    if (confined) throw new Failure("configuration", `The server was not started: it ${ONLY_IN_SESSIONS}.`);
    return { argv, cwd, env: { ...env, PWD: cwd }, release: () => {} };
  };
  try {
    return await work(servers, { owner: "command", root, launch });
  } finally {
    await servers.close();
  }
}

/** Splits each word at its first `separator`. A mistaken word is not quoted, as it may be a secret. */
export function pairsOf(words: readonly string[], separator: string, advice: string): Record<string, string> {
  const pairs = words.map((word) => {
    const at = word.indexOf(separator);
    if (at < 1) throw new Failure("usage", advice);
    return [word.slice(0, at).trim(), word.slice(at + 1)];
  });
  return Object.fromEntries(pairs);
}
