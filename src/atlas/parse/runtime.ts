/** Runs tree-sitter. The bundle and the binary each carry the files imported here, and read one only when it is needed. */
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { resolve } from "node:path";
import type * as TreeSitter from "@vscode/tree-sitter-wasm";
import binding from "@vscode/tree-sitter-wasm/wasm/tree-sitter.js" with { type: "text" };
import core from "@vscode/tree-sitter-wasm/wasm/tree-sitter.wasm" with { type: "file" };
import cpp from "@vscode/tree-sitter-wasm/wasm/tree-sitter-cpp.wasm" with { type: "file" };
import go from "@vscode/tree-sitter-wasm/wasm/tree-sitter-go.wasm" with { type: "file" };
import java from "@vscode/tree-sitter-wasm/wasm/tree-sitter-java.wasm" with { type: "file" };
import javascript from "@vscode/tree-sitter-wasm/wasm/tree-sitter-javascript.wasm" with { type: "file" };
import python from "@vscode/tree-sitter-wasm/wasm/tree-sitter-python.wasm" with { type: "file" };
import rust from "@vscode/tree-sitter-wasm/wasm/tree-sitter-rust.wasm" with { type: "file" };
import tsx from "@vscode/tree-sitter-wasm/wasm/tree-sitter-tsx.wasm" with { type: "file" };
import typescript from "@vscode/tree-sitter-wasm/wasm/tree-sitter-typescript.wasm" with { type: "file" };
import type { Language } from "../outline.ts";

export type Node = TreeSitter.Node;

// The C++ grammar reads C as well, once c/skeleton.ts has been over it.
const grammars: Record<Language, string> = { typescript, tsx, javascript, python, go, rust, java, c: cpp, cpp };

/** The parser reports every hundred steps. Closing all that is open, at the end of a text, takes a few for each character. */
const STALLED_REPORTS = { base: 200, perChar: 0.1 };

interface Runtime {
  api: Promise<typeof TreeSitter>;
  parsers: Map<string, Promise<TreeSitter.Parser>>;
}

let current: Runtime | undefined;

function located(asset: string): string {
  return resolve(import.meta.dir, asset);
}

/** The binding keeps one WebAssembly instance for good, so replacing a broken one means evaluating the binding again. */
async function start(): Promise<typeof TreeSitter> {
  const loaded = { exports: {} as typeof TreeSitter };
  const path = located(core);
  new Function("module", "exports", "require", "__filename", binding)(loaded, {}, createRequire(path), path);
  const options = { locateFile: (): string => path, wasmBinary: readFileSync(path), printErr: (): void => {} };
  await loaded.exports.Parser.init(options);
  return loaded.exports;
}

async function load(runtime: Runtime, grammar: string): Promise<TreeSitter.Parser> {
  const api = await runtime.api;
  return new api.Parser().setLanguage(await api.Language.load(readFileSync(located(grammar))));
}

/** Counts processor time, so that a busy or sleeping machine does not lose files. The clock only spares system calls. */
function budget(cpuMsMax: number): () => boolean {
  const began = performance.now();
  const before = process.cpuUsage();
  return () => {
    if (performance.now() - began < cpuMsMax) return false;
    const { user, system } = process.cpuUsage(before);
    return user + system >= cpuMsMax * 1000;
  };
}

/** Error recovery can go round in circles for ever, on a text of a few characters. */
function stall(source: string): (offset: number) => boolean {
  const reportsMax = STALLED_REPORTS.base + STALLED_REPORTS.perChar * source.length;
  let furthest = -1;
  let reports = 0;
  return (offset) => {
    reports = offset > furthest ? 0 : reports + 1;
    furthest = Math.max(furthest, offset);
    return reports > reportsMax;
  };
}

/** Lends `visit` the tree. False when parsing stalled, ran out of time or broke; it rejects only if a grammar cannot be loaded. */
export async function withTree(
  source: string,
  language: Language,
  cpuMsMax: number,
  visit: (root: Node) => void,
): Promise<boolean> {
  current ??= { api: start(), parsers: new Map() };
  const runtime = current;
  const grammar = grammars[language];
  const loading = runtime.parsers.get(grammar) ?? load(runtime, grammar);
  runtime.parsers.set(grammar, loading);
  const parser = await loading;
  if (runtime !== current) return withTree(source, language, cpuMsMax, visit);
  const [isStalled, isSpent] = [stall(source), budget(cpuMsMax)];
  try {
    const tree = parser.parse(source, null, {
      progressCallback: ({ currentOffset }) => isStalled(currentOffset) || isSpent(),
    });
    if (tree) {
      visit(tree.rootNode);
      tree.delete();
      return true;
    }
  } catch {
    // An abort, or a trap on a tree too deep for the stack.
  }
  // Its heap may now be corrupt or swollen, and WebAssembly memory never shrinks.
  current = undefined;
  return false;
}
