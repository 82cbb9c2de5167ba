/** Turns a file's bytes into what the index keeps, or says why it keeps nothing. */
import type { Language, Outline } from "../outline.ts";
import { parseFile } from "../parse/parse.ts";
import { identifiers, nameToken, termsOf } from "../terms.ts";
import type { Analysis } from "./database.ts";

const CODE_BYTES_MAX = 4 * 1024 * 1024;
const TEXT_BYTES_MAX = 512 * 1024;
/** Past this a term's count hardly changes its score, and each repeat costs time. */
const REPEATS_MAX = 24;
const TABLE_LINES_MIN = 2000;
const NO_OUTLINE: Outline = { definitions: [], imports: [], prose: [] };

export const bytesMaxFor = (language: Language | undefined): number => (language ? CODE_BYTES_MAX : TEXT_BYTES_MAX);

function decode(bytes: Buffer): string | undefined {
  const mark = bytes.subarray(0, 2).toString("hex");
  if (mark === "fffe" || mark === "feff")
    return new TextDecoder((mark === "fffe" ? "utf-16le" : "utf-16be") as "utf-8").decode(bytes);
  if (bytes.includes(0)) return undefined;
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    // Whatever the legacy encoding, its identifiers are ASCII and its lines stay in place.
    return bytes.toString("latin1");
  }
}

function countLines(text: string): number {
  let lines = text && !text.endsWith("\n") ? 1 : 0;
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) lines++;
  return lines;
}

function objectionTo(text: string, lines: number, language: Language | undefined): string | undefined {
  const top = text.slice(0, 600);
  if (
    /^[^\w"'`\n]*(@generated|(code|this file (is|was|has been)) (auto(matically)?[- ]?)?generated\b.*\n?.*do not (edit|modify)|auto[- ]?generated\b.*do not edit)/im.test(
      top,
    )
  )
    return "generated";
  if (!language && /-----BEGIN [A-Z ]*PRIVATE KEY( BLOCK)?-----(\s|\\n)+[\w+/]{16}/.test(text)) return "private";
  if (text.length > 2000 && text.length / lines > (language ? 400 : 2000)) return "minified";
  // Register maps and number tables: long, and nearly all of one shape.
  const rows = lines < TABLE_LINES_MIN ? 0 : (text.match(/^[ \t]*(#define\b|\/\/|[{(["']*-?\d|$)/gm)?.length ?? 0);
  return rows > lines * 0.95 ? "generated" : undefined;
}

function repeated(counts: Map<string, number>): string {
  let text = "";
  for (const [term, count] of counts) text += `${term} `.repeat(Math.min(count, REPEATS_MAX));
  return text;
}

function termCounts(words: Iterable<[string, number]>): Map<string, number> {
  const counts = new Map<string, number>();
  for (const [word, count] of words)
    for (const term of termsOf(word)) counts.set(term, (counts.get(term) ?? 0) + count);
  return counts;
}

export async function analyse(bytes: Buffer, language: Language | undefined): Promise<Analysis | string> {
  const text = decode(bytes);
  if (text === undefined) return "binary";
  const lines = countLines(text);
  const objection = objectionTo(text, lines, language);
  if (objection) return objection;
  // A file that the parser gives up on is still found by its words.
  const outline = (language && (await parseFile(text, language))) || NO_OUTLINE;
  const words = new Map<string, number>();
  const referenced = new Set<string>();
  const pattern = identifiers();
  const { prose, definitions } = outline;
  let span = 0;
  for (let found = pattern.exec(text); found; found = pattern.exec(text)) {
    const [word] = found;
    words.set(word, (words.get(word) ?? 0) + 1);
    while ((prose[span] ?? Infinity) <= found.index) span++;
    if (language && span % 2 === 0) referenced.add(word);
  }
  const named = definitions.filter(({ kind }) => kind !== "test" && kind !== "declaration");
  const defined = new Set(named.flatMap(({ name, owner }) => (owner ? [name, `${owner}.${name}`] : name)));
  return {
    text,
    lines,
    outline,
    titleTerms: repeated(
      termCounts(named.filter(({ kind }) => kind !== "macro" && kind !== "variable").map(({ name }) => [name, 1])),
    ),
    bodyTerms: repeated(termCounts(words)),
    names: nameToken([...referenced, ...[...defined].map((name) => `.${name}`)].join(" ")),
  };
}
