/** Gets the ignored folders that a project needs in order to run, such as node_modules, into a worktree. */
import * as fs from "node:fs";
import { basename, dirname, join } from "node:path";
import { unlessMissing } from "../base/errors.ts";
import { digest } from "../base/hash.ts";
import { isWithin, outermost } from "../base/paths.ts";
import { followLinks, locate, type Mount, type View } from "../sandbox/view.ts";
import { type Git, nameBytes } from "./git.ts";
import type { Slot } from "./pool.ts";

const DEPENDENCY_NAMES = new Set(["node_modules", "vendor", ".venv", "bower_components"]);
const CODE = /\.(pyi?|pyd|so|dylib|node|go|rs|java|kt|rb|php|[cm]?[jt]sx?)$/;
const GENERATED_FILES_MAX = 500;
const GENERATED_BYTES_MAX = 32 * 1024 * 1024;
const POINTER = /^version \S+\/spec\/v1\r?\n/;
const POINTER_BYTES_MAX = 1024;

/** Paths relative to the top of the user's folder. */
export interface Extras {
  folders: string[];
  files: string[];
  submodules: string[];
  /** Files that hold an LFS pointer in place of their content. */
  pointers: string[];
}

/** What is copied into a worktree and must not come back, even if an agent stops ignoring it. */
export function foreignPaths({ submodules, files }: Extras): string[] {
  return [...submodules, ...files];
}

async function findPointers(root: string, userGit: Git): Promise<string[]> {
  if (!unlessMissing(() => fs.readFileSync(join(root, ".gitattributes"), "utf8"))?.includes("filter=lfs")) return [];
  return (await userGit.fields(["ls-files", "-z", "--", ":(attr:filter=lfs)"])).filter((path) => {
    const stat = unlessMissing(() => fs.lstatSync(join(root, path)));
    return stat?.isFile() && stat.size < POINTER_BYTES_MAX && POINTER.test(fs.readFileSync(join(root, path), "utf8"));
  });
}

/** Ignored code among the sources, such as _version.py, without which nothing may load. */
function generatedCode(root: string, ignored: readonly string[]): string[] {
  // A stale copy of what tsc emits would be loaded in place of the source.
  const isEmitted = (path: string): boolean => {
    const stem = /^(.*)\.(?:d\.[cm]?ts|[cm]?jsx?)$/.exec(path)?.[1];
    return !!stem && ["ts", "tsx", "mts", "cts"].some((ending) => fs.existsSync(join(root, `${stem}.${ending}`)));
  };
  const isSmallFile = (path: string): boolean => {
    const stat = unlessMissing(() => fs.lstatSync(join(root, path)));
    return !!stat?.isFile() && stat.size <= GENERATED_BYTES_MAX;
  };
  return ignored
    .filter((path) => CODE.test(path) && !isEmitted(path))
    .slice(0, GENERATED_FILES_MAX)
    .filter(isSmallFile);
}

export async function findExtras(
  root: string,
  ignored: readonly string[],
  userGit: Git,
  include: readonly string[],
): Promise<Extras> {
  const hasSubmodules = fs.existsSync(join(root, ".gitmodules"));
  const [declared, pointers] = await Promise.all([
    hasSubmodules ? userGit.fields(["ls-files", "-z", "--stage"]) : [],
    findPointers(root, userGit),
  ]);
  const isFolder = (path: string): boolean =>
    unlessMissing(() => fs.statSync(join(root, path)))?.isDirectory() ?? false;
  const isDependency = (path: string): boolean =>
    DEPENDENCY_NAMES.has(basename(path)) || fs.existsSync(join(root, path, "pyvenv.cfg"));
  const globs = include.map((pattern) => new Bun.Glob(pattern.replace(/\/$/, "")));
  const paths = ignored.map((path) => path.replace(/\/$/, ""));
  const isIgnored = (path: string): boolean => paths.some((each) => path.startsWith(`${each}/`));
  const listed = [
    ...paths.filter((path) => globs.some((glob) => glob.match(path))),
    ...include.filter((path) => isIgnored(path) && fs.existsSync(join(root, path))),
  ];
  const submodules = declared
    .filter((entry) => entry.startsWith("160000"))
    .map((entry) => entry.slice(entry.indexOf("\t") + 1));
  const present = submodules.filter((path) => fs.existsSync(join(root, path, ".git")));
  const folders = outermost([...paths.filter(isDependency), ...listed, ...present].filter(isFolder));
  const files = [...new Set([...listed.filter((path) => !isFolder(path)), ...generatedCode(root, ignored)])];
  return { folders, files, submodules, pointers };
}

/** An agent can plant a link, and what it leads to must not reach a child unless the agent could read all of it. */
export function withoutHidden(extras: Extras, view: View): Extras {
  const isOpen = (path: string): boolean => {
    const real = followLinks(join(view.root, path));
    if (real === join(view.root, path)) return true;
    const { hidden, hostPath } = locate(view, real);
    return !hidden && hostPath === real && !view.mounts.some((mount) => mount.hidden && isWithin(real, mount.at));
  };
  return { ...extras, folders: extras.folders.filter(isOpen), files: extras.files.filter(isOpen) };
}

/** Whether a path under `tree` is reached without following a link. */
export function isPlain(tree: string, path: string): boolean {
  for (let end = path.indexOf("/"); end > 0; end = path.indexOf("/", end + 1)) {
    const folder = nameBytes(join(tree, path.slice(0, end)));
    if (unlessMissing(() => fs.lstatSync(folder))?.isDirectory() === false) return false;
  }
  return true;
}

export function copyFiles(root: string, tree: string, files: readonly string[]): void {
  for (const path of files) {
    if (!isPlain(tree, path) || unlessMissing(() => fs.lstatSync(join(tree, path)))) continue;
    fs.mkdirSync(dirname(join(tree, path)), { recursive: true });
    unlessMissing(() => fs.copyFileSync(join(root, path), join(tree, path)));
  }
}

export function overlayMounts(root: string, slot: Slot, folders: readonly string[]): Mount[] {
  return folders.flatMap((path) => {
    const from = unlessMissing(() => fs.realpathSync(join(root, path)));
    const point = join(slot.path("tree"), path);
    if (!from || !isPlain(slot.path("tree"), path) || unlessMissing(() => fs.lstatSync(point))?.isDirectory() === false)
      return [];
    fs.mkdirSync(point, { recursive: true });
    return [{ at: join(root, path), from, writable: true, upper: join(slot.path("overlays"), digest(path)) }];
  });
}
