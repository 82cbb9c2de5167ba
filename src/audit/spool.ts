/** The trail as a queue: a cursor for each collector says how far that one has acknowledged. */
import { join } from "node:path";
import { digest } from "../base/hash.ts";
import { type Lock, tryLock } from "../base/lock.ts";
import { isInPlace, isMark, linesAfter, type Mark, START } from "./files.ts";
import type { Parcel } from "./otlp.ts";
import { FORMAT_VERSION, isCount, parseRecord } from "./record.ts";
import { readSlot, writeSlot } from "./slot.ts";

export const BATCH_RECORDS_MAX = 256;
const BATCH_CHARS_MAX = 256 * 1024;

export interface Cursor {
  at: Mark;
  /** How many records the collector refused, and the number of the last. */
  refused: number;
  lastRefused: number;
  /** The last record that was gone or unreadable when its turn came. */
  lastMissing: number;
}

export type Spooled = Parcel & { mark: Mark; followsGap: boolean };

const UNSHIPPED: Cursor = { at: START, refused: 0, lastRefused: 0, lastMissing: 0 };

export function isBefore(mark: Mark, other: Mark): boolean {
  return mark.file < other.file || (mark.file === other.file && mark.offset < other.offset);
}

export class Spool {
  readonly folder: string;
  readonly #path: string;

  constructor(folder: string, collector: URL) {
    this.folder = folder;
    this.#path = join(folder, `shipped-${digest(collector.origin + collector.pathname + collector.search)}`);
  }

  /** In any doubt it starts again, since a duplicate costs less than a record skipped. */
  cursor(): Cursor {
    const { at, refused, lastRefused, lastMissing } = readSlot(this.#path) ?? {};
    const isValid = isMark(at) && isCount(refused) && isCount(lastRefused) && isCount(lastMissing);
    return isValid && isInPlace(this.folder, at) ? { at, refused, lastRefused, lastMissing } : UNSHIPPED;
  }

  /** Another shipper may have got further in the meantime, so nothing moves back. */
  acknowledge(batch: Spooled[], wasRefused = false): void {
    const cursor = { ...this.cursor() };
    for (const { mark, followsGap } of batch) {
      if (isBefore(cursor.at, mark)) cursor.at = mark;
      if (followsGap) cursor.lastMissing = Math.max(cursor.lastMissing, mark.seq - 1);
      if (wasRefused && mark.seq > cursor.lastRefused)
        Object.assign(cursor, { refused: cursor.refused + 1, lastRefused: mark.seq });
    }
    this.#store(cursor);
  }

  rewind(): void {
    this.#store(UNSHIPPED);
  }

  /** Spares the collector duplicates. Nothing is lost by shipping without it. */
  tryLock(): Lock | undefined {
    return tryLock(`${this.#path}.lock`);
  }

  /** A line that is not a record is passed over: it leaves a gap in the collector's copy, as it does here. */
  *pending(): Generator<Spooled> {
    let { at: mark } = this.cursor();
    for (const { text, file, offset } of linesAfter(this.folder, mark)) {
      const record = parseRecord(text);
      // A cursor finds its place again by this ending.
      if (!record || !text.endsWith(`${record.hash}"}`)) continue;
      const followsGap = record.seq > mark.seq + 1;
      mark = { seq: record.seq, hash: record.hash, file, offset };
      yield { text, record, mark, followsGap };
    }
  }

  nextBatch(): Spooled[] {
    const batch: Spooled[] = [];
    let chars = 0;
    for (const spooled of this.pending()) {
      chars += spooled.text.length;
      if (batch.push(spooled) >= BATCH_RECORDS_MAX || chars >= BATCH_CHARS_MAX) break;
    }
    return batch;
  }

  #store(cursor: Cursor): void {
    writeSlot(this.#path, { v: FORMAT_VERSION, ...cursor });
  }
}
