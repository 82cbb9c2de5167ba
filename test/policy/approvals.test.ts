import { expect, test } from "bun:test";
import { join } from "node:path";
import { hosts, User } from "../protocol/harness.ts";
import { mailEntry } from "../support/mcp/entries.ts";
import { callsIn } from "../support/mcp/mail.ts";
import { bash, call, resultsOf, solo, spawn, team, wait, write } from "../support/script.ts";
import { eventually, hasSandbox } from "../support/world.ts";
import { auditOf, site } from "./harness.ts";

const { session, makeWorld, connect } = hosts();
const sandboxed = test.skipIf(!hasSandbox);
const STRICT = { approvalMode: "promptUnmatched" } as const;

async function nth(user: User, index: number) {
  await eventually(() => user.all("approval/requested").length > index);
  return user.all("approval/requested")[index];
}

function decide(
  user: User,
  { approvalId, currentRequirementId: requirementId }: any,
  choiceId: string,
  feedback?: string,
) {
  return user.command("approval/decide", { approvalId, requirementId, choiceId, feedback });
}

test("an answer holds once, for the session, or for the project, and a refusal carries the user's words", async () => {
  const script = solo(...["touch a", "touch a", "touch a", "mkdir -p b", "touch c"].map((command) => bash(command)));
  const { user, world, server } = await session(script, STRICT);
  await user.begin("go");
  expect((await nth(user, 0)).availableChoices.map(({ choiceId }: any) => choiceId)).toEqual([
    "allow_once",
    "allow_session",
    "allow_project",
    "abort",
  ]);
  expect(world.read("a")).toBeUndefined();
  for (const [index, choice] of ["allow_once", "allow_session", "allow_project"].entries())
    await decide(user, await nth(user, index), choice);
  await user.finish(async () => decide(user, await nth(user, 3), "abort", "Call it d."));
  expect(user.all("approval/requested").map(({ subject }) => subject.command)).toEqual([
    "touch a",
    "touch a",
    "mkdir -p b",
    "touch c",
  ]);
  expect(resultsOf(server).at(-1)).toBe("Nothing ran, because the user declined, and said: Call it d.");
  expect([world.read("a"), world.read("c")]).toEqual(["", undefined]);
  await user.verify();

  const explained = async (...args: string[]) =>
    (await world.json(["explain", "--approval-mode", "promptUnmatched", ...args])).decision;
  expect([
    await explained("touch a"),
    await explained("--session", user.sessionId, "touch a"),
    await explained("mkdir -p b"),
  ]).toEqual(["ask", "allow", "allow"]);
  expect(world.git("status", "--porcelain")).toBe("?? a");
  const decisions = (await auditOf(world)).filter(({ kind }) => kind === "command").map(({ decision }) => decision);
  expect(decisions).toEqual(["ask", "allow", "ask", "allow", "allow", "ask", "allow", "ask", "deny"]);
});

test("a child's request says who and why; the first answer wins, and settles its siblings'", async () => {
  const step = bash("git stash drop", { reason: "The stash is mine." });
  const { user, server } = await session(team({ lead: [spawn("a", "b"), wait()], a: [step], b: [step] }));
  await user.begin("go");
  const [first] = [await nth(user, 0), await nth(user, 1)];
  expect(first).toMatchObject({
    subagentOrigin: { subagentId: expect.stringMatching(/^[ab]$/) },
    divisiReason: "The stash is mine.",
    divisiWhy: "it deletes stashed work",
  });
  expect(await user.stateOf("a")).toBe("waiting");
  const late = await new User(user.host).greet();
  expect((await late.resume(user.sessionId)).pendingRequests).toMatchObject([
    { kind: "approval" },
    { kind: "approval" },
  ]);
  expect((await late.query("approval/listPending", {})).approvals).toEqual(user.all("approval/requested"));
  await expect(decide(user, first, "allow_forever")).rejects.toMatchObject({ errorKind: "approvalChoiceInvalid" });
  await expect(decide(user, { approvalId: "1" }, "abort")).rejects.toMatchObject({ errorKind: "approvalNotFound" });
  await user.finish(() => decide(late, first, "allow_session"));
  await expect(decide(user, first, "abort")).rejects.toMatchObject({ errorKind: "approvalAlreadyResolved" });
  expect(user.all("approval/resolved").map(({ resolvedBy }) => resolvedBy)).toEqual(["user", "policy"]);
  for (const name of ["a", "b"]) expect(resultsOf(server, name)[0]).toContain("No stash entries");
  await user.verify();
});

test("an interruption withdraws the question, and after a crash it is asked again under a new id", async () => {
  const { user, world, server } = await session(solo(bash("touch a"), bash("echo ran >> b")), STRICT);
  await user.begin("go");
  await nth(user, 0);
  await user.finish(() => user.command("turn/interrupt", {}));
  expect(user.all("approval/resolved")).toMatchObject([{ decision: "abort" }]);
  await user.command("divisi/turn/resume", {});
  const before = await nth(user, 1);
  user.host.child.kill("SIGKILL");
  await user.host.child.exited;

  const next = await connect(world).greet();
  await next.resume(user.sessionId);
  await next.command("divisi/turn/resume", {});
  const again = await nth(next, 0);
  expect(again).toMatchObject({
    subject: before.subject,
    approvalId: expect.not.stringMatching(`^${before.approvalId}$`),
  });
  await next.finish(() => decide(next, again, "allow_once"));
  expect([world.read("a"), world.read("b")]).toEqual([undefined, "ran\n"]);
  expect(resultsOf(server).join()).not.toContain("unknown");
  await next.host.close();
  await world.ok(["replay", user.sessionId]);
});

test("a grant that is revoked while its question waits is not used", async () => {
  const world = makeWorld();
  const record = join(world.root, "record.jsonl");
  world.settings({
    mcpServers: { mail: mailEntry({ record }) },
    grants: { reply: { server: "mail", tools: ["send"], writes: "confirm" } },
  });
  const server = world.model(solo(call("mcp__mail__send", { to: ["a"] }), call("mcp__mail__send", { to: ["b"] })));
  const user = await (await connect(world, { grant: ["reply"], yolo: true }).greet()).start();
  expect((await user.query("divisi/mcp/prompts", {})).prompts).toMatchObject([{ server: "mail", name: "triage" }]);
  await user.begin("go");
  expect(await nth(user, 0)).toMatchObject({
    subject: { toolName: "mail/send" },
    rawArgs: '{"to":["a"]}',
    availableChoices: [{ choiceId: "allow_once" }, { choiceId: "abort" }],
  });
  await decide(user, await nth(user, 0), "allow_once");
  const second = await nth(user, 1);
  await world.ok(["grant", "revoke", "reply"]);
  await user.finish(() => decide(user, second, "allow_once"));
  expect(resultsOf(server)[1]).toContain("revoked");
  expect(callsIn(record).map(({ args }) => args.to)).toEqual([["a"]]);
  await user.verify();
});

sandboxed("a new host takes one approval, however many connections there are", async () => {
  using wanted = site();
  using other = site();
  const { user, server } = await session(
    solo(bash(`${wanted.fetching} & ${wanted.fetching}; wait; ${wanted.fetching}`), bash(other.fetching)),
  );
  await user.begin("go");
  expect(await nth(user, 0)).toMatchObject({ subject: { kind: "network", host: "127.0.0.1" }, toolName: "bash" });
  await decide(user, await nth(user, 0), "allow_once");
  await user.finish(async () => decide(user, await nth(user, 1), "abort"));
  expect([wanted.visits.length, other.visits.length, user.all("approval/requested").length]).toEqual([3, 0, 2]);
  expect(resultsOf(server)[1]).toContain(`[The connection to ${other.host} was refused, because the user declined.`);
  await user.verify();
});

sandboxed("one answer can open every host to an install, and to nothing after it", async () => {
  // Stands in for the user's own proxy, so that named hosts can be reached with no network.
  const asked: string[] = [];
  using upstream = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch: ({ headers }) => new Response(`${asked.push(headers.get("host") ?? "")}\n`),
  });
  const world = makeWorld();
  Object.assign(world.env, { HTTP_PROXY: upstream.url.origin, NO_PROXY: "127.0.0.1" });
  world.settings({ rules: { deny: [{ host: "ads.invalid" }] } });
  world.model(
    solo(
      bash("for host in index files ads; do curl -s http://$host.invalid/; done"),
      bash("curl -s http://files.invalid/"),
    ),
  );
  const user = await (await connect(world).greet()).start();
  await user.begin("go");
  await decide(user, await nth(user, 0), "allow_command");
  await user.finish(async () => decide(user, await nth(user, 1), "abort"));
  expect(asked).toEqual(["index.invalid", "files.invalid"]);
  await user.verify();
});

sandboxed("a command and a check leave the sandbox by approval", async () => {
  using database = site();
  const world = makeWorld();
  const check = `curl -sf http://${database.host}/check`;
  world.git("init", "-q", "--bare", join(world.home, "remote.git"));
  world.settings({ rules: { ask: [{ command: "curl", outside: true }] } });
  const push = "git push -q ~/remote.git main";
  const server = world.model(
    solo(bash(push), bash(push, { outside_sandbox: true, reason: "To publish it." }), write("a", "a")),
  );
  const user = await (await connect(world, { check: [check] }).greet()).start();
  await user.begin("go");
  expect(await nth(user, 0)).toMatchObject({ subject: { command: push, divisiOutsideSandbox: true } });
  await decide(user, await nth(user, 0), "allow_once");
  expect(await nth(user, 1)).toMatchObject({
    toolName: "check",
    subject: { command: check, divisiOutsideSandbox: true },
  });
  await user.finish(async () => decide(user, await nth(user, 1), "allow_once"));
  expect(resultsOf(server)[0]).toContain("outside_sandbox");
  expect(world.git("-C", join(world.home, "remote.git"), "rev-parse", "main")).toBe(world.git("rev-parse", "HEAD"));
  expect((await user.query("divisi/outcome", {})).checks.status).toBe("passed");
  expect(database.visits).toEqual(["/check"]);
  await user.verify();
});

test("a path that is to be asked about opens for that call alone", async () => {
  const world = makeWorld();
  world.write({ "notes/plan.txt": "the plan\n" });
  world.settings({ rules: { ask: [{ path: "notes/" }] } });
  const server = world.model(
    solo(
      call("read_file", { path: "notes/plan.txt" }),
      call("search", { pattern: "plan" }),
      bash("cat notes/plan.txt"),
    ),
  );
  const user = await (await connect(world).greet()).start();
  await user.begin("go");
  expect((await nth(user, 0)).subject).toEqual({ kind: "fileAccess", path: "notes/plan.txt", access: "read" });
  await decide(user, await nth(user, 0), "allow_once");
  await user.finish(async () => decide(user, await nth(user, 1), "allow_once"));
  expect(resultsOf(server).map((text) => text.includes("the plan"))).toEqual([true, false, true]);
  await user.verify();
});
