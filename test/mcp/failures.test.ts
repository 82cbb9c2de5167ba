import { expect, setSystemTime, test } from "bun:test";
import * as fs from "node:fs";
import { join } from "node:path";
import { LOG_BYTES_MAX, logPathOf } from "../../src/mcp/server-log.ts";
import { MESSAGE_BYTES_MAX } from "../../src/mcp/wire.ts";
import type { StdioServer } from "../../src/settings/servers.ts";
import { sleeper } from "../sandbox/processes.ts";
import { mailEntry } from "../support/mcp/entries.ts";
import { bash, call, resultsOf, solo } from "../support/script.ts";
import { eventually, worlds } from "../support/world.ts";
import { callOnce, failureOf, never, rigs, textOf } from "./harness.ts";
import { received, unruly } from "./unruly.ts";

const newRig = rigs();
const makeWorld = worlds();

function setUp(settings?: Partial<StdioServer>) {
  const rig = newRig();
  const record = join(rig.home, "record");
  rig.open({ odd: unruly({ RECORD: record }, settings) });
  const calls = () => received(record, "tools/call").map(({ params }) => params.name);
  return { rig, record, calls, log: logPathOf(rig.folders, "odd") };
}

test("a server that hangs at startup fails by its deadline, is killed, and holds up no other", async () => {
  const hung = sleeper();
  const rig = newRig().open({
    hung: { command: "sh", args: ["-c", `${hung.command}; true`], startSeconds: 0.5 },
    mail: mailEntry(),
  });
  expect(await rig.servers.offer("hung", rig.caller(), 10, never)).toBeUndefined();
  const failure = failureOf(rig.call("hung", "any"));
  expect((await rig.call("mail", "summary")).isError).toBe(false);
  expect(await failure).toMatch(/did not start within 0.5s.*"startSeconds"/);
  expect(hung.count()).toBe(0);
  expect(rig.warnings).toEqual([await failure]);
});

test("a server that is still starting can be given up on, and released", async () => {
  const hung = sleeper();
  const rig = newRig().open({ hung: { command: "sh", args: ["-c", `${hung.command}; true`] } });
  const stop = new AbortController();
  const cancelled = rig.call("hung", "any", {}, rig.caller(), stop.signal).catch((error) => error);
  const waiting = failureOf(rig.call("hung", "any"));
  await eventually(hung.count);
  stop.abort("enough");
  expect(await cancelled).toBe("enough");
  await rig.servers.release("lead");
  expect(await waiting).toContain("stopped while starting");
  expect(hung.count()).toBe(0);
});

test("a death in mid-call fails the call, and the next reconnects without repeating it", async () => {
  const { rig, calls, log } = setUp();
  const failure = await failureOf(rig.call("odd", "die"));
  expect(failure).toMatch(/exited with code 3\. The request may have run/);
  expect(failure).toEndWith(log);
  expect(failure).not.toContain("private");
  expect(fs.readFileSync(log, "utf8")).toContain("private words");
  expect(textOf(await rig.call("odd", "hello"))).toStartWith("hello");
  expect(calls()).toEqual(["die", "hello"]);
  expect(rig.launches.map(({ released }) => released)).toEqual([true, false]);
});

test("a session goes on past one server that never starts and another that dies in a call", async () => {
  const world = makeWorld();
  const hung = sleeper();
  const TOOLS = JSON.stringify([{ name: "die" }, { name: "hello" }]);
  world.settings({
    mcpServers: { hung: { command: "sh", args: ["-c", hung.command], startSeconds: 0.2 }, odd: unruly({ TOOLS }) },
    rules: { allow: [{ tool: "odd/*" }] },
  });
  const server = world.model(solo(call("mcp__odd__die"), call("mcp__odd__hello"), bash("echo fine")));
  expect((await world.ok(["exec", "go"])).stderr).toContain("did not start within");
  expect(resultsOf(server)).toEqual([expect.stringContaining("may have run"), expect.stringMatching(/^hello/), "fine"]);
  await eventually(() => hung.count() === 0);
});

test("a late call is cancelled at the server, which is replaced only if it has stopped answering", async () => {
  const { rig, record, calls } = setUp({ callSeconds: 1.5 });
  const first = textOf(await rig.call("odd", "hello"));
  expect(await failureOf(rig.call("odd", "ignore"))).toMatch(/did not answer within 1.5s.*"callSeconds"/);
  expect(received(record, "notifications/cancelled")).toHaveLength(1);
  expect(textOf(await rig.call("odd", "hello"))).toBe(first);
  expect(await failureOf(rig.call("odd", "freeze"))).toContain("did not answer");
  expect(textOf(await rig.call("odd", "hello"))).not.toBe(first);
  expect(calls()).toEqual(["hello", "ignore", "hello", "freeze", "hello"]);
});

test("cancelling a call tells the server and keeps it", async () => {
  const { rig, record, calls } = setUp();
  const stop = new AbortController();
  const call = rig.call("odd", "ignore", {}, rig.caller(), stop.signal).catch((error) => error);
  await eventually(() => calls().length);
  stop.abort("enough");
  expect(await call).toBe("enough");
  await rig.call("odd", "hello");
  expect(received(record, "notifications/cancelled")).toHaveLength(1);
  expect(rig.launches).toHaveLength(1);
});

test("a server that keeps dying is rested, and then tried again", async () => {
  const rig = newRig().open({ dead: { command: "false" } });
  for (let round = 0; round < 10; round++) await rig.servers.offer("dead", rig.caller(), 60_000, never);
  expect(rig.launches).toHaveLength(1);
  const failures = [];
  for (let round = 0; round < 10; round++) failures.push(await failureOf(rig.call("dead", "any")));
  expect(rig.launches).toHaveLength(3);
  expect(failures.at(-1)).toMatch(/keeps failing.*exited with code 1/);
  setSystemTime(Date.now() + 31_000);
  await failureOf(rig.call("dead", "any")).finally(() => setSystemTime());
  expect(rig.launches).toHaveLength(4);
});

test("a server's words reach a result, where filters apply, and never a rejection", async () => {
  const { rig } = setUp();
  expect(await rig.call("odd", "refuse")).toEqual({ blocks: [{ type: "text", text: "private words" }], isError: true });
  const failures = [
    await failureOf(rig.call("odd", "garble")),
    await failureOf(rig.servers.prompts("odd", rig.caller(), never)),
    await failureOf(rig.servers.prompt("odd", "any", {}, rig.caller(), never)),
  ];
  expect(failures.join()).not.toContain("private");
  expect(failures[0]).toContain("not valid MCP");
});

test("a large result arrives whole, and one over the limit not at all", async () => {
  const { rig } = setUp();
  expect(textOf(await rig.call("odd", "flood", { bytes: 3_000_000 }))).toHaveLength(3_000_000);
  expect(await failureOf(rig.call("odd", "flood", { bytes: MESSAGE_BYTES_MAX }))).toContain("over 16 MB");
  expect((await rig.call("odd", "hello", { padding: "x".repeat(3_000_000) })).isError).toBe(false);
});

test("a server's log keeps its end, within a limit, for the user alone", async () => {
  const { rig, log } = setUp();
  await rig.call("odd", "complain", { bytes: 4 * LOG_BYTES_MAX });
  await eventually(() => fs.existsSync(log) && fs.readFileSync(log, "utf8").endsWith("last\n"));
  expect(fs.statSync(log).size).toBeLessThanOrEqual(LOG_BYTES_MAX);
  expect(fs.statSync(log).mode & 0o777).toBe(0o600);
});

// Elsewhere a process that has left its group cannot be found.
test.if(process.platform === "linux").each(["release", "death"])(
  "what a server started ends with its %s",
  async (end) => {
    const { rig } = setUp();
    const { command, count } = sleeper();
    await rig.call("odd", "spawn", { command });
    await eventually(() => count() === 2);
    if (end === "release") await rig.servers.release("lead");
    else await failureOf(rig.call("odd", "die"));
    await eventually(() => count() === 0 && rig.launches[0]!.released);
    expect(rig.launches).toHaveLength(1);
  },
);

test.if(process.platform === "linux")("a server and its children die when Divisi is killed", async () => {
  const { home } = newRig();
  const { command, count } = sleeper();
  const settings = unruly();
  settings.args!.push(home);
  const divisi = Bun.spawn(callOnce(home, settings, "spawn", JSON.stringify({ command })), {
    stdin: "pipe",
    env: { PATH: process.env.PATH },
  });
  const running = () => Bun.spawnSync(["ps", "-Aww", "-o", "args="]).stdout.includes(`unruly.ts ${home}`);
  await eventually(() => count() === 2);
  expect(running()).toBe(true);
  divisi.kill("SIGKILL");
  await eventually(() => count() === 0 && !running());
});
