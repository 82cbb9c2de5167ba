import { describe, expect, test } from "bun:test";
import type { Language, Outline } from "../../src/atlas/outline.ts";
import { languageOf } from "../../src/atlas/parse/languages.ts";
import { parseFile } from "../../src/atlas/parse/parse.ts";

async function outline(text: string, language: Language): Promise<Outline> {
  return (await parseFile(text, language))!;
}

async function names(text: string, language: Language): Promise<string[]> {
  const { definitions } = await outline(text, language);
  return definitions.map(({ kind, owner, name }) => `${kind} ${owner ? `${owner}.` : ""}${name}`);
}

async function imports(text: string, language: Language): Promise<string[]> {
  return (await outline(text, language)).imports.map(({ from, names }) => [from, ...(names ?? [])].join(" "));
}

/** The words outside prose. */
async function code(text: string, language: Language): Promise<string> {
  const edges = [0, ...(await outline(text, language)).prose, text.length];
  const parts = edges.flatMap((edge, index) => (index % 2 === 0 ? text.slice(edge, edges[index + 1]) : []));
  return (parts.join(" ").match(/[A-Za-z_]\w*/g) ?? []).join(" ");
}

test("a language goes by the extension", () => {
  const paths = ["a.d.ts", "b/c.tsx", "d.mjs", "e.pyi", "f.h", "g.hpp", "h.rs", "c", "a.go/README", "x.constructor"];
  expect(paths.map((path) => languageOf(path) ?? "-").join(" ")).toBe(
    "typescript tsx javascript python c cpp rust - - -",
  );
});

describe("TypeScript and JavaScript", () => {
  test("declarations, members and namespaces, with nothing local", async () => {
    const text = `
export default abstract class Shop<T> {
  count = 0;
  onSale = async (item: T) => { function local() {} };
  abstract price(): number;
  get size() { return 1; }
}
export interface Shelf { take(): void; depth: number }
export type Id = string;
enum Color { Red }
export const limit = 3, twice = (n: number) => n * 2;
export function over(a: string): void;
export function over(a: unknown) { const hidden = 1; }
namespace Util { export function help() {} }
declare module "pkg" { function ambient(): void; }
const api = { get() {}, post: function () {}, url: "x" } satisfies Api;
if (debug) { try { function trace() {} } catch {} }`;
    expect(await names(text, "typescript")).toEqual([
      ...["type Shop", "method Shop.onSale", "declaration Shop.price", "method Shop.size", "type Shelf"],
      ...["declaration Shelf.take", "type Id", "type Color", "variable limit", "function twice", "declaration over"],
      ...["function over", "module Util", "function Util.help", "module pkg", "declaration pkg.ambient"],
      ...["variable api", "method api.get", "method api.post", "function trace"],
    ]);
  });

  test("CommonJS, prototypes and wrapped modules", async () => {
    const text = `
const fs = require("fs");
module.exports.read = function () {};
exports.version = "1";
Queue.prototype.push = function (x) {};
Stack.prototype = { pop() {} };
module.exports = { open() {}, fs };
var send = exports.send = function () {};
(function () { function wrapped() {} })();
(function (root, factory) {})(this, (function () { class Inner {} }));
export default function () {}`;
    expect(await names(text, "javascript")).toEqual([
      ...["function read", "variable version", "method Queue.push", "method Stack.pop", "method open", "function send"],
      ...["function wrapped", "type Inner", "function default"],
    ]);
  });

  test("tests belong to their suite", async () => {
    const text = `
describe("cart", () => { const local = 1; it("adds", () => {}); for (const n of ns) test.skip("later", () => {}); });
test.each([1])("row %d", async () => {});
items("not one", () => {});`;
    expect(await names(text, "javascript")).toEqual(["test cart.adds", "test cart.later", "test row %d"]);
  });

  test("every form of import", async () => {
    const text = `import a from "./a.js"; import "./b"; export * from "c"; export { d } from "./d"; import e = require("e");
async function f() { await import("./lazy"); require('g').h(); require(name); other("no"); }`;
    expect(await imports(text, "typescript")).toEqual(["./a.js", "./b", "c", "./d", "e", "./lazy", "g"]);
  });

  test("lines take in decorators and the comment above, and the signature leaves them out", async () => {
    const text = `let a; // trailing
/** Doc. */
@Component({})
export class View {
  // Why.
  @Input()
  set(
    value: string, // note
  ): void {}
}`;
    expect((await outline(text, "typescript")).definitions.slice(1)).toEqual([
      { name: "View", kind: "type", start: 2, line: 4, end: 10, signature: "export class View" },
      {
        name: "set",
        kind: "method",
        owner: "View",
        start: 5,
        line: 7,
        end: 9,
        signature: "set( value: string, ): void",
      },
    ]);
  });

  test("prose leaves out interpolated code", async () => {
    // biome-ignore lint/suspicious/noTemplateCurlyInString: it is source text
    const text = "f(`one\\n ${two(`three`)}`, /fo'ur/, <p id='five'>six {seven}</p>); // eight";
    expect(await code(text, "tsx")).toBe("f two p id seven p");
  });
});

describe("Python", () => {
  const text = `import os, a.b as c
from ..pkg.mod import (x as y,  # why
    z)
from . import *
LIMIT: int = 3
low, high = 1, 2
square = lambda n: n * n

# About it.
@register(
    "name")
class Shape(Base):
    sides = 0
    class Meta: pass
    @property
    async def area(self,
                   unit="m") -> float:
        import lazy
        def local(): pass
        return """
def quoted(): pass
"""
    # Not the method's.

try: from fast import thing
except ImportError:
    if True:
        def thing(): return 1
`;

  test("definitions", async () => {
    expect(await names(text, "python")).toEqual([
      ...["variable LIMIT", "variable low", "variable high", "function square", "type Shape", "variable Shape.sides"],
      ...["type Shape.Meta", "method Shape.area", "function thing"],
    ]);
    const { definitions } = await outline(text, "python");
    expect(definitions[4]).toMatchObject({ start: 9, line: 12, end: 22, signature: "class Shape(Base)" });
    const signature = 'async def area(self, unit="m") -> float';
    expect(definitions[7]).toMatchObject({ start: 15, line: 16, end: 22, signature });
  });

  test("imports", async () => {
    expect(await imports(text, "python")).toEqual(["os", "a.b", "..pkg.mod x z", ".", "lazy", "fast thing"]);
  });

  test("prose leaves out interpolated code", async () => {
    const text = `g(f"one {two["three"]!r:>{four}d} {{five}}", r'\\'six', b"{seven}")  # eight`;
    expect(await code(text, "python")).toBe("g two four");
  });
});

describe("C", () => {
  test("definitions under conditionals and among macros", async () => {
    const text = `#ifndef A_H
#define A_H
#include <linux/fs.h>
# include "b.h" /* why */
#define MAX(a, b) \\
  ((a) > (b))
#ifdef __cplusplus
extern "C" {
#endif
typedef struct { int x; } __packed point_t;
typedef int (*handler)(void __user *);
struct node { struct node *new; } head, *tail;
enum { RED = 1 << 2, GREEN };
extern int errors;
API_EXPORT const char *describe(int class) __attribute__((pure));
static DEFINE_MUTEX(lock);
static u32 __read_mostly table[] __aligned(8) = { 1, 2 };
#ifdef FAST
static int __init setup(void) __releases(lock) { int local; }
#else
static inline struct node *__setup(void) { return 0; }
#endif
module_init(setup)
EXPORT_SYMBOL(setup);
SYSCALL_DEFINE1(close, unsigned int, fd) { return 0; }
int old(a, b) int a; char *b; { return a; }
#if 0
it's not code {
#endif
#ifdef __cplusplus
}
#endif
#endif`;
    expect(await names(text, "c")).toEqual([
      ...["macro MAX", "type point_t", "type handler", "type node", "variable head", "variable tail", "variable RED"],
      ...["variable GREEN", "declaration errors", "declaration describe", "variable lock", "variable table"],
      ...["function setup", "function __setup", "function close", "function old"],
    ]);
    expect(await imports(text, "c")).toEqual(["linux/fs.h", "b.h"]);
    const { definitions } = await outline(text, "c");
    expect(definitions[0]).toMatchObject({ start: 5, end: 6, signature: "#define MAX(a, b) ((a) > (b))" });
    expect(definitions[12]?.signature).toBe("static int __init setup(void) __releases(lock)");
  });

  test("a semicolon after a body, and a branch for the assembler", async () => {
    const text = "void f(void) { g(); };\n#ifdef __ASSEMBLER__\n.macro m\n.endm\n#else\nint h(void) {}\n#endif";
    expect(await names(text, "c")).toEqual(["function f", "function h"]);
  });

  test("branches that open the same brace", async () => {
    const text = "#if A\nint f(int a) {\n#else\nint f(void) {\n#endif\n  return 0;\n}\nint g(void) {}\n";
    expect((await outline(text, "c")).definitions).toMatchObject([{ name: "f", end: 7 }, { name: "g" }]);
  });

  test("prose", async () => {
    expect(await code(`f("one \\" // two", '"', three); /* four */ // five \\\n six\nseven`, "c")).toBe(
      "f three seven",
    );
  });
});

describe("C++", () => {
  const text = `namespace app {
template <typename T, int N = 1'000>
class API Box final : public Base<T> {
  Q_OBJECT
 public:
  explicit INLINE Box(T value) : a_(value), b_{1} {}
  ~Box();
  virtual T get() const noexcept = 0;
  bool operator==(const Box& other) const { return true; }
  operator bool() const { return true; }
  using Item = std::vector<T>;
 private:
  T a_ = {};
};
template <class T> requires Small<T> && Fast<T>
std::map<int, T> Box<T>::all() const { return R"x(}")x"; }
auto later(int n) -> std::vector<int> { return {}; }
enum class Mode : int { Fast };
const std::string kName{"n"};
}
TEST(BoxTest, Holds) { }`;
  const expected = [
    ...["module app", "type app.Box", "method Box.Box", "declaration Box.~Box", "declaration Box.get"],
    ...["method Box.operator==", "method Box.operator bool", "type Box.Item", "method Box.all", "function app.later"],
    ...["type app.Mode", "variable Mode.Fast", "variable app.kName", "test BoxTest.Holds"],
  ];

  test.each(["cpp", "c"] as const)("classes, templates and namespaces, in a file named as %s", async (language) => {
    expect(await names(text, language)).toEqual(expected);
  });
});

test("Go", async () => {
  const text = `package p
import ( "fmt"; x "example.com/m/x" )
// Store keeps things.
type Store[T any] struct { n int }
type ( Reader interface { Read() error }; ID = int )
const ( A = iota; B )
var (
  c, _ = 1, \`raw\`
)
func (s *Store[T]) Put(v T) { var local int }
func New() {}
`;
  expect(await names(text, "go")).toEqual([
    ...["type Store", "type Reader", "declaration Reader.Read", "type ID", "variable A", "variable B", "variable c"],
    ...["method Store.Put", "function New"],
  ]);
  expect(await imports(text, "go")).toEqual(["fmt", "example.com/m/x"]);
  expect((await outline(text, "go")).definitions[0]).toMatchObject({ start: 3, signature: "type Store[T any] struct" });
});

test("Rust", async () => {
  const text = `use crate::a::{self, b as c, d::{E, F}, g::*};
mod child;
/// Doc.
#[derive(Debug)]
pub struct Pool<'a>(&'a str);
impl<'a> fmt::Display for &Pool<'a> { fn fmt(&self) { fn local() {} } }
trait Run { fn run(&self); fn twice(&self) {} }
macro_rules! twice { ($e:expr) => {}; }
cfg_net! {
    pub mod tcp;
    const PORT: u16 = 1;
}
mod tests { use super::Pool; use super::super::up; fn works() {} }
`;
  expect(await names(text, "rust")).toEqual([
    ...["type Pool", "method Pool.fmt", "type Run", "declaration Run.run", "method Run.twice", "macro twice"],
    ...["variable PORT", "module tests", "function tests.works"],
  ]);
  expect(await imports(text, "rust")).toEqual([
    ...["crate::a::d E F", "crate::a self b g", "self::child", "self::tcp", "self::Pool", "super::up"],
  ]);
  expect((await outline(text, "rust")).definitions[0]).toMatchObject({ start: 3, line: 5, end: 5 });
});

test("Java", async () => {
  const text = `import java.util.*;
import static a.B.c;
/** Doc. */
@Entity
public class Order {
  static final int MAX = 1;
  private int count;
  Order() {}
  @Override public String toString() { class Local {} return ""; }
  enum State { OPEN; void next() {} }
  interface Sink { void put(); }
  record Line(int n) {}
}`;
  expect(await names(text, "java")).toEqual([
    ...["type Order", "variable Order.MAX", "method Order.Order", "method Order.toString", "type Order.State"],
    ...["variable State.OPEN", "method State.next", "type Order.Sink", "declaration Sink.put", "type Order.Line"],
  ]);
  expect(await imports(text, "java")).toEqual(["java.util.*", "a.B.c"]);
  const [order] = (await outline(text, "java")).definitions;
  expect(order).toMatchObject({ start: 3, line: 5, end: 13, signature: "public class Order" });
});
