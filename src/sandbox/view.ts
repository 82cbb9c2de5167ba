import { lstatSync, readlinkSync, type Stats } from "node:fs";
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

/** For a path that has no links in it. */
export function locateExactly(view: Pick<View, "mounts">, path: string): Location {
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

/** Where a path leads on this machine, even if nothing is there yet. */
export function followLinks(path: string): string {
  try {
    return locate({ root: "/", cwd: "/", mounts: [] }, path).path;
  } catch {
    return path;
  }
}

/** The same, for many paths that share folders. It looks at each folder once. */
export function linkFollower(): (path: string) => string {
  const known = new Map([["/", "/"]]);
  const follow = (path: string): string => {
    const slash = path.lastIndexOf("/");
    const name = path.slice(slash + 1);
    if (slash < 0 || /^\.{0,2}$/.test(name)) return known.get(path) ?? followLinks(path);
    const folder = path.slice(0, slash) || "/";
    const real = known.get(folder) ?? follow(folder);
    known.set(folder, real);
    const inner = real === "/" ? `/${name}` : `${real}/${name}`;
    return statOf(inner)?.isSymbolicLink() ? followLinks(inner) : inner;
  };
  return follow;
}

/** Undefined for a path that is missing, or closed to this user. */
export function statOf(path: string): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** Adds mounts so that each covers what holds it, and leaves alone the mounts that lie deeper. */
export function interleave(mounts: readonly Mount[], added: readonly Mount[]): Mount[] {
  const visible = mounts.filter(({ at }, index) => !mounts.slice(index + 1).some((later) => isWithin(later.at, at)));
  return [...visible, ...added].sort((a, b) => a.at.length - b.at.length);
}

/** The places on this machine that make up a path: two in an overlay, and none where it is hidden. */
export function layersOf({ mounts }: Pick<View, "mounts">, path: string): string[] {
  const mount = mounts.findLast(({ at }) => isWithin(at, path));
  if (!mount) return [path];
  if (mount.hidden) return [];
  if (mount.at === mount.from && mount.upper === undefined) return [path];
  return [mount.upper ?? [], mount.from].flat().map((layer) => join(layer, relative(mount.at, path)));
}

/** The folders on this machine whose renaming would take a closed path out from under its mount. */
export function foldersToPin(mounts: readonly Mount[]): string[] {
  const folders = new Set<string>();
  const open = mounts.filter(({ writable, upper }) => writable && upper === undefined);
  for (const { at } of mounts.filter(({ writable }) => !writable)) {
    if (!open.some((mount) => isWithin(mount.at, at))) continue;
    const holder = mounts.findLast((mount) => mount.at !== at && isWithin(mount.at, at));
    if (!holder || !open.includes(holder) || !statOf(join(holder.from, relative(holder.at, at)))) continue;
    for (let folder = dirname(at); folder.length > holder.at.length; folder = dirname(folder))
      folders.add(join(holder.from, relative(holder.at, folder)));
  }
  return [...folders].filter((folder) => statOf(folder)?.isDirectory());
}
