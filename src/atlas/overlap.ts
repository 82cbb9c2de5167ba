/** Finds where two children's unfinished work will collide, while there is still time to tell them. */
import { digest } from "../base/hash.ts";
import { oneLine } from "../base/text.ts";
import type { Change, Trees } from "../workspace/workspace.ts";
import { exclusionOf } from "./kinds.ts";
import type { Break } from "./overlap/breaks.ts";
import { Memo } from "./overlap/memo.ts";
import { type Side, Symbols } from "./overlap/symbols.ts";

/** A child's changes so far. */
export interface Work {
  name: string;
  base: string;
  tree: string;
}

export interface Overlap {
  /** The same for as long as it is the same trouble. */
  key: string;
  text: string;
}

const OVERLAPS_MAX = 5;
const CHANGES_MAX = 5_000;
const CACHED_CHANGES_MAX = 100_000;
const CACHED_CONFLICTS_MAX = 20_000;
const QUOTED_CHARS_MAX = 200;

/** These are written again after a merge, not merged. */
const LOCKFILE = /(^|\/)(package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|go(\.work)?\.sum)$|\.lockb?$/;

const quoted = (text: string): string => oneLine(text, QUOTED_CHARS_MAX);

function describe({ path, old, now }: Break): string {
  const was = `\`${quoted(old.signature)}\``;
  return now
    ? `changed ${was} to \`${quoted(now.signature)}\` in ${quoted(path)}`
    : `removed ${was} from ${quoted(path)}`;
}

export class OverlapFinder {
  readonly #trees: Trees;
  readonly #symbols: Symbols;
  readonly #changes = new Memo<Change[]>(CACHED_CHANGES_MAX, (changes) => changes.length + 100);
  readonly #conflicts = new Memo<string[]>(CACHED_CONFLICTS_MAX, (paths) => paths.length + 1);

  constructor(trees: Trees) {
    this.#trees = trees;
    this.#symbols = new Symbols(trees);
  }

  /** The answer does not depend on which is given first. It rejects only if git fails. */
  async between(one: Work, other: Work, isPrivate: (path: string) => boolean = () => false): Promise<Overlap[]> {
    if (one.base === one.tree || other.base === other.tree) return [];
    if (one.name > other.name) return this.between(other, one, isPrivate);
    const [first, second] = [await this.#sideOf(one, isPrivate), await this.#sideOf(other, isPrivate)];
    const files = (await this.#conflicting(first, second)).filter((path) => !isPrivate(path));
    const found = new Map<string, string>();
    const addFile = (path: string): void => {
      found.set(`file ${path}`, `${one.name} and ${other.name} made conflicting edits to ${quoted(path)}.`);
    };
    // A merge will show a conflict anyway, so conflicts must not crowd out the symbols, which it will not.
    files.slice(0, OVERLAPS_MAX - 2).forEach(addFile);
    for (const [changer, user] of [
      [first, second],
      [second, first],
    ] as const) {
      for (const { broken, path, line } of await this.#symbols.clashes(changer, user, OVERLAPS_MAX)) {
        const { name } = broken.old;
        const text = `${changer.name} ${describe(broken)}, and ${user.name}'s new code uses ${name} at ${quoted(path)}:${line}.`;
        if (!found.has(`symbol ${name}`)) found.set(`symbol ${name}`, text);
      }
    }
    files.slice(0, OVERLAPS_MAX).forEach(addFile);
    return [...found].slice(0, OVERLAPS_MAX).map(([key, text]) => ({ key, text }));
  }

  async #sideOf(work: Work, isPrivate: (path: string) => boolean): Promise<Side> {
    const changes = await this.#changes.get(`${work.base} ${work.tree}`, async () =>
      (await this.#trees.diff(work.base, work.tree))
        .filter(({ path }) => !LOCKFILE.test(path) && exclusionOf(path) !== "private")
        .slice(0, CHANGES_MAX),
    );
    return { ...work, changes: changes.filter(({ path }) => !isPrivate(path)) };
  }

  async #conflicting(one: Side, other: Side): Promise<string[]> {
    const theirs = new Map(other.changes.map((change) => [change.path, change]));
    const shared = one.changes.flatMap((ours) => {
      const their = theirs.get(ours.path);
      // Where one began from the other's result, they follow each other.
      const agree =
        their && [their.after, their.before].some((version) => version?.blob === ours.after?.blob && version);
      const follows = their?.after && their.after.blob === ours.before?.blob;
      return their && (ours.after || their.after) && !agree && !follows ? [[ours, their] as const] : [];
    });
    if (shared.length === 0) return [];
    // Edits to other files cannot change the answer, unless a deletion is half of a rename.
    const mayRename = shared.flat().some(({ after }) => !after);
    const key = digest(JSON.stringify([shared, mayRename && [one.tree, other.tree]]), 32);
    return this.#conflicts.get(key, async () => {
      const paths = new Set(shared.map(([{ path }]) => path));
      if (mayRename) for (const { path, before } of [...one.changes, ...other.changes]) if (!before) paths.add(path);
      const found = await this.#merge(one, other, paths);
      const again = found.unknown ? (await this.#merge(other, one, paths)).conflicts : [];
      return [...new Set([...found.conflicts, ...again])].sort();
    });
  }

  /** Carries one's work over to the other's base first. A conflict on the way is with landed work, not with the other. */
  async #merge(one: Work, other: Work, paths: Set<string>): Promise<{ conflicts: string[]; unknown: boolean }> {
    const carried =
      one.base === other.base
        ? { tree: one.tree, conflicts: [] }
        : await this.#trees.merge(one.base, other.base, one.tree);
    const stuck = new Set(carried.conflicts.filter((path) => paths.has(path)));
    const { conflicts } = await this.#trees.merge(other.base, other.tree, carried.tree);
    return { conflicts: conflicts.filter((path) => paths.has(path) && !stuck.has(path)), unknown: stuck.size > 0 };
  }
}
