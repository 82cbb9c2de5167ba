import { mkdirSync } from "node:fs";
import { basename, join } from "node:path";
import { Failure } from "../base/errors.ts";
import type { DiffSize, FileVersion } from "../log/schema.ts";
import { type Git, joinFields, splitFields } from "./git.ts";
import { gitVersionProblem } from "./repository.ts";
import { ignoredAmong } from "./snapshot/source.ts";
import type { Store } from "./store.ts";
import type { Change, Trees } from "./workspace.ts";

const LISTED_PATHS_MAX = 50;
const USAGE_EXIT = 129;

export async function diffTrees(git: Git, from: string, to: string, ...filters: string[]): Promise<Change[]> {
  if (from === to) return [];
  const fields = await git.fields(["diff-tree", "-r", "-z", "--no-renames", ...filters, from, to]);
  const version = (mode = "", blob = ""): FileVersion => (mode === "000000" ? null : { mode, blob });
  const changes: Change[] = [];
  for (let index = 0; index < fields.length; index += 2) {
    const [oldMode, newMode, oldBlob, newBlob] = (fields[index] ?? "").slice(1).split(" ");
    changes.push({
      path: fields[index + 1] ?? "",
      before: version(oldMode, oldBlob),
      after: version(newMode, newBlob),
    });
  }
  return changes;
}

export async function filesOf(store: Store, tree: string): Promise<Pick<Change, "path" | "after">[]> {
  return (await store.git.fields(["ls-tree", "-r", "-z", tree])).map((entry) => {
    const tab = entry.indexOf("\t");
    const [mode = "", , blob = ""] = entry.slice(0, tab).split(" ");
    return { path: entry.slice(tab + 1), after: { mode, blob } };
  });
}

export function indexInfo(changes: readonly Pick<Change, "path" | "after">[], idLength: number): Buffer {
  const removalsFirst = changes.toSorted((a, b) => Number(a.after !== null) - Number(b.after !== null));
  return joinFields(
    removalsFirst.map(({ path, after }) => `${after?.mode ?? 0} ${after?.blob ?? "0".repeat(idLength)}\t${path}`),
  );
}

/** Writes the new side of each change as a file under `folder`. */
export async function extract(
  store: Store,
  changes: readonly Pick<Change, "path" | "after">[],
  folder: string,
): Promise<void> {
  mkdirSync(folder, { recursive: true });
  const present = changes.filter(({ after }) => after);
  if (present.length === 0) return;
  await store.inScratch(async (scratch) => {
    const git = store.git.with({ GIT_INDEX_FILE: join(scratch, "index"), GIT_WORK_TREE: folder }, folder);
    await git.run(["update-index", "-z", "--index-info"], { input: indexInfo(present, 0) });
    await git.run(["checkout-index", "--all", "--force"]);
  });
}

export class GitTrees implements Trees {
  readonly #store: Store;
  readonly #git: Git;

  constructor(store: Store) {
    this.#store = store;
    this.#git = store.git;
  }

  async diff(from: string, to: string): Promise<Change[]> {
    return this.#store.diffs.between(from, to) ?? diffTrees(this.#git, from, to);
  }

  async size(from: string, to: string): Promise<DiffSize> {
    const size: DiffSize = { files: 0, added: 0, removed: 0, paths: [] };
    if (from === to) return size;
    for (const line of await this.#git.fields(["diff-tree", "-r", "-z", "--numstat", "--no-renames", from, to])) {
      const [added, removed, ...path] = line.split("\t");
      size.added += Number(added) || 0;
      size.removed += Number(removed) || 0;
      if (size.files++ < LISTED_PATHS_MAX) size.paths.push(path.join("\t"));
    }
    return size;
  }

  patch(from: string, to: string, path?: string): Promise<string> {
    return this.#git.text(["diff-tree", "-r", "-p", "-M", from, to, "--", ...(path ? [path] : [])]);
  }

  async merge(base: string, ours: string, theirs: string): Promise<{ tree: string; conflicts: string[] }> {
    if (ours === base || ours === theirs) return { tree: theirs, conflicts: [] };
    if (theirs === base) return { tree: ours, conflicts: [] };
    const commit = (tree: string, ...parent: string[]): Promise<string> =>
      this.#git.text(["commit-tree", "-m", "merge", ...parent, tree]);
    const root = await commit(base);
    const sides = await Promise.all([commit(ours, "-p", root), commit(theirs, "-p", root)]);
    const args = ["merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", ...sides];
    const { code, stdout, stderr } = await this.#git.run(args, { allow: [1, 128, USAGE_EXIT] });
    const [tree, ...conflicts] = splitFields(stdout);
    if (tree && code <= 1) return { tree, conflicts: conflicts.filter(Boolean) };
    const tooOld = gitVersionProblem(await this.#git.text(["--version"]));
    throw new Failure(tooOld ? "configuration" : "failed", tooOld ?? `git merge-tree failed: ${stderr.trim()}`);
  }

  async edit(tree: string, changes: readonly Pick<Change, "path" | "after">[]): Promise<string> {
    if (changes.length === 0) return tree;
    return this.#store.inScratch(async (scratch) => {
      const git = this.#git.with({ GIT_INDEX_FILE: join(scratch, "index") });
      await git.run(["read-tree", tree]);
      await git.run(["update-index", "--replace", "-z", "--index-info"], { input: indexInfo(changes, tree.length) });
      return git.text(["write-tree"]);
    });
  }

  async withConflictMarkers(from: string, to: string): Promise<string[]> {
    const touching = await diffTrees(this.#git, from, to, "-G^(<{7}|>{7}) ");
    const markers = async (version: FileVersion): Promise<number> =>
      (version && (await this.#git.text(["cat-file", "blob", version.blob])).match(/^(<{7}|>{7}) /gm)?.length) ?? 0;
    const found: string[] = [];
    for (const { path, before, after } of touching)
      if ((await markers(after)) > (await markers(before))) found.push(path);
    return found;
  }

  read(tree: string, path: string): Promise<string> {
    return this.#git.text(["cat-file", "blob", `${tree}:${path}`], { allow: [128] });
  }

  async ignoredIn(tree: string, paths: readonly string[]): Promise<string[]> {
    if (paths.length === 0) return [];
    const rules = (await filesOf(this.#store, tree)).filter(({ path }) => basename(path) === ".gitignore");
    return this.#store.inScratch(async (scratch) => {
      await extract(this.#store, rules, scratch);
      return [...(await ignoredAmong(this.#git.with({ GIT_WORK_TREE: scratch }, scratch), paths))];
    });
  }

  list(tree: string): Promise<string[]> {
    return this.#git.fields(["ls-tree", "-r", "-z", "--name-only", tree]);
  }
}
