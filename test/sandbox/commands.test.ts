import { describe, expect, test } from "bun:test";
import * as fs from "node:fs";
import { locate } from "../../src/sandbox/view.ts";
import { bash, call, resultsOf, solo } from "../support/script.ts";
import { eventually, hasSandbox, worlds } from "../support/world.ts";
import { runIn, sessions } from "../workspace/harness.ts";
import { sleeper } from "./processes.ts";

const open = sessions();
const makeWorld = worlds();
/** Leaves the process group, where the system has a command for that. */
const SETSID = Bun.which("setsid") ? "setsid" : "";

describe.each([
  { mode: "sandbox", confined: true, flags: [] as string[] },
  { mode: "no sandbox", confined: false, flags: ["--no-sandbox"] },
])("$mode", ({ confined, flags }) => {
  const testHere = test.skipIf(confined && !hasSandbox);
  const home = async (world = makeWorld()) => (await open(world, confined)).home();

  testHere("nothing waits for input, a pager, an editor or a terminal", async () => {
    const world = makeWorld();
    for (const key of ["core.pager", "core.editor"]) world.git("config", key, "sleep 999;:");
    const workspace = await home(world);
    expect(await runIn(workspace, "cat")).toMatchObject({ ending: 0, output: "" });
    expect(await runIn(workspace, "git -p log --format=%s")).toMatchObject({ ending: 0, output: "Work\n" });
    expect(await runIn(workspace, "git commit --allow-empty")).toMatchObject({ ending: 1 });
    expect(await runIn(workspace, "read line < /dev/tty")).toMatchObject({ ending: 1 });
  });

  testHere("a background server lets the call return, and is listed and stoppable", async () => {
    const world = makeWorld();
    const quiet = sleeper();
    const counts: number[] = [];
    const counted = (args: object) => async () => {
      counts.push(quiet.count());
      return call("jobs", args);
    };
    const start = bash(`${quiet.command} & while :; do echo tick; sleep 0.05; done & echo started`);
    const server = world.model(solo(start, counted({}), counted({ stop: 1 }), counted({})));
    await world.ok(["exec", ...flags, "go"]);
    expect(resultsOf(server).join("\n")).toMatch(/started.*Job 1 is still running.*Job 1: sleep.*Stopped job 1/s);
    expect(counts).toEqual([1, 1, 0]);
  });

  testHere("cancelling kills a grandchild that ignores SIGTERM, and keeps the output", async () => {
    const { command, count } = sleeper();
    const controller = new AbortController();
    const script = `echo partial; trap '' TERM; (${SETSID} ${command} &); ${command}`;
    const running = runIn(await home(), script, { signal: controller.signal });
    await eventually(() => count() === 2);
    controller.abort();
    expect(await running).toMatchObject({ ending: "cancelled", output: expect.stringContaining("partial") });
    await eventually(() => count() === 0);
  });

  testHere(
    "endless output is capped everywhere, and the timeout still kills it and a stubborn grandchild",
    async () => {
      const workspace = await home();
      const options = { timeoutMs: 1000, spillOverChars: 1000 };
      const { command, count } = sleeper();
      const script = `trap '' TERM; (${SETSID} ${command} &); echo first; yes`;
      const { ending, output, spill } = await runIn(workspace, script, options);
      expect(ending).toBe("timeout");
      expect(output).toMatch(/^first\ny\n.*left out.*y\s*$/s);
      expect(output.length).toBeLessThan(140_000);
      expect(fs.statSync(locate(workspace.view, spill?.path ?? "").hostPath).size).toBeLessThanOrEqual(8 * 1024 * 1024);
      await eventually(() => count() === 0);
    },
  );

  testHere("commands do not outlive a Divisi that is killed", async () => {
    const world = makeWorld();
    const { command, count } = sleeper();
    world.model(solo(bash(`${SETSID} ${command} >/dev/null 2>&1 &`), bash(`env -i ${command} & ${command}`)));
    const { child } = world.start(["exec", ...flags, "go"]);
    await eventually(() => count() === 3);
    child.kill("SIGKILL");
    await eventually(() => count() === 0);
    expect(count()).toBe(0);
  });
});

test("colour is stripped from output, not turned off in the environment that tests see", async () => {
  const home = (await open(makeWorld())).home();
  expect((await runIn(home, "printf '\\033[31mred\\033[0m%s' $NO_COLOR")).output).toBe("red");
});

test("the model gets both ends of long output, and the log stays small", async () => {
  const world = makeWorld();
  const server = world.model(solo(bash("seq 3000000")));
  await world.ok(["exec", "go"]);
  expect(resultsOf(server)[0]).toMatch(/^1\n2\n.*\n3000000\n\[The first 8 MB of the output is in /s);
  expect(JSON.stringify(await world.events()).length).toBeLessThan(100_000);
});

test("long output is never cut inside an emoji", async () => {
  const world = makeWorld({ emoji: "😀".repeat(100_000) });
  // The padding moves both cuts by one byte, and by one half of a surrogate pair.
  const server = world.model(solo(bash("cat emoji"), bash("printf a; cat emoji; printf a")));
  await world.ok(["exec", "go"]);
  expect(resultsOf(server)).toEqual(Array(2).fill(expect.stringMatching(/^a?(😀)+\n\[.*left out.*\]\n(😀)+a?\n/u)));
});

test("commands go on when their folder is replaced by a link, and nothing is made where that leads", async () => {
  const world = makeWorld({ "sub/a": "" });
  const server = world.model(solo(bash(`cd ..; mv sub old; ln -s ${world.root}/outside sub`), bash("pwd")));
  await world.ok(["exec", "go"], { cwd: world.path("sub") });
  expect(resultsOf(server)[1]).toBe(world.repo);
  expect(fs.existsSync(`${world.root}/outside`)).toBe(false);
});
