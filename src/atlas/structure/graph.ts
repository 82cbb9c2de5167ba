/** Which files import which. It is resolved when first needed, since it depends on the whole tree and not on one blob. */
import type { Corpus } from "../corpus.ts";
import { ImportResolver } from "../imports/resolve.ts";
import { baseOf, folderOf, topicOf } from "../kinds.ts";
import { languageOf } from "../parse/languages.ts";

const DAMPING = 0.7;
const ROUNDS = 12;

const graphs = new WeakMap<Corpus, { indexed: number; graph: Graph }>();

export function graphOf(corpus: Corpus): Graph {
  const { indexed } = corpus.coverage;
  const known = graphs.get(corpus);
  if (known?.indexed === indexed) return known.graph;
  const graph = new Graph(corpus);
  graphs.set(corpus, { indexed, graph });
  return graph;
}

export class Graph {
  readonly #corpus: Corpus;
  readonly #resolver: ImportResolver;
  readonly #imports = new Map<string, readonly string[]>();
  #importers: Map<string, string[]> | undefined;

  constructor(corpus: Corpus) {
    this.#corpus = corpus;
    this.#resolver = new ImportResolver([...corpus.manifest.keys.keys()], (path) => corpus.source(path)?.text);
  }

  importsOf(path: string): readonly string[] {
    return this.#imports.getOrInsertComputed(path, () => {
      const language = languageOf(path);
      const blob = language && this.#corpus.blobOf(path);
      const imports = blob ? this.#corpus.shelf.index.imports(blob.id) : [];
      return language ? [...new Set(imports.flatMap((each) => this.#resolver.resolve(path, language, each)))] : [];
    });
  }

  importersOf(path: string): readonly string[] {
    if (!this.#importers) {
      const importers = new Map<string, string[]>();
      for (const from of this.#corpus.manifest.keys.keys())
        for (const to of this.importsOf(from)) importers.getOrInsert(to, []).push(from);
      this.#importers = importers;
    }
    return this.#importers.get(path) ?? [];
  }

  /** How well `from` can see what `to` defines: 0 if nothing shows that it can. */
  closeness(from: string, to: string): number {
    if (from === to) return 4;
    const imports = this.importsOf(from);
    if (imports.includes(to)) return 3;
    // Go and Java need no import within a package, and C takes in a header for the file of the same name.
    const isPackaged = /\.(go|java|c|cc|cpp|rs)$/.test(from) && folderOf(from) === folderOf(to);
    if (isPackaged || imports.some((each) => /\.h/.test(baseOf(each)) && topicOf(each) === topicOf(to))) return 2;
    return imports.slice(0, 60).some((each) => this.importsOf(each).includes(to)) ? 1 : 0;
  }

  /** PageRank from `seeds` along imports, so that what the seeds are built on ranks high. It visits only what they reach. */
  rank(seeds: ReadonlyMap<string, number>): Map<string, number> {
    const total = [...seeds.values()].reduce((sum, weight) => sum + weight, 0);
    const ranks = new Map<string, number>();
    let wave = new Map([...seeds].map(([path, weight]) => [path, weight / total]));
    for (let round = 0; round < ROUNDS && wave.size > 0; round++) {
      const next = new Map<string, number>();
      for (const [path, mass] of wave) {
        ranks.set(path, (ranks.get(path) ?? 0) + mass);
        const targets = mass * seeds.size > 0.02 ? this.importsOf(path) : [];
        for (const target of targets) next.set(target, (next.get(target) ?? 0) + (DAMPING * mass) / targets.length);
      }
      wave = next;
    }
    return ranks;
  }
}
