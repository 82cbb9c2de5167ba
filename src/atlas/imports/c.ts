/** Includes. The compiler's search path is unknown, so the layout has to suggest it. */
import type { Import } from "../outline.ts";
import { closeness, type Files, folderOf, joined, memo } from "./files.ts";

const standard = new Set(
  (
    "assert complex ctype dirent dlfcn errno fcntl fenv float getopt inttypes limits locale math poll pthread sched " +
    "setjmp signal stdarg stdatomic stdbool stddef stdint stdio stdlib string strings time unistd wchar"
  )
    .split(" ")
    .map((name) => `${name}.h`),
);

interface Candidate {
  path: string;
  /** What would have to be on the search path, with its slash. */
  root: string;
  /** For a root that is an include folder or lies in one: the folder that it serves, with its slash. */
  serves?: string;
  exact: boolean;
}

export class Includes {
  private readonly candidates = new Map<string, Candidate[]>();

  constructor(private readonly files: Files) {}

  resolve(from: string, { from: written }: Import): (string | undefined)[] {
    const candidates = memo(this.candidates, written, () => this.candidatesFor(written));
    if (written.includes("./")) {
      const beside = joined(folderOf(from), written);
      if (this.files.has(beside)) return [beside];
    }
    let best: string | undefined;
    let most = 0;
    for (const candidate of candidates) {
      const score = candidate.path === from ? 0 : this.score(from, written, candidate, candidates.length === 1);
      if (score > most) [best, most] = [candidate.path, score];
    }
    return [best];
  }

  private candidatesFor(written: string): Candidate[] {
    const suffix = joined("", written).replace(/^(\.\.\/)+/, "");
    return this.files.endingIn(suffix).map((path) => {
      const root = path.slice(0, -suffix.length);
      const include = /^(|.*\/)(?:include|includes|inc)\/(.*)$/.exec(root);
      return { path, root, serves: include?.[1], exact: include?.[2] === "" };
    });
  }

  /** Zero rules it out. */
  private score(from: string, written: string, { root, serves, exact }: Candidate, only: boolean): number {
    const above = from.startsWith(root);
    if (above && !from.includes("/", root.length)) return Number.POSITIVE_INFINITY;
    const served = serves !== undefined && from.startsWith(serves);
    // A stray time.h elsewhere in the tree is not what <time.h> means, nor a script called `string` <string>.
    if (!above && !(served && exact) && (standard.has(written) || !written.includes("."))) return 0;
    // Only an exact include folder is near by what it serves: include/uapi/ must not outrank include/.
    const near = above || (served && exact) ? 4 : served ? 3 : exact ? 2 : 1;
    const shared = served && serves !== undefined ? closeness(from, serves) : closeness(from, root);
    if (near === 1 && shared === 0 && !only && !written.includes("/")) return 0;
    return (near > 2 ? shared + 1 : shared) * 8 + near + 1 / (root.length + 2);
  }
}
