import { expect, test } from "bun:test";
import type { SeenRequest } from "../support/model-server.ts";
import { askerOf, bash, call, merge, newsIn, requestsOf, resultsOf, team, toldTo, write } from "../support/script.ts";
import { eventually, type World, worlds } from "../support/world.ts";

const makeWorld = worlds();
const refuse = () => Response.json({ error: { message: "no" } }, { status: 400 });

function saved(world: World, ...steps: object[]): string {
  const path = `${world.root}/flow.yaml`;
  world.write({ [path]: JSON.stringify({ steps }, null, 1) });
  return path;
}

const eachOf = (...list: string[]) => ({ id: "each", forEach: { list }, prompt: "You are <<{{ item }}>>." });
const writers = (...names: string[]) => Object.fromEntries(names.map((name) => [name, [write(name, name)]]));
const status = (world: World) => world.run(["workflow", "status"]).then(({ stdout }) => stdout);

test("typed results pass from step to step, and a reply that does not fit is asked for again", async () => {
  const world = makeWorld();
  const output = { type: "object", required: ["names"], properties: { names: { type: "array" } } };
  const file = saved(
    world,
    { id: "survey", role: "explorer", prompt: "You are <<survey>>.", output },
    { ...eachOf(), needs: "survey", forEach: { list: "{{ steps.survey.result.names }}" } },
    { id: "never", needs: "survey", unless: "steps.survey.result.names", run: "touch never" },
    { id: "count", needs: "each", run: "cat a b" },
  );
  const server = world.model(team({ survey: ["a and b", '{"names":["a","b"]}'], ...writers("a", "b") }));
  const { stdout } = await world.ok(["workflow", "run", file]);
  expect(stdout).toMatch(/completed.*each: 2 of 2 items done.*never: skipped.*From count:\nab/s);
  expect(Object.keys(world.files())).toEqual(["README.md", "a", "b"]);
  expect(requestsOf(server)).toEqual([]);
  await world.ok(["replay"]);
});

test("file names stay text in commands, whether they come from a glob or a command", async () => {
  const names = ["$(touch pwned).txt", "a b;touch pwned.txt", "-n.txt", 'it\'s "`touch pwned`".txt', "*.txt"];
  const world = makeWorld(Object.fromEntries(names.map((name) => [name, "1\n"])));
  world.model(team({}));
  const file = saved(
    world,
    { id: "glob", forEach: { files: "*.txt" }, run: "echo 2 | tee -a {{ item }}" },
    { id: "found", needs: "glob", forEach: { command: "find . -name '*.txt' -print0" }, run: 'echo 3 >> "{{ item }}"' },
  );
  await world.ok(["workflow", "run", file]);
  expect(world.files()).toEqual(Object.fromEntries(names.map((name) => [name, "1\n2\n3\n"])));
});

test("one failed item sinks no other, holds back what needs it, and can be tried again alone", async () => {
  const world = makeWorld();
  const file = saved(world, eachOf("a", "b", "c"), { id: "last", needs: "each", run: "touch last" });
  world.model(team({ ...writers("a", "c"), b: [refuse] }));
  const { code, stdout } = await world.run(["workflow", "run", file]);
  expect(code).toBe(1);
  expect(stdout).toMatch(/2 of 3 items done\n +each-2 \(b\) failed.*last: not started/s);
  expect(await world.run(["workflow", "retry", "a"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("each-2"),
  });

  await world.ok(["exec", "something else"]);
  const server = world.model(team(writers("b")));
  await world.ok(["workflow", "retry", "b"]);
  expect(new Set(server.requests.map(askerOf))).toEqual(new Set(["b"]));
  expect(Object.keys(world.files())).toEqual(["README.md", "a", "b", "c", "last"]);
  expect(world.branches()).toEqual([]);
  await world.ok(["replay"]);
});

test("a workflow whose files were rewound does not go on as if they were there", async () => {
  const world = makeWorld();
  world.model(team({ ...writers("a"), b: [refuse] }));
  await world.run(["workflow", "run", saved(world, eachOf("a", "b"))]);
  const [start] = await world.json(["rewind", "--list"]);
  await world.ok(["rewind", "--to", start.id, "--only", "files"]);
  expect(await world.run(["workflow", "resume"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("rewound"),
  });
  await world.ok(["replay"]);
});

test("a pause from another shell lets the item in hand finish, and resume does the rest", async () => {
  const world = makeWorld();
  const paused = Promise.withResolvers<void>();
  const server = world.model(team({ ...writers("b", "c"), a: [() => paused.promise.then(() => write("a", ""))] }));
  const { done } = world.start(["workflow", "run", saved(world, eachOf("a", "b", "c")), "--max-agents", "1"]);
  await eventually(() => server.requests.length > 0);
  expect(await status(world)).toContain("0 of 3 items done");
  await world.ok(["workflow", "pause"]);
  paused.resolve();
  expect(await done).toMatchObject({ code: 130, stdout: expect.stringMatching(/paused.*1 of 3 items done/s) });
  await world.ok(["workflow", "resume"]);
  expect(Object.keys(world.files())).toEqual(["README.md", "a", "b", "c"]);
  expect(requestsOf(server, "a")).toHaveLength(2);
});

test("of several attempts, the checks rule some out and a judge picks among the rest", async () => {
  const world = makeWorld();
  const ideas = ["broken", "clumsy", "neat"];
  const choose = (request: SeenRequest) => {
    const winner = /attempt (\S+):\n<diff>[^<]*\+neat/.exec(newsIn(request))?.[1];
    return JSON.stringify({ winner, reason: "It is neat." });
  };
  const server = world.model(team({ try: [() => write("a", `${ideas.shift()}\n`)], reviewer: [choose] }));
  const file = saved(world, { id: "best", prompt: "You are <<try>>.", attempts: 3 });
  await world.ok(["workflow", "run", file, "--check", "! grep -s broken a"]);
  expect(world.read("a")).toBe("neat\n");
  expect(toldTo(server, "reviewer")).toContain("+clumsy");
  expect(toldTo(server, "reviewer")).not.toContain("+broken");
  expect(world.branches()).toEqual([]);
});

test("build-and-review goes back and forth until the reviewer is content", async () => {
  const world = makeWorld();
  const objection = JSON.stringify({ findings: [{ severity: "serious", text: "Say it louder." }] });
  world.model(
    team({ builder: [write("a", "hi")], reviewer: [objection, '{"findings":[]}'] }, [
      ["builder", /Say it louder/, write("a", "HI")],
    ]),
  );
  await world.ok(["workflow", "run", "build-and-review", "task=You are <<builder>>."]);
  expect(world.read("a")).toBe("HI");
});

test("work that its step's reviewer has not passed lands only by force, even after the workflow is over", async () => {
  const world = makeWorld();
  const launch = call("workflow_run", { workflow: "build-and-review", inputs: ["task=You are <<builder>>."] });
  const server = world.model(
    team({ lead: [launch, merge("build")], builder: [write("a", "hi")] }, [["reviewer", /./, refuse]]),
  );
  expect((await world.run(["exec", "go"])).code).toBe(1);
  expect(resultsOf(server).at(-1)).toMatch(/build: REFUSED.*could not review/s);
  expect((await world.run(["merge", "build"])).code).toBe(1);
  expect(world.read("a")).toBeUndefined();
  await world.ok(["merge", "build", "--force"]);
  expect(world.read("a")).toBe("hi");
  await world.ok(["replay"]);
});

test("the summary names a workflow that the lead launched and left half done", async () => {
  const world = makeWorld();
  const launch = call("workflow_run", { workflow: JSON.stringify({ steps: [eachOf("a", "b")] }) });
  world.model(team({ lead: [launch], ...writers("a"), b: [refuse] }));
  expect((await world.ok(["exec", "go"])).stderr).toMatch(/Workflow +inline failed in each-2/);
});

test.each(["sleep 600", "no-such-runner"])(
  "fix-ci refuses a fix that turns the failing test into %s",
  async (script) => {
    const manifest = (test: string) => JSON.stringify({ scripts: { lint: "true", test } });
    const world = makeWorld({ "package.json": manifest("false"), ".npmrc": "update-notifier=false\n" });
    world.settings({ timeouts: { checkSeconds: 3 } });
    world.model(team({ unknown: [write("package.json", manifest(script))] }));
    expect((await world.run(["workflow", "run", "fix-ci"])).code).toBe(1);
    expect(world.read("package.json")).toBe(manifest("false"));
  },
);

test("a step's budget stops only its own item", async () => {
  const world = makeWorld();
  world.model(team({ ...writers("a"), b: [bash("echo 1"), bash("echo 2"), bash("echo 3")] }));
  const { code, stdout } = await world.run([
    "workflow",
    "run",
    saved(world, { ...eachOf("a", "b"), budget: { steps: 2 } }),
  ]);
  expect(code).toBe(1);
  expect(stdout).toMatch(/1 of 2 items done.*each-2 \(b\) failed.*budget/is);
});

const CALLERS = Array.from({ length: 12 }, (_, index) => `use${index}.mjs`);
const LIBRARY = {
  "lib.mjs": "export function getUser() {}\n",
  ...Object.fromEntries(CALLERS.map((path) => [path, 'import { getUser } from "./lib.mjs";\ngetUser();\n'])),
  "all.mjs": CALLERS.map((path) => `import "./${path}";\n`).join(""),
};
const MIGRATE = ["workflow", "run", "migrate", "from=getUser", "to=loadUser", "parts=4", "--check", "node all.mjs"];

test("a dry run shows the plan, and asks no model, changes no file and leaves no session", async () => {
  const world = makeWorld(LIBRARY);
  const { stdout } = await world.ok([...MIGRATE, "--dry-run"]);
  expect(stdout).toMatch(/prepare:.*apply, after prepare: 4 items.*apply-4 .*finish, after apply/s);
  expect(world.files()).toEqual(LIBRARY);
  expect(await world.json(["sessions"])).toEqual([]);
});

test("migrate keeps to its scope, even one that is also a function's name", async () => {
  const user = 'import { getUser } from "../lib.mjs";\nexport function test() { getUser(); }\n';
  const world = makeWorld({ ...LIBRARY, "test/one.mjs": user, "getUser/notes.txt": "Unrelated.\n" });
  const planFor = (scope: string) => world.json([...MIGRATE, `scope=${scope}`, "--dry-run"]);
  expect((await planFor("test")).steps[1].items).toEqual(["test/one.mjs"]);
  expect((await planFor("tset")).steps[1].terms.join()).toContain("no file in tset");
});

test("migrate goes on if its first step does the whole job, and asks no model about a name that is not there", async () => {
  const world = makeWorld(LIBRARY);
  const server = world.model(team({}, [["*", /groundwork:/, bash("perl -pi -e s/getUser/loadUser/ *.mjs")]]));
  expect((await world.ok(MIGRATE)).stdout).toContain("apply: skipped");
  const asked = server.requests.length;
  const again = await world.run(MIGRATE);
  expect(again).toMatchObject({ code: 2, stderr: expect.stringContaining("no file or symbol named getUser") });
  expect(server.requests).toHaveLength(asked);
});

test("migrate survives two kills, and does no finished item again", async () => {
  const world = makeWorld(LIBRARY);
  const begun: string[] = [];
  let running: ReturnType<World["start"]>;
  world.model(({ messages }) => {
    const task = messages[0]?.text ?? "";
    if (messages.some(({ role }) => role === "assistant")) return { text: "Done." };
    const files = task.match(/^use\d+\.mjs/gm) ?? [];
    if (task.includes("groundwork:"))
      return write("lib.mjs", "export function loadUser() {}\nexport const getUser = loadUser;\n");
    if (task.includes("is to finish")) return write("lib.mjs", "export function loadUser() {}\n");
    if ([2, 4].includes(begun.push(files.join()))) running.child.kill("SIGKILL");
    return bash(`perl -pi -e s/getUser/loadUser/ ${files.join(" ")}`);
  });
  for (const args of [MIGRATE, ["workflow", "resume"]]) {
    running = world.start([...args, "--max-agents", "1"]);
    expect((await running.done).code).toBe(137);
  }
  await world.ok(["exec", "--continue"]);
  expect(Object.values(world.files()).join()).not.toContain("getUser");
  // Only the two requests that were cut off were sent again.
  expect([begun.length, new Set(begun).size]).toEqual([6, 4]);
  expect(await status(world)).toContain("completed");
  await world.ok(["replay"]);
});

test.each([
  ["a cycle", "  - {id: a, needs: b, run: touch a}\n  - {id: b, needs: a, run: touch b}", /line [23].*a.*b/],
  ["an unknown role", "  - {id: a, run: touch a}\n  - {id: b, prompt: x, role: reveiwer}", /line 3.*reviewer/],
  ["a misspelt key", "  - {id: a, run: touch a}\n  - {id: b, promt: x}", /line 3.*prompt/],
])("a workflow with %s is refused with its line before anything runs", async (_, steps, said) => {
  const world = makeWorld({ "flow.yaml": `steps:\n${steps}\n` });
  world.model(team({}));
  for (const command of ["check", "run"])
    expect(await world.run(["workflow", command, "flow.yaml"])).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(said),
    });
  const { stdout } = await world.run(["workflow", "run", "flow.yaml", "--json"]);
  expect(JSON.parse(stdout)).toMatchObject({ type: "result", exitCode: 2 });
  expect(await world.json(["sessions"])).toEqual([]);
});

test("the lead can learn the format, be corrected, and launch a workflow of its own", async () => {
  const world = makeWorld({ ".divisi/workflows/tidy.yaml": "description: Tidies\nsteps: [{id: a, run: 'true'}]\n" });
  const run = (workflow: string) => call("workflow_run", { workflow });
  const own = JSON.stringify({ steps: [eachOf("a", "b")] });
  const server = world.model(
    team({ lead: [call("workflow_run"), run("steps:\n  - {id: a, promt: x}"), run(own)], ...writers("a", "b") }),
  );
  await world.ok(["exec", "go"]);
  expect(resultsOf(server)).toEqual([
    expect.stringMatching(/migrate.*tidy: Tidies.*forEach/s),
    expect.stringMatching(/line 2.*prompt/),
    expect.stringContaining("2 of 2 items done"),
  ]);
  expect([world.read("a"), world.read("b")]).toEqual(["a", "b"]);
  expect((await world.ok(["workflow", "list"])).stdout).toMatch(/migrate from=… to=….*tidy/s);
  await world.ok(["replay"]);
});

test("once the latest workflow is rewound, resume does not fall back on an older session's", async () => {
  const world = makeWorld();
  const [older, newer] = [`${world.root}/older.yaml`, `${world.root}/newer.yaml`];
  world.write({
    [older]: "steps:\n  - id: a\n    run: test -e go && touch older\n",
    [newer]: "steps:\n  - id: a\n    run: touch newer\n",
  });
  world.model(() => "Done.");
  expect((await world.run(["workflow", "run", older])).code).toBe(1);
  world.write({ go: "" });
  await world.ok(["workflow", "run", newer]);
  await world.ok(["rewind", "--to", String((await world.json(["rewind", "--list"]))[0].id)]);
  const { code, stderr } = await world.run(["workflow", "resume"]);
  expect([code, stderr, world.read("older")]).toEqual([2, expect.stringContaining("rewound"), undefined]);
});
