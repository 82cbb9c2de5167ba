import { expect, test } from "bun:test";
import { bash, merge, solo, spawn, team, wait, write } from "../support/script.ts";
import { eventually } from "../support/world.ts";
import { gate, hosts, User } from "./harness.ts";

const { session, connect } = hosts();
const logged = (view: { params: any }[]) => view.filter(({ params }) => params.sourceRange);

async function pages(user: User, direction: "forward" | "backward", sessionId = user.sessionId) {
  const events: object[] = [];
  let cursor: string | undefined;
  do {
    const page = await user.query("view/page", { sessionId, direction, cursor, limit: 4 });
    events.splice(direction === "forward" ? events.length : 0, 0, ...page.events);
    cursor = page.nextCursor ?? undefined;
  } while (cursor);
  return events;
}

test("pages equal what was pushed, in both directions, for the lead and a child", async () => {
  const { user } = await session(team({ lead: [spawn("a"), wait(), merge("a"), "In."], a: [write("a.txt", "a\n")] }));
  const child = `${user.sessionId}/a`;
  await user.query("view/subscribe", { sessionId: child });
  await user.say("go");
  for (const view of [user.sessionId, child]) {
    expect(logged(user.view(view)).length).toBeGreaterThan(4);
    expect(await pages(user, "forward", view)).toEqual(logged(user.view(view)));
    expect(await pages(user, "backward", view)).toEqual(logged(user.view(view)));
  }
  await user.verify();
});

test("a client that resumes from a cursor, even a delta's, gets the rest once and then follows", async () => {
  const held = gate("Two.");
  const { user } = await session(solo("One.", held.step));
  await user.say("one");
  await user.begin("two");
  await held.reached;
  const { viewCursor } = user.all("item/delta")[0];
  const late = await new User(user.host).greet();
  expect((await late.resume(user.sessionId, viewCursor)).history).toMatchObject({ noneReason: "cursorSuffix" });
  await user.finish(held.open);
  await late.sees("turn/completed", ({ turnId }) => turnId === user.all("turn/completed").at(-1).turnId);
  expect(logged(late.view())).toEqual(logged(user.view()).filter(({ params }) => params.viewCursor > viewCursor));
  await late.verify();
});

test("after a kill, the turn shows as crashed, and carrying on closes its items", async () => {
  const { user, world } = await session(solo(bash("touch begun; sleep 600"), "Recovered."));
  await user.begin("go");
  await eventually(() => world.read("begun") !== undefined);
  const { viewCursor } = await user.sees("turn/started");
  user.host.child.kill("SIGKILL");
  await user.host.child.exited;

  const next = await connect(world).greet();
  expect((await next.resume(user.sessionId, viewCursor)).lastTurn).toMatchObject({
    terminal: "failed",
    reason: "crash",
  });
  await next.finish(() => next.command("divisi/turn/resume", {}));
  expect(next.items("toolCall")).toMatchObject([{ status: "failed" }]);
  expect(await next.transcript()).toEqual(["go", "Recovered."]);
  await next.verify();
});

test("a fork has the turns up to its cut, and goes its own way", async () => {
  const { user, server } = await session(solo("One.", "Two."));
  const source = user.sessionId;
  const { turnId } = await user.say("one");
  await user.say("two");
  const { session: fork, history } = await user.command("session/fork", { cutPoint: { lastTurnId: turnId } });
  expect(fork).toMatchObject({ forkedFrom: { sessionId: source }, turnCount: 1 });
  expect(history.items?.map(({ text }) => text)).toEqual(["one", "One."]);

  user.sessionId = fork.sessionId;
  await user.say("other");
  expect(
    server.requests
      .at(-1)
      ?.messages.map(({ text }) => text)
      .slice(-2),
  ).toEqual(["One.", "other"]);
  expect((await user.query("divisi/transcript", { sessionId: source, limit: 9 })).items).toHaveLength(4);
  await user.verify();
});

test("a rewind takes back files and transcript, and can itself be taken back", async () => {
  const { user, world } = await session(solo(write("a.txt", "1"), "One.", write("b.txt", "2"), "Two."));
  const points = async () => (await user.command("divisi/rewind/points", {})).points;
  const rewind = (point = "") => user.command("divisi/rewind", { point, conversation: true, files: true });
  await user.say("one");
  await user.say("two");
  const second = (await points()).find(({ prompt }) => prompt === "two");
  expect(second?.files).toEqual(["b.txt"]);

  expect((await rewind(second?.id)).changed).toEqual(["b.txt"]);
  expect([world.read("b.txt"), await user.transcript()]).toEqual([undefined, ["one", "One."]]);
  await rewind((await points()).findLast(({ kind }) => kind === "rewind")?.id);
  expect([world.read("b.txt"), await user.transcript()]).toEqual(["2", ["one", "One.", "two", "Two."]]);
  await rewind(second?.id);
  await user.say("three");
  expect(await user.transcript()).toEqual(["one", "One.", "three", "Two."]);
  await user.verify();
});
