/**
 * Speaks a model's wire format. Chat Completions is Divisi's own, for speed; each other format loads one library, and
 * is always given the address and key, or it would look for its own.
 */
import type { LanguageModelV3, LanguageModelV3StreamPart } from "@ai-sdk/provider";
import { version } from "../../package.json";
import type { ModelRequest } from "../log/messages.ts";
import type { Credentials } from "./access.ts";
import { encodeChat } from "./chat/body.ts";
import { readChat } from "./chat/stream.ts";
import { baseUrlOf, type ModelChoice } from "./select.ts";
import type { Transport } from "./transport.ts";
import { driverOptions, type LibraryWire, type Tuning } from "./tuning.ts";

type Body = Record<string, unknown>;
type Send<Reply> = (url: string, init: RequestInit) => Promise<Reply>;

/** Stands for no key with a library that insists on one. It is never sent. */
const NO_KEY = "none";

/** Vertex names the model in the path, and the version in the body. */
function forVertex(url: string, { model, ...body }: Body): [string, Body] {
  const path = `/publishers/anthropic/models/${model}:streamRawPredict`;
  return [url.replace(/\/messages$/, () => path), { ...body, anthropic_version: "vertex-2023-10-16" }];
}

/** Adds to each request what the libraries have no option for. */
function amending<Reply>(choice: ModelChoice, { key, aws }: Credentials, send: Send<Reply>): Send<Reply> {
  const { provider, wire = "chat", apiKey, extraBody } = choice;
  const isVertexClaude = provider === "vertex" && wire === "messages";
  // A signature covers the body, so Bedrock takes extra members through its library. Chat has them already.
  const extra = wire === "converse" || wire === "chat" ? undefined : extraBody;
  const isBearer = key && (!apiKey || isVertexClaude) && ["vertex", "azure"].includes(provider);
  return (url, init) => {
    const headers = new Headers(init.headers);
    if (isBearer || !(key || aws))
      for (const name of ["authorization", "x-api-key", "x-goog-api-key"]) headers.delete(name);
    if (isBearer) headers.set("authorization", `Bearer ${key}`);
    for (const [name, value] of Object.entries(choice.headers ?? {})) headers.set(name, value);
    if (!isVertexClaude && !extra) return send(url, { ...init, headers });
    const whole = { ...JSON.parse(String(init.body)), ...extra };
    const [target, body] = isVertexClaude ? forVertex(url, whole) : [url, whole];
    return send(target, { ...init, headers, body: JSON.stringify(body) });
  };
}

export interface Exchange {
  choice: ModelChoice;
  credentials: Credentials;
  request: ModelRequest;
  tuning: Tuning;
  transport: Transport;
  signal: AbortSignal;
}

/** Sends the request, and resolves with its reply's events once they begin. */
export async function openStream(exchange: Exchange): Promise<AsyncIterable<LanguageModelV3StreamPart>> {
  const { choice, credentials, request, tuning, transport, signal } = exchange;
  const { wire = "chat", provider } = choice;
  if (wire !== "chat") {
    const driver = await loadDriver(choice, wire, credentials, transport.fetch);
    return (await driver.doStream({ ...driverOptions(choice, wire, request, tuning), abortSignal: signal })).stream;
  }
  const base = baseUrlOf(choice).replace(/\/$/, "") + (provider === "vertex" ? "/endpoints/openapi" : "");
  const headers = {
    ...(credentials.key && { authorization: `Bearer ${credentials.key}` }),
    "content-type": "application/json",
    "user-agent": `divisi/${version}`,
  };
  const init = { method: "POST", headers, body: encodeChat(choice, request, tuning), signal };
  return readChat(await amending(choice, credentials, transport.send)(`${base}/chat/completions`, init), provider);
}

async function loadDriver(
  choice: ModelChoice,
  wire: LibraryWire,
  credentials: Credentials,
  send: typeof fetch,
): Promise<LanguageModelV3> {
  const { id, provider } = choice;
  const { key, aws } = credentials;
  const settings = {
    baseURL: baseUrlOf(choice),
    apiKey: key,
    fetch: amending(choice, credentials, send) as typeof fetch,
  };
  const onVertex = (path: string): string => settings.baseURL + (provider === "vertex" ? path : "");
  switch (wire) {
    case "messages":
      return (await import("@ai-sdk/anthropic")).createAnthropic(settings)(id);
    case "responses":
      return (await import("@ai-sdk/openai")).createOpenAI(settings).responses(id);
    case "gemini": {
      const { createGoogleGenerativeAI } = await import("@ai-sdk/google");
      // By this name the library knows to leave out what Vertex rejects.
      const name = provider === "vertex" ? "google.vertex.chat" : undefined;
      return createGoogleGenerativeAI({ ...settings, name, baseURL: onVertex("/publishers/google") })(id);
    }
    case "converse": {
      const { createAmazonBedrock } = await import("@ai-sdk/amazon-bedrock");
      return createAmazonBedrock({ ...settings, ...aws, apiKey: aws ? "" : key || NO_KEY, region: choice.aws?.region })(
        id,
      );
    }
  }
}
