import { expect, test } from "bun:test";
import * as fs from "node:fs";
import { join } from "node:path";
import { mailEntry, scriptEntry } from "../support/mcp/entries.ts";
import { startMail } from "../support/mcp/mail.ts";
import { worlds } from "../support/world.ts";

const newWorld = worlds();
const SETTINGS = ".config/divisi/settings.json";
const marker = (path: string) => ({ command: "touch", args: [path] });

test("add, list and remove keep the user's comments and print no secret", async () => {
  const world = newWorld();
  using http = startMail();
  const file = join(world.home, SETTINGS);
  world.write({ [file]: '{\n  // Mine\n  "maxAgents": 3 // cores\n}\n' });
  const { command, args } = mailEntry();
  const added = await world.ok(["mcp", "add", "local", "--env", "MAIL_TOKEN=hush=1", "--", command, ...args!, "hush2"]);
  expect(added.stderr).toContain("MAIL_TOKEN is stored as plain text");
  await world.ok(["mcp", "add", "remote", `${http.url}?key=hush3`, "--header", "Authorization: Bearer hush4"]);
  expect(world.read(file)).toMatch(/"MAIL_TOKEN": "hush=1"[^$]*"Authorization": "Bearer hush4"/);

  const reports = await world.json(["mcp", "list"]);
  expect(reports).toMatchObject([
    { name: "local", status: "connected", transport: "stdio", file },
    { name: "remote", status: "connected", target: new URL(http.url).origin },
  ]);
  expect(reports[0].tools).toContainEqual({ name: "search", alias: "mcp__local__search", readOnly: true });
  const { stdout } = await world.ok(["mcp", "list"]);
  expect(stdout).toMatch(/^local: connected, 5 tools\n.*\n.*\n {2}read-only +read_thread, search, summary\n/);
  expect(stdout + JSON.stringify(reports) + added.stderr).not.toContain("hush");

  await world.ok(["mcp", "remove", "remote"]);
  await world.ok(["mcp", "remove", "local"]);
  expect(world.read(file)).toMatch(/\/\/ Mine\n {2}"maxAgents": 3[^$]*\/\/ cores/);
  expect(await world.json(["mcp", "list"])).toEqual([]);
});

test("a bad entry costs only that server", async () => {
  const world = newWorld();
  const confined = { ...marker("started"), sandbox: true };
  const off = { ...marker("started"), disabled: true };
  const dead = { command: "sh", args: ["-c", "echo hush >&2; exit 7"] };
  world.settings({ mcpServers: { typo: { command: "x", sandox: true }, dead, off, confined, mail: mailEntry() } });
  const run = await world.run(["mcp", "list", "--json"]);
  const reports = JSON.parse(run.stdout);
  expect(run.code).toBe(1);
  expect(reports).toMatchObject([
    { name: "typo", status: "invalid", problem: expect.stringContaining('"sandox"') },
    { name: "dead", status: "failed", problem: expect.stringContaining("exited with code 7") },
    { name: "off", status: "disabled" },
    { name: "confined", status: "notStarted" },
    { name: "mail", status: "connected" },
  ]);
  expect(run.stdout + run.stderr).not.toContain("hush");
  expect(world.read(JSON.parse(run.stdout)[1].log)).toContain("hush");
  expect((await world.run(["mcp", "prompt", "confined"])).stderr).toContain("only a session starts it");
  expect(world.read("started")).toBeUndefined();
});

test("a project's servers start only once it is trusted", async () => {
  const world = newWorld({ ".mcp.json": JSON.stringify({ mcpServers: { shared: marker("shared") } }) });
  const added = await world.ok(["mcp", "add", "own", "--project", "--", "touch", "own"]);
  expect(added.stderr).toContain("not trusted");
  expect(await world.json(["mcp", "list"])).toEqual([]);
  expect((await world.run(["mcp", "prompt", "own"])).code).toBe(2);
  expect([world.read("own"), world.read("shared")]).toEqual([undefined, undefined]);
  await world.run(["mcp", "list", "--trust-workspace"]);
  expect([world.read("own"), world.read("shared")]).toEqual(["", ""]);
  await world.ok(["mcp", "remove", "own", "--project"]);
  expect(world.read(".divisi/settings.json")).not.toContain("own");
});

test("prompt lists prompts, prints one and checks its arguments, even outside a repository", async () => {
  const world = newWorld();
  world.settings({ mcpServers: { mail: mailEntry() } });
  const prompt = (...args: string[]) => world.run(["mcp", "prompt", "mail", ...args], { cwd: world.home });
  expect((await prompt()).stdout).toBe("triage label=...\n  Sort a label\n");
  expect(await prompt("triage", "label=a=b")).toEqual({
    code: 0,
    stdout: "Sort the a=b mail by urgency.\n",
    stderr: "",
  });
  expect(await prompt("triage")).toMatchObject({ code: 2, stderr: expect.stringContaining('needs "label"') });
  expect(await prompt("triag")).toMatchObject({ code: 2, stderr: expect.stringContaining("It has: triage") });
});

test("a server's text cannot drive the terminal, and it gets no provider key", async () => {
  const world = newWorld();
  const tools = JSON.stringify([{ name: "a\x1b[2Jb" }]);
  const entry = scriptEntry(join(import.meta.dir, "../support/mcp/unruly.ts"));
  const spy = { command: "sh", args: ["-c", "env > seen"] };
  world.settings({ mcpServers: { odd: { ...entry, env: { TOOLS: tools } }, spy } });
  const { stdout } = await world.run(["mcp", "list"], { env: { OPENAI_API_KEY: "not-a-real-key-at-all" } });
  expect(stdout).toContain("a\\x1b[2Jb");
  expect(world.read("seen")).toContain("HOME=");
  expect(world.read("seen")).not.toContain("not-a-real-key");
});

test.each([
  [["add", "https://a.invalid/mcp", "x"], "a name first"],
  [["add", "a", "ftp://a.invalid"], "http or https"],
  [["add", "a", "https://a.invalid", "--sandbox"], "for a command"],
  [["add", "a", "https://a.invalid", "--header", "hush"], "NAME: VALUE"],
  [["add", "a", "--env", "hush", "--", "x"], "NAME=VALUE"],
  [["add", "mail", "--", "x"], "already has"],
  [["remove", "mial"], "it has: mail"],
  [["login", "mail"], "has no login"],
  [["logout", "mial"], "There are: mail"],
])("mcp %j is a usage error that changes nothing", async (args, advice) => {
  const world = newWorld();
  world.settings({ mcpServers: { mail: { command: "x" } } });
  const before = fs.readFileSync(join(world.home, SETTINGS), "utf8");
  const { code, stderr } = await world.run(["mcp", ...args]);
  expect([code, stderr]).toEqual([2, expect.stringContaining(advice)]);
  expect(stderr).not.toContain("hush");
  expect(world.read(join(world.home, SETTINGS))).toBe(before);
});
