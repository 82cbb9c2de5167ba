import * as fs from "node:fs";
import { basename, join } from "node:path";
import { errorCode, isDiskFull } from "../base/errors.ts";
import { isWithin } from "../base/paths.ts";
import { type Git, joinFields, nameBytes } from "./git.ts";
import type { Origins } from "./origins.ts";
import type { Store } from "./store.ts";
import type { Snapshot } from "./workspace.ts";

export const UNTRACKED_BYTES_MAX = 32 * 1024 * 1024;
const LARGE_INDEX_BYTES = 256 * 1024;
const ATTEMPTS_MAX = 3;
const LIST_IGNORED = ["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"];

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

/** Records a folder as a git tree in the store, through a private index. */
export class Snapshotter {
  /** In the user's folder these stay in snapshots until the next run, so that a rewind does not take them for deleted. */
  newlyIgnored: string[] = [];
  readonly #store: Store;
  readonly #source: SnapshotSource;
  #tree: string | undefined;
  #queue: Promise<unknown> = Promise.resolve();
  #reconciled = false;

  /** `tree` is what the index holds, if that is known. */
  constructor(store: Store, source: SnapshotSource, tree?: string) {
    this.#store = store;
    this.#source = source;
    this.#tree = tree;
    fs.rmSync(`${source.index}.lock`, { force: true });
  }

  async git(): Promise<Git> {
    const { root, index, excludes } = this.#source;
    const config = {
      GIT_CONFIG_COUNT: "1",
      GIT_CONFIG_KEY_0: "core.excludesFile",
      GIT_CONFIG_VALUE_0: await excludes(),
    };
    return this.#store.git.with({ ...config, GIT_WORK_TREE: root, GIT_INDEX_FILE: index }, root);
  }

  take(): Promise<Snapshot> {
    const next = this.#queue.then(() => this.#takeWithRetries());
    this.#queue = next.catch(() => {});
    return next;
  }

  async #takeWithRetries(): Promise<Snapshot> {
    for (let attempt = 1; ; attempt++) {
      try {
        return await this.#take(await this.git());
      } catch (error) {
        if (attempt === ATTEMPTS_MAX || isDiskFull(error)) throw error;
        this.#tree = undefined;
        // The first failure is usually a file that changed under git. A second is an index that a power cut damaged.
        if (attempt === ATTEMPTS_MAX - 1 && this.#source.userGit) {
          fs.rmSync(this.#source.index, { force: true });
          this.#reconciled = false;
        }
      }
    }
  }

  async #take(git: Git): Promise<Snapshot> {
    const [listed, forced] = await Promise.all([this.#listChanges(git), this.#reconcile(git)]);
    const add = new Set(forced.add);
    const drop = new Set(forced.drop);
    const uncovered: string[] = [];
    const large: string[] = [];
    for (const entry of listed) {
      const path = entry.slice(2);
      if (entry.startsWith("?") && this.#source.foreign?.some((each) => isWithin(each, path))) continue;
      const kind = this.#classify(path);
      if (kind === "file" || (kind === "large" && !entry.startsWith("?"))) add.add(path);
      else if (kind === "large") large.push(path);
      else if (kind === "uncovered") uncovered.push(path);
      else drop.add(path);
    }
    const tracked =
      large.length > 0
        ? await this.#source.userGit?.fields(["--literal-pathspecs", "ls-files", "-z", "--", ...large])
        : [];
    for (const path of large) {
      if (tracked?.includes(path)) add.add(path);
      else uncovered.push(path);
    }
    for (const path of drop) add.delete(path);
    if (drop.size > 0)
      await git.run(["update-index", "--force-remove", "-z", "--stdin"], { input: joinFields([...drop]) });
    if (add.size > 0)
      await git.run(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], {
        input: joinFields([...add]),
      });
    if ([...add].some((path) => basename(path) === ".gitignore")) await this.#dropNewlyIgnored(git);
    if (add.size + drop.size > 0 || !this.#tree) this.#tree = await this.#writeTree(git);
    this.#reconciled = true;
    return { tree: this.#tree, uncovered };
  }

  /** On a large tree, looking for new files and for changed ones each take long enough to be worth a core. */
  async #listChanges(git: Git): Promise<string[]> {
    const isLarge = (fs.statSync(this.#source.index, { throwIfNoEntry: false })?.size ?? 0) > LARGE_INDEX_BYTES;
    const kinds = isLarge ? [["--others"], ["--modified"]] : [["--others", "--modified"]];
    return (
      await Promise.all(kinds.map((kind) => git.fields(["ls-files", "-z", "-t", ...kind, "--exclude-standard"])))
    ).flat();
  }

  async #writeTree(git: Git): Promise<string> {
    const { userGit, origins } = this.#source;
    const [tree, head] = await Promise.all([
      git.text(["write-tree"]),
      userGit?.text(["rev-parse", "--verify", "-q", "HEAD"], { allow: [1, 128] }),
    ]);
    if (head) origins?.note(tree, head);
    return tree;
  }

  /** An agent often builds first, and adds the output to .gitignore afterwards. */
  async #dropNewlyIgnored(git: Git): Promise<void> {
    const { base, userGit } = this.#source;
    if (userGit && this.#reconciled) this.newlyIgnored = (await this.#compareIgnored(git, userGit)).drop;
    const ignored = base ? await git.fields(LIST_IGNORED) : [];
    if (!base || ignored.length === 0) return;
    const original = new Set(await git.fields(["ls-tree", "-r", "-z", "--name-only", base]));
    const input = joinFields(ignored.filter((path) => !original.has(path)));
    await git.run(["update-index", "--force-remove", "-z", "--stdin"], { input });
  }

  /** The index outlives ignore rules, so once per run it is brought into line with what the user tracks. */
  async #reconcile(git: Git): Promise<{ add: string[]; drop: string[] }> {
    const { userGit } = this.#source;
    return this.#reconciled || !userGit ? { add: [], drop: [] } : this.#compareIgnored(git, userGit);
  }

  async #compareIgnored(git: Git, userGit: Git): Promise<{ add: string[]; drop: string[] }> {
    const [theirs, ours] = await Promise.all([
      userGit.fields([...LIST_IGNORED, `--exclude-from=${join(this.#store.folder, "info/exclude")}`]),
      git.fields(LIST_IGNORED),
    ]);
    const [tracked, indexed] = [new Set(theirs), new Set(ours)];
    return {
      add: theirs.filter((path) => !indexed.has(path) && ["file", "large"].includes(this.#classify(path))),
      drop: ours.filter((path) => !tracked.has(path)),
    };
  }

  #classify(path: string): "file" | "large" | "gone" | "uncovered" {
    // git lists a nested repository as its folder.
    if (path.endsWith("/")) return "uncovered";
    const file = nameBytes(join(this.#source.root, path));
    try {
      const stat = fs.lstatSync(file);
      if (this.#isBehindLink(path) || !(stat.isFile() || stat.isSymbolicLink())) return "gone";
      if (stat.isFile()) fs.accessSync(file, fs.constants.R_OK);
      return stat.size > UNTRACKED_BYTES_MAX ? "large" : "file";
    } catch (error) {
      return errorCode(error) === "EACCES" ? "uncovered" : "gone";
    }
  }

  #isBehindLink(path: string): boolean {
    for (let end = path.indexOf("/"); end > 0; end = path.indexOf("/", end + 1)) {
      if (fs.lstatSync(nameBytes(join(this.#source.root, path.slice(0, end)))).isSymbolicLink()) return true;
    }
    return false;
  }
}
