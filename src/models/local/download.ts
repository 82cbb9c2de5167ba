/** Fetches one file from the hub, going on from wherever an earlier try stopped. */
import * as fs from "node:fs";
import { open } from "node:fs/promises";
import { basename, dirname } from "node:path";
import { syncPath } from "../../base/atomic-file.ts";
import { Failure, isDiskFull } from "../../base/errors.ts";
import { digestFile } from "../../base/hash.ts";
import { unlessSilent } from "../../base/hub.ts";
import { type Lock, waitForLock } from "../../base/lock.ts";
import { Setback, withRetries } from "../../base/retry.ts";
import { formatBytes } from "../../base/text.ts";
import { type Errand, fromHub, type HubFile } from "./hub.ts";

const RESUMPTIONS_MAX = 50;
const REPORT_EVERY_MS = 30_000;
const LOCK_POLL_MS = 250;
const LOCK_WAIT_MS_MAX = 6 * 3_600_000;
const GOES_ON = "The download goes on from there next time.";

const sizeOf = (path: string): number => fs.statSync(path, { throwIfNoEntry: false })?.size ?? 0;

/** A line for each tenth, and one now and then on a slow link. */
function progressOf({ path, bytes }: HubFile, { report }: Errand): (done: number) => void {
  let last = { tenth: -1, atMs: 0 };
  return (done) => {
    const now = { tenth: Math.floor((done / bytes) * 10), atMs: Date.now() };
    if (now.tenth === last.tenth && now.atMs - last.atMs < REPORT_EVERY_MS) return;
    last = now;
    report(`Downloading ${basename(path)}: ${Math.floor((done / bytes) * 100)}% of ${formatBytes(bytes)}`);
  };
}

/** Returns if it got further, even when the connection then broke, so that only fruitless tries count as retries. */
async function extend(file: HubFile, draft: string, errand: Errand, onBytes: (done: number) => void): Promise<void> {
  const had = sizeOf(draft);
  try {
    await unlessSilent(errand.signal, async (signal, onHeard) => {
      const response = await fromHub(
        file.repo,
        `${file.repo}/resolve/main/${file.path}`,
        { env: errand.env, signal },
        { "accept-encoding": "identity", ...(had > 0 && { range: `bytes=${had}-` }) },
      );
      // A mirror that knows nothing of ranges sends it all again.
      let done = response.status === 206 ? had : 0;
      await using handle = await open(draft, done > 0 ? "a" : "w");
      for await (const chunk of response.body ?? []) {
        onHeard();
        await handle.writeFile(chunk);
        done += chunk.length;
        if (done > file.bytes) return;
        onBytes(done);
      }
      if (done <= had) throw new Setback("it sent too little");
    });
  } catch (error) {
    if (isDiskFull(error))
      throw new Failure(
        "failed",
        `The disk filled up after ${formatBytes(sizeOf(draft))}. Free some space. ${GOES_ON}`,
      );
    if (errand.signal.aborted || error instanceof Failure || sizeOf(draft) <= had) throw error;
  }
}

async function fill(file: HubFile, draft: string, errand: Errand): Promise<void> {
  const { bavail, bsize } = fs.statfsSync(dirname(draft));
  if (bavail * bsize < file.bytes - sizeOf(draft))
    throw new Failure(
      "failed",
      `${file.path} takes ${formatBytes(file.bytes)}, and ${dirname(draft)} has ${formatBytes(bavail * bsize)} free. Free some space, or move XDG_CACHE_HOME.`,
    );
  const onBytes = progressOf(file, errand);
  const explain = (cause: string): string =>
    `${file.path} stopped at ${formatBytes(sizeOf(draft))} of ${formatBytes(file.bytes)}: ${cause}. Check the network. ${GOES_ON}`;
  for (let resumptions = 0; sizeOf(draft) < file.bytes; resumptions++) {
    if (resumptions > RESUMPTIONS_MAX) throw new Failure("failed", explain("the connection keeps breaking"));
    await withRetries(() => extend(file, draft, errand, onBytes), explain, errand.signal);
  }
}

async function ownDownload(target: string, { report, signal }: Errand): Promise<Lock> {
  const onWait = (): void => report(`Waiting for another session's download of ${basename(target)}.`);
  const lock = await waitForLock(`${target}.lock`, { waitMs: LOCK_WAIT_MS_MAX, pollMs: LOCK_POLL_MS, signal, onWait });
  if (lock) return lock;
  throw new Failure("inUse", `Another Divisi has been downloading ${target} for hours. Stop it, or let it finish.`);
}

/** `target` comes to exist only when all of it has the hub's checksum. */
export async function download(file: HubFile, target: string, errand: Errand): Promise<void> {
  const lock = await ownDownload(target, errand);
  try {
    if (fs.existsSync(target)) return;
    const draft = `${target}.part`;
    // What was there may be of an earlier upload, or damaged by a crash. That earns one more try, from the start.
    for (let tries = sizeOf(draft) > 0 ? 2 : 1; tries > 0; tries--) {
      await fill(file, draft, errand);
      if ((await digestFile(draft, "sha256")).toString("hex") === file.sha256) {
        syncPath(draft);
        return fs.renameSync(draft, target);
      }
      fs.rmSync(draft);
    }
    throw new Failure(
      "failed",
      `${file.path} does not have the checksum that the hub lists, and was discarded. Try again, or check HF_ENDPOINT and your proxy.`,
    );
  } finally {
    lock.release();
  }
}
