/** Turns the path patterns of rules into mounts. */
import { type Dirent, readdirSync } from "node:fs";
import { basename, isAbsolute, join, resolve } from "node:path";
import { Failure } from "../base/errors.ts";
import { fitsPath } from "../base/glob.ts";
import { isWithin } from "../base/paths.ts";
import type { Access } from "./access.ts";
import { interleave, type Location, layersOf, locate, locateExactly, type Mount, statOf, type View } from "./view.ts";

const PRIVATE = "private by a rule";
export const MATCHES_MAX = 400;
const FOLDERS_MAX = 100_000;
/** A folder that changed this recently could change again and keep its time. */
const SETTLED_MS = 2000;
const SPECIAL = /[*?[\]{}\\!]/;

interface Listing {
  changedMs: number;
  folders: string[];
  /** The names that some pattern could end with. */
  candidates: string[];
}

interface Search {
  pattern: string;
  root: string;
  start: string;
  depth: number;
}

function searchFor(pattern: string, root: string): Search {
  const body = pattern.replace(/(?<=.)\/(\*\*)?$/, "");
  if (body !== "." && !isAbsolute(body) && !pattern.slice(0, -1).includes("/"))
    return { pattern, root, start: root, depth: Number.POSITIVE_INFINITY };
  const parts = body.split("/");
  const first = parts.findIndex((part) => SPECIAL.test(part));
  if (first < 0) return { pattern, root, start: resolve(root, body), depth: 0 };
  const start = resolve(isAbsolute(body) ? "/" : root, ...parts.slice(0, first));
  return { pattern, root, start, depth: body.includes("**") ? Number.POSITIVE_INFINITY : parts.length - first };
}

/** A quick test of a name alone, which passes whatever could fit. */
function nameFilter(patterns: readonly string[]): (name: string) => boolean {
  if (patterns.some((pattern) => /\{[^}]*\//.test(pattern))) return () => true;
  const endings = patterns.map((pattern) => basename(pattern.replace(/\/(\*\*)?$/, "")));
  const globs = endings.map((ending) => new Bun.Glob(ending));
  return (name) => endings.includes(name) || globs.some((glob) => glob.match(name));
}

function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}

function tooMany(pattern: string, what: string): Failure {
  return new Failure(
    "configuration",
    `Nothing ran: the path rule "${pattern}" ${what}, which is more than the sandbox can enforce. ` +
      "The user has to narrow it in the settings, for example to a folder such as secrets/.",
  );
}

/** Remembers folders' listings, so that a later search costs one stat for each folder. */
export class PathRules {
  readonly #view: View;
  readonly #listings = new Map<string, Listing>();
  #patterns = "";
  #couldFit: (name: string) => boolean = () => true;

  constructor(view: View) {
    this.#view = view;
  }

  /** `mounts` with the rules applied, or undefined if they fit nothing. */
  apply(mounts: readonly Mount[], { hidden, frozen }: Access): Mount[] | undefined {
    const patterns = [...hidden, ...frozen];
    if (patterns.length === 0) return undefined;
    if (patterns.join("\0") !== this.#patterns) {
      this.#patterns = patterns.join("\0");
      this.#couldFit = nameFilter(patterns);
      this.#listings.clear();
    }
    const view = { ...this.#view, mounts };
    const [unreadable, unwritable] = [this.#find(view, hidden), this.#find(view, frozen)];
    if (unreadable.length + unwritable.length === 0) return undefined;
    const isIn = (paths: string[], at: string): boolean => paths.some((path) => isWithin(path, at));
    const kept = mounts
      .filter(({ at }) => !isIn(unreadable, at))
      .map((mount) => (isIn(unwritable, mount.at) ? { ...mount, writable: false } : mount));
    const added = [
      ...unwritable
        .filter((at) => !isIn(unreadable, at) && !mounts.some((mount) => mount.at === at))
        .map((at) => ({ at, from: locateExactly(view, at).hostPath, writable: false })),
      ...unreadable.map((at) => ({ at, from: at, writable: false, hidden: PRIVATE })),
    ];
    return interleave(kept, added);
  }

  #find(view: View, patterns: readonly string[]): string[] {
    const roots = view.mainCheckout ? [view.root, view.mainCheckout] : [view.root];
    const searches = patterns.flatMap((pattern) => roots.map((root) => searchFor(pattern, root)));
    const found = new Set<string>();
    for (const together of Map.groupBy(searches, ({ start }) => start).values()) this.#walk(view, together, found);
    const paths = [...found];
    return paths.filter((path) => !paths.some((other) => other !== path && isWithin(other, path)));
  }

  #walk(view: View, searches: Search[], found: Set<string>): void {
    const [first] = searches;
    const top = first && reach(view, first.start);
    if (!first || !top) return;
    const takes = (path: string): boolean => {
      const search = searches.find(({ pattern, root }) => fitsPath(pattern, root, path));
      const target = search && reach(view, path);
      if (target) found.add(target.path);
      if (search && found.size > MATCHES_MAX) throw tooMany(search.pattern, `fits over ${MATCHES_MAX} paths`);
      return search !== undefined;
    };
    if (takes(first.start)) return;
    const depthMax = Math.max(...searches.map(({ depth }) => depth));
    const mounts = new Map(view.mounts.map((mount) => [mount.at, mount]));
    const queue = [{ spelt: first.start, path: top.path, layers: layersOf(view, top.path), depth: 1 }];
    for (const { spelt, path, layers, depth } of queue) {
      if (queue.length > FOLDERS_MAX) throw tooMany(first.pattern, `needs a search of over ${FOLDERS_MAX} folders`);
      if (depth > depthMax) break;
      const listings = layers.flatMap((layer) => this.#list(layer) ?? []);
      const taken = listings.flatMap(({ candidates }) => candidates).filter((name) => takes(join(spelt, name)));
      for (const name of new Set(listings.flatMap(({ folders }) => folders))) {
        const inner = join(path, name);
        if (taken.includes(name) || inner.endsWith("/.git/objects") || inner === "/proc" || inner === "/sys") continue;
        const below = mounts.has(inner) ? layersOf(view, inner) : layers.map((layer) => `${layer}/${name}`);
        queue.push({ spelt: join(spelt, name), path: inner, layers: below, depth: depth + 1 });
      }
    }
  }

  #list(folder: string): Listing | undefined {
    const changedMs = statOf(folder)?.ctimeMs;
    if (changedMs === undefined) return undefined;
    const known = this.#listings.get(folder);
    if (known?.changedMs === changedMs) return known;
    const entries = entriesOf(folder);
    const listing = {
      changedMs,
      folders: entries.filter((entry) => entry.isDirectory()).map(({ name }) => name),
      candidates: entries.map(({ name }) => name).filter(this.#couldFit),
    };
    if (this.#listings.size >= 2 * FOLDERS_MAX) this.#listings.clear();
    if (Date.now() - changedMs > SETTLED_MS) this.#listings.set(folder, listing);
    return listing;
  }
}

/** What a path leads to, if that exists and can be read. */
function reach(view: View, path: string): Location | undefined {
  try {
    const location = locate(view, path);
    return layersOf(view, location.path).some(statOf) && !isWithin("/dev", location.path) ? location : undefined;
  } catch {
    return undefined;
  }
}
