import { expect, test } from "bun:test";
import * as fs from "node:fs";
import { join } from "node:path";
import { httpError, inTurn } from "../models/harness.ts";
import { brokenOff, never } from "../protocol/harness.ts";
import { eventStream, type Script } from "../support/model-server.ts";
import { bash, call, resultsOf, solo, spawn, team, wait, write } from "../support/script.ts";
import { data } from "../support/wire/format.ts";
import { DIVISI, hasSandbox, linesOf, worlds } from "../support/world.ts";

const makeWorld = worlds();

test("--json prints the log's events, one a line, and then the whole answer", async () => {
  const world = makeWorld();
  const answer = `${"A long line, with é and 😀.\n".repeat(8000)}The end.`;
  world.settings({ contextWindow: 1e6 });
  world.model(solo(write("a.txt", "a\n"), answer));

  const { stdout, stderr } = await world.ok(["exec", "--json", "--check", "test -f a.txt", "go"]);

  const lines = linesOf(stdout);
  expect(stderr).toBe("");
  expect(lines.filter(({ seq }) => seq)).toEqual(await world.events());
  expect(lines.flatMap(({ type, text }) => (type === "progress.text" ? text : [])).join("")).toBe(answer);
  expect(lines.at(-1)).toMatchObject({
    type: "result",
    outcome: "completed",
    exitCode: 0,
    answer,
    changes: { files: 1, added: 1, removed: 0, paths: ["a.txt"] },
    checks: { status: "passed", commands: ["test -f a.txt"] },
  });
});

test("the prompt comes from several words, or from stdin", async () => {
  const world = makeWorld();
  const server = world.model(solo());
  await world.ok(["exec", "two", "words"]);
  await world.ok(["exec", "-"], { stdin: "\ufeffdashed\n" });
  await world.ok(["exec"], { stdin: "piped" });
  expect(server.requests.map(({ messages }) => messages[0]?.text.trim().split("\n").at(-1))).toEqual([
    "two words",
    "dashed",
    "piped",
  ]);
});

test("the work goes on when the reader of its output leaves", async () => {
  const world = makeWorld();
  world.model(solo(bash("true"), write("a.txt", "a\n")));
  const flags = hasSandbox ? "" : "--no-sandbox";
  await Bun.spawn(["/bin/sh", "-c", `"$0" exec --json ${flags} go | head -n 1`, DIVISI], {
    cwd: world.repo,
    env: world.env,
  }).exited;
  expect(world.read("a.txt")).toBe("a\n");
  expect((await world.events()).at(-1)).toMatchObject({ type: "turn.ended", outcome: "completed" });
});

test.each([
  ["anthropic", "ANTHROPIC_API_KEY", "anthropic", "x-api-key"],
  ["openai", "OPENAI_API_KEY", "responses", "authorization"],
  ["google", "GEMINI_API_KEY", "gemini", "x-goog-api-key"],
  ["meta", "META_API_KEY", "responses", "authorization"],
  ["compat", "DIVISI_API_KEY", "chat", "authorization"],
])("%s needs only %s, which reaches neither a command nor the log", async (provider, variable, format, header) => {
  const world = makeWorld();
  const server = world.model(solo({ ...bash("env; echo ran"), reasoning: "Hm." }, "Answered."));
  const env = { DIVISI_MODEL: undefined, DIVISI_BASE_URL: undefined, [variable]: "key-for-the-test" };
  const model = provider === "compat" ? ["--model", "compat/local"] : [];

  const { stdout } = await world.ok(["exec", "--json", ...model, "--base-url", server.url, "go"], { env });

  expect(server.requests.map((request) => request.format as string)).toEqual([format, format]);
  expect(server.requests[1]?.headers[header]).toEndWith("key-for-the-test");
  expect(resultsOf(server)[0]).toContain("ran");
  expect(linesOf(stdout).at(-1).answer).toBe("Answered.");
  expect(stdout).not.toContain("key-for-the-test");
});

test("no escape sequence from a model, a file or a command is printed", async () => {
  const world = makeWorld();
  const escapes = "\x1b]0;title\x07\x1b[2J\x9b31m\rover";
  world.model(
    team({
      lead: [
        { text: escapes, ...write(`name${escapes}`, escapes) },
        call(escapes),
        call("plan", { steps: [{ step: escapes, status: "done" }] }),
        spawn("one"),
        wait(),
        ...Array(3).fill(escapes),
      ],
      one: [call("report", { message: escapes }), escapes],
    }),
  );
  const runs = [await world.run(["exec", "--check", "cat name*; false", escapes])];
  expect(runs[0]?.stdout).toContain("\\x1b[2J");
  for (const args of [["exec", "-c", "--json"], ["log", "--full"], ["log", "--json"], ["sessions"], [`--${escapes}`]])
    runs.push(await world.run(args));
  for (const { stdout, stderr } of runs) expect(stdout + stderr).toMatch(/^[\P{Cc}\n\t]+$/u);
});

test("-w leaves the folder untouched and names a command that takes the result", async () => {
  const world = makeWorld();
  world.write({ "README.md": "mine\n" });
  world.model(solo(bash("echo a > a.txt; echo more >> README.md")));
  const { stderr } = await world.ok(["exec", "-w", "go"]);
  expect(world.files()).toEqual({ "README.md": "mine\n" });

  world.git("add", "README.md");
  world.git(...(/Take the result with: git (.*)/.exec(stderr)?.[1]?.split(" ") ?? []));
  expect(world.files()).toEqual({ "README.md": "mine\nmore\n", "a.txt": "a\n" });
});

test("denyUnmatched denies commands at once, and tells the model", async () => {
  const world = makeWorld();
  const server = world.model(solo(bash("touch ran")));
  await world.ok(["exec", "--approval-mode", "denyUnmatched", "go"]);
  expect(resultsOf(server)[0]).toContain("--approval-mode denyUnmatched");
  expect(world.read("ran")).toBeUndefined();
});

test("the launcher works through links, and help has examples", async () => {
  const world = makeWorld();
  fs.symlinkSync(DIVISI, join(world.root, "first link"));
  fs.symlinkSync("../first link", join(world.home, "divisi"));
  const help = Bun.spawnSync([join(world.home, "divisi"), "exec", "--help"], { env: world.env });
  expect(help.exitCode).toBe(0);
  expect(help.stdout.toString()).toMatch(/Examples:\n {2}divisi exec --check.*Exit codes/s);
});

test("with --no-children the lead is neither offered children nor told of them", async () => {
  const world = makeWorld();
  const server = world.model(solo());
  await world.ok(["exec", "--no-children", "go"]);
  expect(server.requests[0]?.raw).not.toMatch(/subagent_|workflow_run/);
  expect(server.requests[0]?.system).toContain("Finish with");
});

test.each<[string, Script, object, RegExp]>([
  ["an error inside a 200", () => eventStream([data({ error: { message: "Fell over" } })]), {}, /Fell over/],
  ["a 429 for two days", httpError(429, "Weekly limit", { "retry-after": "172800" }), {}, /resets at .* UTC/],
  ["no first token", never, { firstTokenSeconds: 0.1 }, /timeouts.firstTokenSeconds/],
  ["no progress", (request) => brokenOff(request, "Half"), { progressSeconds: 0.1 }, /timeouts.progressSeconds/],
])("%s exits with 1 and the cause, and the turn can be continued", async (_, script, timeouts, cause) => {
  const world = makeWorld();
  world.settings({ retries: 0, timeouts });
  world.model(script);
  expect(await world.run(["exec", "go"])).toMatchObject({ code: 1, stdout: "", stderr: expect.stringMatching(cause) });
  world.settings({});
  world.model(solo("Back."));
  expect((await world.ok(["exec", "--continue"])).stdout).toBe("Back.\n");
});

test("the user is told of a wait for a rate limit, and of a server that seems to cut the prompt", async () => {
  const world = makeWorld();
  const limited = httpError(429, "Slow down", { "retry-after-ms": "1" });
  world.model(inTurn(limited, { text: "Done.", usage: { input: 2000, output: 1 } }));
  expect((await world.ok(["exec", "word ".repeat(12_000)])).stderr).toMatch(/rate limited.*silently truncating/s);
});
