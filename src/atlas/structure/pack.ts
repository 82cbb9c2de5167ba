/** The code that a task is about, so that a child starts with it instead of searching for it. */

import { oneLine } from "../../base/text.ts";
import { letOthersRun } from "../../base/wait.ts";
import { type Corpus, describeGap, type Located } from "../corpus.ts";
import { isProse, roleOf } from "../kinds.ts";
import { chunksOf } from "../rank/chunks.ts";
import { type Ranking, rank } from "../rank/find.ts";
import { type Chunk, chunkOf, fullName } from "../source.ts";
import { termsIn } from "../terms.ts";
import { graphOf } from "./graph.ts";
import { Sought, type Use } from "./uses.ts";

export interface Pack {
  text: string;
  /** What it quotes, and what it only points to. */
  quoted: (Chunk & { path: string })[];
  listed: Located[];
}

type Piece = { path: string; chunk: Chunk };

const INTRO =
  "From the code index, by your task's words. It is a start and may miss things; line numbers are as of now.";
/** Of the budget. What a section leaves passes to the next. */
const SHARES = { subject: 0.52, types: 0.12, callers: 0.08, similar: 0.08, tests: 0.07 };
const QUOTE_LINES_MAX = 60;
const QUOTE_LINES_MIN = 6;
const LINE_CHARS_MAX = 200;
const SUBJECTS_MAX = 8;
const SIMILAR_FILES = 8;
const FILES_MAX = 8;
const CALLERS_PER_SUBJECT = 4;
/** A file whose score is this far below the best one's is about as likely as any other. */
const SCORE_GAP_MAX = 6;

const whole = ({ path, definition }: Located): Piece => ({ path, chunk: chunkOf(definition) });

/** Definitions by how likely the task is to be about them. Those that it spells out come first. */
function subjectsOf(corpus: Corpus, ranking: Ranking): Piece[] {
  const { candidates, named, query, pointers } = ranking;
  const top = candidates[0]?.score ?? 0;
  const isPointedAt = (path: string): boolean => pointers.some((each) => each.path === path && each.sureness >= 0.5);
  const hasSource = candidates.some(({ path }) => roleOf(path) === "source");
  const isWorkable = (path: string): boolean =>
    roleOf(path) === "aside" ? !hasSource : roleOf(path) !== "text" || !isProse(path);
  const files = candidates.filter(
    ({ path, score }, place) =>
      isPointedAt(path) || (place < FILES_MAX && top - score < SCORE_GAP_MAX && isWorkable(path)),
  );
  const bestMatch = Math.max(1e-9, ...files.map(({ chunks }) => chunks[0]?.score ?? 0));
  const matching = files.flatMap((candidate) => {
    const {
      path,
      score: own,
      chunks: [first],
    } = candidate;
    // A brief also names files to keep away from, so a mention counts only as far as the file's code matches.
    const odds =
      Math.max(Math.exp((own - top) / 3), isPointedAt(path) ? 0.5 : 0) * (0.1 + (first?.score ?? 0) / bestMatch);
    const chunks = chunksOf(corpus, ranking, candidate).filter(
      ({ chunk }) => chunk.definition || roleOf(path) === "text" || isPointedAt(path),
    );
    return chunks.slice(0, 24).map(({ chunk, score }) => ({ path, chunk, odds: odds * score ** 1.5 }));
  });
  const spelt = named
    .filter(({ name }) => (query.names.get(name) ?? 0) >= 1)
    .sort((a, b) => b.weight - a.weight)
    .flatMap(({ name, paths }) => {
      const likely = paths.filter((path) => files.some((each) => each.path === path));
      return corpus
        .definitionsIn(likely.length > 0 ? likely : paths.length === 1 ? paths.filter(isWorkable) : [], name)
        .slice(0, 2);
    });
  return [...spelt.slice(0, SUBJECTS_MAX).map(whole), ...matching.sort((a, b) => b.odds - a.odds)];
}

function typesUsedBy(corpus: Corpus, subjects: readonly Piece[]): Piece[] {
  const graph = graphOf(corpus);
  return subjects.flatMap(({ path, chunk }) => {
    const names =
      corpus.source(path)?.namesIn({ start: chunk.start, end: Math.min(chunk.end, chunk.start + QUOTE_LINES_MAX) }) ??
      [];
    const types = names
      .filter((name) => name.length > 2)
      .slice(0, 40)
      .flatMap((name) => {
        const definers = corpus.filesWhere("defined", name, 8).slice(0, 8);
        const [nearest] = definers
          .map((each) => [each, graph.closeness(path, each)] as const)
          .sort(([, a], [, b]) => b - a);
        return nearest && (nearest[1] > 0 || (definers.length === 1 && /_|[A-Z]/.test(name)))
          ? corpus
              .definitionsIn([nearest[0]], name)
              .filter(({ definition }) => definition.kind === "type")
              .slice(0, 1)
          : [];
      });
    return types.slice(0, 3).map(whole);
  });
}

/** Another definition of its kind that reads most like it: a sibling to copy the style of. */
async function similarTo(corpus: Corpus, { path, chunk }: Piece): Promise<Piece[]> {
  const { definition } = chunk;
  if (!definition) return [];
  const names = corpus.source(path)?.namesIn(chunk).slice(0, 40) ?? [];
  const ranking = await rank(corpus, `${termsIn(definition.name).join(" ")}\n${names.flatMap(termsIn).join(" ")}`, {
    without: ["identifiers", "paths", "graph"],
    count: SIMILAR_FILES,
    isHasty: true,
  });
  const isAlike = (other: Chunk): boolean =>
    other.definition?.kind === definition.kind && other.definition !== definition && other.end - other.start >= 2;
  return ranking.candidates
    .filter((each) => roleOf(each.path) === roleOf(path))
    .slice(0, 6)
    .flatMap((each) =>
      each.chunks
        .filter((scored) => isAlike(scored.chunk))
        .slice(0, 3)
        .map((scored) => ({ path: each.path, ...scored })),
    )
    .sort((a, b) => b.score - a.score);
}

class Packer {
  readonly pack: Pack = { text: "", quoted: [], listed: [] };
  readonly #corpus: Corpus;
  readonly #charsMax: number;
  #allowed: number;
  #title = "";

  constructor(corpus: Corpus, charsMax: number, opening: string) {
    this.#corpus = corpus;
    this.#charsMax = charsMax;
    this.#allowed = opening.length;
    this.pack.text = opening;
  }

  get room(): number {
    return Math.min(this.#allowed, this.#charsMax) - this.pack.text.length - this.#title.length;
  }

  begin(title: string, share: number): void {
    this.#title = `\n\n## ${title}`;
    this.#allowed += share * this.#charsMax;
  }

  add(text: string): boolean {
    if (text.length + 1 > this.room || this.pack.text.includes(`\n${text}`)) return false;
    this.pack.text += `${this.#title}\n${text}`;
    this.#title = "";
    return true;
  }

  has(path: string, line: number): boolean {
    return this.pack.quoted.some((each) => each.path === path && each.start <= line && line <= each.end);
  }

  /** A long definition is quoted as far as there is room, and a type as far as its first members. */
  quote({ path, chunk }: Piece, linesMax = QUOTE_LINES_MAX): boolean {
    const { definition } = chunk;
    const source = this.#corpus.source(path);
    const fitsWhole = definition && definition.end - definition.start < linesMax;
    // Its heading matters more than a long comment above it.
    const from =
      definition && chunk.start <= definition.line
        ? Math.max(chunk.start, definition.line - (linesMax >> 2))
        : chunk.start;
    const start = fitsWhole ? definition.start : from;
    const last = definition?.end ?? chunk.end;
    if (!source || this.has(path, Math.max(start, definition?.line ?? 0))) return false;
    for (let count = linesMax; count >= QUOTE_LINES_MIN; count = Math.floor(count * 0.7)) {
      const end = Math.min(last, start + count - 1);
      const body = source
        .lines(start, end)
        .split(/\r?\n/)
        .map((line) => (line.length > LINE_CHARS_MAX ? oneLine(line, LINE_CHARS_MAX) : line));
      const about = `${path}:${start}-${end}${definition ? ` ${fullName(definition)}` : ""}${end < last ? ` (goes on to ${last})` : ""}`;
      if (!this.add(`${about}\n${body.join("\n")}`)) continue;
      this.pack.quoted.push({ path, start, end, definition });
      return true;
    }
    return false;
  }

  list({ path, definition }: Located): void {
    const isKnown =
      this.has(path, definition.line) ||
      this.pack.listed.some((each) => each.path === path && each.definition.line === definition.line);
    if (!isKnown && this.add(`${path}:${definition.start}-${definition.end} ${fullName(definition)}`))
      this.pack.listed.push({ path, definition });
  }
}

/** Undefined if the index has nothing on the task. */
export async function packFor(corpus: Corpus, ranking: Ranking, charsMax: number): Promise<Pack | undefined> {
  const closing = "\n</code-context>";
  const packer = new Packer(
    corpus,
    charsMax - closing.length,
    `<code-context>\n${[INTRO, describeGap(corpus.coverage)].filter(Boolean).join(" ")}`,
  );
  const candidates = subjectsOf(corpus, ranking);
  const subjects: Piece[] = [];
  packer.begin("What the task is about", SHARES.subject);
  for (const piece of candidates.slice(0, 3 * SUBJECTS_MAX)) {
    const linesMax =
      piece.chunk.definition?.kind === "type" || subjects.length >= 2 ? QUOTE_LINES_MAX / 2 : QUOTE_LINES_MAX;
    if (subjects.length < SUBJECTS_MAX && packer.quote(piece, linesMax)) subjects.push(piece);
  }
  if (subjects.length === 0) return undefined;
  await letOthersRun();
  packer.begin("Types that it uses", SHARES.types);
  for (const piece of typesUsedBy(corpus, subjects.slice(0, 4))) packer.quote(piece, QUOTE_LINES_MAX / 5);
  const uses = subjects.slice(0, 4).flatMap(({ path, chunk: { definition } }) => {
    if (!definition) return [];
    const isUnique = corpus.filesWhere("defined", definition.name, 4).length === 1;
    const sought = new Sought(corpus, /^[\w$]+$/.test(definition.owner ?? "") ? fullName(definition) : definition.name);
    const users = sought
      .users()
      .slice(0, 200)
      .filter((user) => roleOf(user) !== "aside" && (isUnique || graphOf(corpus).closeness(user, path) > 0));
    const usesOf = (isTest: boolean): Use[] =>
      users
        .filter((user) => (roleOf(user) === "test") === isTest)
        .slice(0, 6)
        .flatMap((user) =>
          sought
            .usesIn(user)
            .filter(({ within }) => within)
            .slice(0, 2),
        );
    return {
      callers: usesOf(false)
        .filter((use) => !packer.has(use.path, use.line))
        .slice(0, CALLERS_PER_SUBJECT),
      tests: usesOf(true),
    };
  });
  packer.begin("Callers", SHARES.callers);
  for (const { path, line, text, within } of uses.flatMap(({ callers }) => callers))
    if (within && packer.add(`${path}:${line} in ${fullName(within)}: ${oneLine(text, 100)}`))
      packer.pack.listed.push({ path, definition: within });
  await letOthersRun();
  packer.begin("A similar implementation", SHARES.similar);
  const model = subjects.find(({ chunk }) => chunk.definition && chunk.definition.kind !== "variable");
  (model ? await similarTo(corpus, model) : []).some((piece) => packer.quote(piece, QUOTE_LINES_MAX / 3));
  packer.begin("Related tests", SHARES.tests);
  const matchingTests = ranking.candidates
    .filter(({ path }) => roleOf(path) === "test")
    .slice(0, 2)
    .flatMap(({ path, chunks }) => chunks.slice(0, 2).map(({ chunk }) => ({ path, within: chunk.definition })));
  const tests = [...uses.flatMap((each) => each.tests.slice(0, 2)), ...matchingTests].flatMap(({ path, within }) =>
    within ? { path, definition: within } : [],
  );
  for (const test of tests.slice(1, 5)) if (test.definition !== tests[0]?.definition) packer.list(test);
  if (tests[0] && !packer.quote(whole(tests[0]), QUOTE_LINES_MAX / 4)) packer.list(tests[0]);
  packer.begin("May also matter", 1);
  for (const { path, chunk } of candidates.slice(0, 40))
    if (chunk.definition) packer.list({ path, definition: chunk.definition });
  return { ...packer.pack, text: packer.pack.text + closing };
}
