/** Turns snapshots into commits and branches of the user's repository, without touching their index or HEAD. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Failure } from "../base/errors.ts";
import { joinFields } from "./git.ts";
import type { Origins } from "./origins.ts";
import { IDENTITY, type Repository } from "./repository.ts";
import type { Store } from "./store.ts";
import { diffTrees, extract } from "./trees.ts";
import type { Change, Work } from "./workspace.ts";

const SUBMODULE = "160000";
const TRAILER = "Divisi-Work";
const NAME_TRIES_MAX = 50;
const CACHED_BASES_MAX = 8;

/** A commit, and the bytes of an index that matches it. */
export interface Commit {
  id: string;
  /** The user's commit that it is, or that it sits on. */
  origin: string;
  index: Buffer;
}

interface Branch {
  name: string;
  commit: string;
  /** Set while the branch is as Divisi left it: not checked out, and with nobody else's commit on top. */
  work?: string;
}

export class Branches {
  readonly #repository: Repository;
  readonly #store: Store;
  readonly #origins: Origins;
  readonly #bases = new Map<string, Promise<Commit>>();

  constructor(repository: Repository, store: Store, origins: Origins) {
    this.#origins = origins;
    this.#repository = repository;
    this.#store = store;
  }

  /** HEAD as of the snapshot, with one more commit on top if that holds uncommitted work. */
  base(tree: string): Promise<Commit> {
    // No ref holds that commit until a branch does, so the user's `git gc` may have taken it.
    const known =
      this.#bases
        .get(tree)
        ?.then(async (commit) => ((await this.#exists(commit.id)) ? commit : this.#commitBase(tree))) ??
      this.#commitBase(tree);
    this.#bases.set(tree, known);
    known.catch(() => this.#bases.delete(tree));
    for (const oldest of [...this.#bases.keys()].slice(0, -CACHED_BASES_MAX)) this.#bases.delete(oldest);
    return known;
  }

  /** A broken filter, such as LFS configured but not installed, should not keep an agent from starting. */
  baseOrHead(tree: string): Promise<Commit> {
    return this.base(tree).catch(async () => this.#commit(await this.#originOf(tree), [], ""));
  }

  async publish({ branch, id, base, tree, subject }: Work): Promise<string> {
    const [parent, changes, existing] = await Promise.all([
      this.base(base),
      this.#store.diffs.between(base, tree) ?? diffTrees(this.#store.git, base, tree),
      this.#list(branch),
    ]);
    const commit = await this.#commit(parent.id, changes, `${subject}\n\n${TRAILER}: ${id}\n`);
    for (let attempt = 1; attempt <= NAME_TRIES_MAX; attempt++) {
      const name = attempt === 1 ? branch : `${branch}.${attempt}`;
      const taken = existing.find((each) => each.name === name);
      if (taken && taken.work !== id) continue;
      await this.#repository.git.run(["update-ref", `refs/heads/${name}`, commit.id, taken?.commit ?? ""], {
        env: IDENTITY,
        outlives: true,
      });
      return name;
    }
    throw new Failure(
      "failed",
      `${NAME_TRIES_MAX} branches are named like ${branch}. Delete those that you no longer need.`,
    );
  }

  async unpublish({ branch, id }: Pick<Work, "branch" | "id">): Promise<void> {
    for (const { name, commit, work } of await this.#list(branch)) {
      if (work === id)
        await this.#repository.git.run(["update-ref", "-d", `refs/heads/${name}`, commit], { outlives: true });
    }
  }

  async #list(branch: string): Promise<Branch[]> {
    const format = `%(refname:lstrip=2)%09%(objectname)%09%(committeremail)%09%(trailers:key=${TRAILER},valueonly,separator=%x2C)%09%(worktreepath)`;
    const lines = await this.#repository.git.text([
      "for-each-ref",
      `--format=${format}`,
      `refs/heads/${branch}`,
      `refs/heads/${branch}.*`,
    ]);
    return lines.split("\n").map((line) => {
      const [name = "", commit = "", committer, work, checkedOutAt] = line.split("\t");
      const isOurs = committer === `<${IDENTITY.GIT_COMMITTER_EMAIL}>` && !checkedOutAt;
      return { name, commit, work: isOurs ? work : undefined };
    });
  }

  async #exists(commit: string): Promise<boolean> {
    if (commit === (await this.#origins.head())) return true;
    return (await this.#repository.git.run(["cat-file", "-e", commit], { allow: [1, 128] })).code === 0;
  }

  async #originOf(tree: string): Promise<string> {
    const noted = this.#origins.of(tree);
    return noted && (await this.#exists(noted)) ? noted : this.#repository.git.text(["rev-parse", "HEAD"]);
  }

  async #commitBase(tree: string): Promise<Commit> {
    const { git } = this.#repository;
    const [head, config] = await Promise.all([this.#originOf(tree), this.#repository.config()]);
    const seeingBoth = git.with({ GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(this.#store.objects) });
    // Submodules and files outside a sparse checkout are in no snapshot, which does not mean that they were deleted.
    const listed = config.get("core.sparsecheckout") === "true" ? await git.fields(["ls-files", "-z", "-t"]) : [];
    const absent = new Set(listed.filter((entry) => entry.startsWith("S")).map((entry) => entry.slice(2)));
    const differences = await diffTrees(seeingBoth, head, tree);
    const isLeftOut = ({ path, before, after }: Change): boolean =>
      before?.mode === SUBMODULE || (!after && absent.has(path));
    const changes = differences.filter((change) => !isLeftOut(change));
    const skipped = differences.filter(isLeftOut).map(({ path }) => path);
    return this.#commit(head, changes, "Uncommitted work that Divisi started from\n", skipped);
  }

  /** Snapshots hold raw bytes, so files go through the user's own git to get their line endings and LFS pointers. */
  #commit(parent: string, changes: readonly Change[], message: string, skipped: string[] = []): Promise<Commit> {
    return this.#store.inScratch(async (scratch) => {
      const [files, index] = [join(scratch, "files"), join(scratch, "index")];
      await extract(this.#store, changes, files);
      const git = this.#repository.git.with({ ...IDENTITY, GIT_WORK_TREE: files, GIT_INDEX_FILE: index }, files);
      // An index that has seen files would take new ones of the same size and time for unchanged.
      await git.run(["read-tree", parent]);
      // So that git in a worktree neither looks for these nor reports them as deleted.
      if (skipped.length > 0)
        await git.run(["update-index", "--skip-worktree", "-z", "--stdin"], { input: joinFields(skipped) });
      let id = parent;
      if (changes.length > 0) {
        const paths = (present: boolean): Buffer =>
          joinFields(changes.filter(({ after }) => !!after === present).map(({ path }) => path));
        if (paths(false).length > 0)
          await git.run(["update-index", "--force-remove", "-z", "--stdin"], { input: paths(false) });
        await git.run(["update-index", "--add", "--replace", "-z", "--stdin"], { input: paths(true) });
        const [tree, parentTree] = await Promise.all([
          git.text(["write-tree", "--missing-ok"]),
          git.text(["rev-parse", `${parent}^{tree}`]),
        ]);
        if (tree !== parentTree)
          id = await git.text(["commit-tree", "--no-gpg-sign", "-p", parent, tree], { input: message });
      }
      return { id, origin: parent, index: readFileSync(index) };
    });
  }
}
