/** Reads a question or a whole bug report. It is only ever text: nothing in it is an operator. */
import { clipMiddle } from "../../base/text.ts";
import { identifiers, termsOf } from "../terms.ts";

export interface Mention {
  /** A path, or the end of one. For a module's dotted name it has no extension. */
  path: string;
  line?: number;
  /** The function that a stack frame names. */
  name?: string;
  /** For a stack frame, how far it is from where the error was raised. */
  depth?: number;
}

export interface Query {
  text: string;
  /** Each with its weight. */
  terms: Map<string, number>;
  /** What may be the names of definitions, Owner.name included, by how surely they are meant as such. */
  names: Map<string, number>;
  mentions: Mention[];
  /** The first line's own terms. */
  titleTerms: Set<string>;
  /** Each word in lower case, with the words that follow it somewhere. */
  pairs: Map<string, Set<string>>;
  /** A few words, as someone would type them. */
  isBrief: boolean;
}

const QUERY_CHARS_MAX = 20_000;
const TITLE_CHARS_MAX = 300;
const TERMS_MAX = 96;
const NAMES_MAX = 64;
const MENTIONS_MAX = 60;
const TITLE_WEIGHT = 2;
const HALVING_CHARS = 2000;

const PYTHON_FRAME =
  /File "([^"\n]{1,300})", line (\d+)(?:, in (\w+))?|^(\S{1,300}\.py) in (\w+)\(|^File (\S{1,300}\.py):(\d+), in (?:\w+\.)?(\w+)/gm;
const PATH = /(?<![\w./\\@~-])([\w./\\@~-]{1,300}\.[A-Za-z]{1,5})(?![\w/])(?:(?::|#L|\()(\d+))?/g;
const DOTTED = /(?<![\w./\\])[A-Za-z_]\w{0,60}(?:(?:\.|::)[A-Za-z_]\w{0,60}){1,8}/g;

function heaviest(weights: Map<string, number>, count: number): Map<string, number> {
  return new Map([...weights].sort(([, a], [, b]) => b - a).slice(0, count));
}

function mentionsIn(text: string): Mention[] {
  const python = [...text.matchAll(PYTHON_FRAME)].reverse().map(
    (found, depth): Mention => ({
      path: found[1] ?? found[4] ?? found[6] ?? "",
      line: Number(found[2] ?? found[7]) || undefined,
      name: found[3] ?? found[5] ?? found[8],
      depth,
    }),
  );
  let frames = 0;
  const others = [...text.replace(PYTHON_FRAME, "").matchAll(PATH)].map(
    ({ 1: path = "", 2: line, index, input }): Mention => {
      const before = input.slice(input.lastIndexOf("\n", index) + 1, index).slice(0, 400);
      const isFrame = line !== undefined && /^\s*(at |#\d+ |\t$)/.test(before);
      // Java names the package in the frame, and only the file's own name after it.
      const [, folders, name] = /at (?:[\w.]+\/)?((?:[a-z_]\w*\.)+)[\w$]+\.(\w+)\($/.exec(before) ?? [];
      return {
        path: (folders?.replaceAll(".", "/") ?? "") + path,
        line: Number(line) || undefined,
        name,
        depth: isFrame ? frames++ : undefined,
      };
    },
  );
  const modules = [...new Set(text.match(DOTTED))].map((dotted): Mention => ({ path: dotted.replace(/\.|::/g, "/") }));
  return [python, others, modules]
    .flatMap((all) => all.slice(0, MENTIONS_MAX))
    .map((each) => ({ ...each, path: each.path.replaceAll("\\", "/") }));
}

/** How surely a word is a name from code, by its shape and what stands around it. */
function codeness(word: string, before: string, after: string, isBrief: boolean): number {
  if (/[a-z\d][A-Z]|[A-Z]{2}[a-z]|[A-Za-z\d]_|_[A-Za-z]/.test(word) || before === "`" || after === "`") return 1;
  if (after === "(" || before === ".") return 0.7;
  return isBrief ? 0.5 : /^[A-Z]/.test(word) ? 0.3 : 0.1;
}

/** Lines that a report has whatever it is about: a template's headings, version numbers, an interpreter's banner. */
function weightOfLine(line: string, offset: number): number {
  if (offset === 0) return 1;
  if (/^\s*(#{1,6} .{0,100}|\*\*.{0,100}\*\*:?|- \[[ xX]\].*)\s*$/.test(line)) return 0.1;
  const isOfVersions = line.length < 160 && /\d+\.\d+\.\d+|\b(version|platform|os)\b.*[:\d]/i.test(line);
  // What matters tends to be said first.
  return (isOfVersions ? 0.2 : 1) / (1 + offset / HALVING_CHARS);
}

export function readQuery(given: string): Query {
  // An issue template's own advice is in comments.
  const whole = clipMiddle(given.toWellFormed(), QUERY_CHARS_MAX).trim();
  const text = whole.replace(/<!--[\s\S]{0,2000}?-->/g, " ").trim() || whole;
  const titleEnd = Math.min(TITLE_CHARS_MAX, `${text}\n`.indexOf("\n"));
  const isBrief = text.length < 80;
  const counts = new Map<string, number>();
  const titleTerms = new Set<string>();
  const seen = new Map<string, { sureness: number; count: number; isInTitle: boolean }>();
  const note = (name: string, sureness: number, index: number): void => {
    const known = seen.get(name) ?? { sureness, count: 0, isInTitle: index < titleEnd };
    seen.set(name, { ...known, sureness: Math.max(sureness, known.sureness), count: known.count + 1 });
  };
  // An address says little, and much of it is in every report.
  const prose = text.replace(/https?:\/\/\S+|(?<=File ")[^"\n]*(?=[/\\][^/\\"\n]*")/g, (found) =>
    " ".repeat(found.length),
  );
  const pairs = new Map<string, Set<string>>();
  for (const { 0: line, index: offset } of prose.matchAll(/.+/g)) {
    const weight = weightOfLine(line, offset);
    let previous = "";
    for (const { 0: word, index: column } of line.matchAll(identifiers())) {
      const index = offset + column;
      for (const term of termsOf(word)) {
        counts.set(term, (counts.get(term) ?? 0) + weight);
        if (index < titleEnd) titleTerms.add(term);
      }
      if (weight < 0.2) continue;
      if (word.length > 2 && word.length < 100)
        note(word, codeness(word, prose[index - 1] ?? "", prose[index + word.length] ?? "", isBrief), index);
      if (previous) pairs.set(previous, (pairs.get(previous) ?? new Set<string>()).add(word.toLowerCase()));
      previous = word.toLowerCase();
    }
  }
  for (const { 0: dotted, index } of prose.matchAll(DOTTED))
    note(dotted.split(/\.|::/).slice(-2).join("."), 1.2, index);
  const terms = new Map(
    [...counts].map(([term, count]) => [term, (3 * count) / (count + 2) + (titleTerms.has(term) ? TITLE_WEIGHT : 0)]),
  );
  const names = new Map(
    [...seen].map(([name, { sureness, count, isInTitle }]) => [
      name,
      (isInTitle ? 2 * Math.max(sureness, 0.3) : sureness) * Math.min(2, count ** 0.3),
    ]),
  );
  return {
    text,
    terms: heaviest(terms, TERMS_MAX),
    names: heaviest(names, NAMES_MAX),
    mentions: mentionsIn(text),
    titleTerms,
    pairs,
    isBrief,
  };
}
