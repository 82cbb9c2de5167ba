import { Database } from "bun:sqlite";
import { mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { systemClock } from "./clock.ts";
import { errorCode } from "./errors.ts";

export interface Lock {
  release(): void;
}

interface Waiting {
  waitMs: number;
  pollMs: number;
  signal?: AbortSignal;
  /** Called once, if another owner has it. */
  onWait?(): void;
}

/**
 * Takes the lock at `path`, or returns undefined if another owner has it after `waitMs`. It is SQLite's file lock,
 * which the kernel drops when its owner dies: there is no process id to go stale.
 */
export function tryLock(path: string, waitMs = 0): Lock | undefined {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  const database = new Database(path);
  try {
    database.run(`PRAGMA busy_timeout = ${Math.round(waitMs)}; PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE`);
    return { release: () => database.close() };
  } catch (error) {
    database.close();
    if (errorCode(error) === "SQLITE_BUSY") return undefined;
    throw error;
  }
}

/** The same, for a wait that may be long. It polls, because SQLite's own wait would stop the whole process. */
export async function waitForLock(
  path: string,
  { waitMs, pollMs, signal, onWait }: Waiting,
): Promise<Lock | undefined> {
  signal?.throwIfAborted();
  let lock = tryLock(path);
  if (!lock) onWait?.();
  for (const deadline = Date.now() + waitMs; !lock && Date.now() < deadline; lock = tryLock(path))
    await systemClock.sleep(pollMs, signal);
  return lock;
}
