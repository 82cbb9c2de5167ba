/** A small sealed object in a file of one sector. Overwriting it is quick, needs no free space, and cannot tear. */
import * as fs from "node:fs";
import { writeAtomically } from "../base/atomic-file.ts";
import { unlessMissing } from "../base/errors.ts";
import { readAt } from "./files.ts";
import { isSealed, parseObject, seal } from "./record.ts";

const SLOT_BYTES = 512;
const READ_ATTEMPTS_MAX = 5;

export function readSlot(path: string): Record<string, unknown> | undefined {
  // A read that overlaps a write may see some of each.
  for (let attempt = 0; attempt < READ_ATTEMPTS_MAX; attempt++) {
    const line = readAt(path, 0, SLOT_BYTES).toString().trimEnd();
    if (!line) break;
    if (isSealed(line)) return parseObject(line);
    Bun.sleepSync(1);
  }
  return undefined;
}

export function writeSlot(path: string, members: object): void {
  const text = `${seal(members).line.padEnd(SLOT_BYTES - 1)}\n`;
  const fd = unlessMissing(() => fs.openSync(path, "r+"));
  if (fd === undefined) {
    writeAtomically(path, text);
    fs.chmodSync(path, 0o600);
    return;
  }
  try {
    fs.writeFileSync(fd, text);
  } finally {
    fs.closeSync(fd);
  }
}
