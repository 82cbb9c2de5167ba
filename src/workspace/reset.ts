/** Brings the files of a pooled worktree to a tree, whatever was done to them meanwhile. */
import * as fs from "node:fs";
import { allOf } from "../base/wait.ts";
import { type Git, joinFields, nameBytes } from "./git.ts";
import { isLarge } from "./snapshot/source.ts";

/** git compares each of these with every path of the index. */
const PATCHED_PATHS_MAX = 200;

interface Reset {
  root: string;
  index: string;
  /** Set up for those two. */
  git: Git;
  tree: string;
  /** Ignored paths that stay. */
  kept(): Promise<readonly string[]>;
  keepsIgnored: boolean;
}

async function clean({ git, kept, keepsIgnored }: Reset): Promise<void> {
  const spared = (await kept()).flatMap((path) => ["-e", `/${path.replace(/[\\*?[ ]/g, "\\$&")}`]);
  await git.run(["clean", "-ffdq", ...(keepsIgnored ? [] : ["-x"]), ...spared]);
}

/** Restores the paths in which the index differs from the tree. False if the files then differ from the index. */
async function patch(reset: Reset): Promise<boolean> {
  const { git, tree } = reset;
  const paths = await git.fields(["diff-index", "--cached", "-z", "--name-only", "--no-renames", tree]);
  if (paths.length > PATCHED_PATHS_MAX) return false;
  const restore = ["restore", `--source=${tree}`, "--staged", "--worktree", "--pathspec-file-nul"];
  if (paths.length > 0) await git.run([...restore, "--pathspec-from-file=-"], { input: joinFields(paths) });
  const [{ stdout, stderr }] = await allOf([git.run(["diff-files", "--name-only"]), clean(reset)]);
  // A path that git cannot look at, as behind a link to itself, is left out with only a warning.
  return stdout.length === 0 && !stderr;
}

/** read-tree uses one core and rewrites the whole index, which in a large worktree is worth avoiding. */
async function resetUsed(reset: Reset): Promise<void> {
  // Cleaning by ignore rules that are not yet the tree's could remove what is to be kept.
  if (!reset.keepsIgnored && isLarge(reset) && (await patch(reset).catch(() => false))) return;
  await reset.git.run(["read-tree", "--reset", "-u", reset.tree]);
  await clean(reset);
}

/** git neither lists nor cleans a .git beside tracked files. */
async function repositoriesAmong({ root, git, tree }: Reset): Promise<Buffer[]> {
  const folders = await git.fields(["ls-tree", "-r", "-d", "-z", "--name-only", tree]);
  const paths = folders.map((folder) => nameBytes(`${root}/${folder}/.git`));
  return paths.filter((path) => fs.existsSync(path));
}

/** Makes the files exactly the tree, apart from what is to be kept. Only what differs is written. */
export async function resetTo(reset: Reset): Promise<void> {
  const [repositories] = await allOf([reset.keepsIgnored ? [] : repositoriesAmong(reset), resetUsed(reset)]);
  // Only now is no folder on the way to them a link.
  for (const path of repositories) fs.rmSync(path, { recursive: true, force: true });
}
