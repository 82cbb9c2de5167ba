/** Reads the definitions of C and C++ from the tree of a skeleton. */
import { children, DEPTH_MAX, field, type Kind, type Outliner } from "../outliner.ts";
import type { Node } from "../runtime.ts";

const transparent = /^(ERROR|linkage_specification|declaration_list|friend_declaration|compound_statement)$/;
const declaring = /^(function_definition|declaration|field_declaration|type_definition)$/;
const aggregate = /^(struct|union|class|enum)_specifier$/;

interface Scope {
  out: Outliner;
  owner?: string | undefined;
  inType: boolean;
  depth: number;
}

interface Declared {
  name: Node;
  qualifier?: string | undefined;
  isFunction: boolean;
}

function declared(declarator: Node, out: Outliner): Declared | undefined {
  let node: Node | null = declarator;
  let isFunction = false;
  let qualifier: string | undefined;
  for (let depth = 0; node && depth < DEPTH_MAX; depth++) {
    const type: string = node.type;
    if (type === "qualified_identifier") {
      const scope = field(node, "scope");
      if (scope) qualifier = out.textOf(field(scope, "name") ?? scope);
      node = field(node, "name");
    } else if (type.startsWith("template_")) node = field(node, "name");
    else if (type.endsWith("_declarator")) {
      // What is nearest to the name decides: `(*f)()` is a pointer, and `*f()` a function.
      if (type !== "parenthesized_declarator") isFunction = type === "function_declarator";
      node = field(node, "declarator") ?? node.lastNamedChild;
    } else return { name: node, qualifier, isFunction: isFunction || type === "operator_cast" };
  }
  return undefined;
}

function note(outer: Node, found: Declared, kind: Kind, scope: Scope, body?: Node | null): void {
  const { out } = scope;
  // Macros that were blanked at the start of the line are part of it.
  const before = out.text.slice(Math.max(0, outer.startIndex - 80), outer.startIndex);
  const line = before.slice(before.lastIndexOf("\n") + 1);
  const from = outer.startIndex - (/^[\w \t]*$/.test(line) ? line.length : 0);
  const written = out.textOf(found.name);
  const name = found.name.type === "operator_cast" ? written.replace(/\s*\([\s\S]*/, "") : written;
  const to = outer.endIndex;
  const place = { from, to, nameAt: found.name.startIndex, headingFrom: from, headingTo: body?.startIndex ?? to };
  out.add({ name, kind, owner: found.qualifier ?? scope.owner, ...place });
}

/** A struct, union, class or enum with a body. One with no name goes by its typedef's. Returns the name it defined. */
function noteType(node: Node, outer: Node, scope: Scope, alias?: Node): string | undefined {
  const { out } = scope;
  const body = field(node, "body");
  if (!body) return undefined;
  const written = field(node, "name") ?? alias;
  const found = written && declared(written, out);
  if (found) note(outer, found, "type", scope, body);
  const name = found ? out.textOf(found.name) : undefined;
  const owner = name ?? scope.owner;
  if (node.type !== "enum_specifier") walk(body, { out, owner, inType: true, depth: scope.depth + 1 });
  else for (const member of children(body)) out.define(member, field(member, "name"), "variable", { owner });
  return name;
}

function declaration(node: Node, outer: Node, scope: Scope): void {
  const { out, inType } = scope;
  const type = node.type;
  const declarators = node.childrenForFieldName("declarator") as Node[];
  const base = field(node, "type");
  const alias = type === "type_definition" ? declarators[0] : undefined;
  const defined = base && aggregate.test(base.type) ? noteType(base, outer, scope, alias) : undefined;
  for (const declarator of declarators) {
    const found = declared(declarator, out);
    if (!found) continue;
    if (type === "type_definition") {
      if (out.textOf(found.name) !== defined) note(outer, found, "type", scope, defined ? field(base, "body") : null);
    } else if (type === "function_definition") {
      note(outer, found, inType || found.qualifier ? "method" : "function", scope, field(node, "body"));
    } else if (found.isFunction) note(outer, found, "declaration", scope);
    else if (!inType)
      note(outer, found, out.text.startsWith("extern", node.startIndex) ? "declaration" : "variable", scope);
  }
}

function visit(node: Node, outer: Node, scope: Scope): void {
  const type = node.type;
  const deeper = { ...scope, depth: scope.depth + 1 };
  if (declaring.test(type)) declaration(node, outer, scope);
  else if (aggregate.test(type)) noteType(node, outer, scope);
  else if (type === "template_declaration") {
    const inner = node.lastNamedChild;
    if (inner && scope.depth < DEPTH_MAX) visit(inner, outer, deeper);
  } else if (type === "alias_declaration" || type === "concept_definition") {
    scope.out.define(node, field(node, "name"), "type", { owner: scope.owner, outer });
  } else if (type === "namespace_definition") {
    const name = field(node, "name");
    scope.out.define(node, name, "module", { owner: scope.owner });
    walk(field(node, "body"), { ...deeper, owner: name ? scope.out.textOf(name) : scope.owner });
  } else if (transparent.test(type)) walk(node, deeper);
}

function walk(parent: Node | null, scope: Scope): void {
  if (scope.depth <= DEPTH_MAX) for (const node of children(parent)) visit(node, node, scope);
}

export function outlineC(root: Node, out: Outliner): void {
  walk(root, { out, inType: false, depth: 0 });
}
