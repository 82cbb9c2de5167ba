/** One line of the log, and the blobs that it refers to. */
import { join } from "node:path";
import { digest } from "../base/hash.ts";
import type { Disk } from "./disk.ts";

export const FORMAT_VERSION = 1;
const INLINE_CHARS_MAX = 1024;
const BLOB_ID_LENGTH = 24;

export interface Header {
  type: "session";
  version: number;
  id: string;
  time: number;
  folder: string;
  /** The snapshot store that holds this session's trees. */
  project: string;
  /** `command` is the client's that made it, `whole` says that it named no point, and a `side` chat is read-only for good. */
  forkedFrom?: { session: string; seq: number; command?: string; whole?: boolean; side?: boolean };
}

/** Where a session is kept. */
export interface LogPlace {
  disk: Disk;
  folder: string;
  /** A cache, for reading from the middle of a long log. */
  waypoints?: string;
}

/** The end of a record: its number and hash, and the offset of the byte after it. */
export interface Position {
  seq: number;
  hash: string;
  offset: number;
}

export const logPath = ({ folder }: Pick<LogPlace, "folder">): string => join(folder, "log.jsonl");
export const blobFolder = ({ folder }: Pick<LogPlace, "folder">): string => join(folder, "blobs");

export function seal(record: object, previousHash: string): { line: string; hash: string } {
  const body = JSON.stringify(record);
  const hash = digest(previousHash + body);
  return { line: `${body.slice(0, -1)},"hash":"${hash}"}\n`, hash };
}

/** Whether a line, without its newline, is as it was written after the record with `previousHash`. */
export function isSealed(line: string, hash: string, previousHash: string): boolean {
  const ending = `,"hash":"${hash}"}`;
  return line.endsWith(ending) && digest(`${previousHash}${line.slice(0, -ending.length)}}`) === hash;
}

function mapLeaves(value: unknown, map: (leaf: string | { $blob: string }) => unknown): unknown {
  if (typeof value === "string") return map(value);
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => mapLeaves(item, map));
  if ("$blob" in value && typeof value.$blob === "string") return map({ $blob: value.$blob });
  const members = Object.entries(value).filter(([, member]) => member !== undefined);
  return Object.fromEntries(members.map(([key, member]) => [key, mapLeaves(member, map)]));
}

/** The value as it will read back from disk, where half an emoji cannot be stored. */
export function normalise<Value>(value: Value): Value {
  return mapLeaves(value, (leaf) => (typeof leaf === "string" ? leaf.toWellFormed() : leaf)) as Value;
}

/** Replaces each long text with a reference, and hands the text to `keep`. */
export function moveOutBlobs(record: object, keep: (id: string, text: string) => void): object {
  return mapLeaves(record, (leaf) => {
    if (typeof leaf !== "string" || leaf.length <= INLINE_CHARS_MAX) return leaf;
    const id = digest(leaf, BLOB_ID_LENGTH);
    keep(id, leaf);
    return { $blob: id };
  }) as object;
}

export function readBlob(place: LogPlace, id: string): string | undefined {
  const bytes = /^[0-9a-f]+$/.test(id) ? place.disk.read(join(blobFolder(place), id)) : undefined;
  try {
    const content = bytes && Bun.zstdDecompressSync(bytes);
    return content && digest(content, BLOB_ID_LENGTH) === id ? content.toString() : undefined;
  } catch {
    return undefined;
  }
}

export function fillInBlobs(record: object, textOf: (id: string) => string): object {
  return mapLeaves(record, (leaf) => (typeof leaf === "string" ? leaf : textOf(leaf.$blob))) as object;
}
