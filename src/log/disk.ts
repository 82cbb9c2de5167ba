import * as fs from "node:fs";
import { dirname } from "node:path";
import { syncFile } from "../base/atomic-file.ts";
import { unlessMissing } from "../base/errors.ts";

/** All that the log asks of a disk. Nothing written is durable until it has been synced. */
export interface Disk {
  stat(path: string): { size: number; mtimeMs: number } | undefined;
  /** Up to `length` bytes from `offset`; by default the whole file. */
  read(path: string, offset?: number, length?: number): Buffer | undefined;
  append(path: string, bytes: Uint8Array): void;
  /** Replaces a file in one step, making its folder if need be. */
  write(path: string, bytes: Uint8Array): void;
  /** Makes a file, or the names in a folder, durable. */
  sync(path: string): Promise<void>;
}

function readRange(path: string, offset: number, length: number): Buffer {
  const fd = fs.openSync(path, "r");
  try {
    const buffer = Buffer.allocUnsafe(length);
    return buffer.subarray(0, fs.readSync(fd, buffer, 0, length, offset));
  } finally {
    fs.closeSync(fd);
  }
}

export const realDisk: Disk = {
  stat: (path) => unlessMissing(() => fs.statSync(path)),
  read: (path, offset = 0, length) =>
    unlessMissing(() =>
      length === undefined ? fs.readFileSync(path).subarray(offset) : readRange(path, offset, length),
    ),
  append: (path, bytes) => fs.appendFileSync(path, bytes, { mode: 0o600 }),
  write(path, bytes) {
    const draft = `${path}.draft`;
    fs.mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    fs.writeFileSync(draft, bytes, { mode: 0o600 });
    fs.renameSync(draft, path);
  },
  sync: syncFile,
};
