import { expect, test } from "bun:test";
import { refusalOf } from "../../src/protocol/wording.ts";
import { bash, merge, spawn, team, wait } from "../support/script.ts";
import { worlds } from "../support/world.ts";

const makeWorld = worlds();

test("the merge queue's real refusal for a conflict is shortened", async () => {
  const world = makeWorld({ "a.txt": "old\n" });
  world.model(team({ lead: [spawn("a"), wait(), bash("echo lead > a.txt"), merge("a")], a: [bash("echo a > a.txt")] }));
  await world.ok(["exec", "go"]);
  expect(refusalOf((await world.events()).find(({ type }) => type === "merge.refused").text)).toBe(
    "conflicts in a.txt",
  );
});
