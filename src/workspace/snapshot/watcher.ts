/** Tells which paths of a large folder may have changed, so that git need not look at them all. */

import * as fs from "node:fs";
import { join } from "node:path";
import { unlessMissing } from "../../base/errors.ts";
import { type Git, nameBytes } from "../git.ts";
import type { Snapshot } from "../workspace.ts";
import type { Inotify } from "./inotify.ts";
import { ignoredAmong, isForeign, type SnapshotSource } from "./source.ts";

/** More than this, and a whole scan is as quick. */
const PATHS_MAX = 200;
/** ext4, XFS, Btrfs, tmpfs, overlayfs, ZFS and F2FS. On a network's or a host's, others' writes raise no event. */
const LOCAL_FILE_SYSTEMS = [0xef53, 0x58465342, 0x9123683e, 0x01021994, 0x794c7630, 0x2fc12fc1, 0xf2f52010];
/** The user's editor and development server draw on the same allowance. */
const SHARE_OF_WATCHES = 0.5;

let watchesHeld = 0;

type Events = typeof import("./inotify.ts").IN;

interface Known {
  /** The folders of the snapshot, which are watched even if they are ignored. */
  tracked: ReadonlySet<string>;
  uncovered: readonly string[];
}

export class Watcher {
  readonly #source: SnapshotSource;
  readonly #known: Known;
  readonly #inotify: Inotify;
  readonly #events: Events;
  readonly #watchesMax = Number(fs.readFileSync("/proc/sys/fs/inotify/max_user_watches", "utf8")) * SHARE_OF_WATCHES;
  /** By watch. A prefix is empty, or ends with a slash. */
  readonly #folders = new Map<number, string>();

  constructor(source: SnapshotSource, known: Known, inotify: Inotify, events: Events) {
    this.#known = known;
    this.#source = source;
    this.#inotify = inotify;
    this.#events = events;
  }

  /** Watches these folders and all beneath them that a snapshot could hold. The top is "". */
  async cover(git: Git, folders: string[]): Promise<void> {
    const isKnown = (path: string): boolean => path === "" || this.#known.tracked.has(path);
    for (let level = folders; level.length > 0; ) {
      const ignored = await ignoredAmong(
        git,
        level.filter((path) => !isKnown(path)),
      );
      const wanted = level.filter((path) => isKnown(path) || !(ignored.has(path) || isForeign(this.#source, path)));
      level = wanted.flatMap((path) => this.#add(path && `${path}/`));
    }
  }

  /** Since the last call, and perhaps more. Undefined if it has lost track, and must be replaced. */
  async changes(git: Git): Promise<string[] | "many" | undefined> {
    const { overflowed, unmounted, unwatched, selfGone, isFolder, moved, created, written } = this.#events;
    const paths = new Set<string>();
    const made = new Set<string>();
    for (const { watch, mask, name } of this.#inotify.drain()) {
      const prefix = this.#folders.get(watch);
      if (mask & (overflowed | unmounted) || (mask & selfGone && prefix === "")) return undefined;
      if (mask & unwatched && this.#folders.delete(watch)) watchesHeld--;
      if (prefix === undefined || !name || (name === ".git" && (prefix === "" || mask & written))) continue;
      if (name === ".git" || name === ".gitignore" || (mask & isFolder && mask & moved)) return undefined;
      paths.add(prefix + name);
      if (mask & isFolder && mask & created) made.add(prefix + name);
    }
    await this.cover(
      git,
      [...made].filter((path) => this.#stat(path)?.isDirectory()),
    );
    const areFew = paths.size <= PATHS_MAX && [...paths].every((path) => this.#standsAlone(path));
    return areFew ? [...paths] : "many";
  }

  close(): void {
    this.#inotify.close();
    watchesHeld -= this.#folders.size;
    this.#folders.clear();
  }

  #stat(path: string): fs.Stats | undefined {
    return unlessMissing(() => fs.lstatSync(nameBytes(join(this.#source.root, path))));
  }

  /** A name that is not UTF-8 cannot be an argument, and a file's other names have changed with it. */
  #standsAlone(path: string): boolean {
    const stat = this.#stat(path);
    return nameBytes(path).toString() === path && !(stat?.isFile() && stat.nlink > 1);
  }

  /** Returns the folders in it. It is watched before it is listed, so that none is missed. */
  #add(prefix: string): string[] {
    const path = join(this.#source.root, prefix);
    const watch = watchesHeld < this.#watchesMax ? this.#inotify.add(path.replace(/\/$/, "")) : -1;
    if (watch < 0) throw new Error(`${path} cannot be watched`);
    const entries = fs.readdirSync(path, { withFileTypes: true });
    const isRepository = this.#known.uncovered.includes(prefix) && entries.some(({ name }) => name === ".git");
    if (!this.#folders.has(watch)) watchesHeld++;
    this.#folders.set(watch, prefix);
    if (isRepository) return [];
    return entries.flatMap((entry) => (entry.isDirectory() && entry.name !== ".git" ? prefix + entry.name : []));
  }
}

/** Undefined where the folder cannot be watched. Scan it afterwards, for what changed before the watch began. */
export async function watch(
  git: Git,
  source: SnapshotSource,
  { tree, uncovered }: Snapshot,
): Promise<Watcher | undefined> {
  if (process.platform !== "linux") return undefined;
  let watcher: Watcher | undefined;
  try {
    if (!LOCAL_FILE_SYSTEMS.includes(fs.statfsSync(source.root).type >>> 0)) return undefined;
    const { IN, Inotify } = await import("./inotify.ts");
    const tracked = new Set(await git.fields(["ls-tree", "-r", "-d", "-z", "--name-only", tree]));
    watcher = new Watcher(source, { tracked, uncovered }, new Inotify(), IN);
    await watcher.cover(git, [""]);
    return watcher;
  } catch {
    watcher?.close();
    return undefined;
  }
}
