/** Python, Go, Rust and Java: first the rules that are certain, then tree-sitter. */
import { head } from "../../../base/text.ts";
import { type Node, withTree } from "../runtime.ts";
import { bracketProblem, codeOf, type Lexed } from "./brackets.ts";
import { indentationProblem, joinLines } from "./indentation.ts";
import { problemAt, type Reader, type Verdict } from "./verdict.ts";

const PARSE_CPU_MS_MAX = 1_000;
const QUOTED_CHARS_MAX = 30;

/** Valid code that the grammars do not know. An error on lines that have some proves nothing. */
const GAPS: Record<Lexed, RegExp> = {
  python: /^[ \t]*(?:type|def|class|async def) +\w+\[.*=|[[,:] *\*[\w([]|\b(?:print|exec) *>>/m,
  go: /\b(?:new|make)\(|^func \([^()]*\) \w+\[/m,
  rust: /\b(?:safe|macro|box|gen|try!|become|auto|raw|default|union)(?!\w)|[~[]const\b|\bconst (?:unsafe )?(?:trait|impl)|\bimpl\b.*\bconst [A-Z]\w*(?:<.*>)? for|\btrait .*=|#!?\[|\bdyn\*|\bsuper let\b|\(\): /,
  java: /\bimport module\b|\b(?:case|instanceof) +(?:final |[\w.]+\.\w+\()|\bcase\b.*\b_\b|@[\w.]+ *(?:\.\.\.|\[)|\.\s*@|\b(?:super|this)\(|\\u/,
};

/** The innermost of the first errors, as an outer one can span the file. */
function firstError(root: Node): Node {
  let node = root;
  for (;;) {
    const child = node.children.find((one) => one?.hasError || one?.isMissing);
    if (!child) return node;
    node = child;
  }
}

/** A Rust macro takes any tokens whose brackets balance. */
function isInMacro(node: Node): boolean {
  for (let outer: Node | null = node; outer; outer = outer.parent)
    if (/^token_|^macro_definition$/.test(outer.type)) return true;
  return false;
}

function judge(root: Node, text: string, code: string, language: Lexed): Verdict {
  if (!root.hasError) return "valid";
  const node = firstError(root);
  if (isInMacro(node)) return "unknown";
  const lineEnd = code.indexOf("\n", node.endIndex);
  const lines = code.slice(code.lastIndexOf("\n", node.startIndex) + 1, lineEnd < 0 ? undefined : lineEnd);
  if (GAPS[language].test(lines)) return "unknown";
  if (node.isMissing)
    return problemAt(text, node.startIndex, `expected ${node.isNamed ? "a name or a value" : `"${node.type}"`}`);
  const near = head(text.slice(node.startIndex, node.endIndex).split("\n")[0] ?? "", QUOTED_CHARS_MAX).trim();
  return problemAt(text, node.startIndex, `invalid syntax at or after \`${near}\``);
}

/** What the grammar is given. Strings have been checked, and it is wrong about some, so it gets plain ones. */
function sourceOf(code: string, language: Lexed): string {
  const plain = code.replace(/"+/g, (run) => `"${"s".repeat(run.length - 2)}"`);
  // It also takes `str!` for a type.
  return language === "rust"
    ? plain.replace(/\b[bc]"/g, ' "').replace(/\b(?:str|char|bool|[iuf]\d+)!(?!=)/g, (name) => name.toUpperCase())
    : `${plain}\n`;
}

export function grammarReader(language: Lexed): Reader {
  return async (text) => {
    // Cargo's scripts begin with a manifest.
    if (language === "rust" && /^(?:#!.*\n|\/\/.*\n|\r?\n){0,20}---/.test(text)) return "unknown";
    const lexed = codeOf(text, language);
    if (typeof lexed !== "string") return lexed;
    const unbalanced = bracketProblem(text, lexed);
    if (unbalanced) return unbalanced;
    const code = language === "python" ? joinLines(lexed) : lexed;
    let verdict: Verdict | undefined = language === "python" ? indentationProblem(text, code) : undefined;
    if (verdict) return verdict;
    await withTree(sourceOf(code, language), language, PARSE_CPU_MS_MAX, (root) => {
      verdict = judge(root, text, code, language);
    });
    return verdict ?? "unknown";
  };
}
