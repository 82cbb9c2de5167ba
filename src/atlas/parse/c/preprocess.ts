/** The first pass over C and C++: notes comments, literals, includes and macros, and blanks them in a copy. */
import { copyToBlank } from "../blanks.ts";
import { DEPTH_MAX, type Outliner } from "../outliner.ts";

const directive = /#[ \t]*(\w*)[ \t]*(?:([\w$]+)|[<"]([^>"\n]+)[>"])?/y;
const rawOpening = /"([^\s()\\]{0,16})\(/y;

interface Conditional {
  /** The bracket depth at its `#if`. */
  depth: number;
  at: number;
  /** Where the branches that are left out begin. */
  droppedFrom?: number;
  /** Whether this branch is disabled, or not C at all. */
  never: boolean;
}

class Preprocessor {
  readonly code: Buffer;
  private readonly text: string;
  private readonly open: Conditional[] = [];
  private depth = 0;
  /** Where the latest code is. */
  private lastAt = -1;

  constructor(private readonly out: Outliner) {
    this.text = out.text;
    this.code = copyToBlank(out.text);
  }

  run(): void {
    const { text } = this;
    let lineStart = true;
    for (let at = text.charCodeAt(0) === 0xfeff ? 1 : 0; at < text.length; ) {
      const char = text[at] as string;
      if (char <= " ") {
        if (char === "\n") lineStart = true;
        at++;
      } else if (char === "/" && (text[at + 1] === "*" || text[at + 1] === "/")) at = this.comment(at);
      else if (char === "#" && lineStart) at = this.directive(at);
      else if (char === "\\") this.code[at++] = 32;
      else {
        lineStart = false;
        this.lastAt = at;
        if (char === "{" || char === "(") this.depth++;
        else if (char === "}" || char === ")") this.depth--;
        at = char === '"' || char === "'" ? this.literal(at) : at + 1;
      }
    }
  }

  private continued(newline: number): boolean {
    return this.text[newline - (this.text[newline - 1] === "\r" ? 2 : 1)] === "\\";
  }

  private comment(from: number): number {
    const { text } = this;
    const block = text[from + 1] === "*";
    let end = text.indexOf(block ? "*/" : "\n", from + 2);
    while (!block && end >= 0 && this.continued(end)) end = text.indexOf("\n", end + 1);
    const to = end < 0 ? text.length : end + (block ? 2 : 0);
    this.out.comment(from, to);
    this.code.fill(32, from, to);
    return to;
  }

  private literal(from: number): number {
    const { text } = this;
    const quote = text[from];
    // The apostrophe of 1'000.
    if (quote === "'" && /\b\d[\w']*$/.test(text.slice(Math.max(0, from - 24), from))) return from + 1;
    rawOpening.lastIndex = from;
    const raw = text[from - 1] === "R" ? rawOpening.exec(text) : null;
    let at = from + 1;
    if (raw) {
      const closing = text.indexOf(`)${raw[1]}"`, from);
      at = closing < 0 ? text.length : closing + raw[0].length - 1;
    } else {
      while (at < text.length && text[at] !== quote && (text[at] !== "\n" || this.continued(at)))
        at += text[at] === "\\" ? 2 : 1;
    }
    const closed = text[at] === quote;
    const to = Math.min(text.length, closed ? at + 1 : at);
    this.out.literal(from, to);
    this.code.fill(32, closed ? from + 1 : from, closed ? at : to);
    return to;
  }

  private directive(from: number): number {
    const { text, out } = this;
    directive.lastIndex = from;
    const [opening, word = "", name, path] = directive.exec(text) as RegExpExecArray;
    let to = from + opening.length;
    const nameEnd = to;
    if (path) out.literal(to - path.length - 2, to);
    while (to < text.length && (text[to] !== "\n" || this.continued(to))) {
      const char = text[to];
      if (char === "/" && (text[to + 1] === "*" || text[to + 1] === "/")) to = this.comment(to);
      else to = char === '"' || char === "'" ? this.literal(to) : to + 1;
    }
    this.code.fill(32, from, to);
    if (word === "define" && name) {
      const nameAt = nameEnd - name.length;
      if (!this.guards(name, from, nameEnd, to))
        out.add({ name, kind: "macro", from, to, nameAt, headingFrom: from, headingTo: to });
    } else if (path && /^(include|import)/.test(word)) out.imports.push({ from: path });
    else this.branch(word, name, to);
    return to;
  }

  /** An include guard defines nothing worth finding. */
  private guards(name: string, from: number, nameEnd: number, to: number): boolean {
    if (this.open.length !== 1 || to - nameEnd > 1) return false;
    const before = this.text.slice(Math.max(0, from - name.length - 20), from);
    return /#\s*ifndef\s+(\w+)\s*$/.exec(before)?.[1] === name;
  }

  /** Keeps every branch, unless two of them would open the same bracket or finish the same declaration. */
  private branch(word: string, condition: string | undefined, at: number): void {
    if (word.startsWith("if")) {
      const never = condition === "0" || (word === "ifdef" && /^__ASSEMBL(ER|Y)__$/.test(condition ?? ""));
      this.open.push({ depth: this.depth, at, never, droppedFrom: never ? at : undefined });
      return;
    }
    const conditional = this.open.at(-1);
    if (!conditional || !/^(el(se|if)|endif)/.test(word)) return;
    const { droppedFrom } = conditional;
    const midway = this.lastAt > conditional.at && !";{},".includes(this.text[this.lastAt] as string);
    if (droppedFrom !== undefined) {
      if (this.open.length <= DEPTH_MAX) this.code.fill(32, droppedFrom, at);
      this.depth = conditional.depth;
      conditional.droppedFrom = conditional.never ? undefined : at;
      if (conditional.never) this.lastAt = -1;
      conditional.never = false;
    } else if (this.depth !== conditional.depth || midway) {
      conditional.droppedFrom = at;
      conditional.depth = this.depth;
    }
    if (word === "endif") this.open.pop();
  }
}

export function preprocess(out: Outliner): Buffer {
  const preprocessor = new Preprocessor(out);
  preprocessor.run();
  return preprocessor.code;
}
