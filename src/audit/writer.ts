/** Appends to the one chain that all of a user's processes share. Nothing is held between records, so none goes stale. */
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { syncPath } from "../base/atomic-file.ts";
import { unlessMissing } from "../base/errors.ts";
import { tryLock } from "../base/lock.ts";
import { type Anchor, readAnchor, wasPowerCut, writeAnchor } from "./anchor.ts";
import { filePath, linesAfter, listFiles, type Mark, START, sizeOf, syncFile } from "./files.ts";
import { type Body, FORMAT_VERSION, isSealed, type Notice, parseRecord, seal } from "./record.ts";

export const FILE_BYTES_MAX = 8 * 1024 * 1024;
const LOCK_WAIT_MS_MAX = 10_000;

/** Where the chain ends, and the file and offset at which it goes on. */
interface End {
  anchor: Anchor;
  next: Pick<Mark, "file" | "offset">;
  notice?: Notice;
}

export class LockTimeout extends Error {}

async function whileLocked<Result>(folder: string, work: () => Result): Promise<Result> {
  for (const deadline = performance.now() + LOCK_WAIT_MS_MAX; ; await Bun.sleep(1 + Math.random() * 2)) {
    const lock = tryLock(join(folder, "write.lock"));
    try {
      if (lock) return work();
    } finally {
      lock?.release();
    }
    if (performance.now() > deadline)
      throw new LockTimeout(`another process has held its lock for ${LOCK_WAIT_MS_MAX / 1000} seconds`);
  }
}

/** Takes in the records that writers added after `from` and died before they could anchor. */
function rollForward(folder: string, from: Mark): { last: Mark; trail?: string } {
  let found: { last: Mark; trail?: string } = { last: from };
  for (const { text, file, offset } of linesAfter(folder, from)) {
    const record = parseRecord(text);
    if (record && record.seq > found.last.seq && isSealed(text))
      found = { last: { seq: record.seq, hash: record.hash, file, offset }, trail: record.trail };
  }
  return found;
}

/** A file that is full, or does not end with the last record, is left as it is, and the chain goes on in a new one. */
function placeAfter(folder: string, last: Mark): End["next"] {
  const newest = Math.max(last.file, listFiles(folder).at(-1) ?? 0);
  const size = sizeOf(folder, newest) ?? 0;
  if (newest === last.file ? size === last.offset && size < FILE_BYTES_MAX : size === 0)
    return { file: newest, offset: size };
  return { file: newest + 1, offset: 0 };
}

function endWithoutAnchor(folder: string): End {
  const { last, trail = crypto.getRandomValues(Buffer.alloc(8)).toString("hex") } = rollForward(folder, START);
  const anchor = { trail, time: Date.now(), last, synced: START };
  if (listFiles(folder).length > 0) return { anchor, next: placeAfter(folder, last), notice: "anchorLost" };
  fs.chmodSync(folder, 0o700);
  writeAnchor(folder, anchor);
  syncPath(dirname(folder));
  return { anchor, next: START };
}

/** The anchor outranks the files: going on from it leaves a cut tail as a gap that verification finds. */
function findEnd(folder: string): End {
  const anchor = readAnchor(folder);
  if (!anchor) return endWithoutAnchor(folder);
  const { file, offset } = anchor.last;
  const isCut = wasPowerCut(folder, anchor);
  const isUsual = offset < FILE_BYTES_MAX && sizeOf(folder, file) === offset && sizeOf(folder, file + 1) === undefined;
  if (isUsual && !isCut) return { anchor, next: anchor.last };
  const { last } = rollForward(folder, isCut ? anchor.synced : anchor.last);
  return { anchor: { ...anchor, last }, next: placeAfter(folder, last), notice: isCut ? "powerCut" : undefined };
}

function appendLocked(folder: string, body: Body): Mark {
  const { anchor, next, notice } = findEnd(folder);
  const { trail, last: previous } = anchor;
  const [seq, now] = [previous.seq + 1, new Date()];
  const envelope = { v: FORMAT_VERSION, seq, time: now.toISOString(), trail };
  const { line, hash } = seal({ ...envelope, ...body, notice, prev: previous.hash });
  // Syncing one file then makes every earlier record durable too.
  if (next.file !== previous.file) unlessMissing(() => syncPath(filePath(folder, previous.file)));
  fs.appendFileSync(filePath(folder, next.file), `${line}\n`, { mode: 0o600 });
  if (next.offset === 0) syncPath(folder);
  const last = { seq, hash, file: next.file, offset: next.offset + Buffer.byteLength(line) + 1 };
  writeAnchor(folder, { ...anchor, time: now.getTime(), last });
  return last;
}

/** Resolves once the record would survive the death of this process. */
export function append(folder: string, body: Body): Promise<Mark> {
  return whileLocked(folder, () => appendLocked(folder, body));
}

/** Resolves once every record up to `mark` would survive the death of the machine. */
export async function makeDurable(folder: string, mark: Mark): Promise<void> {
  await syncFile(folder, mark.file);
  await whileLocked(folder, () => {
    const anchor = readAnchor(folder);
    if (anchor && anchor.synced.seq < mark.seq && mark.seq <= anchor.last.seq)
      writeAnchor(folder, { ...anchor, synced: mark });
  });
}
