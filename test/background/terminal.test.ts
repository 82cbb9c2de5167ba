import { expect, test } from "bun:test";
import { gate } from "../protocol/harness.ts";
import { bash, merge, resultsOf, solo, spawn, team, wait, write } from "../support/script.ts";
import { DIVISI, eventually } from "../support/world.ts";
import { ctrl, KEY, terminals } from "../tui/terminal.ts";
import { attach, detach, killHost } from "./support.ts";

const { makeWorld, launch, open } = terminals();
const NAMES = ["a", "b", "c", "d"];
/** Longer than a new dialog ignores Enter. */
const READING_MS = 500;

test("four children outlive the terminal and a killed host, and their work is finished on attaching", async () => {
  const world = makeWorld();
  world.write({ "mine.txt": "uncommitted\n" });
  const before = world.gitState();
  const [inTerminal, inHost] = [gate(bash("echo second >> $(ls *.part)")), gate("Done.")];
  const steps = (name: string) => [bash(`echo first >> ${name}.part`), inTerminal.step, inHost.step];
  const children = Object.fromEntries(NAMES.map((name) => [name, steps(name)]));
  const model = world.model(
    team({ lead: [spawn(...NAMES), wait(), merge(...NAMES), "All four landed."], ...children }),
  );
  const terminal = await open(world, { args: ["--max-agents", "4", "--check", "test -f mine.txt"] });
  const haveDone = (count: number) => eventually(() => NAMES.every((name) => resultsOf(model, name).length === count));
  terminal.submit("Split it four ways");
  await haveDone(1);
  terminal.submit("/detach");
  expect(await terminal.child.exited).toBe(0);
  await terminal.sees("divisi attach");
  terminal.child.terminal?.close();
  inTerminal.open();
  await haveDone(2);
  await killHost(world);
  inHost.open();
  const [{ id }] = await world.json(["sessions"]);
  const events = await attach(world, id);
  expect(events[0]).toMatchObject({ type: "turn.started", prompt: "Split it four ways" });
  expect(events.at(-1)).toMatchObject({
    outcome: "completed",
    answer: "All four landed.",
    checks: { status: "passed" },
  });
  for (const name of NAMES) expect(world.read(`${name}.part`)).toBe("first\nsecond\n");
  expect([world.read("mine.txt"), world.gitState()]).toEqual(["uncommitted\n", before]);
  await world.ok(["replay", id]);
});

test("two terminals share a session: each sees what waits, the first answer wins, and leaving stops nothing", async () => {
  const world = makeWorld();
  const pause = gate("The end.");
  world.model(solo({ text: "About to tidy.", ...bash("git clean -f") }, pause.step));
  const id = await detach(world, ["Tidy up", "--trust-workspace"]);
  const [one, two] = [1, 2].map(() => launch(world, { args: ["attach", id] }));
  for (const each of [one!, two!]) await each.sees("About to tidy.", "$ git clean -f");
  await Bun.sleep(READING_MS);
  one!.type(KEY.enter);
  await two!.loses("wants to run a command");
  await two!.sees("allowed git clean -f", "background");
  expect(two!.history).toMatch(/^· .*allowed git clean -f/m);
  one!.type(ctrl("c"), ctrl("c"));
  expect(await one!.child.exited).toBe(0);
  pause.open();
  await two!.settles("The end.");
  expect(two!.history.split("About to tidy.")).toHaveLength(2);
});

test("/share moves a session to the background, and a teammate joins by link, asks, and drives", async () => {
  const world = makeWorld();
  world.model(solo("Hello there.", write("guest.txt", "x"), "Written for the guest."));
  const owner = await open(world, { cols: 120 });
  owner.submit("Hi");
  await owner.settles("Hello there.");
  owner.submit("/share");
  await owner.sees("Watcher's link", "--revoke");
  const link = owner.history.match(/http:\S+/g)![1]!;
  const guest = await open(world, { command: [DIVISI, "attach", link, "--as", "Reviewer"], env: { HOME: world.root } });
  await guest.sees("Hello there.", "/control asks to drive");
  guest.submit("Write a file");
  await guest.sees("You are watching", "› Write a file");
  guest.type(ctrl("c"));
  guest.submit("/control");
  await owner.sees("Reviewer (guest) asks for control");
  owner.submit("/control");
  await owner.sees("Give control to Reviewer");
  owner.type(KEY.enter);
  await guest.sees("gave control to Reviewer");
  guest.submit("Write a file");
  await owner.sees("from Reviewer (guest)", "Written for the guest.", "Reviewer (guest) drives");
  await world.ok(["share", "--revoke"]);
  expect(await guest.child.exited).toBe(1);
  await guest.sees("This link was revoked");
  await owner.sees("the owner drives again");
});

test("/detach lets a running command end, though the terminal is closed meanwhile", async () => {
  const world = makeWorld();
  const model = world.model(solo(bash("touch begun; until [ -e go ]; do sleep 0.05; done; echo built"), "Over."));
  const terminal = await open(world);
  terminal.submit("Build it");
  await eventually(() => world.read("begun") !== undefined);
  terminal.submit("/detach");
  await terminal.sees("once its running commands end");
  terminal.child.terminal?.close();
  terminal.child.kill("SIGHUP");
  await Bun.sleep(READING_MS);
  world.write({ go: "" });
  await eventually(() => resultsOf(model).length === 1);
  expect(resultsOf(model)).toEqual(["built"]);
});

test("an attached terminal follows its session to a new process", async () => {
  const world = makeWorld();
  const first = gate("One.");
  world.model(solo(first.step, "Two."));
  const id = await detach(world, ["Go", "--trust-workspace"]);
  const terminal = launch(world, { args: ["attach", id] });
  await terminal.sees("esc stops");
  first.open();
  await terminal.settles("One.");
  await detach(world, ["--resume", id, "More", "--max-steps", "5"]);
  await terminal.settles("Two.");
  expect(terminal.child.exitCode).toBeNull();
});
