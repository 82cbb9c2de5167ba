/** Where services that speak Chat Completions differ. */
import type { LanguageModelV3Usage } from "@ai-sdk/provider";
import { isObject } from "../../base/json.ts";
import type { ReplyPart } from "../../log/messages.ts";
import type { ModelChoice } from "../select.ts";
import type { Tuning } from "../tuning.ts";

export interface ChatMessage {
  role: string;
  content?: unknown;
  tool_call_id?: string;
  tool_calls?: Body[];
  reasoning?: string;
  reasoning_content?: string;
  reasoning_details?: unknown;
}

type Body = Record<string, unknown>;

/** The member in which each takes reasoning back, where that is not `reasoning_content`. */
const REASONING_MEMBER: Record<string, "reasoning" | null> = {
  openrouter: "reasoning",
  groq: "reasoning",
  cerebras: "reasoning",
  mistral: null,
};

export function fitMessage(message: ChatMessage, { provider }: ModelChoice, { fillsReasoning }: Tuning): ChatMessage {
  if (message.role !== "assistant") return message;
  const { reasoning_content: text, ...rest } = message;
  const [{ reasoning_details, ...first } = {}, ...others] = message.tool_calls ?? [];
  if (reasoning_details) return { ...rest, tool_calls: [first, ...others], reasoning_details };
  const member = REASONING_MEMBER[provider] === undefined ? "reasoning_content" : REASONING_MEMBER[provider];
  const sent = text ?? (fillsReasoning || provider === "deepseek" ? " " : undefined);
  return member && sent !== undefined ? { ...rest, [member]: sent } : rest;
}

/** Whoever serves them, Mistral's models let only the assistant speak after a tool. */
export const needsBridge = ({ name }: ModelChoice, lastRole: string | undefined, { role }: ChatMessage): boolean =>
  role === "user" && lastRole === "tool" && /stral/i.test(name);

export function fitBody(body: Body, { provider, id }: ModelChoice, tuning: Tuning): Body {
  const fitted = { ...body, ...((tuning.omitsUsage || provider === "mistral") && { stream_options: undefined }) };
  if (provider !== "openrouter") return fitted;
  return {
    // Keeps a conversation with the upstream that has it cached.
    session_id: tuning.cacheKey,
    ...(id.includes("anthropic/") && { cache_control: { type: "ephemeral" } }),
    ...(tuning.effort && { reasoning: { effort: tuning.effort } }),
    ...fitted,
    reasoning_effort: undefined,
  };
}

const numberAt = (object: unknown, key: string): number | undefined =>
  isObject(object) && typeof object[key] === "number" ? object[key] : undefined;

export function chatUsage(usage: unknown, provider: string): LanguageModelV3Usage {
  const details = isObject(usage) ? usage.prompt_tokens_details : undefined;
  const [input, output = 0] = [numberAt(usage, "prompt_tokens"), numberAt(usage, "completion_tokens")];
  // xAI counts reasoning in the total alone. What an unknown server means by its total, nobody can say.
  const total = provider === "compat" ? undefined : numberAt(usage, "total_tokens");
  const written = Math.max(output, input === undefined ? 0 : (total ?? 0) - input);
  const cacheRead =
    numberAt(details, "cached_tokens") ??
    numberAt(usage, "prompt_cache_hit_tokens") ??
    numberAt(usage, "cached_tokens");
  return {
    inputTokens: { total: input, noCache: undefined, cacheRead, cacheWrite: numberAt(details, "cache_write_tokens") },
    outputTokens: { total: written, text: undefined, reasoning: undefined },
    raw: { cost: numberAt(usage, "cost") ?? 0 },
  };
}

/** A gateway's `reasoning_details`, which hold the signatures that Claude and Gemini need back with their calls. */
export class ReasoningDetails {
  readonly #blocks: Body[] = [];
  #chars = 0;

  /** All that it holds, for the limit on a reply's size. */
  get chars(): number {
    return this.#chars;
  }

  read(chunk: unknown): void {
    const delta = (chunk as { choices?: { delta?: ChatMessage }[] } | null)?.choices?.[0]?.delta;
    for (const piece of Array.isArray(delta?.reasoning_details) ? delta.reasoning_details : []) {
      if (isObject(piece)) this.#add(piece);
    }
  }

  /** Logs keep them under this key of the first call, and `fitMessage` moves them to its message. */
  attachTo(parts: ReplyPart[]): void {
    const call = parts.find(({ type }) => type === "call");
    if (call && this.#blocks.length > 0)
      call.data = { ...call.data, openaiCompatible: { reasoning_details: this.#blocks } };
  }

  /** Text comes in pieces with its signature last, and is valid only as the one block that was signed. */
  #add(piece: Body): void {
    const member = { "reasoning.text": "text", "reasoning.summary": "summary" }[String(piece.type)];
    const open = this.#blocks.at(-1);
    if (!member || !open || open.type !== piece.type || open.index !== piece.index || open.signature) {
      this.#blocks.push({ ...piece });
      this.#chars += JSON.stringify(piece).length;
      return;
    }
    const more = String(piece[member] ?? "");
    open[member] = `${open[member] ?? ""}${more}`;
    if (piece.signature) open.signature = piece.signature;
    this.#chars += more.length;
  }
}
