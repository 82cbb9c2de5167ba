/** Brings the files of a pooled worktree to a tree, whatever was done to them meanwhile. */
import * as fs from "node:fs";
import { allOf } from "../base/wait.ts";
import { type Git, joinFields, nameBytes, splitFields } from "./git.ts";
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

async function statusesOf(git: Git, command: string, ...args: string[]): Promise<Map<string, string>> {
  const { stdout, stderr } = await git.run([command, "-z", "--name-status", "--no-renames", ...args]);
  // A path that git cannot look at, as behind a link to itself, is left out with only a warning.
  if (stderr) throw new Error(stderr);
  const fields = splitFields(stdout);
  return new Map(fields.flatMap((path, index) => (index % 2 === 1 ? [[path, fields[index - 1] ?? ""]] : [])));
}

/**
 * For a large worktree. It too looks at every file and folder, but side by side, and rewrites only the index's entries
 * that differ. False if it met more than plain differences, and the whole must be reset after all.
 */
async function resetDifferences(reset: Reset): Promise<boolean> {
  const { git, tree } = reset;
  const [onDisk, inIndex] = await allOf([
    statusesOf(git, "diff-files"),
    statusesOf(git, "diff-index", "--cached", tree),
    clean(reset),
  ]);
  const paths = [...new Set([...onDisk.keys(), ...inIndex.keys()])];
  if (paths.length > PATCHED_PATHS_MAX || onDisk.values().some((status) => status !== "M")) return false;
  if (paths.length === 0) return true;
  const restore = ["restore", `--source=${tree}`, "--staged", "--worktree", "--pathspec-file-nul"];
  await git.run([...restore, "--pathspec-from-file=-"], { input: joinFields(paths) });
  // What is left of a folder that has lost its last file can be cleaned only now.
  if (inIndex.values().some((status) => status === "A")) await clean(reset);
  return true;
}

async function resetUsed(reset: Reset): Promise<void> {
  // What is ignored depends on the new tree's rules, so it cannot be told from the rest before that is in place.
  if (!reset.keepsIgnored && isLarge(reset) && (await resetDifferences(reset).catch(() => false))) return;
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
