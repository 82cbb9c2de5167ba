import { expect, test } from "bun:test";
import * as fs from "node:fs";
import { join } from "node:path";
import { CHECKOUT } from "../support/world.ts";

/** A text that opens a call's arguments and is followed by a function, whatever the test function is called there. */
const TITLE = /\(\s*(["`])((?:(?!\1).)*)\1,\s*(?:async )?\(/g;
/** A file, and the parts of titles that follow it. */
const CITATION = /`([\w/-]+)` ((?:"[^"]+"(?:, )?)+)/g;

function titlesIn(name: string): string[] {
  const path = join(CHECKOUT, "test", `${name}.test.ts`);
  return fs.existsSync(path) ? [...fs.readFileSync(path, "utf8").matchAll(TITLE)].map((match) => match[2]!) : [];
}

test("every row of docs/failure-modes.md names tests, and each of them exists", () => {
  const page = fs.readFileSync(join(CHECKOUT, "docs/failure-modes.md"), "utf8");
  const cells = [...page.matchAll(/^\|.*\|([^|]*)\|$/gm)].map((row) => row[1]!.trim());
  const rows = cells.filter((cell) => !/^(Tests|-+)$/.test(cell));
  expect(rows.length).toBeGreaterThan(0);
  expect(rows.filter((cell) => !cell || /[^; ]/.test(cell.replace(CITATION, "")))).toEqual([]);

  const missing = [...rows.join("\n").matchAll(CITATION)].flatMap(([, name = "", parts = ""]) => {
    const titles = titlesIn(name);
    const cited: string[] = JSON.parse(`[${parts}]`);
    return cited.filter((part) => !titles.some((title) => title.includes(part))).map((part) => `${name}: ${part}`);
  });
  expect(missing).toEqual([]);
});
