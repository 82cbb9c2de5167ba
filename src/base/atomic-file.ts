import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { errorCode, unlessMissing } from "./errors.ts";

export function syncPath(path: fs.PathLike): void {
  const fd = fs.openSync(path, "r");
  try {
    fs.fsyncSync(fd);
  } finally {
    fs.closeSync(fd);
  }
}

/** The same, without holding up the process. */
export async function syncFile(path: string): Promise<void> {
  const fd = fs.openSync(path, "r");
  try {
    await new Promise<void>((resolve, reject) => fs.fsync(fd, (error) => (error ? reject(error) : resolve())));
  } finally {
    fs.closeSync(fd);
  }
}

/** Gives a replacement the permissions and, where allowed, the owner of the file that it replaces. */
export function inheritAccess(replacement: fs.PathLike, old: fs.Stats, mode = old.mode): void {
  try {
    fs.chownSync(replacement, old.uid, old.gid);
  } catch (error) {
    if (errorCode(error) !== "EPERM" && errorCode(error) !== "EINVAL") throw error;
  }
  fs.chmodSync(replacement, mode & 0o7777);
}

/**
 * Writes a whole file or nothing, whether the disk fills or the process dies. The draft is made in `draftFolder`
 * where that is on the same file system, so that a crash leaves no litter among the user's files. `mode` is for a new file.
 */
export function writeAtomically(
  path: string,
  content: string | Uint8Array,
  { draftFolder = dirname(path), mode = 0o666 }: { draftFolder?: string; mode?: number } = {},
): void {
  fs.mkdirSync(dirname(path), { recursive: true });
  fs.mkdirSync(draftFolder, { recursive: true });
  const old = unlessMissing(() => fs.statSync(path));
  const draft = join(draftFolder, `.divisi-${crypto.randomUUID()}`);
  try {
    fs.writeFileSync(draft, content, { flag: "wx", mode: old ? 0o600 : mode });
    syncPath(draft);
    if (old) inheritAccess(draft, old);
    fs.renameSync(draft, path);
  } catch (error) {
    fs.rmSync(draft, { force: true });
    if (errorCode(error) !== "EXDEV" || draftFolder === dirname(path)) throw error;
    writeAtomically(path, content, { mode });
  }
}
