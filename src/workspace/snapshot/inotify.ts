/**
 * Linux's inotify, called directly. The kernel queues an event before the write returns, so draining the queue tells of
 * every change so far. fs.watch delivers its events later, and does not say when it has dropped some.
 */
import { dlopen } from "bun:ffi";
import * as fs from "node:fs";
import { errorCode } from "../../base/errors.ts";
import { decodeName, nameBytes } from "../git.ts";

/** From sys/inotify.h. */
export const IN = {
  written: 0x2 | 0x4 | 0x8,
  moved: 0x40 | 0x80,
  created: 0x100,
  deleted: 0x200,
  selfGone: 0x400 | 0x800,
  unmounted: 0x2000,
  overflowed: 0x4000,
  unwatched: 0x8000,
  isFolder: 0x4000_0000,
};
const ONLY_REAL_FOLDERS = 0x100_0000 | 0x200_0000;
const NONBLOCKING_CLOSED_ON_EXEC = 0o4000 | 0o2000000;
const WANTED = IN.written | IN.moved | IN.created | IN.deleted | IN.selfGone | ONLY_REAL_FOLDERS;
const EVENT_BYTES = 16;
const EVENTS_MAX = 50_000;

const { symbols } = dlopen("libc.so.6", {
  inotify_init1: { args: ["i32"], returns: "i32" },
  inotify_add_watch: { args: ["i32", "buffer", "u32"], returns: "i32" },
});
const buffer = Buffer.alloc(64 * 1024);

export class Inotify {
  #fd = symbols.inotify_init1(NONBLOCKING_CLOSED_ON_EXEC);

  /** Returns the watch's number, or a negative one if there can be none. */
  add(folder: string): number {
    return symbols.inotify_add_watch(this.#fd, nameBytes(`${folder}\0`), WANTED);
  }

  drain(): { watch: number; mask: number; name: string }[] {
    const events = [];
    for (let length = this.#read(), at = 0; at < length; ) {
      const end = at + EVENT_BYTES + buffer.readUInt32LE(at + 12);
      const padded = buffer.subarray(at + EVENT_BYTES, end);
      const name = decodeName(padded.subarray(0, Math.max(0, padded.indexOf(0))));
      events.push({ watch: buffer.readInt32LE(at), mask: buffer.readUInt32LE(at + 4), name });
      at = end;
      // The rest of a queue that a command keeps filling is too much to be of use anyway.
      if (events.length > EVENTS_MAX) throw new Error("too many changes");
      if (at === length) [length, at] = [this.#read(), 0];
    }
    return events;
  }

  close(): void {
    if (this.#fd >= 0) fs.closeSync(this.#fd);
    this.#fd = -1;
  }

  #read(): number {
    try {
      return fs.readSync(this.#fd, buffer, 0, buffer.length, null);
    } catch (error) {
      if (errorCode(error) === "EAGAIN") return 0;
      throw error;
    }
  }
}
