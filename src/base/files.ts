import * as fs from "node:fs";
import { dirname } from "node:path";
import { unlessMissing } from "./errors.ts";

/** None for a folder that is missing. */
export const namesInFolder = (folder: string): string[] => unlessMissing(() => fs.readdirSync(folder)) ?? [];

export const isFile = (path: string): boolean => unlessMissing(() => fs.statSync(path).isFile()) ?? false;

/** For a private file that is only a convenience: a full one loses its older half, and a failure is no error. */
export function appendBounded(path: string, content: string | Uint8Array, bytesMax: number): void {
  try {
    fs.mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    fs.appendFileSync(path, content, { mode: 0o600 });
    if (fs.statSync(path).size > bytesMax) fs.writeFileSync(path, fs.readFileSync(path).subarray(-bytesMax / 2));
  } catch {
    // A full disk must not stop the work.
  }
}
