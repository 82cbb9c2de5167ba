/** Strings, comments and brackets. These rules outlive any grammar, and name a mistake better than error recovery does. */
import { lineAt, type Problem, problemAt } from "./verdict.ts";

export type Lexed = "python" | "go" | "rust" | "java";

const NESTING_MAX = 32;
const OPENERS: Record<string, string> = { ")": "(", "]": "[", "}": "{" };
const STARTS: Record<Lexed, RegExp> = {
  python: /#|(?:\b(?:[rR]?[fFtT]|[fFtT][rR]))?(?:"""|'''|["'])/g,
  go: /\/[/*]|["'`]/g,
  // A quote that no other follows after one character begins a lifetime.
  rust: /\/[/*]|\b[bc]?r#*"|"|'(?=\\|[^\n]')/gu,
  java: /\/[/*]|"""|["']/g,
};

function after(text: string, closing: string, from: number): number {
  const at = text.indexOf(closing, from);
  return at < 0 ? -1 : at + closing.length;
}

function nestedCommentEnd(text: string, from: number): number {
  const marks = /\/\*|\*\//g;
  marks.lastIndex = from;
  for (let depth = 1; depth > 0; ) {
    const mark = marks.exec(text);
    if (!mark) return -1;
    depth += mark[0] === "/*" ? 1 : -1;
  }
  return marks.lastIndex;
}

/** The end of the code in an f-string's braces, which may hold strings in the same quotes. */
function fieldEnd(text: string, from: number, nesting: number): number {
  if (nesting > NESTING_MAX) return -1;
  let isFormat = false;
  for (let at = from, depth = 0; at >= 0 && at < text.length; ) {
    const char = text[at] as string;
    if (char === "}" && depth === 0) return at + 1;
    if (isFormat && char === "{") {
      at = fieldEnd(text, at + 1, nesting + 1);
      continue;
    }
    if (!isFormat && `"'#`.includes(char)) {
      const prefix = /\b(?:r?[ft]|[ft]r)$/i.exec(text.slice(at - 3, at))?.[0] ?? "";
      const quote = char !== "#" && text.startsWith(char.repeat(3), at) ? char.repeat(3) : char;
      at = proseEnd(text, at + quote.length, char === "#" ? char : prefix + quote, "python", nesting + 1);
      continue;
    }
    if (char === ":" && depth === 0) isFormat = true;
    else if (!isFormat && "([{".includes(char)) depth++;
    else if (!isFormat && ")]}".includes(char)) depth--;
    at++;
  }
  return -1;
}

/** Where the comment or string that `opening` began ends, or -1. `from` is just past the opening. */
function proseEnd(text: string, from: number, opening: string, language: Lexed, nesting = 0): number {
  if (nesting > NESTING_MAX) return -1;
  if (opening === "#" || opening === "//") return text.includes("\n", from) ? text.indexOf("\n", from) : text.length;
  if (opening === "/*") return language === "rust" ? nestedCommentEnd(text, from) : after(text, "*/", from);
  if (opening === "`") return after(text, "`", from);
  if (language === "rust" && opening.includes("r")) return after(text, `"${opening.replace(/[^#]/g, "")}`, from);
  const quote = opening.replace(/^\w+/, "");
  const isFormatted = quote !== opening;
  const spansLines = quote.length === 3 || (language === "rust" && quote === '"');
  for (let at = from; at >= 0 && at < text.length; ) {
    const char = text[at];
    if (char === quote[0] && text.startsWith(quote, at)) return at + quote.length;
    if (char === "\n" && !spansLines) break;
    if (char === "\\") at += text[at + 1] === "{" ? 1 : text.startsWith("\r\n", at + 1) ? 3 : 2;
    else if (char === "{" && isFormatted) at = text[at + 1] === "{" ? at + 2 : fieldEnd(text, at + 1, nesting);
    else at++;
  }
  return -1;
}

/** The text at the same offsets, with spaces for comments and quotes throughout strings; or what is never closed. */
export function codeOf(text: string, language: Lexed): string | Problem {
  const starts = new RegExp(STARTS[language]);
  let code = "";
  for (let start = starts.exec(text); start; start = starts.exec(text)) {
    const isComment = /^[#/]/.test(start[0]);
    const end = proseEnd(text, starts.lastIndex, start[0], language);
    if (end < 0) return problemAt(text, start.index, `a ${isComment ? "comment" : "string"} is never closed`);
    // A comment that spans lines ends a statement in Go.
    const blank = isComment ? text.slice(start.index, end).replace(/[^\n]/g, " ") : '"'.repeat(end - start.index);
    code += text.slice(code.length, start.index) + blank;
    starts.lastIndex = end;
  }
  return code + text.slice(code.length);
}

interface Opening {
  at: number;
  indent: number;
}

/** Counting alone would blame the outermost brace, so the first pair whose indentation disagrees is named instead. */
export function bracketProblem(text: string, code: string): Problem | undefined {
  const open: Opening[] = [];
  let unclosed: Opening | undefined;
  let early: number | undefined;
  let indent = 0;
  let first = 0;
  const neverClosed = ({ at }: Opening): Problem => problemAt(text, at, `"${code[at]}" is never closed`);
  for (const { 0: token, index: at } of code.matchAll(/[()[\]{}]|\n[ \t]*/g)) {
    if (token[0] === "\n") [indent, first] = [token.length - 1, at + token.length];
    else if (!OPENERS[token]) open.push({ at, indent });
    else {
      const last = open.pop();
      if (!last) return problemAt(text, early ?? at, `"${code[early ?? at]}" is one closing bracket too many`);
      if (code[last.at] !== OPENERS[token])
        return problemAt(text, at, `"${token}" does not match the "${code[last.at]}" of line ${lineAt(text, last.at)}`);
      if (token === "}" && at === first && last.indent > indent) unclosed ??= last;
      if (token === "}" && at === first && last.indent < indent && open.length === 0) early ??= at;
      // The brace in `) {` belongs to the line that opened the parenthesis.
      indent = Math.min(indent, last.indent);
    }
  }
  const left = open.at(-1);
  return left && neverClosed(code[left.at] === "{" ? (unclosed ?? left) : left);
}
