import { expect, test } from "bun:test";
import * as fs from "node:fs";
import { join } from "node:path";
import { launchdUnit, systemdUnit } from "../../src/cli/background/host-unit.ts";
import { gate, never } from "../protocol/harness.ts";
import { startModel } from "../support/model-server.ts";
import { bash, call, requestsOf, resultsOf, solo, team, write } from "../support/script.ts";
import { eventually, hasSandbox, linesOf, worlds } from "../support/world.ts";
import { putOnPath } from "../workspace/harness.ts";
import { attach, detach, isAlive, killHost, statusOf, visitors } from "./support.ts";

const makeWorld = worlds();
const { local, visit } = visitors();
const childrenOf = (pid: number) =>
  Bun.spawnSync(["pgrep", "-P", String(pid)])
    .stdout.toString()
    .split("\n")
    .filter(Boolean)
    .map(Number);

test("exec --detach returns before the work is done, and attach prints the whole turn as exec would", async () => {
  const world = makeWorld();
  const reply = gate(write("a.txt", "made\n"));
  world.model(solo(reply.step, "Made it.", "And again."));
  const id = await detach(world);
  expect(id).toMatch(/^[0-9a-f]{12}$/);
  await reply.reached;
  const { sessions, socket, pid } = await statusOf(world);
  expect(sessions).toMatchObject([{ sessionId: id, status: "running", workspaceRoot: world.repo }]);
  expect(fs.statSync(socket).mode & 0o077).toBe(0);
  expect((await world.run(["exec", "--continue", "More"])).stderr).toContain(`divisi attach ${id}`);
  const followers = [attach(world, id), attach(world, id)];
  const watcher = await local(world);
  await watcher.resume(id);
  reply.open();
  const [first, second] = await Promise.all(followers);
  watcher.dialled.close();
  const logged = await world.events(id);
  const turn = logged.slice(
    logged.findIndex(({ type }) => type === "turn.started"),
    logged.findIndex(({ type }) => type === "turn.ended") + 1,
  );
  expect(first!.slice(0, turn.length)).toEqual(turn);
  expect(second!.slice(0, turn.length)).toEqual(turn);
  expect(first!.at(-1)).toMatchObject({ type: "result", outcome: "completed", answer: "Made it.", session: id });
  expect(turn[0].by).toMatchObject({ id: "owner" });
  expect(world.read("a.txt")).toBe("made\n");
  // Its process leaves, and the session is anyone's again.
  await eventually(() => childrenOf(pid).length === 0);
  expect((await world.ok(["exec", "--continue", "More"])).stdout).toBe("And again.\n");
  await world.ok(["replay", id]);
});

test("each session keeps its own folder, environment, model and policy, across a restart too", async () => {
  const world = makeWorld();
  const other = makeWorld();
  const pause = gate(bash("echo $COLOUR $ONLY_FIRST; pwd"));
  const first = world.model(solo(pause.step, "First."));
  const second = startModel(solo(pause.step, call("read_file", { path: "README.md" }), bash("touch b"), "Second."));
  const KEY = "sk-test-0123456789abcdef";
  const one = await detach(world, ["Go"], { env: { COLOUR: "red", ONLY_FIRST: "here", DIVISI_API_KEY: KEY } });
  const env = { COLOUR: "blue", DIVISI_BASE_URL: second.url };
  other.write({ ".divisi/settings.json": JSON.stringify({ rules: { deny: [{ command: "touch" }] } }) });
  const two = await detach(world, ["Go", "--trust-workspace"], { cwd: other.repo, env });
  await eventually(() => first.requests.length > 0 && second.requests.length > 0);
  await killHost(world);
  pause.open();
  const bare = { env: { DIVISI_MODEL: undefined, DIVISI_BASE_URL: undefined }, cwd: "/" };
  expect((await attach(world, one, bare)).at(-1).answer).toBe("First.");
  expect((await attach(world, two, bare)).at(-1).answer).toBe("Second.");
  expect(resultsOf(first)).toEqual([`red here\n${world.repo}`]);
  expect(resultsOf(second)[0]).toBe(`blue\n${other.repo}`);
  expect(other.read("b")).toBeUndefined();
  expect(first.requests.at(-1)?.headers.authorization).toBe(`Bearer ${KEY}`);
  expect(second.requests.at(-1)?.headers.authorization ?? "").not.toContain(KEY);
  expect(Bun.spawnSync(["grep", "-rl", KEY, world.home]).stdout.toString()).toBe("");
  second.stop();
});

test("host stop lets a command end, starts no other, and leaves the turn and its queue for the next host", async () => {
  const world = makeWorld();
  const model = world.model(
    solo(bash("touch begun; until [ -e go ]; do sleep 0.05; done; echo ended"), bash("echo x >> next"), "One.", "Two."),
  );
  const id = await detach(world);
  await detach(world, ["--continue", "And then"]);
  await eventually(() => world.read("begun") !== undefined);
  const { pid } = await statusOf(world);
  const stopping = world.ok(["host", "stop"]);
  await eventually(async () => (await world.events(id)).some(({ type }) => type === "session.suspended"));
  world.write({ go: "" });
  expect((await stopping).stdout).toContain("1 turn will go on");
  await eventually(() => !isAlive(pid) || /^\d+ \(.*\) Z/.test(fs.readFileSync(`/proc/${pid}/stat`, "utf8")));
  expect(world.read("next")).toBeUndefined();
  // Nobody attaches: starting the host is enough.
  const host = world.start(["host", "run"]);
  await eventually(async () => (await world.events(id)).filter(({ type }) => type === "turn.ended").length === 2);
  expect(resultsOf(model)[0]).toBe("ended");
  expect(world.read("next")).toBe("x\n");
  expect((await world.run(["host", "run"])).code).toBe(4);
  host.child.kill("SIGTERM");
  expect((await host.done).code).toBe(0);
  await world.ok(["replay", id]);
});

test("an approval waits for a person through any number of restarts, and a webhook announces it", async () => {
  const world = makeWorld();
  const posts: any[] = [];
  using hook = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(request) {
      posts.push({ ...(await request.json()), token: request.headers.get("x-token") });
      return new Response("", { status: posts.length === 1 ? 503 : 200 });
    },
  });
  world.env.HOOK_TOKEN = "0123456789abcdefgh";
  world.settings({ webhook: { url: `${hook.url}`, headers: { "x-token": `\${HOOK_TOKEN}` } } });
  const model = world.model(solo(bash("echo \"[$HOOK_TOKEN]\" '<!channel>'"), "Over."));
  const id = await detach(world, ["Go", "--approval-mode", "promptUnmatched"]);
  await eventually(() => posts.length === 2);
  expect(posts[1]).toMatchObject({
    type: "approval.requested",
    session: id,
    agent: "lead",
    token: world.env.HOOK_TOKEN,
  });
  expect(posts[1].text).toContain(`divisi attach ${id}`);
  expect(posts[1].text).not.toContain("<!channel>");
  for (let restart = 1; restart <= 4; restart++) {
    await world.ok(["host", "stop"]);
    world.start(["host", "run"]);
    await eventually(() => posts.length === 2 + restart);
  }
  const [first, late] = [await local(world), await local(world)];
  for (const user of [first, late]) await user.resume(id);
  const { approvalId } = await first.sees("approval/request");
  await first.finish(() => first.command("approval/decide", { approvalId, choiceId: "allow_once" }));
  await expect(late.command("approval/decide", { approvalId, choiceId: "abort" })).rejects.toThrow(
    "already been answered",
  );
  expect(resultsOf(model)).toEqual(["[] <!channel>"]);
  await eventually(() => posts.at(-1).type === "turn.ended");
});

test("a stricter mode that was chosen on the way outlasts a restart, and other flags are refused while it is open", async () => {
  const world = makeWorld();
  const pause = gate(bash("touch made"));
  world.model(solo(pause.step, "Over."));
  const id = await detach(world, ["Go", "--approval-mode", "allowAll"]);
  const user = await local(world);
  await user.resume(id);
  await user.command("session/setApprovalMode", { mode: "denyUnmatched" });
  const refused = await world.run(["exec", "--detach", "--continue", "More", "--max-steps", "3"]);
  expect([refused.code, refused.stderr]).toEqual([4, expect.stringContaining("other flags")]);
  await killHost(world);
  pause.open();
  await attach(world, id);
  expect(world.read("made")).toBeUndefined();
});

test("a session's process that dies is started again, and one that keeps dying is reported", async () => {
  const world = makeWorld();
  const model = world.model(solo(never));
  const id = await detach(world);
  const { pid } = await statusOf(world);
  const user = await local(world);
  await user.resume(id);
  for (let deaths = 1; deaths <= 2; deaths++) {
    await eventually(() => model.requests.length === deaths);
    process.kill(childrenOf(pid)[0]!, "SIGKILL");
  }
  await user.dialled.closed;
  await eventually(() => model.requests.length === 3);
  await world.ok(["host", "cancel", id]);
  const stopped = await world.run(["attach", id, "--json"]);
  expect([stopped.code, linesOf(stopped.stdout).at(-1).outcome]).toEqual([130, "interrupted"]);
  expect(requestsOf(model)).toHaveLength(3);
});

test.each([
  ["SIGCONT", "accepted"],
  ["SIGKILL", "closed with 0: "],
])("a client that answers the host after closing its session is not left waiting (%s)", async (signal, outcome) => {
  const world = makeWorld();
  world.model(solo(bash("touch one")));
  const sessionId = await detach(world, ["--approval-mode", "promptUnmatched", "Go"]);
  const user = await local(world);
  await user.resume(sessionId);
  await user.sees("approval/request");
  const { id } = user.received.find(({ method }) => method === "approval/request");
  const [worker] = childrenOf((await statusOf(world)).pid);
  process.kill(worker!, "SIGSTOP");
  const closing = user.command("divisi/session/close", {}).then(
    ({ status }) => status,
    ({ message }) => message,
  );
  user.dialled.connect(() => {})({ jsonrpc: "2.0", id, result: {} });
  // The host answers this itself, once it has passed on both frames.
  await user.query("divisi/share/list", {});
  process.kill(worker!, signal);
  expect(await closing).toBe(outcome);
});

test("a close that is refused leaves the client watching, and a fork that is refused keeps no process", async () => {
  const world = makeWorld();
  const pause = gate("Over.");
  world.model(solo(pause.step));
  const sessionId = await detach(world);
  const user = await local(world);
  await user.resume(sessionId);
  expect((await user.raw("divisi/session/close", { sessionId })).error.message).toContain("commandId");
  await user.finish(pause.open);
  await expect(user.command("session/fork", { excludeItems: "no" as any })).rejects.toThrow("excludeItems");
  await user.command("divisi/session/close", {});
  const { pid } = await statusOf(world);
  await eventually(() => childrenOf(pid).length === 0);
});

test("host cancel returns though another prompt takes the turn's place", async () => {
  const world = makeWorld();
  const [held, go] = [join(world.root, "held"), join(world.root, "go")];
  // A turn that is interrupted takes a last snapshot, for which git is asked whether the new file is ignored.
  const pause = `case "$*" in *check-ignore*) touch ${held}; until [ -e ${go} ]; do sleep 0.02; done ;; esac`;
  putOnPath(world, "git", `${pause}\nexec ${Bun.which("git")} "$@"`);
  world.model(solo(bash("touch begun; sleep 100"), never));
  const id = await detach(world);
  await eventually(() => world.read("begun") !== undefined);
  const cancelled = world.ok(["host", "cancel", id]);
  await eventually(() => fs.existsSync(held));
  await detach(world, ["--resume", id, "Next"]);
  world.write({ [go]: "" });
  expect((await cancelled).stdout).toStartWith("Interrupted");
});

test("a session's process that does not answer is named, and not taken for absent", async () => {
  const world = makeWorld();
  world.model(solo(never));
  const id = await detach(world);
  const [worker] = childrenOf((await statusOf(world)).pid);
  process.kill(worker!, "SIGSTOP");
  const { problems } = await statusOf(world);
  process.kill(worker!, "SIGCONT");
  expect(problems).toEqual([expect.stringContaining(`${id} is open, but its process, ${worker}, does not answer`)]);
  expect((await statusOf(world)).problems).toEqual([]);
});

test("a launch that fails says why, with exec's exit code, and leaves nothing stored", async () => {
  const world = makeWorld();
  const failed = await world.run(["exec", "--detach", "Go"]);
  expect([failed.code, failed.stdout]).toEqual([3, ""]);
  expect(failed.stderr).toContain("model");
  await eventually(() => fs.readdirSync(join(world.home, ".local/state/divisi/host/sessions")).length === 0);
  const user = await local(world);
  const divisiLaunch = { env: world.env, args: ["--from-the-future"] };
  await expect(user.client.command("session/start", { divisiLaunch })).rejects.toThrow("unknown option");
  const stale = await world.run(["host", "work", "--session=a", "--host-version=0.0.1", "--socket=/nowhere"]);
  expect(stale.stderr).toContain("divisi host stop");
});

test("one connection drives several sessions and a fork, and the list shows which are at work", async () => {
  const world = makeWorld();
  const pause = gate("Slow.");
  world.model(solo("One.", (request) => (request.raw.includes("Be slow") ? pause.step() : "Two.")));
  await detach(world);
  const user = await local(world);
  const divisiLaunch = { env: world.env, args: hasSandbox ? [] : ["--no-sandbox"] };
  await user.start({ workspaceRoot: world.repo, divisiLaunch });
  await user.say("Hello");
  const source = user.sessionId;
  user.sessionId = (await user.command("session/fork", {})).session.sessionId;
  await user.client.command("divisi/session/close", { sessionId: source });
  await user.begin("Be slow");
  await pause.reached;
  const { sessions } = await user.client.query("session/list", {});
  expect(sessions.filter(({ status }) => status === "running").map(({ sessionId }) => sessionId)).toEqual([
    user.sessionId,
  ]);
  expect((await user.client.query("divisi/environment", {})).folder).toBe(world.repo);
  await killHost(world);
  pause.open();
  expect((await attach(world, user.sessionId)).at(-1).answer).toBe("Slow.");
});

test("host install writes a unit that holds no key, and quotes what systemd and launchd would misread", async () => {
  const world = makeWorld();
  const { stdout } = await world.ok(["host", "install"], { env: { OPENAI_API_KEY: "sk-secret" } });
  const unit = world.read(/Wrote (\S+)\. /.exec(stdout)![1]!)!;
  expect(unit).toContain(world.home);
  expect(unit).not.toContain("sk-secret");
  expect(systemdUnit(["/my $bin/100%/divisi", "host"], [["A", 'x "y"\n']])).toContain(
    'ExecStart="/my $$bin/100%%/divisi" "host"\nEnvironment="A=x \\"y\\"\\n"\n',
  );
  expect(launchdUnit(["/a&b/<divisi>"], [])).toContain("<string>/a&amp;b/&lt;divisi&gt;</string>");
});

test("a detached workflow goes on after its host is killed, and redoes no finished item", async () => {
  const world = makeWorld();
  const pause = gate(write("b", "b\n"));
  const model = world.model(team({ a: [write("a", "a\n")], b: [pause.step] }));
  const steps = [
    { id: "a", prompt: "You are <<a>>." },
    { id: "b", needs: "a", prompt: "You are <<b>>." },
  ];
  world.write({ "flow.yaml": JSON.stringify({ steps }) });
  const id = (await world.ok(["workflow", "run", "flow.yaml", "--detach"])).stdout.trim();
  await pause.reached;
  await killHost(world);
  pause.open();
  expect((await attach(world, id)).at(-1).outcome).toBe("completed");
  expect([world.read("a"), world.read("b"), requestsOf(model, "a").length]).toEqual(["a\n", "b\n", 2]);
  await world.ok(["replay", id]);
});

test.skipIf(!hasSandbox)(
  "flags stored by the host end with a later command, whose restrictions a link keeps",
  async () => {
    const world = makeWorld();
    const model = world.model(solo("One.", "Two.", bash("touch ~/outside"), "Three."));
    const id = await detach(world, ["Go", "--yolo"]);
    const { ownerUrl } = await world.json(["share"]);
    await attach(world, id);
    await eventually(async () => (await statusOf(world)).sessions.length === 0);
    await world.ok(["exec", "--continue", "More", "--no-children", "--offline"]);
    await (await visit(world, ownerUrl)).say("Write outside");
    expect(world.read(join(world.home, "outside"))).toBeUndefined();
    expect(model.requests.at(-1)!.tools).not.toContain("subagent_spawn");
    expect((await world.events(id)).findLast(({ type }) => type === "session.opened")).toMatchObject({
      sandbox: true,
      approvalMode: "onRequest",
      restrictions: ["--no-children", "--offline"],
    });
  },
);

test("a prompt runs with its own variables though someone is watching, or is refused while others are in use", async () => {
  const world = makeWorld();
  const pause = gate("One.");
  const model = world.model(solo(pause.step, bash("echo $COLOUR"), "Two."));
  const id = await detach(world, ["Go"], { env: { COLOUR: "old" } });
  const watcher = await local(world);
  await watcher.resume(id);
  const again = () => world.run(["exec", "--detach", "--resume", id, "More"], { env: { COLOUR: "new", SHLVL: "9" } });
  expect(await again()).toMatchObject({ code: 4, stderr: expect.stringContaining("variables ($COLOUR)") });
  await watcher.finish(pause.open);
  expect((await again()).code).toBe(0);
  await attach(world, id);
  expect(resultsOf(model)).toEqual(["new"]);
  await world.ok(["host", "stop"]);
  expect((await attach(world, id)).slice(-2).map(({ type }) => type)).toEqual(["turn.ended", "result"]);
});

test("a turn that waits for the next host is listed, and can be cancelled", async () => {
  const world = makeWorld();
  world.model(solo(never));
  const id = await detach(world);
  await world.ok(["host", "stop"]);
  expect((await statusOf(world)).waiting).toEqual([id]);
  await world.ok(["host", "cancel", id]);
  expect((await statusOf(world)).waiting).toEqual([]);
});

test("a detached workflow that is paused says how to go on in the background", async () => {
  const world = makeWorld({ "flow.yaml": "steps: [{ id: a, prompt: One }, { id: b, needs: a, prompt: Two }]" });
  const reply = gate("Done.");
  world.model(team({ unknown: [reply.step] }));
  const id = (await world.ok(["workflow", "run", "flow.yaml", "--detach"])).stdout.trim();
  await reply.reached;
  const hint = (await world.ok(["workflow", "pause"])).stdout.split("with: divisi ")[1]!.trim();
  expect(hint).toBe(`workflow resume ${id} --detach`);
  reply.open();
  expect(await world.run(["attach", id])).toMatchObject({ code: 130, stderr: expect.stringContaining("--detach") });
  await world.ok(hint.split(" "));
  expect((await attach(world, id)).at(-1).outcome).toBe("completed");
});

test("a turn that was rewound no longer waits for the next host", async () => {
  const world = makeWorld();
  world.model(solo(never));
  const id = await detach(world);
  await world.ok(["host", "stop"]);
  await world.ok(["rewind", id, "--to", (await world.json(["rewind", id, "--list"]))[0].id]);
  expect((await statusOf(world)).waiting).toEqual([]);
});
