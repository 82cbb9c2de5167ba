// biome-ignore-all lint/suspicious/noTemplateCurlyInString: settings name variables this way
import { expect, test } from "bun:test";
import * as fs from "node:fs";
import { join } from "node:path";
import { everythingEntry, filesystemEntry, mailEntry } from "../support/mcp/entries.ts";
import { callsIn, MESSAGES, startMail } from "../support/mcp/mail.ts";
import { failureOf, never, rigs, textOf } from "./harness.ts";

const newRig = rigs();

test.each(["stdio", "http", "http, 2026-07-28 only"])("tools, resources and prompts work over %s", async (way) => {
  const rig = newRig();
  using http = startMail({ modernOnly: way.endsWith("only") });
  const { servers } = rig.open({ mail: way === "stdio" ? mailEntry() : { url: http.url } });
  const lead = rig.caller();
  const offer = (await servers.offer("mail", lead, 60_000, never))!;
  expect(rig.warnings).toEqual([]);
  expect(offer).toMatchObject({ hasResources: true, instructions: "Search before you read a thread." });
  expect(offer.tools.map(({ alias, readOnly }) => [alias, readOnly])).toEqual([
    ["mcp__mail__forward", false],
    ["mcp__mail__read_thread", true],
    ["mcp__mail__search", true],
    ["mcp__mail__send", false],
    ["mcp__mail__summary", true],
  ]);
  const found = await rig.call("mail", "search", { query: "invoice" });
  expect(found).toMatchObject({ structured: { messages: [MESSAGES[0]] }, isError: false });
  expect(JSON.parse(textOf(found))).toEqual(found.structured);
  expect(await rig.call("mail", "read_thread", { id: "none" })).toMatchObject({ isError: true });
  expect(await servers.resources("mail", lead, never)).toMatchObject([{ uri: "mail://inbox", isTemplate: false }]);
  expect(textOf(await servers.read("mail", "mail://inbox", lead, never))).toContain("Settlement");
  expect(await servers.read("mail", "mail://none", lead, never)).toMatchObject({ isError: true });
  expect(await servers.prompts("mail", lead, never)).toMatchObject([
    { name: "triage", arguments: [{ name: "label", required: true }] },
  ]);
  expect(await servers.prompt("mail", "triage", { label: "legal" }, lead, never)).toBe(
    "Sort the legal mail by urgency.",
  );
});

test("the reference server's tools all load, and its results become plain blocks", async () => {
  const rig = newRig().open({ everything: everythingEntry() });
  expect((await rig.tools("everything")).map(({ alias }) => alias)).toContain("mcp__everything__get-sum");
  expect(rig.warnings).toEqual([]);
  expect(textOf(await rig.call("everything", "get-sum", { a: 2, b: 40 }))).toContain("42");
  expect((await rig.call("everything", "get-tiny-image")).blocks).toContainEqual({
    type: "binary",
    mediaType: "image/png",
    bytes: expect.any(Number),
  });
  expect((await rig.call("everything", "get-resource-links", { count: 1 })).blocks[1]).toMatchObject({
    type: "link",
    link: { uri: expect.stringContaining("demo://") },
  });
  const resources = await rig.servers.resources("everything", rig.caller(), never);
  expect(new Set(resources.map(({ isTemplate }) => isTemplate))).toEqual(new Set([true, false]));
});

test("ten children each see their own worktree, and leave no process", async () => {
  const rig = newRig();
  // The argument names the lead's folder, as a user's settings would.
  const { root } = rig.caller();
  fs.writeFileSync(join(root, "who.txt"), "lead");
  rig.open({ files: { ...filesystemEntry(root), startSeconds: 100 } });
  const running = () => Bun.spawnSync(["ps", "-Aww", "-o", "args="]).stdout.toString().split(root).length - 1;
  const children = Array.from({ length: 10 }, (_, index) => rig.caller(`child${index}`));
  for (const child of children) fs.writeFileSync(join(child.root, "who.txt"), child.owner);
  const seen = await Promise.all(
    children.map((child) => rig.call("files", "read_text_file", { path: "who.txt" }, child)),
  );
  expect(seen.map(textOf)).toEqual(children.map(({ owner }) => owner));
  expect(running()).toBe(10);
  await Promise.all(children.map(({ owner }) => rig.servers.release(owner)));
  expect(running()).toBe(0);
  expect(rig.launches.map(({ released }) => released)).toEqual(children.map(() => true));
  expect(textOf(await rig.call("files", "read_text_file", { path: "who.txt" }, children[0]))).toBe("child0");
});

test("each owner and each credential has a process of its own", async () => {
  const rig = newRig();
  const record = join(rig.home, "calls");
  rig.open({ mail: { ...mailEntry({ record, token: "${WIDE}" }), sandbox: true } }, { WIDE: "wide", NARROW: "narrow" });
  const narrow = rig.caller("lead", { env: { MAIL_TOKEN: "${NARROW}" } });
  for (const caller of [rig.caller(), narrow, rig.caller("child"), rig.caller()])
    await rig.call("mail", "summary", {}, caller);
  const calls = callsIn(record);
  expect(calls.map(({ token }) => token)).toEqual(["wide", "narrow", "wide", "wide"]);
  expect(calls.map(({ pid }) => calls.findIndex((call) => call.pid === pid))).toEqual([0, 1, 2, 0]);
  expect(rig.launches.map(({ confined }) => confined)).toEqual([true, true, true]);
});

test("a credential's header replaces the server's, however it is spelt", async () => {
  const rig = newRig();
  const record = join(rig.home, "calls");
  using mail = startMail({ record });
  rig.open({ mail: { url: "${URL}", headers: { Authorization: "Bearer wide" } } }, { URL: mail.url });
  await rig.call("mail", "summary", {}, rig.caller("lead", { headers: { authorization: "Bearer narrow" } }));
  await rig.call("mail", "summary");
  expect(callsIn(record).map(({ token }) => token)).toEqual(["narrow", "wide"]);
});

test("a credential of the wrong kind is refused, and never falls back on the server's own", async () => {
  using mail = startMail();
  const rig = newRig().open({ local: mailEntry(), remote: { url: mail.url } });
  expect(await failureOf(rig.tools("local", rig.caller("a", { headers: { a: "b" } })))).toContain('needs "env"');
  expect(await failureOf(rig.tools("remote", rig.caller("a", { env: { A: "b" } })))).toContain('needs "headers"');
});

test("a missing variable or program costs that server, with one warning", async () => {
  const rig = newRig().open({ a: mailEntry({ token: "${UNSET}" }), b: { command: "divisi-no-such-program" } });
  for (const name of ["a", "b", "a", "b"])
    expect(await rig.servers.offer(name, rig.caller(), 60_000, never)).toBeUndefined();
  expect(rig.warnings).toEqual([
    expect.stringMatching(/"a" needs .* UNSET/),
    expect.stringMatching(/"b" .* not found/),
  ]);
});
