/** Turns a neutral request into a library's options: caching, reasoning and the length of the reply. */
import type { LanguageModelV3CallOptions, SharedV3ProviderOptions } from "@ai-sdk/provider";
import type { ModelRequest } from "../log/messages.ts";
import type { Effort } from "./model.ts";
import { toPrompt, toTool } from "./prompt.ts";
import type { Wire } from "./providers.ts";
import type { ModelChoice } from "./select.ts";

export interface Tuning {
  cacheKey: string;
  effort: Effort | undefined;
  /** Absent to leave the limit to the server. */
  outputTokens: number | undefined;
  sendsReasoning: boolean;
  /** The server wants reasoning with every call, even one that another model made. */
  fillsReasoning?: boolean;
  /** The server rejects a request for token counts. */
  omitsUsage?: boolean;
  /** The server refused an image. A model that is known to lack vision gets none in the first place: see `withoutImages`. */
  omitsImages?: boolean;
}

/** The formats that go through a library. */
export type LibraryWire = Exclude<Wire, "chat">;

type Options = SharedV3ProviderOptions[string];

const CACHED = { cacheControl: { type: "ephemeral" } };

function breakpointOf({ id }: ModelChoice, wire: LibraryWire): SharedV3ProviderOptions | undefined {
  if (wire === "messages") return { anthropic: CACHED };
  // Bedrock's other models reject one.
  const takesOne = wire === "converse" && /claude-(?!3-(haiku|sonnet|opus|5-sonnet))|amazon\.nova/.test(id);
  return takesOne ? { bedrock: { cachePoint: { type: "default" } } } : undefined;
}

export function driverOptions(
  choice: ModelChoice,
  wire: LibraryWire,
  request: ModelRequest,
  tuning: Tuning,
): LanguageModelV3CallOptions {
  const prompt = toPrompt(request.messages, tuning.sendsReasoning ? choice.name : undefined, tuning.omitsImages);
  const breakpoint = breakpointOf(choice, wire);
  const newest = prompt.at(-1);
  // Only Anthropic's own API is sure to move the last breakpoint along by itself.
  if (newest && breakpoint && choice.provider !== "anthropic") newest.providerOptions = breakpoint;
  if (/\S/.test(request.system)) {
    // This breakpoint lets a new child, or a compacted conversation, reuse the cached tools and system prompt.
    prompt.unshift({ role: "system", content: request.system.toWellFormed(), providerOptions: breakpoint });
  }
  // Left to itself, the Responses API makes a schema strict, and every optional argument with it required.
  const strict = wire === "responses" ? false : undefined;
  return {
    prompt,
    tools: request.tools.length > 0 ? request.tools.map((tool) => ({ ...toTool(tool), strict })) : undefined,
    maxOutputTokens: tuning.outputTokens,
    providerOptions: providerOptions(choice, wire, tuning),
  };
}

function providerOptions(
  choice: ModelChoice,
  wire: LibraryWire,
  { effort, cacheKey }: Tuning,
): SharedV3ProviderOptions {
  const { provider, id, extraBody, reasoning } = choice;
  switch (wire) {
    case "messages": {
      const isOwn = provider === "anthropic";
      // Newer models tie thinking to all that preceded it, and would reject the conversation once it was compacted.
      const blockBinding = isOwn && claudeVersion(id) > 5 ? { prefixMismatchBehavior: "drop_block" } : undefined;
      const thinking = thinksAdaptively(id) && { effort, thinking: { ...ADAPTIVE, blockBinding } };
      return { anthropic: { ...(isOwn && CACHED), ...thinking } };
    }
    case "responses": {
      // The library knows only OpenAI's own names for models that reason, and a deployment can have any name.
      const forceReasoning = provider === "meta" || (provider !== "openai" && reasoning) || undefined;
      const promptCacheKey = cacheKey.slice(0, 64);
      return { openai: { store: false, promptCacheKey, reasoningEffort: effort, forceReasoning } };
    }
    case "gemini":
      if (!/^gemini-(?![12]\b)/.test(id)) return {};
      return { google: { thinkingConfig: { includeThoughts: true, thinkingLevel: effort } } };
    case "converse": {
      const level = effort && !id.includes("claude") ? { type: "enabled", maxReasoningEffort: effort } : undefined;
      const reasoningConfig = thinksAdaptively(id) ? { ...ADAPTIVE, maxReasoningEffort: effort } : level;
      return { bedrock: { reasoningConfig, additionalModelRequestFields: extraBody as Options } };
    }
  }
}

const ADAPTIVE = { type: "adaptive", display: "summarized" };

/** NaN for any other model. */
function claudeVersion(id: string): number {
  const [, major, minor = "0"] = /claude-[a-z]+-(\d+)(?:[-.](\d)\b)?/.exec(id) ?? [];
  return Number(`${major}.${minor}`);
}

const thinksAdaptively = (id: string): boolean => claudeVersion(id) >= 4.6;
