import { describe, expect, test } from "bun:test";
import fc from "fast-check";
import type { Language } from "../../src/atlas/outline.ts";
import { parseFile, SOURCE_CHARS_MAX } from "../../src/atlas/parse/parse.ts";
import { withTree } from "../../src/atlas/parse/runtime.ts";

const braces = (heading: string) => (name: string, body: string) => `${heading} ${name}() {\n  ${body};\n}\n`;
const writers: Record<Language, (name: string, body: string) => string> = {
  typescript: braces("function"),
  tsx: braces("function"),
  javascript: braces("function"),
  python: (name, body) => `def ${name}():\n  ${body}\n  pass\n`,
  go: braces("func"),
  rust: braces("fn"),
  java: braces("void"),
  c: braces("void"),
  cpp: braces("void"),
};

async function names(text: string, language: Language): Promise<string[] | undefined> {
  return (await parseFile(text, language))?.definitions.map(({ name }) => name);
}

describe.each(Object.keys(writers) as Language[])("%s", (language) => {
  const write = writers[language];

  test("a syntax error costs only its own function", async () => {
    for (const mistake of ["x = = 1 ?? )", "call(1, ", "if (x) {"]) {
      const text = write("before", "f()") + write("broken", mistake) + write("after", "f()");
      expect(await names(text, language)).toEqual(expect.arrayContaining(["before", "after"]));
    }
  });

  test("a byte order mark, CRLF and non-ASCII text move nothing", async () => {
    const comment = `${language === "python" ? "#" : "//"} 🎻 Ļ→ĽŻ`;
    const text = `\ufeff${write("first", 'f("é🎻Ģ")')}\n${comment}\n${write("größe", "f()")}`.replaceAll("\n", "\r\n");
    const { definitions, prose } = (await parseFile(text, language))!;
    expect(definitions).toMatchObject([
      { name: "first", start: 1, end: 3 },
      { name: "größe", start: 5, line: 6, end: 8 },
    ]);
    expect(text.slice(prose[0], prose[1])).toContain("é🎻Ģ");
    expect(text.slice(prose[2], prose[3])).toBe(comment);
  });

  test("very deep nesting", async () => {
    const deep = write("deep", `f(${"(".repeat(20_000)}1${")".repeat(20_000)})`);
    expect(await names(deep + write("after", "f()"), language)).toEqual(["deep", "after"]);
  });

  test("one huge line", async () => {
    const text = write("wide", `f(${"a, ".repeat(20_000)}a)`).replace("()", `(${" ".repeat(100_000)})`);
    expect((await parseFile(text, language))?.definitions).toMatchObject([{ name: "wide", end: 3 }]);
  });

  test("any text gives a well-formed outline", async () => {
    const pieces =
      '{ } ( ) [ ] < > ; , : :: = * ~ " \' ` \\ /* */ // # \n \n\t \r\n a B_C 1 é 🎻 f" R"( #if #else #endif #define @ ! . ' +
      "def class struct enum namespace template operator requires typedef using fn impl use mod func function import export";
    const text = fc.array(fc.constantFrom(" ", " ", " ", ...pieces.split(" ")), { maxLength: 60, size: "max" });
    await fc.assert(
      fc.asyncProperty(text, async (parts) => {
        const source = parts.join("");
        const { definitions, prose } = (await parseFile(source, language))!;
        expect(prose.every((edge, index) => edge > (prose[index - 1] ?? -1) && edge <= source.length)).toBe(true);
        const starts = definitions.map(({ start }) => start);
        expect(starts).toEqual(starts.toSorted((a, b) => a - b));
        expect(definitions.filter(({ start, line, end }) => start < 1 || start > line || line > end)).toEqual([]);
      }),
      { numRuns: 300, seed: 1 },
    );
  });
});

test("containers nested beyond the limit keep their outer levels", async () => {
  const found = await names(`${"namespace a {\n".repeat(5_000)}${"}\n".repeat(5_000)}`, "cpp");
  expect(found).toHaveLength(65);
});

test("a long heading is clipped", async () => {
  const { definitions } = (await parseFile(`const a = "${"🎻".repeat(500)}";`, "typescript"))!;
  expect(definitions[0]?.signature).toHaveLength(200);
  expect(definitions[0]?.signature.isWellFormed()).toBe(true);
});

test("it gives up on a text that is too large", async () => {
  expect(await parseFile("a;".repeat(SOURCE_CHARS_MAX / 2 + 1), "javascript")).toBeUndefined();
});

test.each(['R"(/*\n[::>n]if*/', '[e[s"n//"e e#e)f`~u/R"'])(
  "it gives up at once on %j, which error recovery never gets past",
  async (text) => {
    const before = process.cpuUsage();
    expect(await withTree(text, "tsx", 20_000, () => {})).toBe(false);
    expect(process.cpuUsage(before).user / 1000).toBeLessThan(10_000);
  },
);

test("a long chain that is closed all at once is no stall", async () => {
  expect(await names(`const a = ${"!".repeat(50_000)}1`, "tsx")).toEqual(["a"]);
});

test("parsing goes on after a timeout and after a trap", async () => {
  expect(await withTree("a;".repeat(50_000), "javascript", 0, () => {})).toBe(false);
  expect(await names("function f() {}", "javascript")).toEqual(["f"]);
  const trapped = withTree("a;", "javascript", 1_000, () => {
    throw new WebAssembly.RuntimeError("unreachable");
  });
  expect(await Promise.all([trapped, names("function g() {}", "javascript")])).toEqual([false, ["g"]]);
});
