import * as fs from "node:fs";
import { join } from "node:path";
import type { StdioServer } from "../../src/settings/servers.ts";
import { scriptEntry } from "../support/mcp/entries.ts";

export function unruly(env: Record<string, string> = {}, settings: Partial<StdioServer> = {}): StdioServer {
  return { ...scriptEntry(join(import.meta.dir, "../support/mcp/unruly.ts")), env, ...settings };
}

/** The messages with this method in the server's RECORD. */
export function received(record: string, method: string): any[] {
  const lines = fs.existsSync(record) ? fs.readFileSync(record, "utf8").split("\n").slice(0, -1) : [];
  return lines.map((line) => JSON.parse(line)).filter((message) => message.method === method);
}
