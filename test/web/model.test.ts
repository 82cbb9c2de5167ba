import { expect, test } from "bun:test";
import { timeScale } from "../../src/web/model/time-scale.ts";
import { highlight } from "../../src/web/text/highlight.ts";
import { parsePatch } from "../../src/web/text/patch.ts";
import { worlds } from "../support/world.ts";

const newWorld = worlds();

test("git's patches are read with their odd paths, renames and lines that look like headers", () => {
  const world = newWorld({ "a b/c.sql": "keep\n-- gone\nend", "old.txt": "same\n".repeat(9) });
  world.write({ "a b/c.sql": "keep\n++ new\nend", 'é"q.bin': new Uint8Array([0, 1]) });
  world.git("mv", "old.txt", "renamed.txt");
  world.git("add", "-A");
  const { files } = parsePatch(world.git("diff", "--cached", "-M"));
  expect(files.map(({ path, remarks }) => [path, ...remarks])).toEqual([
    ["a b/c.sql"],
    ["renamed.txt", "was old.txt"],
    ['é"q.bin', "new", "binary"],
  ]);
  expect(files[0]!.hunks[0]!.lines).toEqual([
    { kind: "same", text: "keep", old: 1, new: 1 },
    { kind: "removed", text: "-- gone", old: 2 },
    { kind: "added", text: "++ new", new: 2 },
    { kind: "same", text: "end", old: 3, new: 3 },
  ]);
});

test("a patch that is cut off keeps what it has, and the host's notes", () => {
  const { files, notes } = parsePatch("[Withheld: .env]\ndiff --git a/x b/x\n@@ -0,0 +1,900 @@\n+one\n+tw\n[Cut.]");
  expect([files[0]!.added, notes]).toEqual([2, ["Withheld: .env", "Cut."]]);
});

test("colouring keeps every character and line, across nested languages", () => {
  const code = "<script>\n/* a\nb */ let x = '<&>';\n</script>";
  const lines = highlight(code, "html");
  expect(lines.map((runs) => runs.map(({ text }) => text).join("")).join("\n")).toBe(code);
  expect(lines[2]![0]).toEqual({ text: "b */", scope: "comment" });
});

test("a night of waiting takes little of the timeline", () => {
  const morning = 8 * 3_600_000;
  const spans = [
    { agent: "lead", fromMs: 0, toMs: 35_000 },
    { agent: "lead", fromMs: morning },
  ];
  const { percentAt, isShortened } = timeScale(spans, morning + 35_000);
  expect([percentAt(35_000), percentAt(morning), percentAt(morning + 35_000), isShortened]).toEqual([
    35,
    65,
    100,
    true,
  ]);
});
