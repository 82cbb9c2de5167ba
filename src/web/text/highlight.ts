/** Colours code as runs of text, so that no HTML is ever made of it. */
import type { Emitter } from "highlight.js";
import core from "highlight.js/lib/core";
import bash from "highlight.js/lib/languages/bash";
import c from "highlight.js/lib/languages/c";
import cpp from "highlight.js/lib/languages/cpp";
import css from "highlight.js/lib/languages/css";
import diff from "highlight.js/lib/languages/diff";
import go from "highlight.js/lib/languages/go";
import ini from "highlight.js/lib/languages/ini";
import java from "highlight.js/lib/languages/java";
import javascript from "highlight.js/lib/languages/javascript";
import json from "highlight.js/lib/languages/json";
import markdown from "highlight.js/lib/languages/markdown";
import python from "highlight.js/lib/languages/python";
import ruby from "highlight.js/lib/languages/ruby";
import rust from "highlight.js/lib/languages/rust";
import sql from "highlight.js/lib/languages/sql";
import typescript from "highlight.js/lib/languages/typescript";
import xml from "highlight.js/lib/languages/xml";
import yaml from "highlight.js/lib/languages/yaml";

const CHARS_MAX = 40_000;
const LANGUAGES = {
  bash,
  c,
  cpp,
  css,
  diff,
  go,
  ini,
  java,
  javascript,
  json,
  markdown,
  python,
  ruby,
  rust,
  sql,
  typescript,
  xml,
  yaml,
};

export interface Run {
  text: string;
  scope?: string;
}

class Runs implements Emitter {
  readonly runs: Run[] = [];
  readonly #scopes: string[] = [];

  addText(text: string): void {
    if (text) this.runs.push({ text, scope: this.#scopes.at(-1) });
  }

  startScope(scope: string): void {
    this.#scopes.push(scope.split(".")[0] ?? scope);
  }

  endScope(): void {
    this.#scopes.pop();
  }

  /** The library calls these two as well, though its types leave them out. */
  openNode = this.startScope;
  closeNode = this.endScope;

  __addSublanguage(inner: Emitter): void {
    for (const run of (inner as Runs).runs) this.runs.push(run);
  }

  finalize(): void {}

  toHTML(): string {
    return "";
  }
}

core.configure({ __emitter: Runs });
for (const [name, grammar] of Object.entries(LANGUAGES)) core.registerLanguage(name, grammar);

/** The runs of each line. `language` is a name or a file's extension. */
export function highlight(code: string, language = ""): Run[][] {
  if (code.length > CHARS_MAX || !core.getLanguage(language)) return code.split("\n").map((text) => [{ text }]);
  const { _emitter, errorRaised } = core.highlight(code, { language, ignoreIllegals: true });
  const lines: Run[][] = [[]];
  for (const { text, scope } of errorRaised ? [{ text: code }] : (_emitter as Runs).runs)
    for (const [index, part] of text.split("\n").entries()) {
      if (index > 0) lines.push([]);
      lines.at(-1)?.push({ text: part, scope });
    }
  return lines;
}

export const languageOf = (path: string): string => path.slice(path.lastIndexOf(".") + 1);
