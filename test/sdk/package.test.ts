/** The SDK as a user gets it: from the tarball, in an empty project, on Node. */
import { afterAll, beforeAll, expect, test } from "bun:test";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import manifest from "../../package.json";
import { never } from "../protocol/harness.ts";
import { eventStream, eventsOf, type SeenRequest } from "../support/model-server.ts";
import { bash, call, resultsOf, solo, team, write } from "../support/script.ts";
import { CHECKOUT, DIVISI, eventually, hasSandbox, linesOf, type Run, type World, worlds } from "../support/world.ts";
import { FLAGS, isAlive, pidOf, program, traced } from "./harness.ts";

const makeWorld = worlds();
const project = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "divisi-test-")));
const STRICT = "--strict --exactOptionalPropertyTypes --target es2022 --module nodenext".split(" ");
const env = { PATH: process.env.PATH ?? "", HOME: project };
let compiled: Run;

async function execute(command: string[], options: { cwd: string; env: Record<string, string> }): Promise<Run> {
  const child = Bun.spawn(command, { ...options, stdio: ["ignore", "pipe", "pipe"], timeout: 100_000 });
  const [code, stdout, stderr] = await Promise.all([child.exited, child.stdout.text(), child.stderr.text()]);
  return { code, stdout, stderr };
}

const tsc = (...args: string[]) =>
  execute([join(CHECKOUT, "node_modules/.bin/tsc"), ...STRICT, ...args], { cwd: project, env });
const node = (world: World, file: string, ...args: string[]) =>
  execute(["node", join(project, file), ...args], { cwd: world.repo, env: world.env });

/** Laid out as npm would, without a registry: what the package declares, and what the examples need. */
beforeAll(async () => {
  const installed = join(project, "node_modules/divisi");
  fs.mkdirSync(installed, { recursive: true });
  await Bun.$`sh bin/bun scripts/package.ts ${project}`.cwd(CHECKOUT).env(env).quiet();
  await Bun.$`tar xzf ${project}/divisi-${manifest.version}.tgz --strip-components 1`.cwd(installed);
  for (const name of ["@oven", "@vscode", "@types/node", "zod"]) {
    fs.mkdirSync(dirname(join(project, "node_modules", name)), { recursive: true });
    fs.symlinkSync(join(CHECKOUT, "node_modules", name), join(project, "node_modules", name));
  }
  fs.writeFileSync(join(project, "package.json"), '{ "type": "module" }');
  for (const folder of [join(installed, "examples"), join(import.meta.dir, "programs")])
    fs.cpSync(folder, project, { recursive: true });
  const sources = fs.readdirSync(project).filter((name) => /\.c?ts$/.test(name));
  compiled = await tsc("--types", "node", ...sources);
});
afterAll(() => fs.rmSync(project, { recursive: true }));

test("the examples type-check under strict, and the types need no other package", async () => {
  expect(compiled).toEqual({ code: 0, stdout: "", stderr: "" });
  expect(await tsc("--noEmit", "--types", "", "node_modules/divisi/bundle/sdk/index.d.ts")).toMatchObject({
    code: 0,
    stdout: "",
  });
  const imports = new Bun.Transpiler().scanImports(
    fs.readFileSync(join(project, "node_modules/divisi/bundle/sdk/index.js")),
  );
  expect(imports.filter(({ path }) => !path.startsWith("node:"))).toEqual([]);
});

test("the package carries the notices of what it bundles, which Bun is not", () => {
  const notices = fs.readFileSync(join(project, "node_modules/divisi/THIRD-PARTY-NOTICES.txt"), "utf8");
  expect(notices).toContain(`\nzod ${manifest.dependencies.zod} (MIT)\n`);
  expect(notices).not.toContain("JavaScriptCore");
});

test("require gives the same module, or on an older Node says to use import", async () => {
  const { stdout } = await node(makeWorld(), "required.cjs");
  expect(stdout).toMatch(/^(true|ERR_REQUIRE_ESM)\n$/);
});

test.skipIf(!hasSandbox)("the triage example prints a typed answer", async () => {
  const world = makeWorld();
  world.model(solo('{"severity":"high","files":["a.ts","b.ts"]}'));
  expect(await node(world, "triage.js", "It crashes.")).toMatchObject({ code: 0, stdout: "high: a.ts, b.ts\n" });
});

test("the ticket example streams a turn with its tool and approvals", async () => {
  const world = makeWorld();
  const steps = [
    call("read_ticket", { id: "T-7" }),
    write("greeting", "Welcome"),
    bash("rm greeting"),
    bash("git diff"),
  ];
  const server = world.model(solo(...steps, "It says Welcome."));
  expect(await node(world, "ticket.js", "T-7", ...FLAGS)).toEqual({
    code: 0,
    stdout: "[read_ticket: ok]\n[write_file: ok]\n[bash: failed]\n[bash: ok]\nIt says Welcome.\nChanged: greeting\n",
    stderr: "",
  });
  expect(resultsOf(server)[0]).toContain("should say Welcome");
});

test("Ctrl-C reaches the ticket example and not its host, so the turn stops in good order", async () => {
  const world = makeWorld();
  const server = world.model(solo(never));
  const command = ["node", join(project, "ticket.js"), "T-7", ...FLAGS];
  const child = Bun.spawn(command, { cwd: world.repo, env: world.env, detached: true, timeout: 100_000 });
  await eventually(() => server.requests.length > 0);
  process.kill(-child.pid, "SIGINT");
  expect([await child.exited, await child.stdout.text()]).toEqual([130, expect.stringMatching(/^Stopped/)]);
});

test.each([
  ["2", 0, "Kept a (checks: unchecked)", "1\n2\n"],
  ["1", 1, "The change is too large. Took back: a", undefined],
])("the workflow example, allowed %s lines, exits with %d", async (lines, code, last, content) => {
  const world = makeWorld();
  world.model(team({ builder: [write("a", "1\n2\n")], reviewer: ['{"findings":[]}'] }));
  const run = await node(world, "build-or-undo.js", "You are <<builder>>.", lines, ...FLAGS);
  expect(run).toMatchObject({ code, stdout: expect.stringContaining(`build is done\n${last}\n`), stderr: "" });
  expect(world.read("a")).toBe(content);
});

test.each(["node", process.execPath])(
  "a program that never closes its host ends, and so does the host: %s",
  async (runtime) => {
    const world = makeWorld();
    world.model(solo("One.", write("a", "a")));
    const run = await execute([runtime, join(project, "forgetful.js"), traced(world), ...FLAGS], {
      cwd: world.repo,
      env: world.env,
    });
    expect([run, world.read("a")]).toEqual([{ code: 0, stdout: "One.\n", stderr: "" }, "a"]);
    await eventually(() => !isAlive(pidOf(world)));
  },
);

test("a program that stalls gets every event of the turn that it missed, once and in order", async () => {
  const world = makeWorld();
  const copy = join(world.root, "frames");
  const long = "ab".repeat(15_000);
  // A frame for every two letters is megabytes on the wire, and little in the model's context.
  const dribble = (request: SeenRequest) => {
    const [opening = "", delta = "", ...rest] = eventsOf(request, { text: "abab", ...bash("echo one") });
    const many = Array<string>(long.length / 2 - 1).fill(delta);
    return eventStream(
      (async function* () {
        yield* [opening, delta];
        await eventually(() => world.read(copy)?.includes('"queued"'));
        yield* [...many.slice(1), ...rest];
      })(),
    );
  };
  world.model(solo(dribble, bash("echo two"), "First.", write("awake", ""), "Second."));
  const bin = program(world, "copying", `"${DIVISI}" "$@" | tee "${copy}"`);
  const run = await node(world, "stalled.js", bin, ...FLAGS);
  expect([run.code, run.stderr, world.read(copy)?.includes('"view/gap"')]).toEqual([0, "", true]);
  const events = linesOf(run.stdout);
  expect(events.flatMap(({ type, text }) => (type === "text" ? text : [])).join("")).toBe(`${long}First.`);
  expect(events.filter(({ type }) => type !== "text").map(({ text, input }) => text ?? input.command)).toEqual([
    long,
    "echo one",
    "one",
    "echo two",
    "two",
    "First.",
    "First. Second.",
  ]);
});
