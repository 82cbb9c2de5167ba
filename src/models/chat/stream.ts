/** Reads a Chat Completions stream into the events that the other formats' libraries give. */
import type { LanguageModelV3FinishReason, LanguageModelV3StreamPart } from "@ai-sdk/provider";
import { createParser } from "eventsource-parser";
import * as z from "zod/mini";
import { isObject, tryJson } from "../../base/json.ts";
import { oneLine } from "../../base/text.ts";
import { chatUsage } from "./dialects.ts";

const FINISHES: Record<string, LanguageModelV3FinishReason["unified"]> = {
  stop: "stop",
  length: "length",
  content_filter: "content-filter",
  function_call: "tool-calls",
  tool_calls: "tool-calls",
};

function chunkShape() {
  const text = z.nullish(z.string());
  const call = z.object({
    index: z.nullish(z.number()),
    id: text,
    function: z.nullish(z.object({ name: text, arguments: text })),
  });
  const delta = z.object({
    content: z.nullish(z.union([z.string(), z.array(z.unknown())])),
    refusal: z.optional(z.unknown()),
    reasoning_content: text,
    reasoning: text,
    tool_calls: z.nullish(z.array(call)),
  });
  return z.object({
    choices: z.array(z.object({ delta: z.nullish(delta), finish_reason: text })),
    usage: z.optional(z.unknown()),
  });
}

let shape: ReturnType<typeof chunkShape> | undefined;

type Piece = ["text" | "reasoning", unknown];

/** Mistral sends a list, with its reasoning as a further list inside. */
function piecesIn(content: unknown, type: Piece[0]): Piece[] {
  if (!Array.isArray(content)) return [[type, content]];
  return content.filter(isObject).flatMap((part): Piece[] => {
    if (part.type === "thinking" && type === "text") return piecesIn(part.thinking, "reasoning");
    return part.type === "text" ? [[type, part.text]] : [];
  });
}

async function* dataIn(body: AsyncIterable<Uint8Array>): AsyncGenerator<string> {
  const pending: string[] = [];
  const parser = createParser({ onEvent: ({ data }) => pending.push(data) });
  const decoder = new TextDecoder();
  for await (const bytes of body) {
    parser.feed(decoder.decode(bytes, { stream: true }));
    yield* pending.splice(0).filter((data) => data !== "[DONE]");
  }
}

export async function* readChat(
  body: AsyncIterable<Uint8Array>,
  provider: string,
): AsyncGenerator<LanguageModelV3StreamPart> {
  let open: Piece[0] | undefined;
  let [finish, usage, hasRefused] = [undefined as string | undefined, undefined as unknown, false];
  for await (const data of dataIn(body)) {
    const value = tryJson(data);
    shape ??= chunkShape();
    const chunk = shape.safeParse(value).data;
    if (isObject(value) && (value.error || (!chunk && value.message)))
      throw isObject(value.error) ? value.error : value;
    if (!chunk) throw new Error(`it sent what is no part of a reply: ${oneLine(data, 200)}`);
    const { delta, finish_reason: reason } = chunk.choices[0] ?? {};
    finish = reason ?? finish;
    usage = chunk.usage ?? usage;
    hasRefused ||= typeof delta?.refusal === "string" && delta.refusal !== "";
    const reasoning: Piece = ["reasoning", delta?.reasoning_content ?? delta?.reasoning];
    for (const [type, text] of [reasoning, ...piecesIn(delta?.content, "text"), ["text", delta?.refusal] as Piece]) {
      if (typeof text !== "string" || !text) continue;
      if (open !== type) yield { type: `${type}-start`, id: type };
      open = type;
      yield { type: `${type}-delta`, id: type, delta: text };
    }
    if (delta?.tool_calls?.length && open === "reasoning") open = undefined;
    yield { type: "raw", rawValue: value };
  }
  if (finish === undefined) return;
  const unified =
    hasRefused && finish === "stop" ? "content-filter" : Object.hasOwn(FINISHES, finish) && FINISHES[finish];
  yield {
    type: "finish",
    finishReason: { unified: unified || "other", raw: finish },
    usage: chatUsage(usage, provider),
  };
}
