import type {
  LanguageModelV3FunctionTool,
  LanguageModelV3Message,
  LanguageModelV3Prompt,
  SharedV3ProviderOptions,
} from "@ai-sdk/provider";
import { objectOf, tryJson } from "../base/json.ts";
import { oneLine } from "../base/text.ts";
import type { Image, Message, ReplyPart, ToolSpec } from "../log/messages.ts";

type AssistantContent = Extract<LanguageModelV3Message, { role: "assistant" }>["content"];

/** Providers reject a blank message, and some chat templates reject a conversation that skips a turn. */
const BLANK = "(empty)";

const UNSEEN = "[An image is left out here, because this model takes none.]";

type UserContent = Extract<LanguageModelV3Message, { role: "user" }>["content"];
type Said = Exclude<Message, { role: "assistant" }>;

function contentOf(message: Said, omitsImages: boolean): { text: string; images: Image[] } {
  // An image whose blob was lost is no longer base64, and would fail every later request.
  const images = (message.images ?? []).filter(({ base64 }) => !base64.startsWith("["));
  if (omitsImages && images.length > 0) return { text: sendable(`${message.text}\n${UNSEEN}`), images: [] };
  return { text: sendable(message.text), images };
}

function withImages(text: string, images: readonly Image[]): UserContent {
  const files = images.map(({ mediaType, base64 }) => ({ type: "file" as const, mediaType, data: base64 }));
  return [{ type: "text", text }, ...files];
}

/**
 * What a message becomes depends only on it and the messages before it, so a longer conversation extends the prompt
 * of a shorter one. Reasoning and signatures are kept only in the replies of the model named `reader`. With the `ids`
 * of an earlier call, it goes on from where that ended.
 */
export function toPrompt(
  messages: readonly Message[],
  reader: string | undefined,
  omitsImages = false,
  ids = new CallIds(),
): LanguageModelV3Prompt {
  const prompt: LanguageModelV3Prompt = [];
  const held: UserContent = [];
  for (const [index, message] of messages.entries()) {
    if (message.role === "assistant") {
      prompt.push({ role: "assistant", content: assistantContent(message.parts, message.model === reader, ids) });
      continue;
    }
    const { text, images } = contentOf(message, omitsImages);
    if (message.role === "user") {
      prompt.push({ role: "user", content: withImages(text, images) });
      continue;
    }
    const [toolCallId, toolName] = [ids.latest(message.call), legalName(message.name)];
    const output = { type: message.failed ? "error-text" : "text", value: text } as const;
    const result = { type: "tool-result", toolCallId, toolName, output } as const;
    const previous = prompt.at(-1);
    if (previous?.role === "tool") previous.content.push(result);
    else prompt.push({ role: "tool", content: [result] });
    // Chat Completions takes none inside a result, and a message after them is valid in every format.
    if (images.length > 0)
      held.push(...withImages(`[From ${toolName}, not from the user: ${oneLine(text, 200)}]`, images));
    // Nothing may come between the results of one reply.
    if (held.length > 0 && messages[index + 1]?.role !== "tool") prompt.push({ role: "user", content: held.splice(0) });
  }
  return prompt;
}

export function toTool(tool: ToolSpec): LanguageModelV3FunctionTool {
  return {
    type: "function",
    name: tool.name,
    description: tool.description.toWellFormed(),
    inputSchema: parseObject(JSON.stringify(tool.parameters)),
  };
}

function assistantContent(parts: readonly ReplyPart[], own: boolean, ids: CallIds): AssistantContent {
  const content: AssistantContent = [];
  for (const part of parts) {
    const providerOptions = own ? (part.data as SharedV3ProviderOptions | undefined) : undefined;
    if (part.type === "call") {
      const call = { toolCallId: ids.assign(part.id, own), toolName: legalName(part.name) };
      content.push({ type: "tool-call", ...call, input: parseObject(part.input), providerOptions });
    } else if (part.type === "reasoning" ? own : /\S/.test(part.text)) {
      content.push({ type: part.type, text: part.text.toWellFormed(), providerOptions });
    }
  }
  // Anthropic and the Responses API both reject reasoning that leads to nothing.
  while (content.at(-1)?.type === "reasoning") content.pop();
  return content.length > 0 ? content : [{ type: "text", text: BLANK }];
}

function sendable(text: string): string {
  return /\S/.test(text) ? text.toWellFormed() : BLANK;
}

/** A model can call a tool by any name it makes up, but providers check the name when it comes back. */
function legalName(name: string): string {
  return name.replace(/[^\w-]/g, "_").slice(0, 64) || "unnamed";
}

/** The first two branches step over what is in order, leaving the escape of half a surrogate pair to the third. */
const ESCAPED_SURROGATE = /\\\\|\\ud[89ab][\da-f]{2}\\ud[c-f][\da-f]{2}|(\\ud[89a-f][\da-f]{2})/gi;

function parseObject(json: string): object {
  const mended = json.toWellFormed().replace(ESCAPED_SURROGATE, (match, half) => (half ? "\\ufffd" : match));
  return objectOf(tryJson(mended));
}

/** A model gets its own ids back. Others, and repeats, become nine letters and digits, which every provider accepts. */
export class CallIds {
  readonly #sent = new Set<string>();
  readonly #latest = new Map<string, string>();

  assign(id: string, own: boolean): string {
    let sent = own ? id.toWellFormed() : "";
    for (let serial = this.#sent.size; !sent || this.#sent.has(sent); serial++) {
      sent = `c${String(serial).padStart(8, "0")}`;
    }
    this.#sent.add(sent);
    this.#latest.set(id, sent);
    return sent;
  }

  latest(id: string): string {
    return this.#latest.get(id) ?? id;
  }
}
