import type { Language, Outline } from "../outline.ts";
import { skeletonOf } from "./c/skeleton.ts";
import { outlineC } from "./c/walk.ts";
import { outlineGo } from "./go.ts";
import { outlineJava } from "./java.ts";
import { outlineJavaScript } from "./javascript.ts";
import { Outliner } from "./outliner.ts";
import { outlinePython } from "./python.ts";
import { type Node, withTree } from "./runtime.ts";
import { outlineRust } from "./rust.ts";

/** A tree takes up to a hundred times the size of its text. */
export const textCharsMax = 4_000_000;
const parseCpuMsMax = 5_000;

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

/** Undefined when the text is too large, takes too long or breaks the parser. Syntax errors are not a reason. */
export async function parseFile(text: string, language: Language): Promise<Outline | undefined> {
  if (text.length > textCharsMax) return undefined;
  const out = new Outliner(text);
  const source = language === "c" || language === "cpp" ? skeletonOf(out, language === "cpp") : text;
  const parsed = await withTree(source, language, parseCpuMsMax, (root) => readers[language](root, out));
  return parsed ? out.finish() : undefined;
}
