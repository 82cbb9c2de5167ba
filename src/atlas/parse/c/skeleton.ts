/**
 * The second pass over C and C++: blanks bodies, parameters, initializers and unexpanded macros, keeping every offset.
 * Tree-sitter then sees a small fraction of the tokens, and seldom needs its error recovery, which is slow.
 */
import type { Outliner } from "../outliner.ts";
import {
  builtins,
  functionName,
  isCapitals,
  isWord,
  qualifiers,
  surplus,
  type Token,
  type Typed,
  tags,
} from "./heading.ts";
import { noteMacroCall } from "./macro-call.ts";
import { preprocess } from "./preprocess.ts";

const HEADING_TOKENS_MAX = 64;
const ANGLE_CHARS_MAX = 1_000;
const plainlyCpp =
  /^[ \t]*(?:template\s*<|namespace\s[\w:\s]{0,200}\{|using\s+\w|class\s[\w\s]{1,200}[{:]|(?:public|protected|private):)|\w::\w/m;
const cppOnly =
  /^(class|new|delete|this|template|typename|namespace|using|operator|private|public|protected|friend|virtual|explicit|mutable|try|catch|throw|concept|requires)$/;
const attribute = /^_*(attribute|declspec|aligned|section|alignas|asm|pragma|static_assert|explicit)_*$/i;
const operator = /\s*(?:\(\s*\)|[^(;{}]{1,80})/y;
const oldParameters = /\s*(?:\w[\w\s*,[\]]{0,200};\s*){1,32}(?=\{)/y;
const afterParameters = /^(const\b(?!\s+\w)|noexcept|override|final|try|throw)\b|^__/;

function isWordCode(code: number): boolean {
  return (
    (code >= 97 && code <= 122) ||
    (code >= 65 && code <= 90) ||
    (code >= 48 && code <= 57) ||
    code === 95 ||
    code === 36
  );
}

class Skeleton {
  private readonly text: string;
  readonly cpp: boolean;
  private tokens: Token[] = [];
  private typed: Typed;
  private typedef = false;
  private readonly scopes: { type: boolean; typedef: boolean }[] = [];
  /** Set once a bracket is found to have no partner. Layout then decides, which also keeps the work linear. */
  private unbalanced = false;

  constructor(
    private readonly out: Outliner,
    private readonly code: Buffer,
    cpp: boolean,
  ) {
    this.text = code.toString("latin1");
    this.cpp = cpp || plainlyCpp.test(this.text);
  }

  run(): void {
    for (let at = this.skipSpace(0); at < this.text.length; at = this.skipSpace(at)) {
      if (this.tokens.length > HEADING_TOKENS_MAX) this.drop(at);
      at = this.step(at);
    }
    this.drop(this.text.length);
  }

  private step(at: number): number {
    const { text } = this;
    const char = text[at] as string;
    if (isWordCode(text.charCodeAt(at)) || char === "~" || text.startsWith("::", at)) return this.word(at);
    if (char === "{") return this.open(at);
    if (char === "}") return this.close(at);
    if (char === ";" || char === ",") return this.end(at);
    if (char === "=") return this.initializer(at);
    if (char === ":") return this.colon(at);
    const to = char === "(" || char === "[" ? this.partner(at) : at + 1;
    if (text.startsWith("[[", at)) return this.blank(at, to);
    // Only the first parentheses of `(*f)(int)` hold the name.
    if (char === "[" || (char === "(" && this.tokens.at(-1)?.text === "(")) this.blank(at + 1, to - 1);
    else if (char === "(") this.declarator(at, to);
    this.tokens.push({ text: char, from: at, to });
    return to;
  }

  /** In `(CALLBACK * __cold f)` only the last word is the name. */
  private declarator(from: number, to: number): void {
    const inside = /^\([\w\s*]{1,200}/.exec(this.text.slice(from, to))?.[0] ?? "";
    for (const word of inside.matchAll(/\w+(?=\s+\w|\s*\*)/g))
      this.blank(from + word.index, from + word.index + word[0].length);
  }

  private blank(from: number, to: number): number {
    if (from < to) this.code.fill(32, from, to);
    return to;
  }

  private skipSpace(from: number): number {
    let at = from;
    while (this.text.charCodeAt(at) <= 32) at++;
    return at;
  }

  /** The offset after the bracket that closes the one at `from`. */
  private partner(from: number): number {
    const { text } = this;
    const opening = text.charCodeAt(from);
    const closing = opening + (opening === 40 ? 1 : 2);
    let depth = 0;
    for (let at = from; at < text.length; at++) {
      const code = text.charCodeAt(at);
      if (code === opening) depth++;
      else if (code === closing && --depth === 0) return at + 1;
      if (!this.unbalanced) continue;
      if (opening === 123 ? code === 125 && text[at - 1] === "\n" : code === 59 || code === 123) {
        const to = opening === 123 ? at + 1 : at;
        this.code[to - 1] = closing;
        return to;
      }
    }
    if (this.unbalanced) {
      this.code[text.length - 1] = closing;
      return text.length;
    }
    this.unbalanced = true;
    return this.partner(from);
  }

  /** The first of `stops` outside brackets. */
  private find(from: number, stops: string): number {
    let at = from;
    while (at < this.text.length && !stops.includes(this.text[at] as string))
      at = "({[".includes(this.text[at] as string) ? this.partner(at) : at + 1;
    return at;
  }

  /** Passes over template arguments, if there are any. */
  private angles(from: number): number {
    const opening = this.skipSpace(from);
    if (this.text[opening] !== "<") return from;
    let depth = 0;
    for (let at = opening; at < opening + ANGLE_CHARS_MAX && at < this.text.length && this.text[at] !== ";"; at++) {
      if (this.text[at] === "(") at = this.partner(at) - 1;
      else if (this.text[at] === "<") depth++;
      else if (this.text[at] === ">" && --depth === 0) return this.blank(opening + 1, at) + 1;
    }
    return from;
  }

  private wordEnd(from: number): number {
    const { text } = this;
    for (let at = from; ; ) {
      if (text.startsWith("::", at)) at = this.skipSpace(at + 2);
      if (at > from && /^template\s/.test(text.slice(at, at + 9))) at = this.skipSpace(at + 9);
      if (text[at] === "~") at++;
      const start = at;
      while (isWordCode(text.charCodeAt(at))) at++;
      if (!this.cpp) return at;
      operator.lastIndex = at;
      if (text.slice(start, at) === "operator" && operator.test(text)) return operator.lastIndex;
      at = this.angles(at);
      if (!text.startsWith("::", at)) return at;
    }
  }

  private word(from: number): number {
    const { text, tokens } = this;
    const end = this.wordEnd(from);
    const token: Token = { text: text.slice(from, end), from, to: end };
    if (!this.cpp && cppOnly.test(token.text)) {
      this.code[from] = 120;
      token.text = "x";
    } else if (/^template\s*</.test(token.text)) token.text = "template";
    else if (token.text === "typedef") this.typedef = true;
    else if (token.text === "typename") return this.blank(from, end);
    else if (token.text === "requires") return this.blank(from, this.constraint(end));
    const next = this.skipSpace(end);
    if (text[next] === "(") {
      const to = this.partner(next);
      if (attribute.test(token.text)) return this.blank(from, to);
      const declarator = text[this.skipSpace(next + 1)] === "*" || text[this.skipSpace(to)] === "(";
      if (!builtins.has(token.text) && (!declarator || token.text.includes("operator"))) {
        this.blank(next + 1, to - 1);
        token.call = next;
        token.to = to;
        oldParameters.lastIndex = to;
        if (!this.cpp && tokens.length > 0 && oldParameters.test(text)) {
          tokens.push(token);
          return this.blank(to, oldParameters.lastIndex);
        }
      }
    }
    if (tokens.length === 0 && !this.typed && this.standsAlone(token)) return this.blank(from, token.to);
    tokens.push(token);
    return token.to;
  }

  /** The end of a `requires` clause: terms joined by `&&` and `||`. */
  private constraint(from: number): number {
    for (let at = from; ; at += 2) {
      at = this.skipSpace(at);
      at = this.skipSpace(this.text[at] === "(" ? this.partner(at) : this.wordEnd(at));
      if (!this.text.startsWith("&&", at) && !this.text.startsWith("||", at)) return at;
    }
  }

  /** A macro on a line of its own, with no semicolon. */
  private standsAlone(token: Token): boolean {
    const next = this.skipSpace(token.to);
    if (!isWordCode(this.text.charCodeAt(next))) return false;
    const gap = this.text.slice(token.to, next);
    if (token.call === undefined) return isCapitals(token.text) && /\n\s*\n/.test(gap);
    return gap.includes("\n") && !afterParameters.test(this.text.slice(next, next + 12));
  }

  private has(word: string): boolean {
    return this.tokens.some((token) => token.text === word);
  }

  private reset(): void {
    this.tokens = [];
    this.typed = undefined;
    this.typedef = false;
  }

  private drop(to: number): number {
    this.blank(this.tokens[0]?.from ?? to, to);
    this.reset();
    return to;
  }

  private tidy(): void {
    for (const [from, to] of surplus(this.tokens, this.typed, this.typedef)) this.blank(from, to);
  }

  /** The call, when the statement is nothing but a macro's. */
  private macroCall(body: boolean): Token | undefined {
    const call = this.tokens.find((token) => !qualifiers.has(token.text));
    if (this.typed || call?.call === undefined || functionName(this.tokens) !== call) return undefined;
    if (this.scopes.at(-1)?.type) return isCapitals(call.text) && call.text.includes("_") ? call : undefined;
    return isCapitals(call.text) || !(body || call.text.includes("::")) ? call : undefined;
  }

  private end(at: number): number {
    const from = this.tokens[0]?.from ?? at;
    const call = this.macroCall(false);
    if (call && !this.scopes.at(-1)?.type) noteMacroCall(this.out, call, from, at + 1, false);
    if (
      call ||
      this.has("friend") ||
      this.has("using") ||
      this.has("namespace") ||
      (!this.typed && !this.tokens.slice(0, 1).some(isWord))
    )
      // Even a lone semicolon goes: after a body it would make the body an initializer.
      return this.blank(at, this.drop(at + 1));
    this.tidy();
    this.tokens = [];
    this.typed = "comma";
    if (this.text[at] === ";") this.reset();
    return at + 1;
  }

  private initializer(at: number): number {
    const to = this.find(at, this.cpp ? ";}" : ";,}");
    if (!this.has("using") && !this.has("concept")) return this.blank(at, to);
    for (const token of this.tokens.slice(0, -2)) if (token.text !== "template") this.blank(token.from, token.to);
    this.blank(at + 1, to);
    if (at + 1 < to) this.code[to - 1] = 120;
    this.reset();
    return to + 1;
  }

  /** Member initializers, base classes, a bit field or a label such as `public:`. */
  private colon(at: number): number {
    const last = this.tokens.at(-1);
    if (last && /^(public|protected|private|signals|slots|Q_S[A-Z]+)$/.test(last.text)) return this.drop(at + 1);
    let to = this.find(at, "{;}");
    if (functionName(this.tokens) && !this.tokens.some((token) => tags.has(token.text)))
      while (this.text[to] === "{" && /[\w>]\s*$/.test(this.text.slice(Math.max(0, to - 20), to)))
        to = this.find(this.partner(to), "{;}");
    return this.blank(at, to);
  }

  private open(at: number): number {
    const { tokens } = this;
    const space = tokens.findIndex(
      (token, index) => token.text === "namespace" || (token.text === "extern" && tokens[index + 1]?.text === '"'),
    );
    const name = functionName(tokens);
    if (space >= 0 && (!name || tokens[space]?.text === "namespace")) {
      this.blank((tokens[0] as Token).from, (tokens[space] as Token).from);
      if (tokens[space]?.text === "namespace") this.blank(tokens[space + 2]?.from ?? at, at);
      return this.enter(at, false);
    }
    const tag = tokens.findLastIndex((token) => tags.has(token.text));
    const aggregate = tag >= 0 && tokens.slice(tag).every(isWord) && !(name && tokens.indexOf(name) > tag + 1);
    if (aggregate) return this.aggregate(at, tag);
    const to = this.partner(at);
    const call = this.macroCall(true);
    if (call) noteMacroCall(this.out, call, (tokens[0] as Token).from, to, true);
    if (call || tokens.length === 0 || name?.text === "catch") return this.blank(at, this.drop(to));
    if (!name && !this.has("(")) return this.blank(at, to);
    this.tidy();
    this.blank(at + 1, to - 1);
    this.reset();
    return to;
  }

  private aggregate(at: number, tag: number): number {
    const after = this.tokens.slice(tag + 1).filter((token) => token.call === undefined && token.text !== "final");
    const name = after.findLast((token) => !token.text.startsWith("__")) ?? after.at(-1);
    for (const token of this.tokens)
      if (token !== name && !tags.has(token.text) && !qualifiers.has(token.text)) this.blank(token.from, token.to);
    const enumeration = this.has("enum");
    if (this.cpp && !enumeration) return this.enter(at, true);
    const to = this.partner(at);
    if (enumeration) this.enumerators(at + 1, to - 1);
    else this.blank(at + 1, to - 1);
    this.tokens = [];
    this.typed = "body";
    return to;
  }

  private enumerators(from: number, to: number): void {
    for (let at = this.skipSpace(from); at < to; ) {
      let end = at;
      while (isWordCode(this.text.charCodeAt(end))) end++;
      const comma = Math.min(to, this.find(end, ",}"));
      if (end === at || this.text[end] === "(") this.blank(at, Math.min(to, comma + 1));
      else this.blank(end, comma);
      at = this.skipSpace(comma + 1);
    }
  }

  private enter(at: number, type: boolean): number {
    this.scopes.push({ type, typedef: this.typedef });
    this.reset();
    return at + 1;
  }

  private close(at: number): number {
    this.drop(at);
    const scope = this.scopes.pop();
    if (!scope) return this.blank(at, at + 1);
    this.typed = scope.type ? "body" : undefined;
    this.typedef = scope.typedef;
    return at + 1;
  }

  /** What a file that stops short leaves open. */
  closers(): string {
    return this.scopes.reduce((closers, scope) => (scope.type ? "};" : "}") + closers, "");
  }
}

export function skeletonOf(out: Outliner, cpp: boolean): string {
  const code = preprocess(out);
  const skeleton = new Skeleton(out, code, cpp);
  skeleton.run();
  return (code.toString("latin1") + skeleton.closers()).trimEnd();
}
