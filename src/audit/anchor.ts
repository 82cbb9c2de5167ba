/** Says where the trail ends, which a chain cannot: without it a cut tail would look whole. */
import { uptime } from "node:os";
import { isInPlace, isMark, type Mark } from "./files.ts";
import { FORMAT_VERSION, isCount, isTrailId } from "./record.ts";
import { readSlot, writeSlot } from "./slot.ts";

export interface Anchor {
  trail: string;
  /** When `last` was written. */
  time: number;
  last: Mark;
  /** The last record known to have reached the disk. */
  synced: Mark;
}

/** Beside the folder, so that it outlives the folder's removal. */
export const anchorPath = (folder: string): string => `${folder}.anchor`;

export function readAnchor(folder: string): Anchor | undefined {
  const { trail, time, last, synced } = readSlot(anchorPath(folder)) ?? {};
  const isValid = isTrailId(trail) && isCount(time) && isMark(last) && isMark(synced);
  return isValid ? { trail, time, last, synced } : undefined;
}

export function writeAnchor(folder: string, anchor: Anchor): void {
  writeSlot(anchorPath(folder), { v: FORMAT_VERSION, ...anchor });
}

/** Whether the machine went down after the anchor reached the disk, and before the records that it names did. */
export function wasPowerCut(folder: string, { time, last, synced }: Anchor): boolean {
  return last.seq > synced.seq && time < Date.now() - uptime() * 1000 && !isInPlace(folder, last);
}
