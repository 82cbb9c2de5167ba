/** The commands in a page's `sh` blocks. */
import { forEachChild, parse, type SyntaxNode } from "unbash";
import { blocksOf } from "./pages.ts";

export interface Statement {
  /** Without a comment or a here-document. */
  line: string;
  /** With them. */
  source: string;
  /** The words of each command in it, at any depth. */
  calls: string[][];
}

function callsIn(node: SyntaxNode): string[][] {
  const calls: string[][] = [];
  if (node.type === "Command" && node.name) {
    const args = node.suffix.flatMap((word) => (word.type === "Word" ? word.value : []));
    calls.push([node.name.value.replace(/^(bin|dist)\/divisi$/, "divisi"), ...args]);
  }
  forEachChild(node, (child) => void calls.push(...callsIn(child)));
  return calls;
}

export function statementsOf(page: string): Statement[] {
  return blocksOf(page, /^(sh|bash|shell)$/).flatMap((block) => {
    const { commands, errors } = parse(block);
    if (errors?.length) throw new Error(`${page} has a block that is not shell:\n${block}`);
    return commands.map((node, index) => ({
      line: block.slice(node.pos, node.end),
      source: block.slice(node.pos, commands[index + 1]?.pos).trim(),
      calls: callsIn(node),
    }));
  });
}
