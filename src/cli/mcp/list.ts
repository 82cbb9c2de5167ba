/** `divisi mcp list`. Arguments, variables, headers and a URL's path can all hold secrets, so none is shown. */
import { existsSync } from "node:fs";
import { EXIT, messageOf } from "../../base/errors.ts";
import { listOf, oneLine, plural } from "../../base/text.ts";
import { logPathOf } from "../../mcp/server-log.ts";
import type { Caller, Servers } from "../../mcp/types.ts";
import type { ServerSettings } from "../../settings/servers.ts";
import { print, printJson } from "../io.ts";
import { userFolders } from "../locate.ts";
import { type Entry, loadSetup, type McpFlags, ONLY_IN_SESSIONS, withServers } from "./setup.ts";

const NAME_CHARS_MAX = 80;

interface Report {
  name: string;
  file?: string;
  transport?: "stdio" | "http";
  /** The program, or the URL's origin. */
  target?: string;
  status: "connected" | "failed" | "invalid" | "disabled" | "notStarted";
  problem?: string;
  tools: { name: string; alias: string; readOnly: boolean }[];
  log?: string;
}

function placeOf(server: ServerSettings): Pick<Report, "transport" | "target"> {
  if ("url" in server) return { transport: "http", target: URL.parse(server.url)?.origin };
  // Someone may have put a whole command line here.
  return { transport: "stdio", target: server.command.trim().split(/\s/)[0] };
}

async function examine({ name, file, server }: Entry, servers: Servers, caller: Caller): Promise<Report> {
  if (typeof server === "string") return { name, file, status: "invalid", problem: server, tools: [] };
  const known = { name, file, ...placeOf(server), tools: [] };
  if (server.disabled) return { ...known, status: "disabled" };
  if ("command" in server && server.sandbox)
    return { ...known, status: "notStarted", problem: `It ${ONLY_IN_SESSIONS}.` };
  const outcome = await servers.liveOffer(name, caller, new AbortController().signal).then(
    ({ tools }) =>
      ({ status: "connected", tools: tools.map(({ name, alias, readOnly }) => ({ name, alias, readOnly })) }) as const,
    (error: unknown) => ({ status: "failed", problem: messageOf(error) }) as const,
  );
  const log = logPathOf(userFolders(), name);
  return { ...known, ...outcome, log: existsSync(log) ? log : undefined };
}

function describe({ name, file, transport, target, status, problem, tools }: Report): string {
  const names = (readOnly: boolean): string =>
    listOf(tools.filter((tool) => tool.readOnly === readOnly).map((tool) => oneLine(tool.name, NAME_CHARS_MAX)));
  const state =
    status === "connected" ? `connected, ${plural(tools.length, "tool")}` : status.replace("notStarted", "not started");
  const details = { [transport ?? ""]: target, "defined in": file, "read-only": names(true), other: names(false) };
  const lines = Object.entries(details).flatMap(([label, text]) => (text ? `${label.padEnd(12)}${text}` : []));
  return [`${oneLine(name, NAME_CHARS_MAX)}: ${state}`, ...lines, ...(problem ? [problem] : [])].join("\n  ");
}

export async function list(flags: McpFlags & { json?: boolean }): Promise<number> {
  const setup = await loadSetup(flags);
  const reports = await withServers(setup, (servers, caller) =>
    Promise.all(setup.entries.map((entry) => examine(entry, servers, caller))),
  );
  if (flags.json) printJson(reports, 2);
  else print(reports.map(describe).join("\n\n") || "No MCP server is set up. See divisi mcp add --help.");
  return reports.some(({ status }) => status === "failed" || status === "invalid") ? EXIT.failed : EXIT.done;
}
