/** An MCP server's prompts are for the user, who may read and change one before sending it. */
import { Failure, messageOf } from "../base/errors.ts";
import { USER } from "../log/state.ts";
import type { Caller } from "../mcp/types.ts";
import { callerFor, promptEntry } from "../policy/callers.ts";
import type { PromptEntry } from "../protocol/setup.ts";
import type { Session } from "./session.ts";

const DEADLINE_MS = 60_000;

const userOf = ({ services }: Session): Caller => callerFor(services.gate, USER, services.workspaces.home(), undefined);

export async function listPrompts(session: Session): Promise<{ prompts: PromptEntry[]; problems: string[] }> {
  const { settings = {}, client } = session.connections ?? {};
  const problems: string[] = [];
  const lists = await Promise.all(
    Object.keys(settings).map(async (server) => {
      const prompts = await client
        ?.prompts(server, userOf(session), AbortSignal.timeout(DEADLINE_MS))
        .catch((error) => void problems.push(messageOf(error)));
      return (prompts ?? []).map((prompt) => ({ server, ...prompt }));
    }),
  );
  return { prompts: lists.flat(), problems };
}

export async function fetchPrompt(
  session: Session,
  wanted: { server: string; name: string; arguments: Record<string, string> },
): Promise<string> {
  const { server, name } = wanted;
  const { connections, services } = session;
  if (!connections || !services.mcp?.serves(server))
    throw new Failure("usage", `There is no MCP server "${server}". See divisi mcp list.`);
  await services.gate.record(promptEntry(server));
  const signal = AbortSignal.timeout(DEADLINE_MS);
  const blockage = await services.gate.guard.trail.blockage(signal);
  if (blockage) throw new Failure("failed", blockage);
  return connections.client.prompt(server, name, wanted.arguments, userOf(session), signal);
}
