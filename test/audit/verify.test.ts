import { expect, test } from "bun:test";
import * as fs from "node:fs";
import fc from "fast-check";
import { seal } from "../../src/audit/record.ts";
import { Home, homes } from "./support.ts";

const makeHome = homes();

/** Records 1 to 4 in file 1, 5 to 8 in file 2, and 9 to 12 in file 3. */
async function fillThreeFiles(home: Home): Promise<void> {
  for (const file of [1, 2, 3]) {
    await home.fill(4);
    if (file < 3) home.tear();
  }
}

function reseal(line: string): string {
  const { hash: _, ...members } = JSON.parse(line);
  return seal({ ...members, rule: "lied" }).line;
}

const change = (file: number, how: (lines: string[]) => string[]) => (home: Home) =>
  home.setLines(how(home.lines(file)), file);
const edit = (file: number, index: number, how: (line: string) => string) =>
  change(file, (lines) => lines.with(index, how(lines[index]!)));

test.each<[string, (home: Home) => void, string, number, number]>([
  ["an edit", edit(2, 1, (line) => line.replace("allow", "deny")), "edited", 2, 6],
  ["an edited number", edit(2, 1, (line) => line.replace('"seq":6', '"seq":60')), "edited", 2, 6],
  ["an edit with a new hash", edit(2, 1, reseal), "edited", 2, 6],
  ["an edit of the last record with a new hash", edit(3, 3, reseal), "edited", 3, 12],
  ["a garbled record", edit(3, 3, () => "null"), "edited", 3, 12],
  ["an inserted line", change(1, (lines) => lines.toSpliced(2, 0, "hello")), "edited", 1, 3],
  ["a removed record", change(2, (lines) => lines.toSpliced(1, 1)), "removed", 2, 6],
  ["a removed first record", change(1, (lines) => lines.slice(1)), "removed", 1, 1],
  ["a swap", change(2, ([a, b, c, d]) => [a!, c!, b!, d!]), "reordered", 2, 6],
  ["a repeat", change(2, (lines) => [...lines, lines[0]!]), "reordered", 2, 5],
  ["a cut tail", change(3, (lines) => lines.slice(0, 2)), "cut", 3, 11],
  ["a tail cut in mid-line", (home) => fs.truncateSync(home.file(3), fs.statSync(home.file(3)).size - 1), "cut", 3, 12],
  ["a removed first file", (home) => fs.rmSync(home.file(1)), "fileRemoved", 1, 1],
  ["a removed middle file", (home) => fs.rmSync(home.file(2)), "fileRemoved", 2, 5],
  ["a removed last file", (home) => fs.rmSync(home.file(3)), "fileRemoved", 3, 9],
  ["an emptied middle file", change(2, () => []), "fileEmptied", 2, 5],
  ["an emptied last file", change(3, () => []), "fileEmptied", 3, 9],
])("%s is found, and still is after more records", async (_, damage, kind, file, record) => {
  const home = makeHome();
  await fillThreeFiles(home);
  expect(home.verify().ok).toBe(true);
  damage(home);
  expect(home.verify()).toMatchObject({ ok: false, problems: [{ kind, file: home.file(file), record }] });
  await home.fill(2);
  expect(home.verify()).toMatchObject({ ok: false, problems: [{ kind, file: home.file(file), record }] });
});

test("the anchor gives away a removed trail", async () => {
  const home = makeHome();
  await home.fill(3);
  fs.rmSync(home.folder, { recursive: true });
  expect(home.verify().problems).toMatchObject([{ kind: "trailRemoved", record: 1 }]);
  await home.fill(1);
  expect(home.verify().problems).toMatchObject([{ kind: "fileRemoved", record: 1 }]);
});

test.each<[string, (path: string) => void]>([
  ["removed", (path) => fs.rmSync(path)],
  ["emptied", (path) => fs.writeFileSync(path, "")],
  ["edited", (path) => fs.writeFileSync(path, fs.readFileSync(path, "utf8").replaceAll('"seq":3', '"seq":2'))],
])("an anchor that is %s to hide a cut is found, and still is once it is made anew", async (_, damage) => {
  const home = makeHome();
  await home.fill(3);
  home.setLines(home.lines().slice(0, 2));
  damage(`${home.folder}.anchor`);
  expect(home.verify().problems).toMatchObject([{ kind: "anchorLost" }]);
  await home.fill(2);
  expect(home.verify().problems).toMatchObject([{ kind: "anchorLost", record: 3 }]);
});

test("a flood of damage gives a bounded report", async () => {
  const home = makeHome();
  await home.fill(1);
  fs.appendFileSync(home.file(), `${"x".repeat(2 ** 20)}${"\n".repeat(1000)}`);
  expect(home.verify().problems).toHaveLength(100);
});

test("any change to the records is found, whatever is written later, and no crash is taken for one", async () => {
  const changes: ((bytes: Buffer, lines: string[], at: number, by: number) => Buffer | string[])[] = [
    (bytes, _, at, by) => Buffer.from(bytes.map((byte, index) => (index === at % bytes.length ? byte ^ by : byte))),
    (bytes, _, at) => bytes.subarray(0, at % bytes.length),
    (bytes, _, at, by) =>
      Buffer.concat([bytes.subarray(0, at % bytes.length), bytes.subarray((at % bytes.length) + by)]),
    (_, lines, at, by) => lines.toSpliced(at % lines.length, by),
    (_, lines, at, by) => lines.toSpliced(at % lines.length, 0, lines[by % lines.length]!),
    (_, lines, at) => lines.with(at % lines.length, reseal(lines[at % lines.length]!)),
    (_, lines) => lines.toReversed(),
  ];
  const scenario = fc.record({
    files: fc.array(fc.integer({ min: 2, max: 5 }), { minLength: 1, maxLength: 3 }),
    subject: fc.string({ unit: "grapheme" }),
    which: fc.nat(),
    how: fc.constantFrom(...changes),
    at: fc.nat(),
    by: fc.integer({ min: 1, max: 255 }),
  });
  const property = fc.asyncProperty(scenario, async ({ files, subject, which, how, at, by }) => {
    const home = new Home();
    try {
      for (const count of files) {
        await home.fill(count, { subject });
        if (files.length > 1) home.tear();
      }
      expect(home.verify().problems).toEqual([]);
      const file = 1 + (which % files.length);
      const lines = home.lines(file);
      const changed = how(Buffer.from(`${lines.join("\n")}\n`), lines, at, by);
      if (Array.isArray(changed)) home.setLines(changed, file);
      else fs.writeFileSync(home.file(file), changed);
      expect(home.verify().ok).toBe(false);
      await home.fill(2);
      expect(home.verify().ok).toBe(false);
    } finally {
      await home.destroy();
    }
  });
  await fc.assert(property, { seed: 20261225, numRuns: 200 });
});
