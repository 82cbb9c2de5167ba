/** The files and definitions that a question names outright. */
import type { Corpus } from "../corpus.ts";
import { baseOf, roleOf } from "../kinds.ts";
import type { Mention, Query } from "./query.ts";

const NAMESAKES_MAX = 12;
const MODULE_FILES = [".py", ".rs", ".java", ".ts", ".js"];

export interface Pointer extends Omit<Mention, "path"> {
  path: string;
  /** From 0 to 1. */
  sureness: number;
}

function sharedEnding(a: readonly string[], b: readonly string[]): number {
  let count = 0;
  while (count < a.length && a.at(-1 - count) === b.at(-1 - count)) count++;
  return count;
}

/** The files with the longest ending in common, since a report's paths are from someone else's machine. */
function filesEndingLike(corpus: Corpus, given: string, sharedMin: number): Pick<Pointer, "path" | "sureness">[] {
  const parts = given.split("/");
  const scored = corpus.withBase(baseOf(given)).map((path) => ({ path, shared: sharedEnding(path.split("/"), parts) }));
  const most = scored.reduce((best, { shared }) => Math.max(best, shared), sharedMin);
  const best = scored.filter(({ shared }) => shared === most);
  if (best.length > NAMESAKES_MAX) return [];
  // A long path that shares only its last part is more likely some library's.
  return best.map(({ path }) => ({
    path,
    sureness: (most === 1 && parts.length > 2 && path.includes("/") ? 0.2 : 1) / best.length,
  }));
}

/** A dotted name may go on past its module, to a class and a method. */
function moduleNamed(corpus: Corpus, given: string): Pick<Pointer, "path" | "sureness">[] {
  const parts = given.split("/");
  for (let count = parts.length; count >= 2; count--) {
    const found = MODULE_FILES.flatMap((extension) =>
      filesEndingLike(corpus, parts.slice(0, count).join("/") + extension, 2),
    );
    if (found.length > 0) return found.map(({ path, sureness }) => ({ path, sureness: sureness / 2 }));
  }
  return [];
}

export function pointersIn(corpus: Corpus, { mentions }: Query): Pointer[] {
  const all = mentions.flatMap((mention) => {
    const files = baseOf(mention.path).includes(".")
      ? filesEndingLike(corpus, mention.path, 1)
      : moduleNamed(corpus, mention.path);
    return files.map((file): Pointer => ({ ...mention, ...file }));
  });
  // Frames in other people's code do not count towards the distance.
  const depths = [
    ...new Set(
      all
        .filter(({ sureness, path }) => sureness >= 0.5 && roleOf(path) === "source")
        .flatMap(({ depth }) => depth ?? []),
    ),
  ];
  return all.map((pointer) =>
    pointer.depth === undefined
      ? pointer
      : { ...pointer, depth: depths.filter((each) => each < (pointer.depth ?? 0)).length },
  );
}

export interface Named {
  name: string;
  paths: string[];
  weight: number;
}

/** A name counts for less the more files define it, and the more use it. */
export function namesIn(corpus: Corpus, { names }: Query): Named[] {
  return [...names].flatMap(([name, sureness]) => {
    const all = corpus.filesWhere("defined", name, 4 * NAMESAKES_MAX);
    const own = all.filter((path) => roleOf(path) === "source");
    const paths = own.length > 0 ? own : all;
    if (paths.length === 0 || paths.length > NAMESAKES_MAX) return [];
    const users = corpus.filesWhere("referenced", name.slice(name.indexOf(".") + 1), 400).length;
    return { name, paths, weight: sureness / paths.length ** 0.7 / Math.log2(4 + Math.min(users, 400) / 4) };
  });
}
