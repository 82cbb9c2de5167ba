import { children, DEPTH_MAX, field, type Outliner } from "../outliner.ts";
import type { Node } from "../runtime.ts";

const transparent = /^(ERROR|block|(if|try|with|for|while|match)_statement|(elif|else|except|finally|case)_clause)$/;

function assign(statement: Node, out: Outliner, owner: string | undefined): void {
  for (let node = statement.firstNamedChild; node?.type === "assignment"; node = field(node, "right")) {
    const left = field(node, "left");
    const lambda = field(node, "right")?.type === "lambda";
    const kind = lambda ? (owner ? "method" : "function") : "variable";
    for (const name of left && /pattern/.test(left.type) ? children(left) : [left])
      if (name?.type === "identifier") out.define(statement, name, kind, { owner });
  }
}

function walk(parent: Node | null, out: Outliner, owner: string | undefined, depth: number): void {
  if (depth > DEPTH_MAX) return;
  for (const outer of children(parent)) {
    const node = outer.type === "decorated_definition" ? (field(outer, "definition") ?? outer) : outer;
    const type = node.type;
    if (type === "function_definition") {
      out.define(node, field(node, "name"), owner ? "method" : "function", { owner, outer });
    } else if (type === "class_definition") {
      const name = field(node, "name");
      out.define(node, name, "type", { owner, outer });
      walk(field(node, "body"), out, name ? out.textOf(name) : owner, depth + 1);
    } else if (type === "expression_statement") {
      assign(node, out, owner);
    } else if (type === "type_alias_statement") {
      out.define(node, field(node, "left")?.descendantsOfType("identifier")[0], "type", { owner });
    } else if (transparent.test(type)) {
      walk(node, out, owner, depth + 1);
    }
  }
}

export function outlinePython(root: Node, out: Outliner): void {
  walk(root, out, undefined, 0);
}
