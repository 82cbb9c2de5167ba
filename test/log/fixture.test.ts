/** Every release must open and replay the logs of every earlier one. */
import { expect, test } from "bun:test";
import { cpSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { isEvent, PAYLOADS } from "../../src/log/schema.ts";
import { CHECKOUT, linesOf, worlds } from "../support/world.ts";

const makeWorld = worlds();
const TYPES_IN_VERSION_1 = 48;
const FIXTURES = join(CHECKOUT, "test/fixtures");

function withFixture(name: string) {
  const world = makeWorld();
  cpSync(join(FIXTURES, name), join(world.home, ".local/share/divisi/sessions/fixture"), { recursive: true });
  return world;
}

test("a version 1 log with the first 48 record types opens whole, replays, exports and forks", async () => {
  const world = withFixture("log-v1");

  const events = await world.events("fixture");

  expect(new Set(events.map(({ type }) => type)).size).toBe(TYPES_IN_VERSION_1);
  expect(events.filter((event) => !isEvent(event))).toEqual([]);
  expect(await world.json(["replay", "fixture"])).toMatchObject({ ok: true, events: events.length, warnings: [] });
  expect((await world.ok(["export", "fixture"])).stdout).toContain("The last answer.");
  expect((await world.json(["rewind", "fixture", "--list"]))[0].prompt).toBe("Do the work.");
  await world.ok(["replay", (await world.ok(["fork", "fixture"])).stdout.trim()]);
});

test("a version 1 log with approvals, grants, MCP tools and a budget opens whole and replays", async () => {
  const world = withFixture("log-v1-access");

  const events = await world.events("fixture");

  expect(events.map(({ type }) => type)).toEqual(
    expect.arrayContaining(["approval.requested", "approval.resolved", "grant.used"]),
  );
  expect(events.filter((event) => !isEvent(event))).toEqual([]);
  expect(await world.json(["replay", "fixture"])).toMatchObject({ ok: true, events: events.length, warnings: [] });
  expect((await world.json(["explain", "--session", "fixture", "git stash drop"])).why).toContain(
    "this session's answers",
  );
});

test("a version 1 log with a repair, reviews, a goal and a workflow opens whole and replays", async () => {
  const world = withFixture("log-v1-team");
  const events = await world.events("fixture");
  expect(events.filter((event) => !isEvent(event))).toEqual([]);
  expect(await world.json(["replay", "fixture"])).toMatchObject({ ok: true, events: events.length, warnings: [] });
  expect(await world.json(["workflow", "status", "fixture"])).toMatchObject({ status: "completed" });
});

test("a version 1 log with peers' messages, consent and a woken turn opens whole and replays", async () => {
  const world = withFixture("log-v1-peers");
  const events = await world.events("fixture");
  expect(events.filter((event) => !isEvent(event))).toEqual([]);
  expect(await world.json(["replay", "fixture"])).toMatchObject({ ok: true, events: events.length, warnings: [] });
  expect((await world.ok(["export", "fixture"])).stdout).toContain("The schema has changed.");
});

test("a version 1 log with hooks opens whole and replays without them", async () => {
  const world = withFixture("log-v1-hooks");
  const events = await world.events("fixture");
  expect(events.filter((event) => !isEvent(event))).toEqual([]);
  expect(await world.json(["replay", "fixture"])).toMatchObject({ ok: true, events: events.length, warnings: [] });
});

test("a version 1 log with comments, a hand-over of control and a stopped host opens whole and replays", async () => {
  const world = withFixture("log-v1-shared");
  const events = await world.events("fixture");
  expect(events.filter((event) => !isEvent(event))).toEqual([]);
  expect(await world.json(["replay", "fixture"])).toMatchObject({ ok: true, events: events.length, warnings: [] });
  expect(events.findLast(({ type }) => type === "turn.started").by.name).toBe("Reviewer");
});

test("the fixtures between them hold every type of record", () => {
  const logs = readdirSync(FIXTURES).map((name) => readFileSync(join(FIXTURES, name, "log.jsonl"), "utf8"));
  const held = new Set(logs.flatMap(linesOf).map(({ type }) => type));
  expect(Object.keys(PAYLOADS).filter((type) => !held.has(type))).toEqual([]);
});
