import { existsSync, type Stats, statSync } from "node:fs";
import { join, relative } from "node:path";
import { Failure, unlessMissing } from "../../base/errors.ts";
import { isWithin } from "../../base/paths.ts";
import { type Location, locate, type View } from "../../sandbox/view.ts";
import type { FileContext } from "../file-context.ts";

export interface Target extends Location {
  /** What to call it in a result. */
  name: string;
  /** Absent when nothing is there. */
  stats: Stats | undefined;
  /** For the files beneath a folder. */
  isPrivate(path: string): boolean;
}

type Reach = Pick<FileContext, "view" | "admit">;

export function nameOf(view: View, path: string): string {
  if (!isWithin(view.cwd, path)) return path;
  return relative(view.cwd, path) || ".";
}

export function isInMainCheckout(view: View, path: string): boolean {
  // Worktrees can be kept inside the main checkout.
  return view.mainCheckout !== undefined && isWithin(view.mainCheckout, path) && !isWithin(view.root, path);
}

function checkSpelling(view: View, given: string): void {
  if (given === "") throw new Failure("usage", "path is empty. Give one relative to the working folder, or absolute.");
  if (given.includes("\0") || !given.isWellFormed()) {
    throw new Failure("usage", "path holds a NUL or half a Unicode character. Correct it and try again.");
  }
  if (/^~(\/|$)/.test(given) && !existsSync(locate(view, "~").hostPath)) {
    throw new Failure("usage", `~ is not expanded in ${given}. Give an absolute path instead.`);
  }
}

async function resolveTarget({ view, admit }: Reach, given: string, use: "read" | "write"): Promise<Target> {
  checkSpelling(view, given);
  const isPrivate = await admit(given, use);
  const location = locate(view, given);
  if (view.mainCheckout && !location.writable && isInMainCheckout(view, location.path)) {
    const ownCopy = join(view.root, relative(view.mainCheckout, location.path));
    throw new Failure("failed", `${given} is in the main checkout, not in your worktree. Use ${ownCopy} instead.`);
  }
  // File tools run outside the sandbox, where /proc shows the provider keys in Divisi's environment.
  if (isWithin("/proc", location.path)) {
    throw new Failure("failed", `${given} is in /proc, which the file tools do not open. Use bash for it.`);
  }
  return {
    ...location,
    isPrivate,
    name: nameOf(view, location.path),
    stats: unlessMissing(() => statSync(location.hostPath)),
  };
}

function refuseSpecialFile({ name, stats }: Target): void {
  if (!stats || stats.isFile() || stats.isDirectory()) return;
  const kind = stats.isFIFO() ? "named pipe (FIFO)" : stats.isSocket() ? "socket" : "device";
  throw new Failure("failed", `${name} is a ${kind}, not a regular file. If you need it, use bash with a timeout.`);
}

/** A regular file, a folder, or a path with nothing there. */
export async function targetToRead(reach: Reach, given: string): Promise<Target> {
  const target = await resolveTarget(reach, given, "read");
  refuseSpecialFile(target);
  return target;
}

function refuseUnwritable(view: View, given: string, { path, name, writable }: Target): void {
  if ([given, name].some((spelling) => /(^|\/)\.git(\/|$)/i.test(spelling))) {
    throw new Failure("failed", `${given} is git's own data (.git), which is not to be written. Use git commands.`);
  }
  if (writable) return;
  if (isWithin(view.root, path)) {
    throw new Failure(
      "failed",
      `${name} is in your workspace but protected: it is in a shared dependency folder or belongs to git. ` +
        "Change the project's own sources instead, or change dependencies with the package manager in bash.",
    );
  }
  const subject = given === path ? `${path} is` : `${given} leads to ${path},`;
  throw new Failure(
    "failed",
    `${subject} outside your workspace, so it cannot be written. Use a path under ${view.root}, ` +
      "or say in your reply what needs to change there.",
  );
}

/** A regular file that may be replaced, or a path where one may be created. */
export async function targetToWrite(reach: Reach, given: string): Promise<Target> {
  const target = await resolveTarget(reach, given, "write");
  refuseUnwritable(reach.view, given, target);
  refuseSpecialFile(target);
  if (target.stats?.isDirectory() || given.endsWith("/")) {
    throw new Failure("failed", `${given} names a folder. Give the path of a file.`);
  }
  // Replacing by rename needs no permission on the file itself, so the system would not stop this.
  if (target.stats && (target.stats.mode & 0o222) === 0) {
    throw new Failure(
      "failed",
      `${target.name} is read-only, perhaps because it is generated. If it is meant to change, run chmod u+w on it first.`,
    );
  }
  return target;
}
