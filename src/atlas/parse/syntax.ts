/** Tells whether an edit broke a file's syntax. A false alarm sends a model after nothing, so doubt means silence. */
import { oneLine } from "../../base/text.ts";
import { languageOf } from "./languages.ts";
import type { Reader, Verdict } from "./syntax/verdict.ts";

const TEXT_CHARS_MAX = 500_000;
const PROBLEM_CHARS_MAX = 160;

const TEMPLATE_PATH = /\{\{|\.(tmpl|tpl|template|j2)\./;
/** Jinja, EJS and Handlebars blocks, and placeholders such as {{ .Name }}, but not JSX's `style={{ a }}`. */
const TEMPLATE_MARK = /\{%[-\s]|<%[-=_\s]|(?<![=$])\{\{[-#/ ]*[.$]?[\w.]+(?: ?[| ] ?[^{}\n,:;]{1,80})? ?\}\}/;
const TEMPLATE_FOLDER = /(^|\/)_?(templates?|[\w-]+[-_]templates?|archetype-resources)\//;

/** The ways in which a file of this name may be written, strictest first. Each parser is loaded when it is needed. */
async function readersOf(path: string): Promise<Reader[]> {
  const language = languageOf(path);
  if (language === "typescript" || language === "tsx" || language === "javascript")
    return (await import("./syntax/javascript.ts")).javaScriptReaders(path, language);
  if (language === "python" || language === "go" || language === "rust" || language === "java")
    return [(await import("./syntax/grammar.ts")).grammarReader(language)];
  if (/\.jsonc?$/.test(path)) return (await import("./syntax/json.ts")).jsonReaders(path);
  if (/\.ya?ml$/.test(path)) return [(await import("./syntax/yaml.ts")).readYaml];
  if (path.endsWith(".toml")) return [(await import("./syntax/toml.ts")).readToml];
  return [];
}

/** A new file may be in any of the dialects. The one that reads furthest is likeliest to be meant. */
async function judgeNew(readers: Reader[], path: string, text: string): Promise<Verdict> {
  let furthest: Verdict = "unknown";
  for (const read of readers) {
    const verdict = await read(text);
    if (typeof verdict === "string") return verdict;
    if (typeof furthest === "string" || verdict.line > furthest.line) furthest = verdict;
  }
  if (typeof furthest === "string") return furthest;
  const suspect = TEMPLATE_FOLDER.test(path) ? text : (text.split("\n")[furthest.line - 1] ?? "");
  return TEMPLATE_MARK.test(suspect) ? "unknown" : furthest;
}

/** An edit keeps to the file's dialect. The old text is read only once the new one has failed. */
async function judgeEdit(readers: Reader[], before: string, after: string): Promise<Verdict> {
  for (const read of readers) {
    const verdict = await read(after);
    if (typeof verdict === "string") return verdict;
    if ((await read(before)) === "valid") return verdict;
  }
  return "unknown";
}

/** One sentence, if the file parsed before or is new, and now does not. It never rejects. */
export async function syntaxProblem(
  path: string,
  before: string | undefined,
  after: string,
): Promise<string | undefined> {
  if (Math.max(after.length, before?.length ?? 0) > TEXT_CHARS_MAX) return undefined;
  if (before === after || !after.trim() || after.includes("\0") || TEMPLATE_PATH.test(path)) return undefined;
  const unmarked = (text: string): string => text.replace(/^\ufeff/, "");
  try {
    const readers = await readersOf(path);
    const verdict = before?.trim()
      ? await judgeEdit(readers, unmarked(before), unmarked(after))
      : await judgeNew(readers, path, unmarked(after));
    return typeof verdict === "string"
      ? undefined
      : oneLine(`line ${verdict.line}: ${verdict.what}`, PROBLEM_CHARS_MAX);
  } catch {
    // The edit has been made, and a parser's failure is no reason to fail it.
    return undefined;
  }
}
