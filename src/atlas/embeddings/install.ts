import { existsSync, mkdirSync, readdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { syncPath } from "../../base/atomic-file.ts";
import { Failure, isDiskFull, messageOf } from "../../base/errors.ts";
import { type Lock, waitForLock } from "../../base/lock.ts";
import type { Environment } from "../../base/paths.ts";
import { removeTree } from "../../base/remove.ts";
import { FETCH_COMMAND, type OnProgress } from "./source.ts";

const LOCK_POLL_MS = 200;
const LOCK_WAIT_MS_MAX = 60 * 60_000;

export interface Job {
  env: Environment;
  onProgress: OnProgress;
  signal: AbortSignal;
}

/** Has `fill` write a draft and then renames it, so a `folder` that exists is whole. One process does so at a time. */
export async function install(folder: string, job: Job, fill: (draft: string) => Promise<void>): Promise<void> {
  if (existsSync(folder)) return;
  const drafts = `${folder}+drafts`;
  try {
    const lock = await ownLock(`${folder}+lock`, job);
    try {
      if (existsSync(folder)) return;
      await removeTree(drafts);
      // The npm of a process that was killed may still be writing to the last draft.
      const draft = join(drafts, crypto.randomUUID());
      mkdirSync(draft, { recursive: true });
      await fill(draft);
      for (const path of readdirSync(draft, { recursive: true, encoding: "utf8" })) syncPath(join(draft, path));
      renameSync(draft, folder);
    } finally {
      await removeTree(drafts).finally(() => lock.release());
    }
  } catch (error) {
    job.signal.throwIfAborted();
    if (error instanceof Failure) throw error;
    const remedy = isDiskFull(error) ? "Free some space" : "Check that it can be written";
    throw new Failure(
      "failed",
      `Could not write ${folder}: ${messageOf(error)}. ${remedy}, then run \`${FETCH_COMMAND}\`.`,
    );
  }
}

async function ownLock(path: string, { onProgress, signal }: Job): Promise<Lock> {
  const onWait = (): void => onProgress("Waiting for another Divisi's download", 0, undefined);
  const lock = await waitForLock(path, { waitMs: LOCK_WAIT_MS_MAX, pollMs: LOCK_POLL_MS, signal, onWait });
  if (lock) return lock;
  throw new Failure("inUse", "Another Divisi has been fetching embeddings for an hour. Stop it, or let it finish.");
}
