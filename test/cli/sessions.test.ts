import { expect, test } from "bun:test";
import { bash, merge, requestsOf, resultsOf, solo, spawn, team, wait, write } from "../support/script.ts";
import { DIVISI, eventually, linesOf, worlds } from "../support/world.ts";

const makeWorld = worlds();
const never = () => new Promise<string>(() => {});

test("sessions are listed newest first, and go on by folder, id or name", async () => {
  const world = makeWorld();
  const server = world.model(solo("One.", "Two.", "Three."));
  expect(await world.json(["sessions"])).toEqual([]);
  await world.ok(["exec", "--name", "older", "first prompt"]);
  await world.ok(["exec", "second prompt"]);

  const [newer, older] = await world.json(["sessions"]);
  expect([newer.title, older.title]).toEqual(["second prompt", "first prompt"]);
  expect(linesOf(world.read(newer.path) ?? "")[0]).toMatchObject({ type: "session", id: newer.id });
  expect((await world.ok(["sessions", "--search", "FIRST"])).stdout).toMatch(/^\w+ .*\[older\] first prompt\n$/);

  expect((await world.ok(["exec", "--continue", "more"])).stdout).toBe("Two.\n");
  expect(server.requests[2]?.messages.slice(0, 1)).toEqual(server.requests[1]?.messages ?? []);
  expect((await world.ok(["exec", "--resume", older.id, "again"], { cwd: world.home })).stdout).toBe("Two.\n");
  expect((await world.ok(["exec", "--resume", "older", "last"])).stdout).toBe("Three.\n");
  expect((await world.ok(["log"])).stdout).toMatch(/turn.started +first prompt.*One\..*again.*Two\..*last.*Three\./s);
});

test("the plain log names a call where it is asked for, starts and ends", async () => {
  const world = makeWorld();
  world.model(solo(write("a", ""), "Written."));
  await world.ok(["exec", "go"]);
  expect((await world.ok(["log"])).stdout).toMatch(
    /-> (\[\S+\]) write_file a\n.*tool.started +\1\n.*tool.ended +\1 Created/s,
  );
});

test("--continue on a completed turn repeats the answer without asking the model", async () => {
  const world = makeWorld();
  const server = world.model(solo("Only once."));
  await world.ok(["exec", "go"]);
  expect((await world.ok(["exec", "--continue"])).stdout).toBe("Only once.\n");
  expect(server.requests).toHaveLength(1);
});

test("a session remembers its model and address, whatever the settings say", async () => {
  const world = makeWorld();
  const server = world.model(solo("One.", "Two."));
  const env = { DIVISI_MODEL: undefined, DIVISI_BASE_URL: undefined };
  const other = makeWorld().model(solo());
  world.settings({ model: "compat/other", baseUrl: other.url });
  await world.ok(["exec", "--model", "compat/mine", "--base-url", server.url, "go"], { env });
  await world.ok(["exec", "--continue", "more"], { env });
  expect(server.requests.map(({ body }) => body.model)).toEqual(["mine", "mine"]);
});

test("a session in use is refused with 4, can still be read, and is free once its owner dies", async () => {
  const world = makeWorld();
  const server = world.model(solo(never));
  const first = world.start(["exec", "go"]);
  await eventually(() => server.requests.length > 0);

  const second = await world.run(["exec", "--continue", "me too"]);
  expect(second).toMatchObject({ code: 4, stderr: expect.stringMatching(/in use.*divisi fork/) });
  expect((await world.events()).filter(({ type }) => type === "session.opened")).toHaveLength(1);

  first.child.kill("SIGKILL");
  await first.done;
  world.model(solo("Finished."));
  expect((await world.ok(["exec", "--continue"])).stdout).toBe("Finished.\n");
});

test.each(["SIGINT", "SIGTERM"] as const)(
  "%s stops every child and exits with 130; --continue finishes",
  async (signal) => {
    const world = makeWorld();
    let isResumed = false;
    const heard = Promise.withResolvers<void>();
    const hungUp = Promise.withResolvers<void>();
    // The command holds a connection for as long as it lives.
    using listener = Bun.listen({
      hostname: "127.0.0.1",
      port: 0,
      socket: { open: () => heard.resolve(), close: () => hungUp.resolve(), data() {} },
    });
    const server = world.model(
      team({
        lead: [spawn("busy", "asking", "queued"), wait(), wait(), merge("busy", "asking", "queued"), "All in."],
        busy: [bash(`echo b > busy.txt; curl -s --noproxy '' http://127.0.0.1:${listener.port}`)],
        asking: [() => (isResumed ? write("asking.txt", "a\n") : never())],
        queued: [write("queued.txt", "q\n")],
      }),
    );
    const { child, done } = world.start([
      "exec",
      "--max-agents",
      "2",
      "--allow-host",
      "127.0.0.1",
      "--check",
      "true",
      "go",
    ]);
    await heard.promise;
    await eventually(() => requestsOf(server, "asking").length > 0);

    child.kill(signal);

    const { code, stderr } = await done;
    await hungUp.promise;
    expect(code).toBe(130);
    expect(stderr).toMatch(/Unmerged +busy.*divisi exec --resume/s);
    expect(requestsOf(server, "queued")).toEqual([]);
    isResumed = true;
    const resumed = await world.ok(["exec", "--continue"]);
    expect(resumed).toMatchObject({ stdout: "All in.\n", stderr: expect.stringContaining("passed: true") });
    expect(resultsOf(server, "busy")[0]).toMatch(/interrupted/i);
    expect(Object.keys(world.files())).toEqual(["README.md", "asking.txt", "busy.txt", "queued.txt"]);
  },
);

test("under nohup, a hang-up does not stop the turn", async () => {
  const world = makeWorld();
  const hangUp = () => {
    run.kill("SIGHUP");
    return bash("true");
  };
  world.model(solo(hangUp, "Still here."));
  const run = Bun.spawn(["nohup", DIVISI, "exec", "--no-sandbox", "go"], {
    cwd: world.repo,
    env: world.env,
    stderr: "ignore",
  });
  expect(await run.stdout.text()).toBe("Still here.\n");
});
