import { children, DEPTH_MAX, field, type Outliner } from "./outliner.ts";
import type { Node } from "./runtime.ts";
import { scan } from "./scan.ts";

function walk(parent: Node | null, out: Outliner, owner: string | undefined, depth: number): void {
  if (depth > DEPTH_MAX) return;
  for (const node of children(parent)) {
    const type = node.type;
    if (/^(class|interface|enum|record|annotation_type)_declaration$/.test(type)) {
      const name = field(node, "name");
      out.define(node, name, "type", { owner });
      walk(field(node, "body"), out, name ? out.textOf(name) : owner, depth + 1);
    } else if (/^(method|constructor|compact_constructor|annotation_type_element)_declaration$/.test(type)) {
      out.define(node, field(node, "name"), field(node, "body") ? "method" : "declaration", { owner });
    } else if (type === "field_declaration" || type === "constant_declaration") {
      // Static fields are Java's top-level constants and variables.
      const shared = type === "constant_declaration" || node.firstChild?.children.some((one) => one?.type === "static");
      if (shared)
        for (const declarator of node.childrenForFieldName("declarator"))
          out.define(node, field(declarator, "name"), "variable", { owner });
    } else if (type === "enum_constant") out.define(node, field(node, "name"), "variable", { owner });
    else if (type === "enum_body_declarations" || type === "ERROR") walk(node, out, owner, depth + 1);
  }
}

export function outlineJava(root: Node, out: Outliner): void {
  const literals = ["string_literal", "character_literal"];
  for (const node of scan(root, out, ["line_comment", "block_comment"], literals, ["import_declaration"])) {
    const parts = children(node).filter((part) => !part.type.endsWith("comment"));
    out.imports.push({ from: parts.map((part) => out.textOf(part).replace(/\s/g, "")).join(".") });
  }
  walk(root, out, undefined, 0);
}
