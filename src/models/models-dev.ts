/** Turns models.dev's api.json into the rows that the catalog keeps. */
import * as z from "zod/mini";
import { Failure, messageOf } from "../base/errors.ts";
import { isObject } from "../base/json.ts";
import { requireReachable } from "../base/offline.ts";
import type { Environment } from "../base/paths.ts";
import type { Listing, Row } from "./catalog.ts";
import { HOSTS } from "./providers.ts";
import { proxyFor } from "./proxy.ts";

export const MODELS_DEV = "https://models.dev/api.json";
const SOURCE_BYTES_MAX = 64 * 1024 * 1024;
const TIMEOUT_MS = 60_000;
const MODELS_PER_PROVIDER_MAX = 2000;
const NOT_FOR_CHAT = /embed|whisper|rerank|-tts\b|-asr\b/i;

const amount = z.number().check(z.gte(0));
const ENTRY = z.object({
  tool_call: z.boolean(),
  reasoning: z.optional(z.boolean()),
  status: z.optional(z.string()),
  modalities: z.object({ input: z.array(z.string()), output: z.array(z.string()) }),
  limit: z.object({ context: amount, input: z.optional(amount), output: amount }),
  cost: z.optional(
    z.object({
      input: amount,
      output: amount,
      cache_read: z.optional(amount),
      cache_write: z.optional(amount),
      tiers: z.optional(z.array(z.object({ tier: z.object({ size: amount }), input: amount }))),
    }),
  ),
});

/** Nothing for a model that cannot hold a conversation, or whose entry has a shape that we do not know. */
function rowOf(id: string, entry: unknown): Row | undefined {
  const { data } = ENTRY.safeParse(entry);
  if (!data || data.status === "deprecated" || NOT_FOR_CHAT.test(id) || !/^[!-~]{1,200}$/.test(id)) return undefined;
  const { modalities, limit, cost } = data;
  const contextTokens = Math.floor(Math.min(limit.context, limit.input || limit.context));
  if (!modalities.input.includes("text") || modalities.output.join() !== "text") return undefined;
  if (contextTokens < 1000 || limit.output < 1) return undefined;
  const abilities = [data.tool_call && "t", modalities.input.includes("image") && "v", data.reasoning && "r"];
  const size = [contextTokens, Math.floor(limit.output), abilities.filter(Boolean).join("")] as const;
  if (!cost) return [...size];
  const { input, output, cache_read = input, cache_write = input } = cost;
  // The one kind of tier that `Prices` can express.
  const long = cost.tiers?.find((tier) => input > 0 && Math.abs(tier.input / input - 2) < 0.01)?.tier.size;
  return long
    ? [...size, input, output, cache_read, cache_write, long]
    : [...size, input, output, cache_read, cache_write];
}

/** Addresses and key variables are never taken from it: a list from the web must not decide where a key goes. */
function condense(api: unknown, date: string): Listing {
  const models: Listing["models"] = {};
  for (const [provider, { listedAs = provider }] of Object.entries(HOSTS)) {
    const listed = isObject(api) && provider !== "compat" ? api[listedAs] : undefined;
    const entries = isObject(listed) && isObject(listed.models) ? Object.entries(listed.models) : [];
    for (const [id, entry] of entries.slice(0, MODELS_PER_PROVIDER_MAX).sort(([a], [b]) => (a < b ? -1 : 1))) {
      const row = rowOf(id, entry);
      if (row) models[`${provider}/${id}`] = row;
    }
  }
  return { source: "models.dev, under the MIT licence", date, models };
}

async function open(source: string, env: Environment): Promise<ReadableStream<Uint8Array>> {
  if (!/^https?:\/\//i.test(source)) return Bun.file(source).stream();
  requireReachable(source, "The catalog");
  const proxy = proxyFor(new URL(source), env);
  const response = await fetch(source, {
    signal: AbortSignal.timeout(TIMEOUT_MS),
    proxy: proxy ? { url: proxy, respectNoProxy: false } : false,
    redirect: "error",
  });
  if (!response.ok || !response.body) throw new Error(`HTTP ${response.status}`);
  return response.body;
}

/** `source` is a URL or a file. */
export async function readModelsDev(source: string, env: Environment, date: string): Promise<Listing> {
  try {
    const chunks: Uint8Array[] = [];
    let bytes = 0;
    for await (const chunk of await open(source, env)) {
      bytes += chunk.length;
      if (bytes > SOURCE_BYTES_MAX) throw new Error("it is over 64 MB");
      chunks.push(chunk);
    }
    const listing = condense(JSON.parse(new TextDecoder().decode(Buffer.concat(chunks))), date);
    if (Object.keys(listing.models).length === 0) throw new Error("it lists no model of a known provider");
    return listing;
  } catch (error) {
    if (error instanceof Failure) throw error;
    throw new Failure(
      "failed",
      `Cannot read ${source} (${messageOf(error)}), so the catalog stays as it was. Try again, or name a saved copy of ${MODELS_DEV}.`,
    );
  }
}
