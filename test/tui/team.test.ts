import { expect, test } from "bun:test";
import { call, edit, merge, requestsOf, resultsOf, spawn, team, wait, write } from "../support/script.ts";
import { ctrl, held, KEY, never, type Terminal, terminals } from "./terminal.ts";

const { makeWorld, open } = terminals();
/** Fixed, because the size of a request depends on the machine's paths. */
const usage = { input: 1000, output: 100 };

async function select(terminal: Terminal, name: string) {
  const selected = () => /^❯ . (\S+)/m.exec(terminal.screen)?.[1];
  await terminal.sees("Command centre");
  for (let now = selected(); now !== name; now = selected()) {
    terminal.type(KEY.down);
    await terminal.until(() => selected() !== now);
  }
}

test("four children are steered, paused, stopped and refused from the command centre", async () => {
  const world = makeWorld();
  world.settings({ checks: ["test ! -f broken"], maxAgents: 4 });
  const alpha = held(write("alpha", "a\n"));
  const beta = held(write("beta", "b\n"));
  const script = team({
    lead: [spawn("alpha", "beta", "gamma", "delta"), wait(), merge("alpha", "beta", "delta"), "All over."],
    alpha: [alpha],
    beta: [beta],
    gamma: [never],
    delta: [write("broken", "x\n")],
  });
  const model = world.model(async (request) => ({ ...(await script(request)), usage }));
  const terminal = await open(world, { rows: 30 });
  terminal.submit("Split it");
  await terminal.sees("delta finished", /alpha +thinking/, /beta +thinking/, /gamma +thinking/, "Waiting for its");
  await terminal.loses(/^ {2}\S delta/m);
  expect(terminal.masked).toMatchSnapshot("conversation with the strip");

  terminal.type(ctrl("t"));
  await select(terminal, "alpha");
  terminal.type("s");
  await terminal.sees("Message to alpha");
  terminal.submit("Use tabs");
  await terminal.sees("Sent to alpha.", /beta +working/, /gamma +working/);
  alpha.release();
  await select(terminal, "beta");
  terminal.type("i");
  await terminal.sees(/beta +paused/);
  await select(terminal, "gamma");
  terminal.type("x");
  await terminal.sees("Stopped gamma", /gamma +stopped/, /alpha +finished/);
  expect(terminal.masked).toMatchSnapshot("command centre");
  expect(requestsOf(model, "alpha").at(-1)!.raw).toContain("Use tabs");

  beta.release();
  await select(terminal, "beta");
  terminal.type("s");
  await terminal.sees("Message to beta");
  terminal.submit("Carry on");
  await terminal.sees(/alpha +merged/, /beta +merged/, /delta +refused +checks fail/);
  terminal.type(KEY.escape);
  await terminal.settles("Not merged: delta");
  expect(terminal.masked.slice(terminal.masked.indexOf("✓ alpha merged"))).toMatchSnapshot("merges");
  expect(Object.keys(world.files())).toEqual(["README.md", "alpha", "beta"]);
});

test("a child's transcript and diff are live, and its work is merged or discarded by hand", async () => {
  const world = makeWorld({ two: `${Array.from({ length: 20 }, (_, at) => `line ${at + 1}`).join("\n")}\n` });
  const second = held(edit("two", "line 12", "second"));
  const model = world.model(
    team({
      lead: [spawn("keep", "drop"), wait(), "Yours to merge.", "Still yours."],
      keep: [write("one", "first\n"), second, "Wrote both."],
      drop: [write("unwanted", "x\n")],
    }),
  );
  const terminal = await open(world);
  terminal.submit("Go");
  await terminal.sees("drop finished");
  terminal.type(ctrl("t"));
  await select(terminal, "keep");
  terminal.type(KEY.enter);
  await terminal.sees("keep transcript", "Write one");
  await terminal.until(() => requestsOf(model, "keep").length === 2);
  terminal.type("s");
  await terminal.sees("Message to keep");
  terminal.submit("Mind line 12");
  await terminal.sees("Sent to keep.");
  second.release();
  await terminal.sees("Edit two", "Wrote both.");
  expect(requestsOf(model, "keep")[2]?.messages.at(-1)?.text).toContain("Mind line 12");
  terminal.type("d");
  await terminal.sees("keep diff", "+first", "+second", "finished");
  expect(terminal.masked.replace(/\S+ tokens/, "N tokens")).toMatchSnapshot();
  terminal.type(KEY.escape);
  await terminal.sees(/lead +idle/);
  terminal.type("m");
  await terminal.sees(/keep +merged/, /lead +idle/);
  terminal.type(KEY.escape);
  await terminal.settles("keep merged");
  terminal.type(ctrl("t"));
  await select(terminal, "drop");
  terminal.type("D");
  await terminal.sees("Discard the work of drop?");
  terminal.type(KEY.down, KEY.enter);
  await terminal.sees(/drop +discarded/, "Discarded the work");
  expect(world.files()).toEqual({ one: "first\n", two: expect.stringContaining("second") });
  expect(world.branches()).toEqual([]);
});

test("enter steers the lead out of a wait while its child still works", async () => {
  const world = makeWorld();
  const model = world.model(team({ lead: [spawn("slow"), wait(), "Heard you."], slow: [never] }));
  const terminal = await open(world);
  terminal.submit("Go");
  await terminal.sees("Waiting for its children");
  terminal.submit("Change of plan");
  await terminal.sees("▌ Change of plan", "Heard you.");
  expect(resultsOf(model).at(-1)).toContain("ended early");
});

test("questions say who asks, ring the bell, and wait for a draft to be out of the way", async () => {
  const world = makeWorld();
  const late = held(call("ask_user", { question: "Which name?" }));
  const model = world.model(
    team({
      lead: [call("ask_user", { question: "Which database?", options: ["SQLite", "Postgres"] }), spawn("kid"), wait()],
      kid: [late],
    }),
  );
  const terminal = await open(world);
  terminal.submit("Go");
  await terminal.sees("The lead asks");
  expect(terminal.masked).toMatchSnapshot();
  expect(terminal.bells).toBe(1);
  terminal.type(KEY.down, KEY.enter);
  await terminal.sees("Waiting for its children");
  terminal.type("half a thought");
  await terminal.sees("› half a thought");
  late.release();
  await terminal.sees("kid has a question", "› half a thought");
  terminal.type(ctrl("c"));
  await terminal.sees("kid asks", "Which name?");
  terminal.submit("Call it Ada");
  await terminal.settles("kid finished");
  expect(resultsOf(model)[0]).toBe("The user answered: Postgres");
  expect(resultsOf(model, "kid")).toEqual(["The user answered: Call it Ada"]);
});

test("a question too long for the window is printed whole, and esc leaves it to the agent", async () => {
  const world = makeWorld();
  const question = Array.from({ length: 40 }, (_, at) => `Point ${at + 1}`).join("\n");
  const model = world.model(team({ lead: [call("ask_user", { question, options: ["Yes", "No"] }), "Decided."] }));
  const terminal = await open(world);
  terminal.submit("Go");
  await terminal.sees("The lead asks", "more lines", "❯ Yes");
  expect(terminal.history).toContain("Point 40");
  terminal.type(KEY.escape);
  await terminal.settles("Decided.");
  expect(resultsOf(model)[0]).toContain("Decide for yourself");
});
