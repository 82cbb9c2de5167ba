import { lstatSync, readlinkSync } from "node:fs";
import { dirname, isAbsolute, join, relative } from "node:path";
import { Failure, unlessMissing } from "../base/errors.ts";
import { isWithin } from "../base/paths.ts";

export interface Mount {
  /** The path that the agent uses. */
  at: string;
  /** Where that is on this machine. */
  from: string;
  writable: boolean;
  /** Makes the mount copy-on-write: `from` is left alone and changes go to this folder. */
  upper?: string;
  /** What is here cannot be read. Says what it is, as in "a credential folder". */
  hidden?: string;
}

/** The file system as one agent sees it. Its commands and its file tools go by the same view. */
export interface View {
  /** The top of the agent's workspace, and the folder that its commands start in. Both as the agent names them. */
  root: string;
  cwd: string;
  /** Later mounts cover earlier ones. What none covers is readable and not writable. */
  mounts: readonly Mount[];
  /** The user's own checkout, when this agent has a worktree at some other path. */
  mainCheckout?: string;
}

export interface Location {
  /** Absolute, with links followed, as the agent names it. */
  path: string;
  /** The same file on this machine. It may not exist yet. */
  hostPath: string;
  writable: boolean;
  hidden?: string;
}

const LINKS_MAX = 40;

function locateExactly(view: View, path: string): Location {
  const mount = view.mounts.findLast(({ at }) => isWithin(at, path));
  if (!mount) return { path, hostPath: path, writable: false };
  if (mount.hidden) return { path, hostPath: path, writable: false, hidden: mount.hidden };
  const inside = relative(mount.at, path);
  if (mount.upper === undefined) return { path, hostPath: join(mount.from, inside), writable: mount.writable };
  // Only the kernel may write to an overlay's upper folder, so file tools just read there.
  const changed = join(mount.upper, inside);
  const isChanged = unlessMissing(() => lstatSync(changed))?.isDirectory() === false;
  return { path, hostPath: isChanged ? changed : join(mount.from, inside), writable: false };
}

/** Resolves a path as a command in this view would, following links one component at a time. */
export function locate(view: View, given: string): Location {
  const rest = (isAbsolute(given) ? given : `${view.cwd}/${given}`).split("/").reverse();
  let path = "/";
  let links = 0;
  for (let name = rest.pop(); name !== undefined; name = rest.pop()) {
    path = join(path, name);
    const { hostPath } = locateExactly(view, path);
    if (!unlessMissing(() => lstatSync(hostPath))?.isSymbolicLink()) continue;
    if (++links > LINKS_MAX) throw new Failure("failed", `${given} leads through a loop of symbolic links.`);
    const target = readlinkSync(hostPath);
    path = isAbsolute(target) ? "/" : dirname(path);
    rest.push(...target.split("/").reverse());
  }
  return locateExactly(view, path);
}
