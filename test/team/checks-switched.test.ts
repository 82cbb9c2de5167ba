/** The user turns the checks on or off while a merge is under way. */
import { expect, test } from "bun:test";
import * as fs from "node:fs";
import { join } from "node:path";
import { hosts } from "../protocol/harness.ts";
import { merge, resultsOf, spawn, team, wait, write } from "../support/script.ts";
import { eventually } from "../support/world.ts";
import { putOnPath } from "../workspace/harness.ts";

const { makeWorld, connect } = hosts();

test.each([
  ["on", "test ! -e k", undefined, "`test ! -e k` failed"],
  ["on", "test -e k", "k", "Checks passed on the combined tree: `test -e k`"],
  ["off", "test -e k", "k", "unchecked: the user has turned the checks off"],
])("checks that are turned %s just before work lands count (%s)", async (to, check, landed, told) => {
  const world = makeWorld();
  const [hold, held] = [join(world.root, "hold"), join(world.root, "held")];
  // A merge measures its changes last of all.
  const pause = `case "$*" in *--numstat*) while [ -e ${hold} ]; do touch ${held}; sleep 0.02; done ;; esac`;
  putOnPath(world, "git", `${pause}\nexec ${Bun.which("git")} "$@"`);
  world.settings({ checks: [check] });
  const holdAndMerge = () => {
    world.write({ [hold]: "" });
    return merge("kid");
  };
  const server = world.model(team({ lead: [spawn("kid"), wait(), holdAndMerge], kid: [write("k", "k")] }));
  const user = await (await connect(world).greet()).start();
  await user.command("divisi/setChecks", { enabled: to === "off" });
  await user.finish(async () => {
    await user.begin("Go");
    await eventually(() => fs.existsSync(held));
    await user.command("divisi/setChecks", { enabled: to === "on" });
    fs.rmSync(hold);
  });
  expect([world.read("k"), resultsOf(server).at(-1)]).toEqual([landed, expect.stringContaining(told)]);
  await user.verify();
});
