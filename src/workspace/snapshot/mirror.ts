/** A small folder's snapshot, held in memory and kept up to date without git. It throws at anything unusual. */
import * as fs from "node:fs";
import type { FileVersion } from "../../log/schema.ts";
import { modeOf } from "../apply.ts";
import type { Git } from "../git.ts";
import type { Store } from "../store.ts";
import type { Change, Snapshot } from "../workspace.ts";
import { type IndexEntry, readIndex } from "./index-file.ts";
import { type GitObject, objectOf, storeObject, TREE_MODE, type TreeEntry, treeContent } from "./objects.ts";
import { ignoredAmong, isForeign, isRepository, type SnapshotSource } from "./source.ts";

const FILE_BYTES_MAX = 4 * 1024 * 1024;
const CHANGED_BYTES_MAX = 16 * 1024 * 1024;
const CHANGES_MAX = 64;
const ENTRIES_MAX = 20_000;
/** A file can change twice within one tick of its file system's clock, and keep its times. */
const [FINE_TICK_MS, COARSE_TICK_MS] = [25, 2000];
/** Ignore rules, nested repositories, the names that git refuses, and those that are not UTF-8. */
const UNUSUAL_NAME = /^\.?git|\ufffd|\\/i;

interface File extends NonNullable<FileVersion> {
  /** Absent if the file may have changed without its stamp changing. */
  stamp?: string;
}

interface Directory {
  /** Empty, or with a slash at its end. */
  prefix: string;
  parent?: Directory;
  files: Map<string, File>;
  directories: Map<string, Directory>;
  /** With nested repositories. Those of folders end with a slash, since a rule may apply to folders alone. */
  ignored: Set<string>;
  stamp?: string;
  /** Undefined once something in it has changed, and null if it holds no file. */
  tree?: string | null;
}

interface Stranger {
  directory: Directory;
  name: string;
  stat: fs.Stats;
}

type Stat = IndexEntry["stat"];

const stampOf = ({ ctimeMs, mtimeMs, ino, size }: Stat): string =>
  `${Math.floor(ctimeMs)} ${Math.floor(mtimeMs)} ${ino >>> 0} ${size}`;

function settledStamp(stat: Stat, seenAt: number): string | undefined {
  const tickMs = stat.ctimeMs % 1000 === 0 ? COARSE_TICK_MS : FINE_TICK_MS;
  return stat.ctimeMs < seenAt - tickMs ? stampOf(stat) : undefined;
}

function newDirectory(parent?: Directory, name = ""): Directory {
  const prefix = parent ? `${parent.prefix}${name}/` : "";
  const directory: Directory = { prefix, parent, files: new Map(), directories: new Map(), ignored: new Set() };
  parent?.directories.set(name, directory);
  return directory;
}

const versionOf = (file: File | undefined): FileVersion => (file ? { mode: file.mode, blob: file.blob } : null);
const keyOf = ({ name, stat }: Stranger): string => (stat.isDirectory() ? `${name}/` : name);

function unless(isUnusual: boolean, what: string): void {
  if (isUnusual) throw new Error(`left to git: ${what}`);
}

export class Mirror {
  readonly #store: Store;
  readonly #source: SnapshotSource;
  readonly #first: Snapshot;
  readonly #root = newDirectory();
  /** The stamps of the .gitignore files that are themselves ignored, by path. */
  readonly #hiddenRules = new Map<string, string>();
  #isNew = true;
  #round = this.#newRound();

  /** The index must hold `snapshot`. */
  constructor(store: Store, source: SnapshotSource, snapshot: Snapshot) {
    this.#store = store;
    this.#source = source;
    this.#first = snapshot;
    // git read the files at some time before it wrote the index.
    const seenAt = fs.statSync(source.index).mtimeMs - COARSE_TICK_MS;
    for (const { path, mode, blob, stat } of readIndex(source.index, snapshot.tree.length / 2)) {
      const names = path.split("/");
      const name = names.pop() ?? "";
      const directory = names.reduce((at, each) => at.directories.get(each) ?? newDirectory(at, each), this.#root);
      const stamp = stat.size > FILE_BYTES_MAX ? stampOf(stat) : settledStamp(stat, seenAt);
      directory.files.set(name, { mode, blob, stamp });
    }
    unless(this.#treeOf(this.#root) !== snapshot.tree, "the index does not read back as its tree");
  }

  has(path: string): boolean {
    const names = path.split("/");
    const name = names.pop() ?? "";
    const directory = names.reduce<Directory | undefined>((at, each) => at?.directories.get(each), this.#root);
    return directory?.files.has(name) ?? false;
  }

  /** After it has thrown, the mirror is of no more use. */
  async refresh(git: Git): Promise<{ tree: string; changes: Change[] }> {
    this.#round = this.#newRound();
    unless(!this.#first.uncovered.every((path) => isRepository(this.#source, path)), "something is not covered");
    for (const [path, stamp] of this.#hiddenRules) {
      const stat = this.#stat(path);
      unless(!stat || stampOf(stat) !== stamp, "ignore rules changed");
    }
    this.#visit(this.#root, fs.lstatSync(this.#source.root));
    while (this.#round.strangers.length > 0) await this.#placeStrangers(git);
    this.#isNew = false;
    const tree = this.#treeOf(this.#root) ?? "";
    const { changes, objects } = this.#round;
    await Promise.all(objects.splice(0).map((object) => storeObject(this.#store.objects, object)));
    return { tree, changes: [...changes.values()].filter(({ before, after }) => !Bun.deepEquals(before, after)) };
  }

  #newRound(): {
    at: number;
    entries: number;
    bytes: number;
    strangers: Stranger[];
    changes: Map<string, Change>;
    objects: GitObject[];
  } {
    return { at: Date.now(), entries: 0, bytes: 0, strangers: [], changes: new Map(), objects: [] };
  }

  #stat(path: string): fs.Stats | undefined {
    unless(++this.#round.entries > ENTRIES_MAX, "there is too much to look at");
    return fs.lstatSync(`${this.#source.root}/${path}`, { throwIfNoEntry: false });
  }

  #visit(directory: Directory, stat: fs.Stats): void {
    const { prefix, files, directories } = directory;
    for (const name of files.keys()) this.#compare(directory, name, this.#stat(prefix + name));
    for (const [name, inner] of directories) {
      const found = this.#stat(prefix + name);
      if (found?.isDirectory()) this.#visit(inner, found);
      else {
        this.#empty(inner);
        directories.delete(name);
      }
    }
    if (directory.stamp === stampOf(stat)) return;
    directory.stamp = settledStamp(stat, this.#round.at);
    this.#list(directory);
  }

  #list(directory: Directory): void {
    const { prefix, files, directories, ignored: wereIgnored } = directory;
    directory.ignored = new Set();
    for (const name of fs.readdirSync(`${this.#source.root}/${prefix}`)) {
      const path = prefix + name;
      if (files.has(name) || directories.has(name) || path === ".git") continue;
      if (isForeign(this.#source, path)) continue;
      unless(name === ".git" || name.includes("\ufffd"), "a nested repository, or a name that is not UTF-8");
      const stat = this.#stat(path);
      const stranger = stat && { directory, name, stat };
      if (stranger && wereIgnored.has(keyOf(stranger))) directory.ignored.add(keyOf(stranger));
      else if (stranger) this.#round.strangers.push(stranger);
    }
  }

  /** Only git knows its ignore rules. */
  async #placeStrangers(git: Git): Promise<void> {
    const { uncovered } = this.#first;
    const strangers = this.#round.strangers.splice(0);
    const pathOf = ({ directory, name }: Stranger): string => directory.prefix + name;
    const ignored = await ignoredAmong(git, strangers.map(pathOf));
    for (const stranger of strangers) {
      const { directory, name, stat } = stranger;
      const asFolder = `${pathOf(stranger)}/`;
      const isIgnored = ignored.has(pathOf(stranger));
      unless(isIgnored && uncovered.some((path) => path.startsWith(asFolder)), "ignore rules changed");
      if (isIgnored || uncovered.includes(asFolder)) {
        directory.ignored.add(keyOf(stranger));
        if (name !== ".gitignore") continue;
        unless(!this.#isNew, "ignore rules changed");
        this.#hiddenRules.set(pathOf(stranger), stampOf(stat));
        continue;
      }
      unless(UNUSUAL_NAME.test(name), "a name that git treats specially");
      const now = this.#stat(pathOf(stranger));
      unless(now?.isDirectory() !== stat.isDirectory(), "it changed while git was asked");
      if (now?.isDirectory()) this.#visit(newDirectory(directory, name), now);
      else this.#compare(directory, name, now);
    }
  }

  #empty(directory: Directory): void {
    for (const name of directory.files.keys()) this.#compare(directory, name, undefined);
    for (const inner of directory.directories.values()) this.#empty(inner);
  }

  #compare(directory: Directory, name: string, stat: fs.Stats | undefined): void {
    const before = directory.files.get(name);
    if (stat && before?.stamp === stampOf(stat)) return;
    const path = directory.prefix + name;
    const blob = stat && (stat.isFile() || stat.isSymbolicLink()) ? this.#read(path, stat) : undefined;
    const after = stat && blob && { mode: modeOf(stat), blob: blob.id, stamp: settledStamp(stat, this.#round.at) };
    if (after) directory.files.set(name, after);
    else directory.files.delete(name);
    if (before?.blob === after?.blob && before?.mode === after?.mode) return;
    const round = this.#round;
    // A file that is being replaced may be found missing, and then found again.
    round.changes.set(path, { path, before: versionOf(before), ...round.changes.get(path), after: versionOf(after) });
    round.bytes += blob?.bytes.length ?? 0;
    unless(name === ".gitignore", "ignore rules changed");
    unless(round.changes.size > CHANGES_MAX || round.bytes > CHANGED_BYTES_MAX, "much has changed");
    if (blob) round.objects.push(blob);
    for (let stale: Directory | undefined = directory; stale; stale = stale.parent) stale.tree = undefined;
  }

  #read(path: string, stat: fs.Stats): GitObject {
    const file = `${this.#source.root}/${path}`;
    if (stat.isSymbolicLink()) return objectOf("blob", fs.readlinkSync(file, "buffer"), this.#first.tree);
    // A command that is still running may have put a link or a pipe there since.
    const fd = fs.openSync(file, fs.constants.O_RDONLY | fs.constants.O_NOFOLLOW | fs.constants.O_NONBLOCK);
    try {
      const opened = fs.fstatSync(fd);
      unless(opened.ino !== stat.ino || !opened.isFile() || opened.size > FILE_BYTES_MAX, "a large or replaced file");
      return objectOf("blob", fs.readFileSync(fd), this.#first.tree);
    } finally {
      fs.closeSync(fd);
    }
  }

  #treeOf(directory: Directory): string | null {
    if (directory.tree !== undefined) return directory.tree;
    const entries: TreeEntry[] = Array.from(directory.files, ([name, { mode, blob }]) => ({ name, mode, id: blob }));
    for (const [name, inner] of directory.directories) {
      const id = this.#treeOf(inner);
      if (id) entries.push({ name, mode: TREE_MODE, id });
    }
    const object =
      entries.length > 0 || !directory.parent ? objectOf("tree", treeContent(entries), this.#first.tree) : undefined;
    if (object) this.#round.objects.push(object);
    directory.tree = object?.id ?? null;
    return directory.tree;
  }
}
