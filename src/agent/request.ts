/** A model request is a pure function of the state, which is why the log needs only its hash. */
import { digest } from "../base/hash.ts";
import { clipMiddle } from "../base/text.ts";
import { extendChain, inboxMessage } from "../log/conversation.ts";
import { CHARS_PER_TOKEN, type Message, type ModelRequest, type ReplyPart } from "../log/messages.ts";
import type { Agent, Role, SummaryRequest } from "../log/state.ts";

const SUMMARISED_RESULT_CHARS_MAX = 2000;

/** The hash of the request that would go out now, inbox included. */
export function nextRequestHash(agent: Agent, role: Role): string {
  const pending = inboxMessage(agent);
  return digest(role.hash + (pending ? extendChain(agent.chain, pending) : agent.chain));
}

export function estimateTokens(agent: Agent, role: Role): number {
  const chars = agent.chars + agent.inbox.reduce((sum, note) => sum + note.text.length, 0);
  const counted = agent.measured ? agent.measured.tokens + (chars - agent.measured.chars) / CHARS_PER_TOKEN : 0;
  // A server that truncates silently reports too few.
  return Math.ceil(Math.max(counted, (chars + role.chars) / CHARS_PER_TOKEN));
}

/** Part of the format: changing this changes the hashes of logged summary requests. */
function transcribe(message: Message): string {
  if (message.role === "user") return `[user]\n${message.text}`;
  if (message.role === "tool")
    return `[result of ${message.name}]\n${clipMiddle(message.text, SUMMARISED_RESULT_CHARS_MAX)}`;
  const parts = message.parts.flatMap((part) => {
    if (part.type === "call") return `${part.name} ${clipMiddle(part.input, SUMMARISED_RESULT_CHARS_MAX)}`;
    return part.type === "text" ? part.text : [];
  });
  return `[assistant]\n${parts.join("\n")}`;
}

/** The history goes as plain text with no tools on offer, so that any model answers with a summary and it always fits. */
function summaryRequest(agent: Agent, role: Role, { before, charsMax, system, prompt }: SummaryRequest): ModelRequest {
  const transcript = clipMiddle(agent.messages.slice(0, before).map(transcribe).join("\n\n"), charsMax);
  return { model: role.model, system, tools: [], messages: [{ role: "user", text: `${transcript}\n\n${prompt}` }] };
}

export function summaryRequestHash(agent: Agent, role: Role, summary: SummaryRequest): string {
  return digest(JSON.stringify(summaryRequest(agent, role, summary)));
}

/** The request that the agent is waiting on. */
export function currentRequest(agent: Agent, role: Role): ModelRequest {
  if (agent.asking?.summary) return summaryRequest(agent, role, agent.asking.summary);
  return { model: role.model, system: role.system, tools: role.tools, messages: [...agent.messages] };
}

/** Throws unless each call is followed by its result. No provider accepts anything else. */
export function assertPaired(messages: readonly Message[]): void {
  let parts: readonly ReplyPart[] = [];
  let next = 0;
  // It runs over the whole conversation at every step, so it allocates nothing.
  const openCall = (): string | undefined => {
    for (let part = parts[next]; part; part = parts[++next]) if (part.type === "call") return part.id;
    return undefined;
  };
  for (const message of messages) {
    if (openCall() !== (message.role === "tool" ? message.call : undefined))
      throw new Error("a tool call and its result are not paired");
    if (message.role === "assistant") parts = message.parts;
    next = message.role === "assistant" ? 0 : next + 1;
  }
  if (openCall() !== undefined) throw new Error("a tool call has no result");
}
