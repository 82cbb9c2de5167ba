import assert from "node:assert/strict";
import { join } from "node:path";
import { withSession } from "../src/cli/session/open.ts";
import type { ReplyPart } from "../src/log/messages.ts";
import type { Model } from "../src/models/model.ts";
import { eventStream, eventsOf, type Reply, type SeenRequest } from "../test/support/model-server.ts";
import { chat } from "../test/support/wire/chat.ts";
import { CHECKOUT, linesOf, type World } from "../test/support/world.ts";

export const BINARY = process.env.DIVISI_BIN ?? join(CHECKOUT, "dist/divisi");
const CONTEXT_TOKENS = 30_000;

export const percentile = (values: number[], share: number): number =>
  values.toSorted((a, b) => a - b)[Math.floor(values.length * share)] ?? 0;
export const median = (values: number[]): number => percentile(values, 0.5);

export const SMALL_PROJECT: Record<string, string> = Object.fromEntries(
  Array.from({ length: 20 }, (_, index) => [`src/part${index}.ts`, `export const part${index} = () => ${index};\n`]),
);

/** "3.0 ms against 2.0 ms: 1.50 times (target: at most 2)" */
export function compared(figure: number, base: number, unit: string, ratioMax: number): string {
  const shown = (value: number): string => `${value.toFixed(value < 1 ? 3 : value < 100 ? 1 : 0)} ${unit}`;
  const ratio = figure / base;
  const verdict = ratio <= ratioMax ? "met" : "missed";
  return `${shown(figure)} against ${shown(base)}: ${ratio.toFixed(ratio < 0.2 ? 3 : 2)} times (at most ${ratioMax}: ${verdict})`;
}

export interface TimedRequest extends SeenRequest {
  /** From the end of the latest reply, to any agent, until this had arrived. The model's own work is not in it. */
  sinceReplyMs: number;
}

export const lastResult = ({ messages }: SeenRequest): string =>
  messages.findLast(({ role }) => role === "tool")?.text ?? "";

/** The world's model for a long run. Unlike the tests' it keeps no request, and it reads the clock before parsing one. */
export function timedModel(world: World, script: (request: TimedRequest) => Reply | Promise<Reply>): void {
  let repliedAt = performance.now();
  let serial = 0;
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    idleTimeout: 0,
    async fetch(incoming) {
      const path = new URL(incoming.url).pathname;
      if (!chat.path.test(path)) return new Response(null, { status: 404 });
      const bytes = await incoming.arrayBuffer();
      const sinceReplyMs = performance.now() - repliedAt;
      const raw = Buffer.from(bytes).toString();
      const body = JSON.parse(raw);
      const request: TimedRequest = { format: "chat", path, raw, body, headers: {}, sinceReplyMs, ...chat.read(body) };
      const response = eventStream(eventsOf(request, await script(request), ++serial));
      repliedAt = performance.now();
      return response;
    },
    // A status that is never retried, so that a script's failed assertion ends the run at once.
    error: (error) => Response.json({ error: { message: `The script threw: ${error.stack}` } }, { status: 400 }),
  });
  world.server = { url: `${server.url.origin}/v1`, requests: [], stop: () => void server.stop(true) };
  Object.assign(world.env, { DIVISI_MODEL: "compat/scripted", DIVISI_BASE_URL: world.server.url });
}

/** Starts a command of the binary. `output` rejects unless it succeeds. */
export function launch(world: World, ...args: string[]): { pid: number; output: Promise<string> } {
  const child = Bun.spawn([BINARY, ...args], { cwd: world.repo, env: world.env, stdio: ["ignore", "pipe", "pipe"] });
  const output = Promise.all([child.exited, child.stdout.text(), child.stderr.text()]).then(
    ([code, stdout, stderr]) => {
      assert(code === 0, `divisi ${args[0]} exited with ${code}:\n${(stdout + stderr).slice(-2000)}`);
      return stdout;
    },
  );
  return { pid: child.pid, output };
}

/** Holds that the latest session was sandboxed, took snapshots and replays. The result counts its events of a type. */
export async function verifyLog(world: World): Promise<(type: string) => number> {
  const events = linesOf(await launch(world, "log", "--json").output);
  const count = (type: string): number => events.filter((event) => event.type === type).length;
  const { sandbox } = events.find(({ type }) => type === "session.opened");
  assert(sandbox, "The session had no sandbox.");
  assert(count("snapshot") > 0, "The session took no snapshot.");
  await launch(world, "replay").output;
  return count;
}

/** A real session, compactions included, made in this process because that is quicker than over HTTP. */
export async function grow(world: World, events: number): Promise<void> {
  let seq = 0;
  const model: Model = {
    name: "compat/scripted",
    contextTokens: CONTEXT_TOKENS,
    async call({ tools }) {
      const calls = Array.from(
        { length: 8 },
        (_, index): ReplyPart => ({
          type: "call",
          id: `c${seq}_${index}`,
          name: "read_file",
          input: JSON.stringify({ path: "README.md", limit: seq + index + 1 }),
        }),
      );
      return {
        parts: tools.length === 0 || seq >= events ? [{ type: "text", text: "Done." }] : calls,
        usage: { input: 0, output: 0 },
      };
    },
  };
  for (const name of Object.keys(process.env)) delete process.env[name];
  Object.assign(process.env, world.env);
  const given = { folder: world.repo, model, settings: { maxSteps: events } };
  const onEvent = (event: { seq: number }): void => {
    seq = event.seq;
  };
  await withSession({ flags: { sandbox: false }, needs: { model: true, commands: true }, given, onEvent }, (session) =>
    session.prompt("Read."),
  );
}
