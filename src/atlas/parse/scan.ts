import type { Outliner } from "./outliner.ts";
import type { Node } from "./runtime.ts";

/**
 * Finds comments, literals and whatever else can be at any depth in one pass inside WebAssembly, which is far cheaper
 * than visiting every node from here. Returns the nodes of the `wanted` types.
 */
export function scan(root: Node, out: Outliner, comments: string[], literals: string[], wanted: string[] = []): Node[] {
  const others: Node[] = [];
  for (const node of root.descendantsOfType([...comments, ...literals, ...wanted]) as Node[]) {
    const type = node.type;
    if (comments.includes(type)) out.comment(node.startIndex, node.endIndex);
    else if (literals.includes(type)) out.literal(node.startIndex, node.endIndex);
    else others.push(node);
  }
  return others;
}
