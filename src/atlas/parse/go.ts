import { children, DEPTH_MAX, field, type Outliner } from "./outliner.ts";
import type { Node } from "./runtime.ts";
import { scan } from "./scan.ts";

function spec(node: Node, outer: Node, out: Outliner): void {
  if (!node.type.startsWith("type_")) {
    const kind = field(node, "value")?.firstNamedChild?.type === "func_literal" ? "function" : "variable";
    for (const name of node.childrenForFieldName("name"))
      if (name?.isNamed && out.textOf(name) !== "_") out.define(node, name, kind, { outer });
    return;
  }
  const name = field(node, "name");
  const type = field(node, "type");
  const body = type && /^(struct|interface)_type$/.test(type.type) ? type.child(1) : null;
  out.define(node, name, "type", { outer, body });
  if (!name || type?.type !== "interface_type") return;
  for (const member of children(type))
    if (member.type === "method_elem")
      out.define(member, field(member, "name"), "declaration", { owner: out.textOf(name) });
}

function walk(parent: Node, out: Outliner, depth: number): void {
  if (depth > DEPTH_MAX) return;
  for (const node of children(parent)) {
    const type = node.type;
    if (type === "function_declaration") out.define(node, field(node, "name"), "function");
    else if (type === "method_declaration") {
      const receiver = field(node, "receiver")?.descendantsOfType("type_identifier")[0];
      out.define(node, field(node, "name"), "method", { owner: receiver ? out.textOf(receiver) : undefined });
    } else if (/^(type|const|var)_spec$|^type_alias$/.test(type)) {
      const alone = parent.type.endsWith("_declaration") && parent.child(1)?.type !== "(";
      spec(node, alone ? parent : node, out);
    } else if (/^(type|const|var)_declaration$|^var_spec_list$|^ERROR$/.test(type)) walk(node, out, depth + 1);
  }
}

export function outlineGo(root: Node, out: Outliner): void {
  const literals = ["interpreted_string_literal", "raw_string_literal", "rune_literal"];
  for (const node of scan(root, out, ["comment"], literals, ["import_spec"])) {
    const path = field(node, "path");
    if (path) out.imports.push({ from: out.textOf(path).slice(1, -1) });
  }
  walk(root, out, 0);
}
