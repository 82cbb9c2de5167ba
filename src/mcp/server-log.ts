/** Where a server's own words go. They may hold its data, so a message names this file and never quotes it. */
import { join } from "node:path";
import { appendBounded } from "../base/files.ts";
import { digest } from "../base/hash.ts";
import type { Folders } from "../base/paths.ts";

export const LOG_BYTES_MAX = 256 * 1024;

export function logPathOf({ state }: Folders, server: string): string {
  return join(state, "mcp", `${/^\w[\w.-]{0,63}$/.test(server) ? server : digest(server)}.log`);
}

export function appendToLog(path: string, output: string | Uint8Array): void {
  appendBounded(path, output, LOG_BYTES_MAX);
}
