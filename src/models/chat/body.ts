/** Encodes Chat Completions requests. A conversation only grows, so each of its messages is encoded once. */
import type { LanguageModelV3Message } from "@ai-sdk/provider";
import type { Message, ModelRequest, ToolSpec } from "../../log/messages.ts";
import { CallIds, toPrompt, toTool } from "../prompt.ts";
import type { ModelChoice } from "../select.ts";
import type { Tuning } from "../tuning.ts";
import { type ChatMessage, fitBody, fitMessage, needsBridge } from "./dialects.ts";

const [PLACE_OF_MESSAGES, PLACE_OF_TOOLS] = [crypto.randomUUID(), crypto.randomUUID()];
const GROWTH = 1.5;

/** The request as far as the end of its latest message. */
interface Encoded {
  /** All else that the bytes depend on. */
  terms: string;
  messages: Message[];
  ids: CallIds;
  lastRole?: string;
  bytes: Buffer<ArrayBuffer>;
  length: number;
}

/** By a conversation's first message, so that it goes when the conversation is compacted or dropped. */
const conversations = new WeakMap<Message, Encoded>();
const toolLists = new WeakMap<readonly ToolSpec[], string>();

function assistantMessage({ content }: Extract<LanguageModelV3Message, { role: "assistant" }>): ChatMessage {
  const said = (type: string): string =>
    content.map((part) => (part.type === type && "text" in part ? part.text : "")).join("");
  const calls = content.flatMap((part) => {
    if (part.type !== "tool-call") return [];
    const { google, openaiCompatible } = part.providerOptions ?? {};
    return {
      id: part.toolCallId,
      type: "function",
      function: { name: part.toolName, arguments: JSON.stringify(part.input) },
      ...openaiCompatible,
      extra_content: google?.thoughtSignature ? { google: { thought_signature: google.thoughtSignature } } : undefined,
    };
  });
  return {
    role: "assistant",
    content: said("text") || null,
    reasoning_content: said("reasoning") || undefined,
    tool_calls: calls.length > 0 ? calls : undefined,
  };
}

function chatMessages(message: LanguageModelV3Message): ChatMessage[] {
  switch (message.role) {
    case "system":
      return [{ role: "system", content: message.content }];
    case "assistant":
      return [assistantMessage(message)];
    case "tool":
      return message.content.flatMap((part) =>
        part.type === "tool-result" && "value" in part.output
          ? { role: "tool", tool_call_id: part.toolCallId, content: part.output.value }
          : [],
      );
    case "user": {
      const parts = message.content.map((part) =>
        part.type === "text"
          ? { type: "text", text: part.text }
          : { type: "image_url", image_url: { url: `data:${part.mediaType};base64,${part.data}` } },
      );
      return [{ role: "user", content: (parts.length === 1 && parts[0]?.text) || parts }];
    }
  }
}

function encodeTools(tools: readonly ToolSpec[]): string {
  const functions = tools.map(toTool).map(({ name, description, inputSchema: parameters }) => ({
    type: "function",
    function: { name, description, parameters },
  }));
  return JSON.stringify(functions);
}

/** The request's text before and after its messages. */
function envelopeOf(choice: ModelChoice, { tools }: ModelRequest, tuning: Tuning): string[] {
  // Settings may spell two members as the AI SDK does.
  const { reasoningEffort = tuning.effort, textVerbosity, strictJsonSchema: _, ...extra } = choice.extraBody ?? {};
  const body = {
    model: choice.id,
    max_tokens: tuning.outputTokens,
    ...extra,
    ...(reasoningEffort !== undefined && { reasoning_effort: reasoningEffort }),
    ...(textVerbosity !== undefined && { verbosity: textVerbosity }),
    messages: [PLACE_OF_MESSAGES],
    tools: tools.length > 0 ? [PLACE_OF_TOOLS] : undefined,
    tool_choice: undefined,
    stream: true,
    stream_options: { include_usage: true },
  };
  const [opening = "", closing = ""] = JSON.stringify(fitBody(body, choice, tuning)).split(`"${PLACE_OF_MESSAGES}"`);
  return [opening, closing.replace(`["${PLACE_OF_TOOLS}"]`, () => toolLists.getOrInsertComputed(tools, encodeTools))];
}

/** Writes `text` after what is there, and returns where it ends. */
function write(encoded: Encoded, text: string): number {
  const end = encoded.length + Buffer.byteLength(text);
  if (end > encoded.bytes.length) {
    const larger = Buffer.allocUnsafeSlow(Math.ceil(end * GROWTH));
    encoded.bytes.copy(larger, 0, 0, encoded.length);
    encoded.bytes = larger;
  }
  encoded.bytes.write(text, encoded.length);
  return end;
}

function append(encoded: Encoded, message: ChatMessage): void {
  encoded.length = write(encoded, (encoded.lastRole ? "," : "") + JSON.stringify(message));
  encoded.lastRole = message.role;
}

/** The bytes hold until the same conversation is encoded again. */
export function encodeChat(choice: ModelChoice, request: ModelRequest, tuning: Tuning): Uint8Array<ArrayBuffer> {
  const { messages, system } = request;
  const { sendsReasoning, fillsReasoning, omitsImages } = tuning;
  const [opening = "", closing = ""] = envelopeOf(choice, request, tuning);
  const terms = JSON.stringify([opening, choice.name, sendsReasoning, fillsReasoning, omitsImages]) + system;
  let encoded = messages[0] && conversations.get(messages[0]);
  if (encoded?.terms !== terms || encoded.messages.some((message, at) => message !== messages[at])) {
    encoded = { terms, messages: [], ids: new CallIds(), bytes: Buffer.alloc(0), length: 0 };
    encoded.length = write(encoded, opening);
    if (/\S/.test(system)) append(encoded, { role: "system", content: system.toWellFormed() });
    if (messages[0]) conversations.set(messages[0], encoded);
  }
  const added = messages.slice(encoded.messages.length);
  const prompt = toPrompt(added, sendsReasoning ? choice.name : undefined, omitsImages, encoded.ids);
  for (const message of prompt.flatMap(chatMessages)) {
    if (needsBridge(choice, encoded.lastRole, message)) append(encoded, { role: "assistant", content: "Noted." });
    append(encoded, fitMessage(message, choice, tuning));
  }
  for (const message of added) encoded.messages.push(message);
  const end = write(encoded, closing);
  return encoded.bytes.subarray(0, end);
}
