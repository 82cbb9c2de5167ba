/** Where a server's own words go. They may hold its data, so a message names this file and never quotes it. */
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { digest } from "../base/hash.ts";
import type { Folders } from "../base/paths.ts";

export const LOG_BYTES_MAX = 256 * 1024;

export function logPathOf({ state }: Folders, server: string): string {
  return join(state, "mcp", `${/^\w[\w.-]{0,63}$/.test(server) ? server : digest(server)}.log`);
}

/** A full file loses its older half. */
export function appendToLog(path: string, output: string | Uint8Array): void {
  try {
    fs.mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    fs.appendFileSync(path, output, { mode: 0o600 });
    if (fs.statSync(path).size > LOG_BYTES_MAX)
      fs.writeFileSync(path, fs.readFileSync(path).subarray(-LOG_BYTES_MAX / 2));
  } catch {
    // A full disk must not stop a server that works.
  }
}
