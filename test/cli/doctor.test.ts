import { expect, test } from "bun:test";
import { solo } from "../support/script.ts";
import { worlds } from "../support/world.ts";

const makeWorld = worlds();
const failuresIn = (report: string) => report.match(/(?<=^FAIL )\w+/gm) ?? [];

test("doctor passes a sound set-up after one small request", async () => {
  const world = makeWorld();
  const server = world.model(solo());
  const { stdout } = await world.ok(["doctor"]);
  expect(stdout).toMatch(/^ok +git .*ok +settings .*ok +sandbox .*ok +model +compat\/scripted answered/s);
  expect(server.requests.map(({ tools }) => tools)).toEqual([[]]);
});

test("doctor reports every problem at once, each with its remedy", async () => {
  const world = makeWorld();
  world.settings({ modle: "x" });
  const { code, stdout } = await world.run(["doctor"], { cwd: world.home });
  expect(code).toBe(3);
  expect(failuresIn(stdout)).toEqual(["repository", "settings", "model"]);
  expect(stdout).toMatch(/git init.*line 1: "modle".*ANTHROPIC_API_KEY/s);
});

test("doctor finds a key that the provider refuses", async () => {
  const world = makeWorld();
  world.model(() => Response.json({ error: { message: "Bad key" } }, { status: 401 }));
  const { code, stdout } = await world.run(["doctor"], { env: { DIVISI_API_KEY: "wrong-key" } });
  expect([code, failuresIn(stdout)]).toEqual([3, ["model"]]);
  expect(stdout).toContain("DIVISI_API_KEY");
});

test("doctor names the checks and the MCP servers, and says that it did not try them", async () => {
  const world = makeWorld({ "package.json": '{ "scripts": { "test": "node t.js" } }' });
  world.model(() => ({ text: "ok" }));
  world.settings({ mcpServers: { notes: { command: "nosuchcmd" } } });
  expect((await world.ok(["doctor"])).stdout).toMatch(/checks +not run here: npm.*mcp +not tried here: notes/s);
});
