import { expect, test } from "bun:test";
import { bash, merge, solo, spawn, team, wait, write } from "../support/script.ts";
import { worlds } from "../support/world.ts";

const makeWorld = worlds();

/** A finished -w session. Continuing it adds the file `later`. */
async function finished() {
  const world = makeWorld({ a: "a\n" });
  world.model(
    team({
      lead: [write("own", ""), spawn("kid"), wait(), merge("kid"), "First.", write("later", "")],
      kid: [bash("cp own kid")],
    }),
  );
  await world.ok(["exec", "-w", "go"]);
  return { world, branch: world.branches()[0] ?? "" };
}

test("-w leaves the folder untouched, and gives a branch whose last commit is the work", async () => {
  const world = makeWorld({ a: "a\n" });
  world.write({ a: "mine\n" });
  const before = world.gitState();
  world.model(team({ lead: [bash("cp a own"), spawn("kid"), wait(), merge("kid")], kid: [bash("cp own kid")] }));
  const { stderr } = await world.ok(["exec", "-w", "--check", "grep mine kid", "go"]);
  const [branch = "", ...others] = world.branches();
  expect(others).toEqual([]);
  expect(world.files()).toEqual({ a: "mine\n" });
  expect(world.gitState()).toEqual(before);
  expect(stderr).toContain(`git cherry-pick --no-commit ${branch}`);
  world.git("cherry-pick", "--no-commit", branch);
  expect(world.files()).toEqual({ a: "mine\n", own: "mine\n", kid: "mine\n" });
});

test("a branch that is continued after the user's next commit does not undo that commit", async () => {
  const { world, branch } = await finished();
  world.write({ a: "newer\n", b: "newer\n" });
  world.commit();
  await world.ok(["exec", "--continue", "more"]);
  expect(world.branches()).toEqual([branch]);
  world.git("merge", "--no-edit", branch);
  expect(world.files()).toEqual({ a: "newer\n", b: "newer\n", own: "", kid: "", later: "" });
});

test.each(["checked out", "committed on"])("a branch that the user has %s is left to them", async (action) => {
  const { world, branch } = await finished();
  world.git("checkout", branch);
  if (action === "committed on") {
    world.write({ theirs: "" });
    world.commit();
    world.git("checkout", "main");
  }
  const [tip, before, files] = [world.git("rev-parse", branch), world.gitState(), world.files()];
  const { stderr } = await world.ok(["exec", "--continue", "more"]);
  expect([world.git("rev-parse", branch), world.gitState(), world.files()]).toEqual([tip, before, files]);
  expect(stderr).toContain(`${branch}.2`);
  expect(world.git("log", "--name-status", "--format=", `main..${branch}.2`)).toBe("A\tkid\nA\tlater\nA\town");
});

test("a branch has the agent's edit to a file that the user had changed, even if git is told to trust its index", async () => {
  const world = makeWorld({ a: "first\n" });
  world.git("config", "core.ignoreStat", "true");
  world.write({ a: "user\n" });
  world.model(solo(bash("echo agent >> a")));
  await world.ok(["exec", "-w", "Go"]);
  expect(world.git("show", `${world.branches()[0]}:a`)).toBe("user\nagent");
});
