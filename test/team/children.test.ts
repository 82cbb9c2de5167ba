import { expect, test } from "bun:test";
import { availableParallelism } from "node:os";
import {
  bash,
  call,
  edit,
  merge,
  requestsOf,
  resultsOf,
  send,
  spawn,
  team,
  together,
  wait,
  write,
} from "../support/script.ts";
import { eventually, linesOf, worlds } from "../support/world.ts";

const makeWorld = worlds();
const never = () => new Promise<string>(() => {});

test("children beyond --max-agents queue, and all get their turn", async () => {
  const world = makeWorld();
  const names = ["a", "b", "c", "d", "e"];
  const server = world.model(
    team({
      lead: [spawn(...names), wait(), merge(...names)],
      ...Object.fromEntries(names.map((name) => [name, [write(`${name}.txt`, name)]])),
      a: [() => eventually(() => requestsOf(server, "e").length > 0).then(() => write("a.txt", "a"))],
    }),
  );
  const events = linesOf((await world.ok(["exec", "--json", "--max-agents", "2", "go"])).stdout);

  let working = 0;
  const counts = events.map(
    ({ type }) => (working += Number(type === "child.started") - Number(type === "child.finished")),
  );
  expect(Math.max(...counts)).toBe(2);
  expect(Object.keys(world.files())).toEqual(["README.md", ...names.map((name) => `${name}.txt`)]);
  expect(events.at(-1)).toMatchObject({ checks: { status: "unchecked" }, unmerged: [] });
  expect(resultsOf(server).at(-1)).toContain("unchecked");
});

test("a child cannot spawn, bad names are refused, and concurrency defaults to the cores minus two", async () => {
  const world = makeWorld();
  const server = world.model(
    team({ lead: [spawn("one", "ONE", "lead", "../up"), wait("nobody"), wait()], one: [spawn("grandchild")] }),
  );
  const events = linesOf((await world.ok(["exec", "--json", "go"])).stdout);

  expect(events[0].limits.agents).toBe(Math.max(2, Math.min(16, availableParallelism() - 2)));
  expect(events.filter(({ type }) => type === "child.spawned")).toHaveLength(1);
  expect(resultsOf(server, "one")[0]).toContain("no tool named subagent_spawn");
  expect(resultsOf(server).join("|")).toMatch(
    /Spawned one.*\|.*exists.*\|.*cannot be.*\|.*cannot be.*\|.*no child named nobody.*one/,
  );
});

test("a report wakes the waiting lead, whose answer reaches the running child", async () => {
  const world = makeWorld();
  const server = world.model(
    team({
      lead: [spawn("one"), wait(), send("one", "Use tabs."), wait()],
      one: [
        call("report", { message: "Tabs or spaces?" }),
        () => eventually(() => requestsOf(server).length === 4).then(() => "Used spaces."),
        "Used tabs.",
      ],
    }),
  );
  await world.ok(["exec", "go"]);

  expect(requestsOf(server)[2]?.messages.at(-1)?.text).toContain("Tabs or spaces?");
  expect(requestsOf(server, "one")[2]?.messages.at(-1)?.text).toContain("Use tabs.");
  expect(resultsOf(server).at(-1)).toMatch(/one finished.*Used tabs\./s);
});

test("results reach an idle lead, which reads the diff and sends the finished child back to work", async () => {
  const world = makeWorld();
  const server = world.model(
    team({
      lead: [
        spawn("one"),
        "I will hear from it.",
        together(call("subagent_diff", { name: "one" }), call("subagent_diff", { name: "one", path: "other" })),
        send("one", "Add a line."),
        merge("one"),
        "Merged.",
      ],
      one: [write("a.txt", "first\n"), "Wrote it.", bash("echo second >> a.txt"), "Added it."],
    }),
  );
  expect((await world.ok(["exec", "go"])).stdout).toBe("Merged.\n");

  expect(requestsOf(server)[2]?.messages.at(-1)?.text).toMatch(/1 file changed \(\+1 -0\): a.txt.*Wrote it/s);
  expect(resultsOf(server).slice(1, 3)).toEqual([
    expect.stringContaining("+first"),
    "one has no unmerged changes in other.",
  ]);
  const [, before, after] = requestsOf(server, "one");
  expect(after?.messages.slice(0, before?.messages.length)).toEqual(before?.messages ?? []);
  expect(resultsOf(server).at(-1)).toMatch(/landed.*Added it/s);
  expect(world.read("a.txt")).toBe("first\nsecond\n");
});

test("a stopped child keeps its work, and a queued one never starts", async () => {
  const world = makeWorld();
  const stop = (name: string) => call("subagent_stop", { name });
  const server = world.model(
    team({
      lead: [
        spawn("slow", "queued"),
        () =>
          eventually(() => requestsOf(server, "slow").length === 2).then(() => together(stop("queued"), stop("slow"))),
        merge("slow", "queued"),
      ],
      slow: [write("a.txt", "a\n"), never],
    }),
  );
  await world.ok(["exec", "--max-agents", "1", "go"]);

  expect(resultsOf(server).slice(2)).toEqual([
    expect.stringMatching(/queued was stopped.*no files changed/s),
    expect.stringMatching(/slow was stopped.*a\.txt/s),
    expect.stringMatching(/slow: landed.*queued: nothing to merge/s),
  ]);
  expect(requestsOf(server, "queued")).toEqual([]);
  expect(world.read("a.txt")).toBe("a\n");
});

test("a child that fails is reported with the cause, its findings and its diff", async () => {
  const world = makeWorld();
  world.settings({ maxChildSteps: 10 });
  const read = (path: string) => call("read_file", { path });
  const server = world.model(
    team({
      lead: [spawn("refused", "looping", "endless"), wait()],
      refused: [
        { ...write("a.txt", "a\n"), text: "The bug is in a.txt." },
        () => Response.json({ error: { message: "Content refused" } }, { status: 400 }),
      ],
      looping: Array(20).fill(read("README.md")),
      endless: [
        { ...write("b.txt", "b\n"), text: "It may be in b.txt." },
        ...Array.from({ length: 20 }, (_, index) => read(`${index}.txt`)),
      ],
    }),
  );
  await world.ok(["exec", "go"]);

  const [refused, looping, endless] = resultsOf(server).at(-1)?.split("\n## ") ?? [];
  expect(refused).toMatch(/FAILED.*Content refused.*1 file changed.*The bug is in a\.txt/s);
  expect(looping).toMatch(/FAILED.*same calls/);
  expect(endless).toMatch(/FAILED.*limit of 10 steps.*1 file changed.*It may be in b\.txt/s);
});

test("unmerged work is named at exit, with a command that checks and lands it", async () => {
  const world = makeWorld();
  world.model(
    team({ lead: [spawn("good", "bad"), wait()], good: [write("good.txt", "")], bad: [write("bad.txt", "")] }),
  );
  const { stderr } = await world.ok(["exec", "--check", "test ! -f bad.txt", "go"]);
  const [good = [], bad = []] = [...stderr.matchAll(/land it with: divisi (.*)/g)].map((match) => match[1]?.split(" "));
  expect(world.branches()).toHaveLength(2);
  for (const branch of world.branches()) expect(stderr).toContain(branch);

  const env = { DIVISI_MODEL: undefined, DIVISI_BASE_URL: undefined };
  expect((await world.ok(good, { env })).stdout).toContain("good: landed");
  expect(await world.run(bad, { env })).toMatchObject({ code: 1, stdout: expect.stringContaining("bad: not merged") });
  expect(Object.keys(world.files())).toEqual(["README.md", "good.txt"]);
  expect(world.branches()).toEqual([expect.stringMatching(/\/bad$/)]);
});

test("a turn's 257th child is refused", async () => {
  const world = makeWorld();
  world.model(team({ lead: [spawn(...Array.from({ length: 257 }, (_, index) => `c${index}`))], c0: [never] }));
  const { stdout } = await world.run(["exec", "--json", "--max-agents", "1", "--max-steps", "1", "go"]);
  expect(linesOf(stdout).filter(({ type }) => type === "child.spawned")).toHaveLength(256);
  expect(stdout).toContain("One turn may spawn 256 children");
});

test("a name beyond ASCII is edited, shown in a diff, merged and rewound", async () => {
  const path = "报告 é.txt";
  const world = makeWorld({ [path]: "old\n" });
  const lead = [spawn("one"), wait(), call("subagent_diff", { name: "one", path }), merge("one")];
  const server = world.model(team({ lead, one: [edit(path, "old", "new")] }));
  await world.ok(["exec", "go"]);
  expect(resultsOf(server).slice(1)).toEqual(Array(3).fill(expect.stringContaining(path)));
  expect(resultsOf(server)[2]).toContain("-old\n+new");
  expect(world.files()).toEqual({ [path]: "new\n" });
  await world.ok(["rewind", "--to", (await world.json(["rewind", "--list"]))[0].id]);
  expect(world.files()).toEqual({ [path]: "old\n" });
});
