import { CHARS_PER_TOKEN, charsOf, type ModelRequest, type Usage } from "../log/messages.ts";
import type { Streamed } from "./attempt.ts";
import type { Prices } from "./catalog.ts";

/** Tokenizers differ, and small prompts are noisy: a count is doubted only when it is far short by both measures. */
const SHORTFALL_RATIO = 3;
const SHORTFALL_TOKENS = 3_000;

/** The server's counts where they can be believed, and otherwise ours, with the reason for the doubt. */
export function measure(request: ModelRequest, { parts, reported }: Streamed): { usage: Usage; doubt?: string } {
  const sent = Math.ceil(promptChars(request) / CHARS_PER_TOKEN);
  const written = Math.ceil(charsOf({ role: "assistant", model: request.model, parts }) / CHARS_PER_TOKEN);
  const input = count(reported.inputTokens.total);
  const output = count(reported.outputTokens.total) || written;
  if (input === 0) {
    const doubt = "reports no token counts, so usage is estimated and a silently truncated prompt would go unnoticed.";
    return { usage: { input: sent, output, estimated: true }, doubt };
  }
  if (input * SHORTFALL_RATIO < sent && sent - input > SHORTFALL_TOKENS) {
    const doubt =
      `counted ${input} prompt tokens where about ${sent} were sent, so its server may be silently truncating the ` +
      "prompt. Raise the server's context size, or set DIVISI_CONTEXT_WINDOW to it.";
    return { usage: { input: sent, output, estimated: true }, doubt };
  }
  const cacheRead = Math.min(input, count(reported.inputTokens.cacheRead));
  const cacheWrite = Math.min(input - cacheRead, count(reported.inputTokens.cacheWrite));
  return { usage: { input, output, ...(cacheRead > 0 && { cacheRead }), ...(cacheWrite > 0 && { cacheWrite }) } };
}

export function costOf({ input, output, cacheRead = 0, cacheWrite = 0 }: Usage, prices: Prices, nowMs: number): number {
  const prompt =
    (input - cacheRead - cacheWrite) * prices.input +
    cacheRead * prices.cacheRead +
    cacheWrite * (prices.cacheWrite ?? prices.input);
  const reply = output * prices.output;
  const microdollars = input > (prices.longAboveTokens ?? input) ? prompt * 2 + reply * 1.5 : prompt + reply;
  return (nowMs < (prices.halfPriceUntilMs ?? 0) ? microdollars / 2 : microdollars) / 1_000_000;
}

function count(tokens: number | undefined): number {
  return tokens !== undefined && Number.isFinite(tokens) && tokens > 0 ? Math.round(tokens) : 0;
}

const toolChars = new WeakMap<object, number>();

/** Leaves reasoning out, because many servers drop that of earlier turns before they count. */
function promptChars({ system, tools, messages }: ModelRequest): number {
  let chars = system.length + toolChars.getOrInsertComputed(tools, () => JSON.stringify(tools).length);
  for (const message of messages) {
    if (message.role !== "assistant") chars += charsOf(message);
    else
      for (const part of message.parts)
        chars += part.type === "call" ? part.input.length : part.type === "text" ? part.text.length : 0;
  }
  return chars;
}
