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

function statOf(path: Buffer): fs.Stats | undefined {
  try {
    return fs.lstatSync(path, { throwIfNoEntry: false });
  } catch {
    // Whatever is in the way is about to be replaced, or is a closed folder that was met first.
    return undefined;
  }
}

/** What git neither sees nor undoes in the tree's folders: a .git beside tracked files, and permissions taken away. */
async function oddities({ root, git, tree }: Reset): Promise<{ repositories: Buffer[]; isClosed: boolean }> {
  const names = await git.fields(["ls-tree", "-r", "-d", "-z", "--name-only", tree]);
  const folders = names.map((name) => `${root}/${name}`);
  const isClosed = (folder: string): boolean => {
    const stat = statOf(nameBytes(folder));
    return stat?.isDirectory() === true && (stat.mode & fs.constants.S_IRWXU) !== fs.constants.S_IRWXU;
  };
  return {
    repositories: folders.map((folder) => nameBytes(`${folder}/.git`)).filter(statOf),
    isClosed: [root, ...folders].some(isClosed),
  };
}

/** Makes the files exactly the tree, apart from what is to be kept. If it fails, the worktree must be made anew. */
export async function resetTo(reset: Reset): Promise<void> {
  const [odd] = await allOf([reset.keepsIgnored ? undefined : oddities(reset), resetUsed(reset)]);
  if (odd?.isClosed) throw new Error("a folder has lost its permissions, and may hide anything");
  // Only now is no folder on the way to them a link.
  for (const path of odd?.repositories ?? []) fs.rmSync(path, { recursive: true, force: true });
}
