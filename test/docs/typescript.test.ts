/** Each `ts` block is type-checked against the SDK, as a module of its own. */
import { expect, test } from "bun:test";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { CHECKOUT, worlds } from "../support/world.ts";
import { blocksOf, PAGES } from "./pages.ts";

const makeWorld = worlds();

/** What a block may use without declaring it: imports, an earlier block's values, and the reader's own functions. */
const GIVEN = `
import type * as sdk from "divisi/sdk";
declare global {
  const startHost: typeof sdk.startHost, tool: typeof sdk.tool, z: typeof import("zod").z;
  const host: sdk.Host, session: sdk.Session, signal: AbortSignal;
  const tools: sdk.Handlers["tools"], onApproval: sdk.Handlers["onApproval"], onQuestion: sdk.Handlers["onQuestion"];
  function lookUpOwner(path: string, signal: AbortSignal): Promise<string>;
  function askSomeone(text: string, options: readonly string[]): Promise<string>;
}`;
const SLIP = '// @ts-expect-error: the types are in force\nsession.run("Go", { signl: signal });';

test("the ts blocks type-check", async () => {
  const blocks = PAGES.flatMap((page) =>
    blocksOf(page, /^(ts|typescript)$/).map((block, index) => [`${page}.${index + 1}.ts`, block]),
  );
  expect(blocks).not.toEqual([]);
  const config = {
    extends: join(CHECKOUT, "tsconfig.json"),
    compilerOptions: { moduleDetection: "force", paths: { "divisi/sdk": [join(CHECKOUT, "src/sdk/index.ts")] } },
    include: ["**/*.ts"],
    exclude: ["node_modules"],
  };
  const world = makeWorld({
    ...Object.fromEntries(blocks),
    "given.ts": GIVEN,
    "slip.ts": SLIP,
    "tsconfig.json": JSON.stringify(config),
  });
  symlinkSync(join(CHECKOUT, "node_modules"), world.path("node_modules"));
  const { exitCode, stdout } = await Bun.$`node_modules/.bin/tsc`.cwd(world.repo).env(world.env).nothrow().quiet();
  expect([stdout.toString(), exitCode]).toEqual(["", 0]);
});
