import { join } from "node:path";
import { withSession } from "../src/cli/session/open.ts";
import type { ReplyPart } from "../src/log/messages.ts";
import type { Model } from "../src/models/model.ts";
import { CHECKOUT, type World } from "../test/support/world.ts";

export const BINARY = process.env.DIVISI_BIN ?? join(CHECKOUT, "dist/divisi");
const CONTEXT_TOKENS = 30_000;

export const percentile = (values: number[], share: number): number =>
  values.toSorted((a, b) => a - b)[Math.floor(values.length * share)] ?? 0;
export const median = (values: number[]): number => percentile(values, 0.5);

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
