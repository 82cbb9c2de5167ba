import { expect, test } from "bun:test";
import * as fs from "node:fs";
import { join } from "node:path";
import { bash, merge, requestsOf, resultsOf, send, spawn, team, wait, write } from "../support/script.ts";
import { eventually, worlds } from "../support/world.ts";
import { delegate, hasBubblewrap, runIn, sessions, worktreesOf } from "./harness.ts";

const open = sessions();
const makeWorld = worlds();

test("a child sees unpushed, modified and untracked work, and its branch carries only its own", async () => {
  const world = makeWorld({ a: "committed\n", gone: "" });
  world.git("checkout", "-qb", "unpushed");
  world.write({ b: "unpushed\n" });
  world.commit();
  world.write({ a: "modified\n", c: "untracked\n" });
  fs.rmSync(world.path("gone"));
  const before = world.gitState();
  let carried = "";
  const { seen } = await delegate(
    world,
    { kid: [bash("cat a b c; ls; git status --short"), write("d", "new\n")] },
    { between: () => (carried = world.git("show", "--name-status", "--format=", world.branches()[0] ?? "")) },
  );
  expect(seen("kid")[0]).toBe("modified\nunpushed\nuntracked\na\nb\nc");
  expect(carried).toBe("A\td");
  expect(world.files()).toEqual({ a: "modified\n", b: "unpushed\n", c: "untracked\n", d: "new\n" });
  expect(world.gitState()).toEqual(before);
});

test("without a sandbox, a child that names the main checkout is pointed to its own copy", async () => {
  const world = makeWorld();
  const upwards = "../../../../../../../../repo";
  const { seen, server } = await delegate(
    world,
    {
      kid: [
        write(world.path("a"), ""),
        write(`${upwards}/a`, ""),
        bash(`cd ${world.repo} && touch a`),
        bash(`touch ${upwards}/a`),
      ],
    },
    { flags: ["--no-sandbox"] },
  );
  expect(seen("kid")).toEqual(Array(4).fill(expect.stringContaining(worktreesOf(world)[0] ?? "?")));
  expect(requestsOf(server, "kid")[0]?.raw).not.toContain(world.repo);
  expect(world.read("a")).toBeUndefined();
});

test.skipIf(!hasBubblewrap)("in the sandbox, the main checkout's path leads to the child's own copy", async () => {
  const world = makeWorld();
  let early: string[] = [];
  await delegate(
    world,
    { kid: [write(world.path("a"), ""), bash(`cd ${world.repo} && touch b ../repo/c`)] },
    { between: () => (early = Object.keys(world.files())) },
  );
  expect(early).toEqual(["README.md"]);
  expect(Object.keys(world.files())).toEqual(["README.md", "a", "b", "c"]);
});

test("eight children start under someone else's locks, each with a port, and none inside the project", async () => {
  const world = makeWorld();
  world.write({ ".git/config.lock": "theirs", ".git/index.lock": "theirs" });
  const names = [..."abcdefgh"];
  let started = 0;
  let inProject: string[] = [];
  const report = async (name: string) => {
    started++;
    await eventually(() => started === names.length);
    inProject = fs.readdirSync(world.repo).sort();
    return bash(`echo $PORT > ${name}`);
  };
  await delegate(world, Object.fromEntries(names.map((name) => [name, [() => report(name)]])), {
    flags: ["--max-agents", "8"],
  });
  expect(new Set(names.map((name) => Number(world.read(name))).filter((port) => port > 1024)).size).toBe(8);
  expect(inProject).toEqual([".git", "README.md"]);
  expect(world.branches()).toEqual([]);
  expect([world.read(".git/config.lock"), world.read(".git/index.lock")]).toEqual(["theirs", "theirs"]);
});

test("children that interleave stash and pop each get their own, and never the user's", async () => {
  const world = makeWorld({ a: "base\n" });
  world.write({ a: "user\n" });
  world.git("stash");
  const before = world.gitState();
  const workspaces = await open(world);
  const { tree } = await workspaces.home().snapshot();
  const [one, two] = await Promise.all([
    workspaces.checkOut("one", tree, tree),
    workspaces.checkOut("two", tree, tree),
  ]);
  await runIn(one, "echo one > a; git stash");
  await runIn(two, "echo two > a; git stash");
  expect((await runIn(one, "git stash pop -q; cat a; git stash list")).output).toBe("one\n");
  expect((await runIn(two, "git stash pop -q; cat a; git stash list")).output).toBe("two\n");
  expect(world.gitState()).toEqual(before);
});

test("a child whose worktree vanished goes on in a rebuilt one", async () => {
  const world = makeWorld();
  const vanish = async () => {
    await eventually(async () => (await world.events()).some(({ paths }) => paths?.includes("first")));
    fs.rmSync(join(worktreesOf(world)[0] ?? "?", ".."), { recursive: true });
    return bash("cat first; echo second > second");
  };
  let early: string[] = [];
  const { seen } = await delegate(
    world,
    { kid: [write("first", "first\n"), vanish] },
    { between: () => (early = Object.keys(world.files())) },
  );
  expect(seen("kid")[1]).toBe("first");
  expect(early).toEqual(["README.md"]);
  expect(Object.keys(world.files())).toEqual(["README.md", "first", "second"]);
});

test("what no snapshot holds is kept, through a further message and through clean-up", async () => {
  const world = makeWorld();
  const make = "git init -q nested && echo precious > nested/file && dd if=/dev/zero of=big bs=1 count=1 seek=40000000";
  const server = world.model(
    team({
      lead: [spawn("kid"), wait(), send("kid", "more"), wait(), merge("kid")],
      kid: [bash(make), "Made.", bash("cat nested/file; ls big")],
    }),
  );
  await world.ok(["exec", "go"]);
  expect(resultsOf(server)[1]).toMatch(/not mergeable: .*nested/);
  expect(resultsOf(server, "kid")[1]).toBe("precious\nbig");
  await world.ok(["gc", "--yes"]);
  expect(world.read(`${worktreesOf(world)[0]}/nested/file`)).toBe("precious\n");
});

test("clean-up keeps a worktree with an untracked file or a live owner, and reclaims a merged one", async () => {
  const world = makeWorld();
  let started = 0;
  const together = (name: string) => async () => {
    started++;
    await eventually(() => started === 3);
    return write(name, "");
  };
  await delegate(
    world,
    { a: [together("a")], b: [together("b")], c: [together("c")] },
    { flags: ["--max-agents", "3"] },
  );
  const [live, littered] = worktreesOf(world);
  const workspaces = await open(world);
  const { tree } = await workspaces.home().snapshot();
  await workspaces.checkOut("live", tree, tree);
  world.write({ [`${littered}/notes`]: "mine" });
  const { stdout } = await world.ok(["gc", "--yes"]);
  expect(worktreesOf(world)).toEqual([live ?? "", littered ?? ""]);
  expect(stdout).toMatch(/is in use.*in no snapshot.*Disk use: .*worktrees \d/s);
});

test("a reused worktree holds nothing of its last owner", async () => {
  const world = makeWorld({ ".gitignore": "out/\n", a: "base\n" });
  const workspaces = await open(world);
  const { tree } = await workspaces.home().snapshot();
  const first = await workspaces.checkOut("first", tree, tree);
  await runIn(first, "mkdir out; touch out/x new $TMPDIR/t; echo 1 > a; git stash; echo 2 > a; chmod 555 out");
  await workspaces.release("first");
  const second = await workspaces.checkOut("second", tree, tree);
  expect((await runIn(second, "ls; cat a; git stash list; ls $TMPDIR/t 2>/dev/null")).output).toBe("a\nbase\n");
  expect(worktreesOf(world)).toHaveLength(1);
});

test.each(["chmod 555 src", "chmod 300 src", "ln -s nowhere src/.git"])("nor does it keep %s", async (command) => {
  const world = makeWorld({ "src/a": "" });
  const workspaces = await open(world);
  const { tree } = await workspaces.home().snapshot();
  await runIn(await workspaces.checkOut("first", tree, tree), command);
  await workspaces.release("first");
  const second = await workspaces.checkOut("second", tree, tree);
  expect((await runIn(second, "ls -ld src | cut -c1-4; ls -A src")).output).toBe("drwx\na\n");
});

test("output that a child ignores only after building it is not merged, nor is an .env that it stops ignoring", async () => {
  const world = makeWorld({ ".gitignore": ".env\n", "kept.log": "tracked\n" });
  world.write({ ".env": "SECRET=1\n" });
  const { reports } = await delegate(world, { kid: [bash("echo x > build.log"), write(".gitignore", "*.log\n")] });
  expect(reports).toContain("1 file changed");
  expect(Object.keys(world.files())).toEqual([".env", ".gitignore", "kept.log"]);
});
