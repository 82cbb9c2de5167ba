/** One `divisi serve` with 100 sessions in the middle of a turn. Linux only: npm run compile && sh bin/bun bench/host.ts */
import assert from "node:assert/strict";
import * as fs from "node:fs";
import { join } from "node:path";
import { Wire } from "../test/msp/wire.ts";
import { eventStream, eventsOf, type SeenRequest } from "../test/support/model-server.ts";
import { bash } from "../test/support/script.ts";
import { chatChunk } from "../test/support/wire/chat.ts";
import { eventually, World } from "../test/support/world.ts";
import { descendantsOf, megabytes } from "./processes.ts";
import { BINARY } from "./support.ts";

const SESSIONS = 100;
const DELTAS = 100;
/** It blocks on a named pipe, so that every session's command is running when memory is read. */
const COMMAND = "touch started.tmp && cat gate.tmp";
const IN_COMMAND = "running a command";

interface Session {
  name: string;
  folder: string;
  sessionId: string;
}

const wordsOf = (name: string): string[] => Array.from({ length: DELTAS }, (_, index) => `${name}:${index} `);

let halfway = Promise.withResolvers<void>();

/** The first reply stops halfway until it is let go, and ends with a call. */
function answer(request: SeenRequest): Response {
  const name = /<<(\w+)>>/.exec(request.raw)?.[1] ?? "";
  const chunks = wordsOf(name).map((content) => chatChunk({ content }));
  if (request.messages.some(({ role }) => role === "tool")) return eventStream([...chunks, ...eventsOf(request, {})]);
  return eventStream(
    (async function* (): AsyncGenerator<string> {
      yield* chunks.slice(0, DELTAS / 2);
      await halfway.promise;
      yield* [...chunks.slice(DELTAS / 2), ...eventsOf(request, bash(COMMAND))];
    })(),
  );
}

function measure(
  pid: number,
): Record<"hostMb" | "descriptors" | "children" | "childrenRssMb" | "childrenPssMb", number> {
  const children = descendantsOf(pid);
  const total = (field: string): number =>
    children.reduce((sum, child) => sum + megabytes(child, "smaps_rollup", field), 0);
  return {
    hostMb: megabytes(pid, "status", "VmRSS"),
    descriptors: fs.readdirSync(`/proc/${pid}/fd`).length,
    children: children.length,
    childrenRssMb: total("Rss"),
    childrenPssMb: total("Pss"),
  };
}

function makeFolders(world: World, names: string[]): Omit<Session, "sessionId">[] {
  return names.map((name) => {
    const folder = join(world.root, name);
    fs.cpSync(world.repo, folder, { recursive: true });
    assert(Bun.spawnSync(["mkfifo", join(folder, "gate.tmp")]).success);
    return { name, folder };
  });
}

/** Runs one turn in each folder. `reach` is called each time that all of them are at the same point. */
async function runTurns(
  wire: Wire,
  folders: Omit<Session, "sessionId">[],
  reach: (phase: string) => Promise<void>,
): Promise<Session[]> {
  halfway = Promise.withResolvers();
  const sessions = await Promise.all(
    folders.map(async (each) => ({
      ...each,
      sessionId: (await wire.call("session/start", { workspaceRoot: each.folder })).session.sessionId,
    })),
  );
  const seen = (method: string, ending = ""): Promise<unknown> => {
    const waiting = new Set(sessions.map(({ sessionId }) => sessionId));
    return wire.until(({ method: each, params }) => {
      if (each === method && (params.delta ?? "").endsWith(ending)) waiting.delete(params.sessionId);
      // A delta that was dropped would be waited for in vain.
      return waiting.size === 0 || each === "view/gap";
    });
  };
  await reach("started, idle");
  await Promise.all(
    sessions.map(({ name, sessionId }) =>
      wire.call("turn/start", { sessionId, input: [{ type: "text", text: `<<${name}>>` }] }),
    ),
  );
  await seen("item/delta", `:${DELTAS / 2 - 1} `);
  await reach("halfway through a reply");
  halfway.resolve();
  await eventually(() => sessions.every(({ folder }) => fs.existsSync(join(folder, "started.tmp"))));
  await reach(IN_COMMAND);
  for (const { name, folder } of sessions) await fs.promises.writeFile(join(folder, "gate.tmp"), `output of ${name}`);
  await seen("turn/completed");
  await reach("finished");
  return sessions;
}

/** What was pushed must be what the log has, plus the deltas that the model sent. Returns how many events there were. */
async function verify(wire: Wire, { name, sessionId }: Session): Promise<number> {
  const pushed = wire.frames
    .filter(
      ({ method, params }) =>
        params?.sessionId === sessionId && params.viewCursor && method !== "session/statusChanged",
    )
    .map(({ method, params }) => ({ method, params }));
  const cursors = pushed.map(({ params }) => params.viewCursor);
  assert.deepEqual(cursors, [...new Set(cursors)].sort());
  assert.deepEqual(
    pushed.filter(({ params }) => params.sourceRange),
    await wire.page(sessionId),
  );
  assert.deepEqual(
    pushed.flatMap(({ params }) => (params.field === "text" ? params.delta : [])),
    [...wordsOf(name), ...wordsOf(name)],
  );
  assert(pushed.some(({ params }) => params.item?.visibleOutput?.includes(`output of ${name}`)));
  assert(pushed.some(({ params }) => params.terminal === "completed"));
  return pushed.length;
}

const world = new World({ "README.md": "# Project\n", ".gitignore": "*.tmp\n" });
world.model(answer);
const folders = makeFolders(
  world,
  Array.from({ length: SESSIONS }, (_, index) => `s${index}`),
);
const wire = new Wire(world, BINARY);
try {
  await wire.greet();
  const pid = wire.child.pid as number;
  // One session goes first, so that code which is loaded once is not charged to the others.
  const [first] = await runTurns(wire, makeFolders(world, ["first"]), async () => {});
  await wire.call("divisi/session/close", { sessionId: first?.sessionId });
  const base = measure(pid);
  const rows: Record<string, Record<string, number>> = { before: base };
  const began = performance.now();
  const record = async (phase: string): Promise<void> => {
    // Snapshots overlap the model's reply, and their git processes are soon gone.
    if (phase !== IN_COMMAND) await eventually(() => descendantsOf(pid).length <= base.children);
    const seconds = (performance.now() - began) / 1000;
    const now = measure(pid);
    rows[phase] = { ...now, hostMbEach: (now.hostMb - base.hostMb) / SESSIONS, seconds };
  };
  const sessions = await runTurns(wire, folders, record);
  const peakMb = megabytes(pid, "status", "VmHWM");
  assert.equal(wire.all("view/gap").length, 0, "The host dropped events, because this process read too slowly.");
  let events = 0;
  for (const session of sessions) events += await verify(wire, session);
  for (const { sessionId } of sessions) await wire.call("divisi/session/close", { sessionId });
  const { descriptors } = measure(pid);
  wire.expectValidFrames();
  await wire.close();
  console.table(
    JSON.parse(JSON.stringify(rows), (_, value) => (typeof value === "number" ? Number(value.toFixed(2)) : value)),
  );
  console.log(
    `${SESSIONS} sessions: ${events} events, each once and in order. The host peaked at ${peakMb.toFixed(0)} MB, and has ${descriptors} descriptors once they are closed.`,
  );
} finally {
  await wire.kill();
  await world.destroy();
}
