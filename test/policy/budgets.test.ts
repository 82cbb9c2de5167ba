import { expect, test } from "bun:test";
import {
  bash,
  merge,
  requestsOf,
  resultsOf,
  send,
  solo,
  spawn,
  team,
  together,
  wait,
  write,
} from "../support/script.ts";
import { worlds } from "../support/world.ts";

const makeWorld = worlds();
const steps = (count: number) => Array.from({ length: count }, (_, index) => write(`f${index}`, "x"));

test("a session's budget stops the whole team before the next request, stays with it, and can be raised", async () => {
  const world = makeWorld();
  const own = (name: string) => [1, 2, 3].map((step) => write(`${name}${step}`, "x"));
  const server = world.model(team({ lead: [spawn("a", "b"), wait(), merge("a", "b")], a: own("a"), b: own("b") }));
  expect(await world.run(["exec", "--budget", "steps=5", "go"])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/budget of 5 steps is spent.*--budget steps=.*--resume/s),
  });
  await world.ok(["name", "thrifty"]);
  expect((await world.run(["exec", "--continue"])).code).toBe(1);
  expect(server.requests.length).toBeLessThanOrEqual(5);
  await world.ok(["exec", "--continue", "--budget", "steps=none"]);
  // The stop may have caught one child's write, which its script does not try again.
  const written = (await world.events()).flatMap(({ text }) => /^Created (\w+)/.exec(text ?? "")?.[1] ?? []);
  expect(written.length).toBeGreaterThanOrEqual(5);
  expect(Object.keys(world.files())).toEqual(["README.md", ...written.sort()]);
  await world.ok(["replay"]);
});

test("a child that runs out keeps its work, and goes on only once its budget is raised", async () => {
  const world = makeWorld();
  world.settings({ budgets: { child: { steps: 2 } } });
  const more = [send("kid", "Go on."), wait()];
  const server = world.model(
    team({ lead: [spawn("kid"), wait(), ...more, "Done.", ...more, merge("kid")], kid: steps(3) }),
  );
  await world.ok(["exec", "go"]);
  expect(resultsOf(server)[1]).toMatch(/FAILED.*budget of 2 steps is spent.*2 files changed/s);
  expect(requestsOf(server, "kid")).toHaveLength(2);
  await world.ok(["exec", "--continue", "--child-budget", "steps=9", "more"]);
  expect(Object.keys(world.files())).toHaveLength(4);
  await world.ok(["replay"]);
});

test.each([
  ["tokens=1", "compat/scripted", "1 tokens"],
  ["usd=0.0001", "anthropic/claude-sonnet-5", "$0.0001"],
])("--budget %s stops after the request that spends it", async (budget, model, shown) => {
  const world = makeWorld();
  const server = world.model(solo(...steps(3)));
  const { code, stderr } = await world.run(["exec", "--model", model, "--budget", budget, "go"], {
    env: { DIVISI_API_KEY: "made-up" },
  });
  expect([code, server.requests.length, stderr]).toEqual([
    1,
    1,
    expect.stringContaining(`budget of ${shown} is spent`),
  ]);
});

test("what a child spends counts against the session, and stops the lead too", async () => {
  const world = makeWorld();
  const costly = { ...write("a", "x"), usage: { input: 1_000_000, output: 1 } };
  const server = world.model(team({ lead: [together(spawn("kid"), wait())], kid: [costly] }));
  const { code, stderr } = await world.run(["exec", "--budget", "tokens=500000", "go"]);
  expect([code, stderr]).toEqual([1, expect.stringMatching(/budget of .* tokens is spent/)]);
  expect(server.requests).toHaveLength(2);
});

test("time counts while a turn is at work, and a rewind refunds nothing", async () => {
  const world = makeWorld();
  world.model(solo(bash("sleep 1.1"), "Done."));
  expect((await world.run(["exec", "--budget", "seconds=1", "go"])).stderr).toContain("budget of 1.0s is spent");
  await world.ok(["rewind", "--to", (await world.json(["rewind", "--list"]))[0].id]);
  const server = world.model(solo("Done."));
  expect([(await world.run(["exec", "--continue", "again"])).code, server.requests.length]).toEqual([1, 0]);
  await world.ok(["replay"]);
});

test("a budget that cannot be read or kept is refused before any request", async () => {
  const world = makeWorld();
  const server = world.model(solo("Done."));
  for (const budget of ["5", "dollars=5", "usd=0", "usd=-1", ""])
    expect((await world.run(["exec", "--budget", budget, "go"])).code).toBe(2);
  expect(await world.run(["exec", "--budget", "usd=5", "go"])).toMatchObject({
    code: 3,
    stderr: expect.stringContaining("prices of compat/scripted are not known"),
  });
  expect(server.requests).toEqual([]);
});
