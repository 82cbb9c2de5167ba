import type { LanguageModelV3StreamPart, LanguageModelV3Usage } from "@ai-sdk/provider";
import { formatDuration } from "../base/text.ts";
import type { ModelRequest, ReplyPart } from "../log/messages.ts";
import type { Credentials } from "./access.ts";
import { openStream } from "./drivers.ts";
import { type CallOptions, ModelError } from "./model.ts";
import { ReplyBuilder } from "./reply-builder.ts";
import type { ModelChoice } from "./select.ts";
import { Rejection, Transport } from "./transport.ts";
import type { Tuning } from "./tuning.ts";

export interface Connection {
  choice: ModelChoice;
  credentials: Credentials;
  proxy: URL | undefined;
  firstTokenMs: number;
  progressMs: number;
}

export interface Streamed {
  parts: ReplyPart[];
  reported: LanguageModelV3Usage;
  cutOff: boolean;
}

/** A deadline passed. */
export class Stall extends Error {
  readonly setting: string;

  constructor(message: string, setting: string) {
    super(message);
    this.setting = setting;
  }
}

type Finish = Extract<LanguageModelV3StreamPart, { type: "finish" }>;

const REPLY_CHARS_MAX = 4_000_000;
const REPLY_PARTS_MAX = 2_000;
/** A longer delay overflows the timer, which then fires at once. */
const TIMER_MS_MAX = 2 ** 31 - 1;

/** Sends one request and reads its reply to the end, or throws whatever stopped it. */
export async function attempt(
  { choice, credentials, proxy, firstTokenMs, progressMs }: Connection,
  request: ModelRequest,
  tuning: Tuning,
  call: CallOptions,
): Promise<Streamed> {
  const stop = new AbortController();
  const signal = AbortSignal.any([call.signal, stop.signal]);
  const flood = (): void =>
    stop.abort(new ModelError("failed", `${choice.name} sent a reply too large to be real. Check the model's server.`));
  let timer: Timer | undefined;
  const expectOutput = (withinMs: number, setting: string): void => {
    clearTimeout(timer);
    const expire = (): void => stop.abort(new Stall(`wrote nothing for ${formatDuration(withinMs)}`, setting));
    timer = setTimeout(expire, Math.min(withinMs, TIMER_MS_MAX));
  };
  const transport = new Transport(proxy, flood);
  const reply = new ReplyBuilder((choice.wire ?? "chat") === "chat");
  try {
    expectOutput(firstTokenMs, "firstTokenSeconds");
    for await (const event of await openStream({ choice, credentials, request, tuning, transport, signal })) {
      signal.throwIfAborted();
      if (event.type === "error") throw event.error;
      if (event.type === "finish") return conclude(choice.name, reply, event);
      const charsBefore = reply.chars;
      reply.add(event);
      if (reply.chars > REPLY_CHARS_MAX || reply.partCount > REPLY_PARTS_MAX) flood();
      if (reply.chars > charsBefore) expectOutput(progressMs, "progressSeconds");
      // Reasoning may be hidden, and then it is as silent as the wait for a first token.
      else if (event.type === "reasoning-start") expectOutput(firstTokenMs, "firstTokenSeconds");
      if ((event.type === "text-delta" || event.type === "reasoning-delta") && event.delta) {
        call.onProgress({ type: event.type === "text-delta" ? "text" : "reasoning", text: event.delta });
      }
    }
    throw new Error("the stream ended before the reply did");
  } catch (error) {
    signal.throwIfAborted();
    const stray = error instanceof Rejection ? undefined : transport.strayBody();
    throw stray ? new Rejection(stray, 200) : error;
  } finally {
    clearTimeout(timer);
    stop.abort();
  }
}

function conclude(model: string, reply: ReplyBuilder, { finishReason, usage }: Finish): Streamed {
  const { unified, raw } = finishReason;
  if (unified === "content-filter") {
    throw new ModelError(
      "failed",
      `The content filter of ${model} stopped its reply (${raw ?? "refusal"}). Reword the task, or use another model.`,
    );
  }
  if (unified === "error" || /^(error|abort|insufficient_system_resource|network_error|malformed_)/.test(raw ?? "")) {
    throw new Error(`the reply stopped with ${raw ?? "an error"}`);
  }
  const cutOff = unified === "length";
  if ((unified === "other" && raw === undefined) || (reply.hasOpenCall && !cutOff)) {
    throw new Error("the stream ended before the reply did");
  }
  return { parts: reply.finish(cutOff), reported: usage, cutOff };
}
