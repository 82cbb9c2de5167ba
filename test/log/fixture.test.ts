/** Every release must open and replay the logs of every earlier one. */
import { expect, test } from "bun:test";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { isEvent } from "../../src/log/schema.ts";
import { CHECKOUT, worlds } from "../support/world.ts";

const makeWorld = worlds();
const TYPES_IN_VERSION_1 = 48;

test("a version 1 log with the first 48 record types opens whole, replays, exports and forks", async () => {
  const world = makeWorld();
  cpSync(join(CHECKOUT, "test/fixtures/log-v1"), join(world.home, ".local/share/divisi/sessions/fixture"), {
    recursive: true,
  });

  const events = await world.events("fixture");

  expect(new Set(events.map(({ type }) => type)).size).toBe(TYPES_IN_VERSION_1);
  expect(events.filter((event) => !isEvent(event))).toEqual([]);
  expect(await world.json(["replay", "fixture"])).toMatchObject({ ok: true, events: events.length, warnings: [] });
  expect((await world.ok(["export", "fixture"])).stdout).toContain("The last answer.");
  expect((await world.json(["rewind", "fixture", "--list"]))[0].prompt).toBe("Do the work.");
  await world.ok(["replay", (await world.ok(["fork", "fixture"])).stdout.trim()]);
});

test("a version 1 log with approvals, grants, MCP tools and a budget opens whole and replays", async () => {
  const world = makeWorld();
  cpSync(join(CHECKOUT, "test/fixtures/log-v1-access"), join(world.home, ".local/share/divisi/sessions/fixture"), {
    recursive: true,
  });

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
