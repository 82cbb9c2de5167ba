/** Where a symbol is defined and used. Uses go by name; an owner, a module and imports tell namesakes apart where they can. */

import type { Corpus, Located } from "../corpus.ts";
import { baseOf, folderOf, isProse, ROLES, roleOf, topicOf } from "../kinds.ts";
import type { Definition } from "../outline.ts";
import { graphOf } from "./graph.ts";

export interface Use {
  path: string;
  line: number;
  text: string;
  /** The definition that it stands in. */
  within?: Definition;
}

const DEFINERS_MAX = 40;
const RANKED_USERS_MAX = 400;

const byRole = (a: string, b: string): number => ROLES.indexOf(roleOf(a)) - ROLES.indexOf(roleOf(b));

/** A name, Owner.name or module.name. */
export class Sought {
  readonly symbol: string;
  readonly name: string;
  readonly definitions: Located[];
  /** The owner or the module, if other things have the name too. */
  readonly qualifier: string | undefined;
  readonly #corpus: Corpus;
  readonly #isModule: boolean;
  readonly #hasNamesakes: boolean;

  constructor(corpus: Corpus, symbol: string) {
    const [name = "", qualifier] = symbol.split(".").reverse();
    const definers = corpus.filesWhere("defined", name).sort().sort(byRole);
    const owned = qualifier ? corpus.filesWhere("defined", symbol).sort().sort(byRole) : definers;
    const inModule =
      owned.length > 0
        ? []
        : definers.filter((path) =>
            [baseOf(folderOf(path)).toLowerCase(), topicOf(path)].includes(qualifier?.toLowerCase() ?? "/"),
          );
    this.symbol = symbol;
    this.name = name;
    this.#corpus = corpus;
    this.#isModule = qualifier !== undefined && owned.length === 0 && /^[a-z]/.test(qualifier);
    this.definitions = [
      ...corpus.definitionsIn(owned.slice(0, DEFINERS_MAX), symbol),
      ...corpus.definitionsIn(inModule.slice(0, DEFINERS_MAX), name).filter(({ definition }) => !definition.owner),
    ];
    this.#hasNamesakes =
      definers.length > 1 ||
      corpus.definitionsIn(definers, name).some(({ definition }) => definition.owner !== qualifier);
    // A short name is also some library's, whether or not the repository has another.
    this.qualifier = this.#hasNamesakes || this.definitions.length === 0 || name.length < 7 ? qualifier : undefined;
  }

  /** Files that may use it, likeliest first. With `inProse`, also those whose comments or docs may speak of it. */
  users(inProse = false): string[] {
    const corpus = this.#corpus;
    // A language that is not parsed has words and no references.
    const worded = corpus
      .filesWording(this.name)
      .filter((path) => inProse || (roleOf(path) === "text" && !isProse(path)));
    const all = [...new Set([...corpus.filesWhere("referenced", this.name), ...worded])].sort().sort(byRole);
    if (!this.#hasNamesakes && !this.qualifier) return all;
    const graph = graphOf(corpus);
    const definers = [...new Set(this.definitions.map(({ path }) => path))].slice(0, 8);
    const closeness = (path: string): number => Math.max(0, ...definers.map((each) => graph.closeness(path, each)));
    if (!this.qualifier) {
      const near = new Set(all.slice(0, RANKED_USERS_MAX).filter((path) => closeness(path) > 0));
      return [...near, ...all.filter((path) => !near.has(path))];
    }
    const naming = new Set([
      ...corpus.filesWhere("referenced", this.qualifier),
      ...corpus.filesWording(this.qualifier),
    ]);
    return all.filter((path) => naming.has(path) || closeness(path) >= 2);
  }

  /** Its lines in one file, those that define it included. */
  linesIn(path: string, inProse = false): number[] {
    const source = this.#corpus.source(path);
    const { name, qualifier } = this;
    const all = source?.linesUsing(name, inProse) ?? [];
    if (!source || !qualifier) return all;
    const code = new Set(roleOf(path) === "text" && isProse(path) ? [] : source.linesUsing(name));
    const own = this.definitions.filter((each) => each.path === path).map(({ definition }) => definition.line);
    const foreign = source.definitionsOf(name).map(({ line }) => line);
    const isAtHome = this.definitions.some((each) =>
      path.endsWith(".go") ? folderOf(each.path) === folderOf(path) : each.path === path,
    );
    const mention = new RegExp(
      `(?:([\\w$]*)(?:::<[^<>]*>)?(\\.|::|->|#)|(?<![\\w$]))${RegExp.escape(name)}(?![\\w$])`,
      "g",
    );
    return all.filter((line) => {
      const owner = source.chunkAt(line)?.definition?.owner;
      const means = ([, before, joint]: RegExpMatchArray): boolean => {
        if (before === qualifier) return true;
        if (!code.has(line)) return false;
        if (!joint)
          return this.#isModule
            ? isAtHome || !path.endsWith(".go")
            : owner === qualifier && /\.(java|c\w*|h\w*)$/.test(path);
        if (/^(self|Self|this|cls)$/.test(before ?? "")) return owner === qualifier || foreign.length === own.length;
        // Before the dot is some value, whose type is not known, unless it reads as another type or module.
        return !this.#isModule && joint !== "::" && !/^[A-Z][a-z]/.test(before ?? "");
      };
      return own.includes(line) || (!foreign.includes(line) && source.lines(line, line).matchAll(mention).some(means));
    });
  }

  usesIn(path: string): Use[] {
    const source = this.#corpus.source(path);
    if (!source) return [];
    const defining = source
      .definitionsOf(this.name)
      .filter(({ kind }) => kind !== "declaration")
      .map(({ line }) => line);
    return this.linesIn(path)
      .filter((line) => !defining.includes(line))
      .map((line) => ({ path, line, text: source.lines(line, line).trim(), within: source.chunkAt(line)?.definition }));
  }

  /** What a reader should know about how its uses were found. */
  get caveat(): string | undefined {
    if (this.qualifier)
      return `Types are not known, so this is each ${this.name} that may be ${this.qualifier}'s, in files that name or import that. Ask about ${this.name} alone for all.`;
    return this.definitions.length > 1
      ? `Several things are named ${this.name}, and this has the uses of all. Give Owner.${this.name} or module.${this.name} to narrow it.`
      : undefined;
  }
}
