/** The trail's numbered files, and reading them while others append. */

import * as fs from "node:fs";
import { join } from "node:path";
import { unlessMissing } from "../base/errors.ts";
import { namesInFolder } from "../base/files.ts";
import type { Folders } from "../base/paths.ts";
import { isCount, isHash, NO_HASH } from "./record.ts";

/** Several times the longest record. */
const CHUNK_BYTES = 256 * 1024;
const NEWLINE = 10;

/** The end of a record: its number and hash, its file, and the offset of the byte after it. */
export interface Mark {
  seq: number;
  hash: string;
  file: number;
  offset: number;
}

export interface Line {
  text: string;
  file: number;
  /** Of the byte after the line. */
  offset: number;
  /** A file's last line, if it has no newline: a write that is under way, or that never finished. */
  isTorn: boolean;
}

export const START: Mark = { seq: 0, hash: NO_HASH, file: 1, offset: 0 };

export const auditFolder = ({ data }: Folders): string => join(data, "audit");
export const filePath = (folder: string, file: number): string =>
  join(folder, `${String(file).padStart(8, "0")}.jsonl`);
export const sizeOf = (folder: string, file: number): number | undefined =>
  fs.statSync(filePath(folder, file), { throwIfNoEntry: false })?.size;

export function isMark(value: unknown): value is Mark {
  const { seq, hash, file, offset } = (value ?? {}) as Record<string, unknown>;
  return isCount(seq) && isHash(hash) && isCount(file) && isCount(offset);
}

export function listFiles(folder: string): number[] {
  const names = namesInFolder(folder);
  return names
    .filter((name) => /^\d{8}\.jsonl$/.test(name))
    .sort()
    .map((name) => Number.parseInt(name, 10));
}

/** Empty if the file is missing. */
export function readAt(path: string, offset: number, bytesMax: number): Buffer {
  const fd = unlessMissing(() => fs.openSync(path, fs.constants.O_RDONLY | fs.constants.O_NONBLOCK));
  if (fd === undefined) return Buffer.alloc(0);
  try {
    const bytes = Buffer.allocUnsafe(bytesMax);
    return bytes.subarray(0, fs.readSync(fd, bytes, 0, bytesMax, offset));
  } finally {
    fs.closeSync(fd);
  }
}

/** Whether the record that `mark` names still ends there. */
export function isInPlace(folder: string, { hash, file, offset }: Mark): boolean {
  const ending = `${hash}"}\n`;
  if (offset < ending.length) return offset === 0;
  return readAt(filePath(folder, file), offset - ending.length, ending.length).toString() === ending;
}

/** A line too long to be a record comes in pieces, so memory stays bounded. */
export function* linesOfFile(folder: string, file: number, from = 0): Generator<Line> {
  for (let offset = from; ; ) {
    const chunk = readAt(filePath(folder, file), offset, CHUNK_BYTES);
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      yield { text: chunk.toString("utf8", start, end), file, offset: offset + end + 1, isTorn: false };
      start = end + 1;
    }
    const isLast = chunk.length < CHUNK_BYTES;
    if (start < chunk.length && (isLast || start === 0)) {
      // A power cut can leave any length of zeros where a write was to go.
      const isTorn = isLast || chunk.at(-1) === 0;
      yield { text: chunk.toString("utf8", start), file, offset: offset + chunk.length, isTorn };
    }
    if (isLast) return;
    offset += start || chunk.length;
  }
}

/** The whole lines that follow `from`. Files are listed first: once a later file exists, an earlier one is final. */
export function* linesAfter(folder: string, from: Pick<Mark, "file" | "offset">): Generator<Line> {
  for (const file of listFiles(folder).filter((each) => each >= from.file))
    for (const line of linesOfFile(folder, file, file === from.file ? from.offset : 0)) if (!line.isTorn) yield line;
}

/** Flushes a file to the disk without holding up the process. */
export async function syncFile(folder: string, file: number): Promise<void> {
  const handle = await fs.promises.open(filePath(folder, file), "r");
  try {
    await handle.sync();
  } finally {
    await handle.close();
  }
}
