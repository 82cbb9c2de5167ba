import { expect, test } from "bun:test";
import * as fs from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { aliasOf } from "../../src/mcp/aliases.ts";
import { mailEntry } from "../support/mcp/entries.ts";
import { eventually } from "../support/world.ts";
import { callOnce, never, type Rig, rigs, textOf } from "./harness.ts";
import { received, unruly } from "./unruly.ts";

const newRig = rigs();
const listing = (...tools: unknown[]) => ({ TOOLS: JSON.stringify(tools) });
const offered = async (rig: Rig, waitMs = 0, caller = rig.caller()) =>
  (await rig.servers.offer("it", caller, waitMs, never))?.tools.map(({ name }) => name);

test("a cached list is offered while the server starts behind, and a call waits for it", async () => {
  const rig = newRig();
  const gate = join(rig.home, "gate");
  const it = unruly({ ...listing({ name: "hello", inputSchema: { properties: { b: {}, a: {} } } }), GATE: gate });
  rig.open({ it });
  expect(await offered(rig, 20)).toBeUndefined();
  fs.writeFileSync(gate, "");
  const live = await rig.servers.offer("it", rig.caller(), 60_000, never);
  fs.rmSync(gate);

  rig.open({ it });
  expect(JSON.stringify(await rig.servers.offer("it", rig.caller(), 60_000, never))).toBe(JSON.stringify(live));
  await eventually(() => rig.launches.length === 2);
  const call = rig.call("it", "hello");
  fs.writeFileSync(gate, "");
  expect(textOf(await call)).toStartWith("hello");
  expect(rig.launches).toHaveLength(2);
});

test("answering from the cache does not load the SDK", async () => {
  const it = mailEntry({ extraTools: 200 });
  const rig = newRig().open({ it });
  await rig.tools("it");
  const output = await Bun.spawn(callOnce(rig.home, it), { env: {} }).stdout.json();
  expect(output).toEqual({ tools: 205, hasSdk: false });
});

test("another credential or other settings do not share a cached list, and the cache holds no secret", async () => {
  const it = mailEntry({ token: "hush" });
  const rig = newRig().open({ it });
  await rig.tools("it");
  expect(await offered(rig.open({ it }))).toHaveLength(5);
  expect(await offered(rig, 0, rig.caller("lead", { env: { MAIL_TOKEN: "other" } }))).toBeUndefined();
  expect(await offered(rig.open({ it: mailEntry() }))).toBeUndefined();
  const folder = join(rig.folders.cache, "mcp");
  for (const file of fs.readdirSync(folder)) expect(fs.readFileSync(join(folder, file), "utf8")).not.toContain("hush");
});

test.each(["", '{"tools":[{"name":', '{"tools":[{"name":1}],"hasResources":true}', "null"])(
  "a cache damaged to %j is ignored and replaced",
  async (damage) => {
    const it = unruly(listing({ name: "hello" }));
    const rig = newRig().open({ it });
    await rig.tools("it");
    const folder = join(rig.folders.cache, "mcp");
    fs.writeFileSync(join(folder, fs.readdirSync(folder)[0]!), damage);
    expect(await offered(rig.open({ it }), 60_000)).toEqual(["hello"]);
    expect(await offered(rig.open({ it }))).toEqual(["hello"]);
  },
);

test("a changed list is fetched unasked, and the live offer never comes from the cache", async () => {
  const it = unruly(listing({ name: "grow" }));
  const rig = newRig().open({ it });
  await rig.call("it", "grow");
  await eventually(async () => (await offered(rig))?.includes("grown"));
  expect(await offered(rig.open({ it }))).toEqual(["grow", "grown"]);
  expect((await rig.tools("it")).map(({ name }) => name)).toEqual(["grow"]);
  await rig.call("it", "grow");
  expect(await rig.tools("it")).toHaveLength(2);
});

test("pages are followed, but not for ever", async () => {
  const rig = newRig();
  const record = join(rig.home, "record");
  const five = listing(...[..."abcde"].map((name) => ({ name })));
  rig.open({ paged: unruly(five), endless: unruly({ ...five, ENDLESS: "1", RECORD: record }) });
  expect(await rig.tools("paged")).toHaveLength(5);
  expect(rig.warnings).toEqual([]);
  expect(await rig.tools("endless")).toHaveLength(5);
  expect(received(record, "tools/list")).toHaveLength(100);
  expect(rig.warnings).toEqual([expect.stringContaining("too many tools")]);
});

test("a tool that cannot be adapted is disabled by name, and the others work", async () => {
  const tools = listing(
    { name: "remote", inputSchema: { $ref: "https://schemas.invalid/a.json" } },
    { name: "scalar", inputSchema: { type: "string" } },
    { name: "twice", annotations: { readOnlyHint: true } },
    { name: "twice" },
    { name: "either", inputSchema: { oneOf: [{ properties: { a: { type: "array" } } }] } },
    { name: "wordy", description: "x".repeat(50_000), annotations: { readOnlyHint: "yes" } },
    null,
  );
  const rig = newRig().open({ it: unruly(tools) });
  expect(await rig.tools("it")).toMatchObject([
    { name: "either" },
    { name: "wordy", description: "x".repeat(2000), readOnly: false },
  ]);
  expect(rig.warnings.map((text) => /tool "(\w+)" is disabled/.exec(text)?.[1])).toEqual(["remote", "scalar", "twice"]);
  expect(textOf(await rig.call("it", "either"))).toStartWith("either");
});

test("names with dots or a long common start get distinct aliases that route to the right tool", async () => {
  const names = ["a.b", "a_b", "a/b", `${"x".repeat(70)}1`, `${"x".repeat(70)}2`, "検索"];
  const rig = newRig().open({ it: unruly(listing(...names.map((name) => ({ name })))) });
  const tools = await rig.tools("it");
  expect(new Set(tools.map(({ alias }) => alias)).size).toBe(names.length);
  expect(tools.find(({ name }) => name === "a_b")?.alias).toBe("mcp__it__a_b");
  for (const tool of tools) {
    expect(tool.alias).toMatch(/^mcp__it__[\w-]{1,55}$/);
    expect(textOf(await rig.servers.call(tool, {}, rig.caller(), never))).toStartWith(`${tool.name} `);
  }
});

test("a made-up alias is the same in every release, and no tool can be named after it", () => {
  expect(aliasOf("it", "a.b", ["it"])).toMatchInlineSnapshot(`"mcp__it__a_b--421e141f5ebb"`);
  const taken = aliasOf("it", "a.b", ["it"]);
  expect(aliasOf("it", taken.slice("mcp__it__".length), ["it"])).not.toBe(taken);
});

test("aliases are legal and distinct across servers", () => {
  const name = fc.string({ unit: fc.constantFrom("a", "_", "__", ".", "y".repeat(30)), minLength: 1, maxLength: 3 });
  const names = fc.uniqueArray(name, { maxLength: 20 });
  fc.assert(
    fc.property(names, names, (servers, tools) => {
      const aliases = servers.flatMap((server) => tools.map((tool) => aliasOf(server, tool, servers)));
      expect(new Set(aliases.filter((alias) => /^mcp__[\w-]{1,59}$/.test(alias))).size).toBe(aliases.length);
    }),
    { seed: 1 },
  );
});
