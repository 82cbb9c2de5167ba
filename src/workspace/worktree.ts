/** Sets a pooled folder up as one agent's worktree. */
import * as fs from "node:fs";
import { join, relative } from "node:path";
import { Failure, isDiskFull } from "../base/errors.ts";
import { removeTree } from "../base/remove.ts";
import { listOf, tail } from "../base/text.ts";
import { ProcessShell, type Shell } from "../sandbox/shell.ts";
import type { View } from "../sandbox/view.ts";
import type { Commit } from "./branches.ts";
import { copyFiles, type Extras, foreignPaths, overlayMounts } from "./dependencies.ts";
import { copyDependency } from "./dependency-copy.ts";
import { Folder } from "./folder.ts";
import type { Slot } from "./pool.ts";
import { attachPrivateGit, createPrivateGit } from "./private-git.ts";
import { madeFolder, type Project } from "./project.ts";
import { relocateEnvironment } from "./relocate.ts";
import { resetTo } from "./reset.ts";
import { Snapshotter } from "./snapshot/snapshotter.ts";
import type { SnapshotSource } from "./snapshot/source.ts";

const SETUP_TIMEOUT_MS = 30 * 60_000;
const FIRST_PORT = 20_000;
const PORTS_PER_WORKTREE = 10;

export interface Outfit {
  extras: Extras;
  /** Dependency folders are mounted copy-on-write, and not copied. */
  overlays: boolean;
}

function snapshotterOf(project: Project, slot: Slot, more: Partial<SnapshotSource> = {}, tree?: string): Snapshotter {
  const source = { root: slot.path("tree"), index: slot.path("index"), excludes: project.excludes, ...more };
  return new Snapshotter(project.store, source, tree);
}

/** A worktree that cannot be reset is made anew. */
async function resetFiles(
  project: Project,
  slot: Slot,
  tree: string,
  kept: () => Promise<readonly string[]>,
  keepsIgnored: boolean,
): Promise<void> {
  const reset = async (): Promise<void> => {
    const [root, index] = [slot.path("tree"), slot.path("index")];
    const isUsed = fs.existsSync(root);
    if (!isUsed) fs.rmSync(index, { force: true });
    madeFolder(root);
    const git = await snapshotterOf(project, slot).git();
    await (isUsed
      ? resetTo({ root, index, git, tree, kept, keepsIgnored })
      : git.run(["read-tree", "--reset", "-u", tree]));
  };
  try {
    await reset();
  } catch (error) {
    // Only a fault of the worktree's own is a reason to start it afresh.
    await kept();
    if (isDiskFull(error)) throw error;
    await removeTree(slot.path("tree"));
    await reset();
  }
}

/** `isSameOwner` keeps what the agent installed and built the last time that it had this folder. */
export async function furnish(
  project: Project,
  slot: Slot,
  tree: string,
  outfit: Promise<Outfit>,
  isSameOwner: boolean,
): Promise<void> {
  const { root } = project.options.repository;
  const toCopy = async (): Promise<string[]> => ((await outfit).overlays ? [] : (await outfit).extras.folders);
  // What no snapshot holds exists only here.
  const unsaved =
    isSameOwner && fs.existsSync(slot.path("tree"))
      ? await snapshotterOf(project, slot, { foreign: foreignPaths((await outfit).extras) }).take()
      : undefined;
  // The user's folder is still being looked at while the files are reset.
  await resetFiles(project, slot, tree, async () => unsaved?.uncovered ?? toCopy(), isSameOwner);
  const [{ extras }, copied] = [await outfit, await toCopy()];
  if (!isSameOwner) await Promise.all([removeTree(slot.path("overlays")), removeTree(slot.path("tmp"))]);
  // `divisi gc` has no repository to ask what the user ignores.
  fs.copyFileSync(await project.excludes(), slot.path("excludes"));
  copyFiles(root, slot.path("tree"), extras.files);
  for (const path of copied) {
    if (isSameOwner && isFilled(join(slot.path("tree"), path)) && !extras.submodules.includes(path)) continue;
    await copyDependency(root, slot, path, project.options.sandbox.remaps ? root : slot.path("tree"));
  }
}

function isFilled(folder: string): boolean {
  return fs.existsSync(folder) && fs.readdirSync(folder).length > 0;
}

export function createHistory(project: Project, slot: Slot, head: Commit, refs: string): Promise<void> {
  return createPrivateGit(project.options.repository, slot.path("git"), head, refs);
}

/**
 * Where the sandbox can, the worktree is shown at the path of the user's folder. Editable installs, absolute links
 * and caches keyed by path then all lead to the agent's own copy.
 */
function worktreeView(project: Project, slot: Slot, outfit: Outfit, temp: string): View {
  const { sandbox, repository } = project.options;
  const { root, folder, commonDir } = repository;
  const [tree, git] = [slot.path("tree"), slot.path("git")];
  const gitMount = { at: git, from: git, writable: true };
  if (!sandbox.remaps) {
    const mounts = project.mounts([{ at: tree, from: tree, writable: true }, gitMount], temp);
    return { root: tree, cwd: join(tree, relative(root, folder)), mounts, mainCheckout: root };
  }
  const own = [
    { at: root, from: tree, writable: true },
    gitMount,
    { at: madeFolder(slot.path("objects")), from: join(commonDir, "objects"), writable: false },
    ...(outfit.overlays ? overlayMounts(root, slot, outfit.extras.folders) : []),
  ];
  return { root, cwd: folder, mounts: project.mounts(own, temp) };
}

function notesOn({ submodules, folders, pointers }: Extras): string[] {
  const missing = submodules.filter((path) => !folders.includes(path));
  const present = submodules.filter((path) => folders.includes(path));
  return [
    ...(present.length > 0 ? [`Changes inside these submodules are not kept: ${listOf(present)}.`] : []),
    ...(missing.length > 0
      ? [`These submodules are missing, as the user has not checked them out: ${listOf(missing)}.`]
      : []),
    ...(pointers.length > 0
      ? [`These files are Git LFS pointers, as the user has not fetched their content: ${listOf(pointers)}.`]
      : []),
  ];
}

/** `tree` is what the files are known to be, if they have just been reset. */
export async function openWorktree(
  project: Project,
  slot: Slot,
  outfit: Outfit,
  base: string,
  tree?: string,
): Promise<Folder> {
  const { sandbox, repository, env } = project.options;
  const root = slot.path("tree");
  await attachPrivateGit(
    root,
    slot.path("git"),
    sandbox.remaps ? slot.path("objects") : join(repository.commonDir, "objects"),
  );
  const temp = project.temp(madeFolder(slot.path("tmp")));
  const view = worktreeView(project, slot, outfit, temp.from);
  const port = String(FIRST_PORT + slot.number * PORTS_PER_WORKTREE);
  const ownEnv = {
    ...(sandbox.remaps ? env : relocateEnvironment(env, repository.root, root)),
    PORT: port,
    DIVISI_PORT: port,
  };
  return new Folder({
    store: project.store,
    root,
    staging: join(slot.folder, "staging"),
    snapshotter: snapshotterOf(project, slot, { foreign: foreignPaths(outfit.extras), base }, tree),
    view,
    shell: new ProcessShell({ sandbox, view, env: ownEnv, temp }),
    notes: notesOn(outfit.extras),
  });
}

export async function runSetup(shell: Pick<Shell, "run">, command: string, signal: AbortSignal): Promise<void> {
  const { ending, output } = await shell.run(command, { signal, timeoutMs: SETUP_TIMEOUT_MS, folder: "." });
  if (ending === 0) return;
  throw new Failure("failed", `The worktrees.setup command \`${command}\` failed (${ending}):\n${tail(output, 3000)}`);
}
