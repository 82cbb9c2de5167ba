import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import manifest from "../../package.json";
import { noticeOf, thirdPartyNotices } from "../../scripts/notices.ts";
import { CHECKOUT, worlds } from "../support/world.ts";

const makeWorld = worlds();

test("a binary's notices cover every dependency, theirs too, and no tool of development", async () => {
  const notices = await thirdPartyNotices("binary");
  const missing = Object.entries(manifest.dependencies).filter((each) => !notices.includes(`\n${each.join(" ")} (`));
  expect(missing).toEqual([]);
  expect(notices).toContain(readFileSync(join(CHECKOUT, "node_modules/fast-uri/LICENSE"), "utf8").trim());
  for (const name of [`\nBun ${Bun.version}\n`, "JavaScriptCore", "\nripgrep: ", "tree-sitter-rust", "models.dev"])
    expect(notices).toContain(name);
  for (const name of ["fast-check", "tree-sitter-ruby", CHECKOUT]) expect(notices).not.toContain(name);
});

test("a package without a licence file is named with what it declares, and one that declares none stops the build", () => {
  const world = makeWorld({
    "both/package.json": '{ "name": "both", "version": "1.0.0" }',
    "both/LICENSE.md": "Terms",
    "both/NOTICE": "Credit",
    "bare/package.json": '{ "name": "bare", "version": "1.0.0", "license": "MIT", "author": { "name": "Ann" } }',
    "none/package.json": '{ "name": "none", "version": "1.0.0" }',
  });
  expect(noticeOf(world.path("both")).text).toBe("Terms\n\nCredit");
  expect(noticeOf(world.path("bare")).text).toMatch(/declares MIT.\nAuthor: Ann$/);
  expect(() => noticeOf(world.path("none"))).toThrow("states no licence");
});
