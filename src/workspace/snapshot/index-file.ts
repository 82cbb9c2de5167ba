/** Reads version 2 of git's index format, which is what the store's configuration writes. */
import * as fs from "node:fs";

const [HEADER_BYTES, STAT_BYTES, FLAG_BYTES] = [12, 40, 2];

export interface IndexEntry {
  path: string;
  mode: string;
  blob: string;
  /** What git saw of the file when it read it. */
  stat: Pick<fs.Stats, "ctimeMs" | "mtimeMs" | "ino" | "size">;
}

export function* readIndex(path: string, idBytes: number): Generator<IndexEntry> {
  const bytes = fs.readFileSync(path);
  if (bytes.toString("latin1", 0, 8) !== "DIRC\0\0\0\x02") throw new Error("the index is not of version 2");
  for (let left = bytes.readUInt32BE(8), at = HEADER_BYTES; left > 0; left--) {
    const field = (number: number): number => bytes.readUInt32BE(at + 4 * number);
    const time = (number: number): number => field(number) * 1000 + Math.floor(field(number + 1) / 1e6);
    const name = at + STAT_BYTES + idBytes + FLAG_BYTES;
    const end = bytes.indexOf(0, name);
    yield {
      path: bytes.toString("utf8", name, end),
      mode: field(6).toString(8),
      blob: bytes.toString("hex", at + STAT_BYTES, at + STAT_BYTES + idBytes),
      stat: { ctimeMs: time(0), mtimeMs: time(2), ino: field(5), size: field(9) },
    };
    // One to eight NULs fill an entry up to a multiple of eight bytes.
    at += (end - at + 8) & ~7;
  }
}
