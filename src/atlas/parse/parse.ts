import type { Language, Outline } from "../outline.ts";
import { skeletonOf } from "./c/skeleton.ts";
import { outlineC } from "./c/walk.ts";
import { outlineGo } from "./go.ts";
import { outlineJava } from "./java.ts";
import { outlineJavaScript } from "./javascript.ts";
import { mend } from "./mend.ts";
import { Outliner } from "./outliner.ts";
import { pythonSkeleton } from "./python/skeleton.ts";
import { outlinePython } from "./python/walk.ts";
import { type Node, withTree } from "./runtime.ts";
import { unwrapMacros } from "./rust/unwrap.ts";
import { outlineRust } from "./rust/walk.ts";

const TEXT_CHARS_MAX = 32_000_000;
/** What tree-sitter is given, as a tree takes up to a hundred times its size. A header of macros leaves it nothing. */
export const SOURCE_CHARS_MAX = 4_000_000;
const PARSE_CPU_MS_MAX = 5_000;

const readers: Record<Language, (root: Node, out: Outliner) => void> = {
  typescript: outlineJavaScript,
  tsx: outlineJavaScript,
  javascript: outlineJavaScript,
  python: outlinePython,
  go: outlineGo,
  rust: outlineRust,
  java: outlineJava,
  c: outlineC,
  cpp: outlineC,
};

/** These have their bodies blanked before parsing, and any bracket left open with them. */
const skeletal: Language[] = ["c", "cpp", "python"];

/** What tree-sitter is to read. Its offsets are those of the text. */
function sourceOf(out: Outliner, language: Language): string {
  if (language === "c" || language === "cpp") return skeletonOf(out, language === "cpp");
  if (language === "python") return pythonSkeleton(out);
  return language === "rust" ? unwrapMacros(out.text) : out.text;
}

/** Undefined when the text is too large, takes too long, or stalls or breaks the parser. Syntax errors alone are no reason. */
export async function parseFile(text: string, language: Language): Promise<Outline | undefined> {
  if (text.length > TEXT_CHARS_MAX) return undefined;
  const out = new Outliner(text);
  const source = sourceOf(out, language);
  if (source.length > SOURCE_CHARS_MAX) return undefined;
  // Flow's annotations are near enough to TypeScript's.
  const grammar = language === "javascript" && text.slice(0, 1_000).includes("@flow") ? "tsx" : language;
  let broken = false;
  const parsed = await withTree(source, grammar, PARSE_CPU_MS_MAX, (root) => {
    broken = root.hasError;
    readers[language](root, out);
  });
  if (!parsed) return undefined;
  const outline = out.finish();
  const mended = broken && !skeletal.includes(language) ? mend(source, outline.prose) : undefined;
  if (mended === undefined) return outline;
  const again = new Outliner(text);
  if (!(await withTree(mended, grammar, PARSE_CPU_MS_MAX, (root) => readers[language](root, again)))) return outline;
  const second = again.finish();
  return second.definitions.length >= outline.definitions.length ? second : outline;
}
