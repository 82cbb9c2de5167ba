import type { LanguageModelV3StreamPart, SharedV3ProviderMetadata } from "@ai-sdk/provider";
import type { CallPart, ReplyPart, TextPart } from "../log/messages.ts";
import { ChatCalls } from "./chat/calls.ts";
import { ReasoningDetails } from "./chat/dialects.ts";

/** Gathers a stream's events into the parts of a reply, in the order in which they began. */
export class ReplyBuilder {
  readonly #parts: ReplyPart[] = [];
  readonly #texts = new Map<string, TextPart>();
  readonly #openCalls = new Map<string, CallPart>();
  readonly #chatCalls: ChatCalls | undefined;
  readonly #details = new ReasoningDetails();
  #chars = 0;

  constructor(readsRawChat: boolean) {
    this.#chatCalls = readsRawChat ? new ChatCalls() : undefined;
  }

  /** Grows with real output only, never with a keep-alive. */
  get chars(): number {
    return this.#chars + this.#details.chars;
  }

  get partCount(): number {
    return this.#parts.length + (this.#chatCalls?.begun ?? 0);
  }

  get hasOpenCall(): boolean {
    return this.#openCalls.size > 0;
  }

  add(event: LanguageModelV3StreamPart): void {
    switch (event.type) {
      case "text-start":
      case "text-delta":
      case "text-end":
      case "reasoning-start":
      case "reasoning-delta":
      case "reasoning-end": {
        const type = event.type.startsWith("text") ? "text" : "reasoning";
        const key = `${type}:${event.id}`;
        const open = event.type.endsWith("start") ? undefined : this.#texts.get(key);
        const part = open ?? this.#begin<TextPart>({ type, text: "" });
        this.#texts.set(key, part);
        if ("delta" in event) part.text += this.#counted(event.delta);
        keepData(part, event.providerMetadata);
        return;
      }
      case "raw":
        this.#chars += this.#chatCalls?.read(event.rawValue) ?? 0;
        this.#details.read(event.rawValue);
        return;
      default:
        if (!this.#chatCalls) this.#addToCall(event);
    }
  }

  finish(cutOff: boolean): ReplyPart[] {
    const parts = [...this.#parts, ...(this.#chatCalls?.parts() ?? [])];
    this.#details.attachTo(parts);
    const ids = new Set<string>();
    for (const part of parts) {
      if (part.type !== "call") continue;
      if (!part.id.trim() || ids.has(part.id)) part.id = `call_${crypto.randomUUID().slice(-12)}`;
      ids.add(part.id);
      // Some servers send nothing at all for a call without arguments.
      if (!cutOff && !part.input.trim()) part.input = "{}";
    }
    return parts.filter((part) => part.type === "call" || part.text || (part.type === "reasoning" && part.data));
  }

  #addToCall(event: LanguageModelV3StreamPart): void {
    if (event.type === "tool-input-start") {
      this.#openCalls.set(event.id, this.#beginCall(event.id, event.toolName));
    } else if (event.type === "tool-input-delta") {
      const part = this.#openCalls.get(event.id);
      if (part) part.input += this.#counted(event.delta);
    } else if (event.type === "tool-call") {
      const part = this.#openCalls.get(event.toolCallId) ?? this.#beginCall(event.toolCallId, event.toolName);
      this.#openCalls.delete(event.toolCallId);
      this.#chars += Math.max(0, event.input.length - part.input.length);
      part.input = event.input;
      keepData(part, event.providerMetadata);
    }
  }

  #beginCall(id: string, name: string): CallPart {
    return this.#begin<CallPart>({ type: "call", id, name: this.#counted(name), input: "" });
  }

  #begin<Part extends ReplyPart>(part: Part): Part {
    this.#parts.push(part);
    return part;
  }

  #counted(text: string): string {
    this.#chars += text.length;
    return text;
  }
}

function keepData(part: ReplyPart, metadata: SharedV3ProviderMetadata | undefined): void {
  for (const [provider, values] of Object.entries(metadata ?? {})) {
    const present = Object.entries(values).filter(([, value]) => value !== undefined && value !== null);
    if (present.length === 0) continue;
    part.data = { ...part.data, [provider]: { ...part.data?.[provider], ...Object.fromEntries(present) } };
  }
}
