import { children, DEPTH_MAX, field, type Kind, type Outliner } from "../outliner.ts";
import type { Node } from "../runtime.ts";
import { scan } from "../scan.ts";

const kinds: Record<string, Kind> = {
  function_item: "function",
  function_signature_item: "declaration",
  struct_item: "type",
  enum_item: "type",
  union_item: "type",
  trait_item: "type",
  type_item: "type",
  associated_type: "type",
  const_item: "variable",
  static_item: "variable",
  macro_definition: "macro",
  mod_item: "module",
};

/** The inline modules of a file, by their extent. */
type Modules = { name: string; from: number; to: number }[];

/** Spells a path from the file's own module, so that `super` inside `mod tests { }` is `self`. */
function fromFile(path: string[], at: number, modules: Modules): string {
  if (path[0] !== "self" && path[0] !== "super") return path.join("::");
  const around = modules.filter(({ from, to }) => from < at && at < to).map(({ name }) => name);
  const rest = path[0] === "self" ? path.slice(1) : [...path];
  while (rest[0] === "super" && around.pop()) rest.shift();
  return (rest[0] === "super" ? rest : ["self", ...around, ...rest]).join("::");
}

function use(node: Node | null, prefix: string[], out: Outliner, modules: Modules, depth: number): void {
  if (!node || depth > DEPTH_MAX) return;
  const segments = (part: Node | null): string[] => {
    const written = part ? out.textOf(part.type === "use_as_clause" ? (field(part, "path") ?? part) : part) : "";
    return written.split("::").flatMap((segment) => (/^\s*\*?$/.test(segment) ? [] : [segment.trim()]));
  };
  const list = node.type === "use_list" ? node : field(node, "list");
  const path = [...prefix, ...segments(list ? field(node, "path") : node)];
  const names: string[] = [];
  for (const item of children(list)) {
    if (item.type.endsWith("comment")) continue;
    const parts = item.type.endsWith("list") ? [] : segments(item);
    if (path.length > 0 && parts.length === 1) names.push(parts[0] as string);
    else use(item, path, out, modules, depth + 1);
  }
  const from = fromFile(path, node.startIndex, modules);
  if (names.length > 0) out.imports.push({ from, names });
  else if (!list) out.imports.push({ from });
}

function typeName(node: Node | null, out: Outliner): string | undefined {
  let type = node;
  for (let depth = 0; depth < DEPTH_MAX; depth++) {
    const inner = field(type, "type") ?? field(type, "name") ?? field(type, "trait");
    if (!inner) break;
    type = inner;
  }
  return type ? out.textOf(type) : undefined;
}

function walk(parent: Node | null, out: Outliner, owner: string | undefined, inType: boolean, depth: number): void {
  if (depth > DEPTH_MAX) return;
  let from: number | undefined;
  for (const node of children(parent)) {
    const type = node.type;
    if (type === "attribute_item") from ??= node.startIndex;
    if (type === "attribute_item" || type.endsWith("comment")) continue;
    const kind = kinds[type];
    const body = field(node, "body");
    if (kind && (body || kind !== "module")) {
      const name = field(node, "name");
      const heading = kind === "macro" ? name?.nextSibling : body;
      out.define(node, name, kind === "function" && inType ? "method" : kind, { owner, from, body: heading });
      if (name && (kind === "module" || type === "trait_item"))
        walk(body, out, out.textOf(name), kind === "type", depth + 1);
    } else if (type === "impl_item") walk(body, out, typeName(field(node, "type"), out), true, depth + 1);
    else if (type === "foreign_mod_item" || type === "ERROR") walk(body ?? node, out, owner, inType, depth + 1);
    from = undefined;
  }
}

export function outlineRust(root: Node, out: Outliner): void {
  const literals = ["string_literal", "raw_string_literal", "char_literal"];
  const wanted = ["use_declaration", "mod_item", "extern_crate_declaration"];
  let modules: Modules = [];
  for (const node of scan(root, out, ["line_comment", "block_comment"], literals, wanted)) {
    modules = modules.filter(({ to }) => to > node.startIndex).slice(0, DEPTH_MAX);
    const name = field(node, "name");
    if (!name) use(field(node, "argument"), [], out, modules, 0);
    else if (node.type !== "mod_item") out.imports.push({ from: out.textOf(name) });
    else if (field(node, "body")) modules.push({ name: out.textOf(name), from: node.startIndex, to: node.endIndex });
    else out.imports.push({ from: fromFile(["self", out.textOf(name)], node.startIndex, modules) });
  }
  walk(root, out, undefined, false, 0);
}
