/** Where a symbol is defined and used. Uses go by name, and imports tell namesakes apart where they can. */
import type { Corpus, Located } from "../corpus.ts";
import { roleOf } from "../kinds.ts";
import type { Definition } from "../outline.ts";
import { graphOf } from "./graph.ts";
import { lastName } from "./targets.ts";

export interface Use {
  path: string;
  line: number;
  text: string;
  /** The definition that it stands in. */
  within?: Definition;
}

const DEFINERS_MAX = 40;
const RANKED_USERS_MAX = 400;
const ROLE_ORDER = ["source", "test", "aside", "text"];

const byRole = (a: string, b: string): number => ROLE_ORDER.indexOf(roleOf(a)) - ROLE_ORDER.indexOf(roleOf(b));

export function definitionsOf(corpus: Corpus, symbol: string): Located[] {
  const paths = corpus.filesWhere("defined", symbol).sort().sort(byRole);
  return corpus.definitionsIn(paths.slice(0, DEFINERS_MAX), symbol);
}

/** Every file whose code has the name, those likeliest to mean one of `definers` first. */
export function usersOf(corpus: Corpus, symbol: string, definers: readonly string[]): string[] {
  const all = corpus.filesWhere("referenced", lastName(symbol)).sort().sort(byRole);
  if (corpus.filesWhere("defined", lastName(symbol), 4).length <= 1) return all;
  const graph = graphOf(corpus);
  const ranked = all.slice(0, RANKED_USERS_MAX).map((path) => ({
    path,
    closeness: Math.max(0, ...definers.slice(0, 8).map((each) => graph.closeness(path, each))),
  }));
  return [
    ...ranked.sort((a, b) => Math.sign(b.closeness) - Math.sign(a.closeness)).map(({ path }) => path),
    ...all.slice(RANKED_USERS_MAX),
  ];
}

/** With `hasDefinitions`, also the lines that define it. */
export function usesIn(corpus: Corpus, path: string, symbol: string, hasDefinitions = false): Use[] {
  const source = corpus.source(path);
  if (!source) return [];
  const name = lastName(symbol);
  const defining = hasDefinitions
    ? []
    : source
        .definitionsOf(name)
        .filter(({ kind }) => kind !== "declaration")
        .map(({ line }) => line);
  return source
    .linesUsing(name)
    .filter((line) => !defining.includes(line))
    .map((line) => ({ path, line, text: source.lines(line, line).trim(), within: source.chunkAt(line)?.definition }));
}
