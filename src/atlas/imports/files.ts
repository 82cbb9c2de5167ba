/** The repository's paths, with tables that are built only when a language asks for them. The root folder is "". */
import { baseOf, folderOf } from "../kinds.ts";

/** A path that leaves the repository keeps its leading `..`, and so matches nothing. */
export function joined(folder: string, relative: string): string {
  const parts: string[] = [];
  for (const part of `${folder}/${relative}`.split("/")) {
    if (part === ".." && parts.length > 0 && parts.at(-1) !== "..") parts.pop();
    else if (part !== "" && part !== ".") parts.push(part);
  }
  return parts.join("/");
}

/** The folder and those above it, nearest first. */
export function ancestry(folder: string): string[] {
  const folders = [folder];
  for (let above = folder; above !== ""; folders.push(above)) above = folderOf(above);
  return folders;
}

/** How many leading folders two paths share. */
export function closeness(a: string, b: string): number {
  let shared = 0;
  for (let at = 0; at < a.length && a.charCodeAt(at) === b.charCodeAt(at); at++) if (a.charCodeAt(at) === 47) shared++;
  return shared;
}

/** The candidate that shares most folders with `from`; among equals the shortest. */
export function nearest(from: string, candidates: readonly string[]): string | undefined {
  let best: string | undefined;
  let most = -1;
  for (const candidate of candidates) {
    const shared = closeness(from, candidate);
    if (shared > most || (shared === most && candidate.length < (best as string).length))
      [best, most] = [candidate, shared];
  }
  return best;
}

export class Files {
  private all?: Set<string>;
  private byName?: Map<string, string[]>;
  private byFolder?: Map<string, string[]>;
  private readonly bySuffix = new Map<string, readonly string[]>();

  constructor(
    readonly paths: readonly string[],
    private readonly reader: (path: string) => string | undefined,
  ) {}

  has(path: string): boolean {
    this.all ??= new Set(this.paths);
    return this.all.has(path);
  }

  first(candidates: string[]): string | undefined {
    return candidates.find((path) => this.has(path));
  }

  /** Only listed files are read, whatever a manifest points at. */
  read(path: string): string | undefined {
    return this.has(path) ? this.reader(path) : undefined;
  }

  named(name: string): readonly string[] {
    this.byName ??= Map.groupBy(this.paths, baseOf);
    return this.byName.get(name) ?? [];
  }

  within(folder: string): readonly string[] {
    this.byFolder ??= Map.groupBy(this.paths, folderOf);
    return this.byFolder.get(folder) ?? [];
  }

  /** The paths whose last segments are `suffix`. */
  endingIn(suffix: string): readonly string[] {
    return this.bySuffix.getOrInsertComputed(suffix, () => {
      const ending = `/${suffix}`;
      return this.named(baseOf(suffix)).filter((path) => path === suffix || path.endsWith(ending));
    });
  }
}
