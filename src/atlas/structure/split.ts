/** Lists every touchpoint of a change, and groups the files for children to take. */
import { Failure } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import { type Git, splitFields } from "../../workspace/git.ts";
import type { Corpus } from "../corpus.ts";
import { folderOf, roleOf, topicOf } from "../kinds.ts";
import { type Node, partition } from "./clusters.ts";
import { graphOf } from "./graph.ts";
import type { Targets } from "./targets.ts";

export interface Touched {
  path: string;
  /** Empty where the whole file was named. */
  lines: number[];
  defines?: true;
}

interface Cluster {
  files: Touched[];
  /** The earlier clusters that it imports from, numbered from 1. */
  after: number[];
}

export interface Split {
  clusters: Cluster[];
  /** Imports among the files, and how many of those cross from one cluster to another. */
  imports: number;
  crossing: number;
}

const FILES_PER_CLUSTER = 8;
const CLUSTERS_MAX = 8;
const BONDS = { import: 2, test: 6, folder: 1 };

/** Files whose text fits a regular expression, with the lines. Only what the index may hold is listed. */
export async function matchesOf(git: Git, corpus: Corpus, pattern: string): Promise<Touched[]> {
  const { tree, keys } = corpus.manifest;
  const isListed = (path: string): boolean =>
    keys.has(path) && corpus.shelf.byKey.get(keys.get(path) ?? "")?.skipped !== "private";
  const grep = (syntax: string): ReturnType<Git["run"]> =>
    git.run(["grep", "-z", "-n", "-I", syntax, "-e", pattern, tree], { allow: [1, 128] });
  let found = await grep("-P");
  if (/USE_LIBPCRE/.test(found.stderr)) found = await grep("-E");
  if (found.code === 128)
    throw new Failure(
      "usage",
      `The pattern is not a regular expression that git can use (${oneLine(found.stderr, 200)}). Correct it.`,
    );
  const lines = new Map<string, Set<number>>();
  const fields = splitFields(found.stdout);
  for (let at = 0; at + 1 < fields.length; at += 2) {
    // Each field but the first begins with the rest of the previous match.
    const field = fields[at] ?? "";
    const path = field.slice((at === 0 ? 0 : field.indexOf("\n") + 1) + tree.length + 1);
    if (isListed(path)) lines.set(path, (lines.get(path) ?? new Set<number>()).add(Number(fields[at + 1])));
  }
  return [...lines].map(([path, numbers]) => ({ path, lines: [...numbers] }));
}

/** With both, `files` narrows where the symbols and the pattern's `matches` count. Comments and docs count too, as a rename must reach them. */
export function touchpointsOf({ files, symbols }: Targets, matches: Touched[] | undefined): Touched[] {
  if (symbols.length === 0 && !matches) return files.sort().map((path) => ({ path, lines: [] }));
  const definers = new Set(symbols.flatMap(({ definitions }) => definitions.map(({ path }) => path)));
  const uses = symbols.flatMap((sought) =>
    sought.users(true).map((path) => ({ path, lines: sought.linesIn(path, true) })),
  );
  const scope = new Set(files);
  const all = [...uses, ...(matches ?? [])].filter(
    ({ path, lines }) => lines.length > 0 && (scope.size === 0 || scope.has(path)),
  );
  return [...Map.groupBy(all, ({ path }) => path)]
    .map(
      ([path, parts]): Touched => ({
        path,
        lines: [...new Set(parts.flatMap(({ lines }) => lines))].sort((a, b) => a - b),
        defines: definers.has(path) || undefined,
      }),
    )
    .sort((a, b) => (a.path < b.path ? -1 : 1));
}

/** What is imported comes before what imports it. A cycle is broken where it is thinnest. */
function inDependencyOrder(count: number, crossings: readonly [from: number, to: number][]): number[] {
  const left = new Set(Array.from({ length: count }, (_, part) => part));
  const order: number[] = [];
  while (left.size > 0) {
    const open = crossings.filter(([from, to]) => left.has(from) && left.has(to));
    const owing = (part: number): number =>
      open.filter(([from]) => from === part).length / (1 + open.filter(([, to]) => to === part).length);
    const [next = 0] = [...left]
      .map((part) => [part, owing(part)] as const)
      .sort(([, a], [, b]) => a - b)
      .map(([part]) => part);
    order.push(next);
    left.delete(next);
  }
  return order;
}

export function split(corpus: Corpus, touched: readonly Touched[], wanted?: number): Split {
  const graph = graphOf(corpus);
  const indexOf = new Map(touched.map(({ path }, index) => [path, index]));
  const sizeOf = ({ path, lines }: Touched): number =>
    lines.length > 0 ? 2 + lines.length : 2 + (corpus.blobOf(path)?.lines ?? 0) / 50;
  const nodes = touched.map((each): Node => ({ weight: sizeOf(each), edges: new Map() }));
  const bind = (a: number, b: number | undefined, weight: number): void => {
    if (b === undefined || a === b) return;
    nodes[a]?.edges.set(b, (nodes[a].edges.get(b) ?? 0) + weight);
    nodes[b]?.edges.set(a, (nodes[b].edges.get(a) ?? 0) + weight);
  };
  const imports = touched.flatMap(({ path }, from) =>
    graph
      .importsOf(path)
      .flatMap((target): [number, number][] => (indexOf.has(target) ? [[from, indexOf.get(target) ?? 0]] : [])),
  );
  for (const [from, to] of imports) bind(from, to, BONDS.import);
  const subjects = Map.groupBy(
    touched.filter(({ path }) => roleOf(path) === "source"),
    ({ path }) => topicOf(path),
  );
  for (const [index, { path }] of touched.entries()) {
    if (folderOf(touched[index - 1]?.path ?? "/") === folderOf(path))
      bind(index, index > 0 ? index - 1 : undefined, BONDS.folder);
    const tested = roleOf(path) === "test" ? (subjects.get(topicOf(path)) ?? []) : [];
    for (const subject of tested.slice(0, 4)) bind(index, indexOf.get(subject.path), BONDS.test / tested.length);
  }
  const count = Math.max(
    1,
    Math.min(touched.length, wanted ?? Math.min(CLUSTERS_MAX, Math.ceil(touched.length / FILES_PER_CLUSTER))),
  );
  const partOf = partition(nodes, count);
  const crossings = imports
    .map(([from, to]): [number, number] => [partOf[from] ?? 0, partOf[to] ?? 0])
    .filter(([from, to]) => from !== to);
  const order = inDependencyOrder(count, crossings).filter((part) => partOf.includes(part));
  const clusters = order.map((part, place) => ({
    files: touched.filter((_, index) => partOf[index] === part),
    after: order
      .slice(0, place)
      .flatMap((earlier, at) => (crossings.some(([from, to]) => from === part && to === earlier) ? at + 1 : [])),
  }));
  return { clusters, imports: imports.length, crossing: crossings.length };
}
