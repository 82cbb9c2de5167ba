import * as fs from "node:fs";
import { join } from "node:path";
import { unlessMissing } from "../base/errors.ts";
import { namesInFolder } from "../base/files.ts";
import { digest } from "../base/hash.ts";
import { isWithin, outermost } from "../base/paths.ts";
import { removeTree } from "../base/remove.ts";
import { Guard, type GuardOptions } from "../sandbox/guard.ts";
import { ProcessShell } from "../sandbox/shell.ts";
import { followLinks, type Mount, type View } from "../sandbox/view.ts";
import { Folder } from "./folder.ts";
import { madeFolder, type Project } from "./project.ts";
import type { Repository } from "./repository.ts";
import { Snapshotter } from "./snapshot/snapshotter.ts";

/** Writing to these would run a command's code later, outside the sandbox. */
const PROTECTED_IN_GIT = ["hooks", "config", "config.worktree", "commondir"];

const MODULE_DEPTH_MAX = 8;

/** A submodule's name may have slashes, and it may have submodules of its own. */
function gitDirsAt(folder: string, depth = 0): string[] {
  const isGitDir = fs.existsSync(join(folder, "HEAD"));
  const parent = isGitDir ? join(folder, "modules") : folder;
  const names = depth < MODULE_DEPTH_MAX ? namesInFolder(parent) : [];
  return [...(isGitDir ? [folder] : []), ...names.flatMap((name) => gitDirsAt(join(parent, name), depth + 1))];
}

/** What a command could widen its own access through. */
function guardedPaths({ root, gitDir, commonDir }: Repository): string[] {
  const inner = ["modules", "worktrees"].flatMap((kind) =>
    namesInFolder(join(commonDir, kind)).flatMap((name) => gitDirsAt(join(commonDir, kind, name))),
  );
  const paths = [
    ...[...new Set([commonDir, gitDir, ...inner])].flatMap((dir) => PROTECTED_IN_GIT.map((name) => join(dir, name))),
    ...[".divisi", ".mcp.json"].map((name) => join(root, name)),
  ];
  return gitDir === join(root, ".git") ? paths : [...paths, join(root, ".git")];
}

function homeView(project: Project, guarded: readonly string[], temp: string): View {
  const { root, folder, gitDir, commonDir } = project.options.repository;
  const mount = (path: string, writable: boolean): Mount => ({ at: path, from: path, writable });
  const open = [root, ...new Set([commonDir, gitDir])];
  const closed = guarded.filter((path) => open.some((each) => isWithin(each, path)));
  const own = [...open.map((path) => mount(path, true)), ...closed.map((path) => mount(path, false))];
  return { root, cwd: folder, mounts: project.mounts(own, temp) };
}

function guardOf(project: Project, paths: readonly string[], temp: GuardOptions["temp"]): Guard | undefined {
  const { sandbox, repository } = project.options;
  // Seatbelt's rules hold for paths that do not exist yet.
  if (sandbox.name === "none" || sandbox.name === "seatbelt") return undefined;
  if (!sandbox.remaps) return new Guard({ paths, temp });
  // `git clean -d` would fail on an empty folder that it cannot remove, and passes over one with ignored files.
  const shown = madeFolder(join(project.runFolder, "placeholder"));
  fs.writeFileSync(join(shown, ".gitignore"), "*\n");
  return new Guard({ paths, temp, placeholder: { path: join(repository.root, ".divisi"), shown } });
}

/** The user's own folder. `close` hands its index on to the next session, which then need not hash every file. */
export function openHome(project: Project): { folder: Folder; close(): Promise<void> } {
  const { store, runFolder, options } = project;
  const { root, git, gitDir, commonDir } = options.repository;
  const index = join(runFolder, "index");
  const sharedIndex = join(madeFolder(join(options.folders.state, "indexes", options.id)), digest(root));
  // git replaces an index and never writes into one, so a link is as good as a copy and keeps the time that git needs.
  if (!fs.existsSync(index)) unlessMissing(() => fs.linkSync(sharedIndex, index));
  const temp = project.temp(madeFolder(join(runFolder, "tmp")));
  // bubblewrap can protect only what exists. A repository that cannot be written to needs no protection.
  if (options.sandbox.remaps) {
    try {
      fs.mkdirSync(join(commonDir, "hooks"), { recursive: true });
    } catch {}
  }
  const guarded = guardedPaths(options.repository);
  const targets = [...guarded, join(root, ".divisi/settings.json")].map(followLinks);
  const view = homeView(project, outermost(targets), temp.from);
  const guard = guardOf(project, [...new Set([...guarded, ...outermost(targets)])], temp);
  const isNear = fs.statSync(runFolder).dev === fs.statSync(root).dev;
  const staging = isNear ? join(runFolder, "staging") : join(gitDir, `divisi-${options.session}`);
  const shell = new ProcessShell({ sandbox: options.sandbox, view, env: options.env, temp, guard });
  const { excludes, origins } = project;
  const snapshotter = new Snapshotter(store, { root, index, excludes, userGit: git, origins });
  const folder = new Folder({ store, root, staging, snapshotter, view, shell, notes: [] });
  return {
    folder,
    async close(): Promise<void> {
      await folder.close();
      guard?.close();
      unlessMissing(() => fs.renameSync(index, sharedIndex));
      await removeTree(staging);
    },
  };
}
