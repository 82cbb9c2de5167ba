import { existsSync, statSync } from "node:fs";
import { isWithin } from "../../base/paths.ts";
import { type Git, joinFields } from "../git.ts";
import type { Origins } from "../origins.ts";

export interface SnapshotSource {
  root: string;
  /** The private index, which nothing else uses while this does. */
  index: string;
  /** A file of further ignore patterns. */
  excludes(): Promise<string>;
  /** The user's git, where `root` is their own folder: what it tracks is covered even if ignored or huge. */
  userGit?: Git;
  origins?: Origins;
  /** Copies of the user's submodules and ignored files, which are no part of a worktree's changes. */
  foreign?: readonly string[];
  /** The tree that a worktree started from. What that lacks is dropped once it is ignored. */
  base?: string;
}

/** Which of these paths the ignore rules leave out. A rule for folders alone needs the folder to exist. */
export async function ignoredAmong(git: Git, paths: readonly string[]): Promise<Set<string>> {
  if (paths.length === 0) return new Set();
  const ignored = await git.fields(["check-ignore", "--no-index", "-z", "--stdin"], {
    input: joinFields(paths.map((path) => `./${path}`)),
    allow: [1],
    env: { GIT_LITERAL_PATHSPECS: "0" },
  });
  return new Set(ignored.map((path) => path.slice(2)));
}

export const isForeign = ({ foreign }: SnapshotSource, path: string): boolean =>
  foreign?.some((each) => isWithin(each, path)) ?? false;

/** About 2,500 files. Up to there, looking at each of them is quicker than starting git. */
const LARGE_INDEX_BYTES = 256 * 1024;

export const isLarge = ({ index }: Pick<SnapshotSource, "index">): boolean =>
  (statSync(index, { throwIfNoEntry: false })?.size ?? 0) > LARGE_INDEX_BYTES;

/** Whether a folder, named with a slash at its end, still has what made git take it for a repository. */
export function isRepository({ root }: SnapshotSource, path: string): boolean {
  const git = `${root}/${path}.git`;
  if (!path.endsWith("/") || !existsSync(git)) return false;
  return statSync(git).isFile() || ["HEAD", "objects", "refs"].every((name) => existsSync(`${git}/${name}`));
}
