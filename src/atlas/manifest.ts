/** The files of one git tree, by the keys under which the index knows their content. */
import type { Git } from "../workspace/git.ts";
import { diffTrees } from "../workspace/trees.ts";
import { exclusionOf } from "./kinds.ts";
import { languageOf } from "./parse/languages.ts";

export interface Privacy {
  /** Changes whenever `isPrivate` would answer differently. */
  id: string;
  /** The path is from the repository's top. */
  isPrivate(path: string): boolean;
  /** False once the rules have changed, so that work in the background stops. */
  isCurrent?(): Promise<boolean>;
}

export class Manifest {
  readonly tree: string;
  readonly privacy: Privacy;
  readonly keys: Map<string, string>;
  readonly paths: Map<string, readonly string[]>;
  /** Files that are left out unread, with why. */
  readonly excluded: Map<string, { why: string; key: string }>;

  private constructor(tree: string, privacy: Privacy, from?: Manifest) {
    this.tree = tree;
    this.privacy = privacy;
    this.keys = new Map(from?.keys);
    this.paths = new Map(from?.paths);
    this.excluded = new Map(from?.excluded);
  }

  /** From a tree that is `near`, this costs only what differs. */
  static async of(git: Git, tree: string, privacy: Privacy, near?: Manifest): Promise<Manifest> {
    const changes =
      near?.privacy.id === privacy.id ? await diffTrees(git, near.tree, tree).catch(() => undefined) : undefined;
    const manifest = new Manifest(tree, privacy, changes && near);
    for (const { path, after } of changes ?? []) {
      manifest.#remove(path);
      if (after) manifest.#add(path, after.mode, after.blob);
    }
    for (const entry of changes ? [] : await git.fields(["ls-tree", "-r", "-z", tree])) {
      const tab = entry.indexOf("\t");
      manifest.#add(entry.slice(tab + 1), entry.slice(0, 6), entry.slice(entry.indexOf(" ", 7) + 1, tab));
    }
    return manifest;
  }

  #add(path: string, mode: string, blob: string): void {
    const key = `${blob}:${languageOf(path) ?? ""}`;
    const why = this.privacy.isPrivate(path) ? "private" : mode.startsWith("100") ? exclusionOf(path) : "link";
    if (why) this.excluded.set(path, { why, key });
    else {
      this.keys.set(path, key);
      const twins = this.paths.get(key);
      this.paths.set(key, twins ? [...twins, path] : [path]);
    }
  }

  #remove(path: string): void {
    const key = this.keys.get(path) ?? "";
    const twins = this.paths.get(key)?.filter((each) => each !== path) ?? [];
    if (twins.length > 0) this.paths.set(key, twins);
    else this.paths.delete(key);
    this.keys.delete(path);
    this.excluded.delete(path);
  }
}
