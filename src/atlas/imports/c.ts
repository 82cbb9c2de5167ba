/** Includes. The compiler's search path is unknown, so the layout has to suggest it. */
import { folderOf } from "../kinds.ts";
import type { Import } from "../outline.ts";
import { ancestry, closeness, type Files, joined } from "./files.ts";

const standard = new Set(
  (
    "assert complex ctype dirent dlfcn errno fcntl fenv float getopt inttypes limits locale math poll pthread sched " +
    "setjmp signal stdarg stdatomic stdbool stddef stdint stdio stdlib string strings time unistd wchar"
  )
    .split(" ")
    .map((name) => `${name}.h`),
);

/** The files that one spelling could mean, sorted once so that each use of it costs a few lookups. */
interface Candidates {
  /** By the folder that would have to be on the search path. */
  byRoot: Map<string, string>;
  /** Those under an include folder, by the folder above that one. */
  byServed: Map<string, string>;
  /** Those worth a guess when none is near, likeliest first. */
  others: string[];
}

export class Includes {
  private readonly candidates = new Map<string, Candidates>();
  private from = "";
  private folders = [""];

  constructor(private readonly files: Files) {}

  resolve(from: string, { from: written }: Import): (string | undefined)[] {
    if (from !== this.from) [this.from, this.folders] = [from, ancestry(folderOf(from))];
    if (written.includes("./")) {
      const beside = joined(folderOf(from), written);
      if (this.files.has(beside)) return [beside];
    }
    const { byRoot, byServed, others } = this.candidates.getOrInsertComputed(written, () =>
      this.candidatesFor(written),
    );
    for (const folder of this.folders) {
      const found = byRoot.get(folder) ?? byServed.get(folder);
      if (found && found !== from) return [found];
    }
    let best: string | undefined;
    // Of several unrelated files with one bare name, none is likelier than a header from outside.
    let most = others.length === 1 || written.includes("/") ? -1 : 0;
    for (const path of others) {
      const shared = path === from ? -1 : closeness(from, path);
      if (shared > most) [best, most] = [path, shared];
    }
    return [best];
  }

  private candidatesFor(written: string): Candidates {
    const suffix = written.includes("./") ? joined("", written).replace(/^(\.\.\/)+/, "") : written;
    // A stray time.h elsewhere in the tree is not what <time.h> means, nor a script called `string` <string>.
    const doubtful = standard.has(written) || !written.includes(".");
    const byRoot = new Map<string, string>();
    const byServed = new Map<string, string>();
    const included: string[] = [];
    const stray: string[] = [];
    // Shortest first: include/ before include/uapi/.
    for (const path of this.files.endingIn(suffix).toSorted((a, b) => a.length - b.length)) {
      const root = path.slice(0, Math.max(0, path.length - suffix.length - 1));
      const [, served = "", below] = /^(?:(.*)\/)?(?:include|includes|inc)(\/.*|)$/.exec(root) ?? [];
      if (written.includes(".") || below !== undefined) byRoot.set(root, path);
      // Deep in an include folder a bare name is more often a namesake than the header meant.
      const serves = below === "" || (below !== undefined && !doubtful && written.includes("/"));
      if (serves && !byServed.has(served)) byServed.set(served, path);
      if (!doubtful) (below === undefined ? stray : included).push(path);
    }
    return { byRoot, byServed, others: [...included, ...stray] };
  }
}
