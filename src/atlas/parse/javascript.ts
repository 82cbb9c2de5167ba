/** JavaScript, TypeScript and TSX, whose grammars share their node types. */
import { children, DEPTH_MAX, field, type Kind, type Outliner, type Shape } from "./outliner.ts";
import type { Node } from "./runtime.ts";
import { scan } from "./scan.ts";

const declarations: Record<string, Kind> = {
  function_declaration: "function",
  generator_function_declaration: "function",
  function_signature: "declaration",
  class_declaration: "type",
  abstract_class_declaration: "type",
  interface_declaration: "type",
  enum_declaration: "type",
  type_alias_declaration: "type",
  internal_module: "module",
  module: "module",
  method_definition: "method",
  method_signature: "declaration",
  abstract_method_signature: "declaration",
};
const transparent = /^(ERROR|statement_block|(if|try|labeled)_statement|(else|catch|finally)_clause)$/;
const wrapper = /^(parenthesized|as|satisfies|non_null|unary|await)_expression$/;
const callable = /^(arrow_function|function_expression|generator_function)$/;
const testCall = /^(?:Deno\.)?[xf]?(test|it|describe|suite|context)(?:\.\w+)*(?:[(`]|$)/;

interface Scope {
  out: Outliner;
  owner?: string | undefined;
  depth: number;
}

function inside(scope: Scope, owner = scope.owner): Scope {
  return { out: scope.out, owner, depth: scope.depth + 1 };
}

function unwrapped(node: Node | null): Node | null {
  let inner = node;
  for (let depth = 0; inner && depth < DEPTH_MAX && wrapper.test(inner.type); depth++) inner = inner.firstNamedChild;
  return inner;
}

function unquoted(name: Node | null): Node | null {
  return name?.type === "string" ? name.firstNamedChild : name;
}

/** The module that an `import()` or a `require()` names. */
function required(call: Node | null, out: Outliner): string | undefined {
  if (call?.type !== "call_expression") return undefined;
  const opening = out.text.slice(call.startIndex, call.startIndex + 500);
  return /^(?:require|import)\s*\(\s*(?:\/\*.*?\*\/\s*)?(["'`])([^"'`$\n]+)\1\s*[,)]/.exec(opening)?.[2];
}

/** A name given to a value: a variable, a field, a property or an assignment. `plain` says whether data counts. */
function bind(node: Node, name: Node | null, given: Node | null, scope: Scope, shape: Shape, plain: boolean): void {
  const { out } = scope;
  let value = unwrapped(given);
  for (let depth = 0; depth < DEPTH_MAX && value?.type === "assignment_expression"; depth++)
    value = field(value, "right");
  const type = value?.type ?? "";
  if (!name || scope.depth > DEPTH_MAX || required(field(value, "object") ?? value, out)) return;
  const owned = { owner: scope.owner, ...shape };
  if (callable.test(type)) {
    const member = owned.owner && node.type !== "variable_declarator";
    out.define(node, name, member ? "method" : "function", { ...owned, body: field(value, "body") });
  } else if (type === "class") {
    out.define(node, name, "type", { ...owned, body: field(value, "body") });
    walk(field(value, "body"), inside(scope, out.textOf(name)));
  } else {
    if (plain) out.define(node, name, "variable", { ...owned, body: type === "object" ? value : null });
    if (type === "object") walk(value, inside(scope, out.textOf(name)));
  }
}

function exported(outer: Node, given: Node | null, scope: Scope): void {
  const value = unwrapped(given);
  if (!value || scope.depth > DEPTH_MAX) return;
  const name = field(value, "name");
  if (name) bind(outer, name, value, scope, {}, false);
  else if (value.type === "object") walk(value, inside(scope));
  else if (value.type === "binary_expression") exported(outer, field(value, "right"), inside(scope));
  else if (value.type === "ternary_expression") exported(outer, field(value, "consequence"), inside(scope));
  else if (value.type === "class" || callable.test(value.type)) {
    const body = field(value, "body");
    const [from, to] = [outer.startIndex, outer.endIndex];
    const kind = value.type === "class" ? "type" : "function";
    const headingTo = body?.startIndex ?? to;
    scope.out.add({ name: "default", kind, from, to, nameAt: from, headingFrom: from, headingTo });
    if (kind === "type") walk(body, inside(scope, "default"));
  } else if (value.type === "call_expression") {
    for (const argument of children(field(value, "arguments")))
      if (argument.type === "object" || field(argument, "name")) exported(outer, argument, inside(scope));
  }
}

function assign(statement: Node, assignment: Node, scope: Scope): void {
  let value: Node | null = assignment;
  const targets: Node[] = [];
  for (; value?.type === "assignment_expression" && targets.length < DEPTH_MAX; value = field(value, "right"))
    targets.push(field(value, "left") as Node);
  const target = targets.findLast((left) => left?.type === "member_expression");
  const object = field(target, "object");
  if (!target || !object) return;
  const path = scope.out.textOf(object);
  const whole = scope.out.textOf(target);
  if (whole === "module.exports") exported(statement, value, scope);
  else if (whole.endsWith(".prototype")) {
    if (value?.type === "object") walk(value, inside(scope, path));
  } else if (/^[\w$.]+$/.test(path)) {
    const exports = /^(module\.)?exports$/.test(path);
    const owner = exports ? undefined : path.replace(/\.prototype$/, "");
    const plain = exports && !/^(identifier|undefined|unary_expression)$/.test(value?.type ?? "");
    bind(statement, field(target, "property"), value, scope, { owner }, plain);
  }
}

function call(statement: Node, node: Node, scope: Scope): void {
  const { out } = scope;
  const callee = unwrapped(field(node, "function"));
  if (!callee) return;
  const given = children(field(node, "arguments")).flatMap((argument) => unwrapped(argument) ?? []);
  const body = field(
    given.findLast((argument) => callable.test(argument.type)),
    "body",
  );
  const word = testCall.exec(out.text.slice(callee.startIndex, Math.min(callee.endIndex, callee.startIndex + 80)))?.[1];
  const title = given[0] && /string$/.test(given[0].type) ? out.textOf(given[0]).slice(1, -1) : undefined;
  if (word === "test" || word === "it") {
    const [from, to] = [statement.startIndex, statement.endIndex];
    const name = title?.replace(/\s+/g, " ") ?? "";
    const place = { from, to, nameAt: given[0]?.startIndex ?? from, headingFrom: from };
    out.add({ name, kind: "test", owner: scope.owner, ...place, headingTo: body?.startIndex ?? to });
  } else if (word) {
    tests(body, inside(scope, title?.replace(/\s+/g, " ")));
  } else {
    // A module wrapped in a function that runs at once, or handed to a loader.
    const invoked = callee.type === "member_expression" ? unwrapped(field(callee, "object")) : callee;
    const immediate = invoked && callable.test(invoked.type);
    if (immediate) walk(field(invoked, "body"), inside(scope));
    if (immediate || out.textOf(callee) === "define") walk(body, inside(scope));
  }
}

/** In a suite or a loop only the tests count: the rest is local. */
function tests(node: Node | null, scope: Scope): void {
  if (!node || scope.depth > DEPTH_MAX) return;
  const type = node.type;
  if (type === "expression_statement") {
    const inner = unwrapped(node.firstNamedChild);
    const opening = scope.out.text.slice(node.startIndex, node.startIndex + 80).replace(/^await /, "");
    if (inner?.type === "call_expression" && testCall.test(opening)) call(node, inner, scope);
  } else if (transparent.test(type) || type.startsWith("for_")) {
    for (const child of children(node)) tests(child, inside(scope));
  }
}

function variables(node: Node, outer: Node, scope: Scope): void {
  const declarators = children(node).filter((child) => child.type === "variable_declarator");
  for (const declarator of declarators) {
    const name = field(declarator, "name");
    const shape = declarators.length === 1 ? { outer } : {};
    if (name?.type === "identifier") bind(declarator, name, field(declarator, "value"), scope, shape, true);
    else if (outer.type === "export_statement")
      for (const part of children(name))
        scope.out.define(declarator, field(part, "value") ?? field(part, "left") ?? part, "variable", shape);
  }
}

function visit(node: Node, outer: Node, scope: Scope, from?: number): void {
  const { out, owner } = scope;
  const type = node.type;
  const kind = declarations[type];
  if (kind) {
    const name = unquoted(field(node, "name"));
    out.define(node, name, kind, { owner, outer, from });
    if (name && (kind === "type" || kind === "module")) walk(field(node, "body"), inside(scope, out.textOf(name)));
  } else if (type === "export_statement" || type === "ambient_declaration") {
    const declaration = type === "export_statement" ? field(node, "declaration") : node.firstNamedChild;
    if (declaration && scope.depth < DEPTH_MAX) visit(declaration, outer, inside(scope));
    else exported(outer, field(node, "value"), scope);
  } else if (type === "lexical_declaration" || type === "variable_declaration") {
    variables(node, outer, scope);
  } else if (type === "pair" || type.endsWith("field_definition")) {
    const name = field(node, "name") ?? field(node, "property") ?? field(node, "key");
    bind(node, unquoted(name), field(node, "value"), scope, { from }, false);
  } else if (type === "expression_statement") {
    const inner = unwrapped(node.firstNamedChild);
    if (inner?.type === "assignment_expression") assign(node, inner, scope);
    else if (inner?.type === "call_expression") call(node, inner, scope);
    else if (inner?.type === "internal_module") visit(inner, outer, scope);
  } else if (transparent.test(type)) {
    walk(node, inside(scope));
  } else if (type.startsWith("for_")) {
    tests(field(node, "body"), inside(scope));
  }
}

function walk(parent: Node | null, scope: Scope): void {
  if (scope.depth > DEPTH_MAX) return;
  let decorated: number | undefined;
  for (const node of children(parent)) {
    if (node.type === "decorator") decorated ??= node.startIndex;
    else if (node.type !== "comment") {
      visit(node, node, scope, decorated);
      decorated = undefined;
    }
  }
}

export function outlineJavaScript(root: Node, out: Outliner): void {
  const literals = ["string_fragment", "escape_sequence", "regex", "jsx_text", "hash_bang_line"];
  const wanted = ["import_statement", "import_require_clause", "export_statement"];
  if (/\b(require|import)\s*\(/.test(out.text)) wanted.push("call_expression");
  let previous = -1;
  for (const node of scan(root, out, ["comment"], literals, wanted)) {
    const source = node.type === "call_expression" ? null : unquoted(field(node, "source"));
    const from = source ? out.textOf(source) : required(node, out);
    // In `require("a").b()` two calls begin at the same place.
    if (from && node.startIndex !== previous) out.imports.push({ from });
    previous = node.startIndex;
  }
  walk(root, { out, depth: 0 });
}
