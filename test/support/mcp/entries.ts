/** Entries for "mcpServers" that start the test servers over stdio. */
import { join } from "node:path";
import type { StdioServer } from "../../../src/settings/servers.ts";

export function scriptEntry(script: string, ...args: string[]): StdioServer {
  return { command: process.execPath, args: ["--no-env-file", "--no-install", "--config=/dev/null", script, ...args] };
}

const reference = (name: string): string =>
  join(import.meta.dir, `../../../node_modules/@modelcontextprotocol/server-${name}/dist/index.js`);

export function mailEntry({
  record,
  token,
  extraTools,
}: {
  record?: string;
  token?: string;
  extraTools?: number;
} = {}) {
  const env: Record<string, string> = {};
  if (record) env.MAIL_RECORD = record;
  if (token) env.MAIL_TOKEN = token;
  if (extraTools) env.MAIL_EXTRA_TOOLS = String(extraTools);
  return { ...scriptEntry(join(import.meta.dir, "mail.ts")), env };
}

export const everythingEntry = (): StdioServer => scriptEntry(reference("everything"), "stdio");

/** It serves `folders` until the client names its roots. */
export const filesystemEntry = (...folders: string[]): StdioServer => scriptEntry(reference("filesystem"), ...folders);
