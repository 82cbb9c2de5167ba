import * as fs from "node:fs";
import { basename, dirname, join } from "node:path";
import { errorCode } from "../../base/errors.ts";
import { type Git, joinFields, nameBytes } from "../git.ts";
import type { Store } from "../store.ts";
import type { Snapshot } from "../workspace.ts";
import { isForeign, isLarge, type SnapshotSource } from "./source.ts";

const UNTRACKED_BYTES_MAX = 32 * 1024 * 1024;
const LIST_IGNORED = ["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"];

/** Brings the private index into line with the folder, through git. It is the reference for the quicker ways. */
export class Scan {
  /** In the user's folder these stay in snapshots until the next run, so that a rewind does not take them for deleted. */
  newlyIgnored: string[] = [];
  /** What the index holds, if that is known. */
  tree: string | undefined;
  readonly #store: Store;
  readonly #source: SnapshotSource;
  #reconciled = false;

  constructor(store: Store, source: SnapshotSource, tree: string | undefined) {
    this.#store = store;
    this.#source = source;
    this.tree = tree;
  }

  discardIndex(): void {
    fs.rmSync(this.#source.index, { force: true });
    this.#reconciled = false;
  }

  /** With `only`, nothing else can have changed. */
  async run(git: Git, only: readonly string[] = [], isRepeat = false): Promise<Snapshot> {
    const [listed, forced] = await Promise.all([this.#listChanges(git, only), this.#reconcile(git)]);
    const add = new Set(forced.add);
    const drop = new Set(forced.drop);
    const uncovered: string[] = [];
    const large: string[] = [];
    for (const entry of listed) {
      const path = entry.slice(2);
      if (entry.startsWith("?") && isForeign(this.#source, path)) continue;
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
    if (add.size + drop.size > 0 || !this.tree) this.tree = await git.text(["write-tree"]);
    this.#reconciled = true;
    // git sees a nested repository only once the index has nothing in its place.
    if (!isRepeat && [...drop].some((path) => this.#isInRepository(path))) return this.run(git, only, true);
    return { tree: this.tree, uncovered: [...new Set(uncovered)] };
  }

  /** On a large tree, looking for new files and for changed ones each take long enough to be worth a core. */
  async #listChanges(git: Git, only: readonly string[]): Promise<string[]> {
    const isLong = only.length === 0 && isLarge(this.#source);
    const kinds = isLong ? [["--others"], ["--modified"]] : [["--others", "--modified"]];
    const list = (kind: string[]): Promise<string[]> =>
      git.fields(["ls-files", "-z", "-t", ...kind, "--exclude-standard", "--", ...only]);
    return (await Promise.all(kinds.map(list))).flat();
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
    const [ours, theirs] = await Promise.all([
      git.fields(LIST_IGNORED),
      userGit.fields([...LIST_IGNORED, `--exclude-from=${join(this.#store.folder, "info/exclude")}`]),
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

  #isInRepository(path: string): boolean {
    if (path === ".") return false;
    return fs.existsSync(nameBytes(join(this.#source.root, path, ".git"))) || this.#isInRepository(dirname(path));
  }

  #isBehindLink(path: string): boolean {
    for (let end = path.indexOf("/"); end > 0; end = path.indexOf("/", end + 1)) {
      if (fs.lstatSync(nameBytes(join(this.#source.root, path.slice(0, end)))).isSymbolicLink()) return true;
    }
    return false;
  }
}
