/**
 * Notes Python's comments, strings and imports, and blanks function bodies, keeping every offset. Tree-sitter then has
 * a fraction of the work, and a mistake in one body cannot cost the definitions after it.
 */
import { copyToBlank } from "../blanks.ts";
import { DEPTH_MAX, type Outliner } from "../outliner.ts";

const stringPrefix = /(?<!\w)(?:[rR][bBfFtT]?|[bBfFtT][rR]?|[uU])$/;
const functionOpening = /(?:async[ \t]+)?def[ \t]/y;
const definitionOpening = /(?:async[ \t]+)?(?:def|class)[ \t]/y;
const importOpening = /(?:^|[;:]\s*)(?:from\s*([\w.\s]{1,500}?)\s*\bimport\b|import\s)([^;]*)/g;

/** A statement, over however many physical lines. */
interface Line {
  indent: number;
  from: number;
  to: number;
}

function startsAt(pattern: RegExp, text: string, at: number): boolean {
  pattern.lastIndex = at;
  return pattern.test(text);
}

class Lexer {
  readonly code: Buffer;
  private readonly text: string;

  constructor(private readonly out: Outliner) {
    this.text = out.text;
    this.code = copyToBlank(out.text);
  }

  lines(): Line[] {
    const { text, code } = this;
    const lines: Line[] = [];
    let line: Line | undefined;
    let brackets = 0;
    let lineStart = text.charCodeAt(0) === 0xfeff ? 1 : 0;
    let fresh = true;
    let joined = false;
    for (let at = lineStart; at < text.length; ) {
      const char = text[at] as string;
      if (char === "\n") {
        if (brackets === 0 && !joined) line = undefined;
        lineStart = ++at;
        fresh = true;
        joined = false;
      } else if (char <= " ") at++;
      else if (char === "#") at = this.comment(at);
      else {
        // A bracket left open ends at the next definition.
        if (!line || (fresh && startsAt(definitionOpening, text, at))) {
          line = { indent: at - lineStart, from: at, to: at };
          lines.push(line);
          brackets = 0;
        }
        fresh = false;
        joined = char === "\\";
        if (char === "(" || char === "[" || char === "{") brackets++;
        else if (brackets > 0 && (char === ")" || char === "]" || char === "}")) brackets--;
        if (char === '"' || char === "'") {
          const from = at;
          at = this.string(at, 0);
          code.fill(32, from, at);
          code[from] = code[at - 1] = at - from > 1 ? 34 : 48;
        } else at++;
        line.to = at;
      }
    }
    return lines;
  }

  private comment(from: number): number {
    const newline = this.text.indexOf("\n", from);
    const to = newline < 0 ? this.text.length : newline;
    this.out.comment(from, to);
    this.code.fill(32, from, to);
    return to;
  }

  private string(opening: number, depth: number): number {
    const { text, out } = this;
    const quote = text[opening] as string;
    const closing = text[opening + 1] === quote && text[opening + 2] === quote ? quote.repeat(3) : quote;
    const prefix = stringPrefix.exec(text.slice(Math.max(0, opening - 3), opening))?.[0] ?? "";
    const formatted = depth < DEPTH_MAX && /[ft]/i.test(prefix);
    let from = opening - prefix.length;
    let at = opening + closing.length;
    while (at < text.length) {
      const char = text[at];
      if (char === quote && text.startsWith(closing, at)) {
        at += closing.length;
        break;
      }
      if (char === "\n" && closing === quote) break;
      if (char === "\\") at += text[at + 1] === "{" ? 1 : text[at + 1] === "\r" ? 3 : 2;
      else if (char !== "{" || !formatted) at++;
      else if (text[at + 1] === "{") at += 2;
      else {
        out.literal(from, at);
        at = from = this.interpolation(at + 1, closing, depth);
      }
    }
    at = Math.min(at, text.length);
    out.literal(from, at);
    return at;
  }

  /** Where the code in an f-string's braces ends. A conversion or a format is literal again. */
  private interpolation(from: number, closing: string, depth: number): number {
    const { text } = this;
    let brackets = 0;
    let at = from;
    while (at < text.length && (text[at] !== "\n" || closing.length > 1)) {
      const char = text[at] as string;
      if (brackets === 0 && (char === "}" || char === ":" || (char === "!" && text[at + 1] !== "="))) break;
      if ("([{".includes(char)) brackets++;
      else if (")]}".includes(char)) brackets--;
      at = char === '"' || char === "'" ? this.string(at, depth + 1) : at + 1;
    }
    return at;
  }
}

function noteImports(statement: string, out: Outliner): void {
  for (const [, from, list = ""] of statement.replace(/[\\\s]+/g, " ").matchAll(importOpening)) {
    const names = list.split(",").flatMap((item) => /[\w.\u0080-\uffff]+/.exec(item)?.[0] ?? []);
    if (from === undefined) for (const name of names) out.imports.push({ from: name });
    else out.imports.push({ from: from.replaceAll(" ", ""), ...(names.length > 0 ? { names } : {}) });
  }
}

export function pythonSkeleton(out: Outliner): string {
  const lexer = new Lexer(out);
  const { code } = lexer;
  const lines = lexer.lines();
  const plain = code.toString("latin1");
  let mention = plain.indexOf("import");
  for (const { from, to } of lines) {
    if (mention < 0 || mention >= to) continue;
    const restored = plain.slice(from, to).replace(/x/g, (_, at: number) => out.text[from + at] as string);
    noteImports(restored, out);
    mention = plain.indexOf("import", to);
  }
  for (let index = 0; index < lines.length; index++) {
    const heading = lines[index] as Line;
    if (plain[heading.to - 1] !== ":" || !startsAt(functionOpening, plain, heading.from)) continue;
    while ((lines[index + 1]?.indent ?? -1) > heading.indent) index++;
    const { to } = lines[index] as Line;
    if (to === heading.to) continue;
    // An empty tuple as long as the body was.
    code.fill(32, heading.to, to);
    code[heading.to] = 40;
    code[to - 1] = 41;
  }
  return code.toString("latin1");
}
