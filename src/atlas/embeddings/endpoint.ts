/** A client for any OpenAI-style /embeddings endpoint. */
import * as z from "zod/mini";
import { Failure } from "../../base/errors.ts";
import { digest } from "../../base/hash.ts";
import type { Environment } from "../../base/paths.ts";
import { proxyFor } from "../../base/proxy.ts";
import { isTransient, request, Setback, withRetries } from "../../base/retry.ts";
import { head, oneLine, printable } from "../../base/text.ts";
import { expandVariables } from "../../settings/variables.ts";
import type { Embedder } from "../embedder.ts";
import { type Prefixes, prefixesFor } from "./prefixes.ts";
import type { EndpointSource } from "./source.ts";
import { unitVector } from "./vector.ts";

const BATCH_TEXTS_MAX = 32;
const TEXT_CHARS_MAX = 4000;
/** Every model takes this much, so a refusal of it is not about its length. */
const TEXT_CHARS_MIN = 250;
const REPLY_BYTES_MAX = 16 * 1024 * 1024;
const REQUEST_MS_MAX = 60_000;
const TOO_LARGE = /too (long|large|many)|context (length|size|window)|batch size|\d+ tokens|token limit/i;
const REPLY = z.object({ data: z.array(z.object({ index: z.optional(z.int()), embedding: z.array(z.number()) })) });

class TooLarge extends Failure {}

export class EndpointEmbedder implements Embedder {
  readonly id: string;
  readonly #url: URL;
  readonly #model: string | undefined;
  readonly #key: string;
  readonly #prefixes: Prefixes;
  readonly #env: Environment;
  readonly #requestMsMax: number;
  readonly #closing = new AbortController();
  #dimensions: number | undefined;

  constructor({ url, model, key = "" }: EndpointSource, env: Environment, requestMsMax = REQUEST_MS_MAX) {
    const address = URL.parse(url);
    if (!address) throw new Failure("configuration", "atlas.embeddings.url is not a valid URL. Correct it.");
    address.pathname = address.pathname.replace(/(\/embeddings)?\/*$/, "/embeddings");
    // A malformed proxy is reported on opening.
    proxyFor(address, env);
    this.#key = expandVariables(key, env, "atlas.embeddings.key").trim();
    if (/[^ -~]/.test(this.#key))
      throw new Failure("configuration", "atlas.embeddings.key has a character that no header can carry. Correct it.");
    this.#url = address;
    this.#model = model;
    this.#prefixes = prefixesFor(model ?? "");
    this.#env = env;
    this.#requestMsMax = requestMsMax;
    const shape = [address.origin, address.pathname, this.#prefixes, TEXT_CHARS_MAX];
    this.id = `${model ?? address.host}@${digest(JSON.stringify(shape), 12)}`;
  }

  async embed(texts: readonly string[], use: "query" | "code", signal: AbortSignal): Promise<Float32Array[]> {
    const stop = AbortSignal.any([signal, this.#closing.signal]);
    // Endpoints refuse an empty text, and half of a surrogate pair.
    const inputs = texts.map((text) => (this.#prefixes[use] + head(text, TEXT_CHARS_MAX)).toWellFormed() || " ");
    const vectors: Float32Array[] = [];
    for (let at = 0; at < inputs.length; at += BATCH_TEXTS_MAX)
      vectors.push(...(await this.#embedBatch(inputs.slice(at, at + BATCH_TEXTS_MAX), stop)));
    return vectors;
  }

  async close(): Promise<void> {
    this.#closing.abort(new Failure("failed", "The embeddings endpoint was closed. Open it again."));
  }

  /** Limits differ and cannot be asked for. So a batch that is too large is halved, and in the end so is one text. */
  async #embedBatch(inputs: string[], signal: AbortSignal): Promise<Float32Array[]> {
    try {
      const explain = (cause: string): string =>
        this.#explain(`failed: ${cause}`, "Check that it is running, or try again later");
      return await withRetries(() => this.#post(inputs, signal), explain, signal);
    } catch (error) {
      const [text = ""] = inputs;
      if (!(error instanceof TooLarge) || (inputs.length === 1 && text.length <= TEXT_CHARS_MIN)) throw error;
      if (inputs.length === 1) return this.#embedBatch([head(text, Math.floor(text.length / 2))], signal);
      const half = Math.ceil(inputs.length / 2);
      const first = await this.#embedBatch(inputs.slice(0, half), signal);
      return [...first, ...(await this.#embedBatch(inputs.slice(half), signal))];
    }
  }

  async #post(input: string[], signal: AbortSignal): Promise<Float32Array[]> {
    const init = {
      method: "POST",
      headers: { "content-type": "application/json", ...(this.#key && { authorization: `Bearer ${this.#key}` }) },
      body: JSON.stringify({ model: this.#model, input }),
      signal: AbortSignal.any([signal, AbortSignal.timeout(this.#requestMsMax)]),
    };
    const response = await request(this.#url, init, this.#env);
    const chunks: Uint8Array[] = [];
    let bytes = 0;
    for await (const chunk of response.body ?? []) {
      bytes += chunk.length;
      if (bytes > REPLY_BYTES_MAX) throw this.#malformed("far too much");
      chunks.push(chunk);
    }
    const body = Buffer.concat(chunks).toString();
    if (!response.ok) throw this.#refusal(response, body);
    return this.#vectorsIn(body, input.length);
  }

  #refusal({ status, headers }: Response, body: string): Error {
    const answer = `answered ${status} ${body}`.trim();
    const failure = (remedy: string, Kind = Failure): Failure =>
      new Kind("configuration", this.#explain(answer, remedy));
    if (status < 400) return failure("Redirects are not followed: set atlas.embeddings.url to the final address");
    if (status === 401 || status === 403) return failure("Check atlas.embeddings.key");
    if (status === 413 || ([400, 422, 500].includes(status) && TOO_LARGE.test(body)))
      return failure("Raise its limits, or choose another model", TooLarge);
    return isTransient(status) ? new Setback(`it ${answer}`, headers) : failure("Check atlas.embeddings.url and model");
  }

  #vectorsIn(body: string, count: number): Float32Array[] {
    let data: z.infer<typeof REPLY>["data"];
    try {
      data = REPLY.parse(JSON.parse(body)).data;
    } catch {
      throw this.#malformed(`no embeddings but this: ${body}`);
    }
    const byIndex = new Map(data.map(({ index, embedding }, at) => [index ?? at, embedding]));
    return Array.from({ length: count }, (_, at) => {
      const embedding = byIndex.get(at);
      if (!embedding || data.length !== count) throw this.#malformed("vectors that do not pair up with the texts");
      const vector = unitVector(Float32Array.from(embedding));
      if (!vector) throw this.#malformed("a vector that is zero or infinite");
      this.#dimensions ??= vector.length;
      if (vector.length !== this.#dimensions) throw this.#malformed("vectors of different sizes");
      return vector;
    });
  }

  #malformed(what: string): Failure {
    return new Failure("failed", this.#explain(`sent ${what}`, "Check atlas.embeddings.url and model"));
  }

  /** Servers quote the key. It is removed before the text is cut, which could leave a part of it. */
  #explain(event: string, remedy: string): string {
    const forms = this.#key
      ? [this.#key, JSON.stringify(this.#key).slice(1, -1), this.#key.replaceAll("/", "\\/")]
      : [];
    // A short key is a placeholder such as "x", which must not be cut out of every word that has it.
    const secrets = forms.map((form) => (form.length < 8 ? `\\b${RegExp.escape(form)}\\b` : RegExp.escape(form)));
    const safe = secrets.length > 0 ? event.replace(new RegExp(secrets.join("|"), "g"), "[key]") : event;
    return `The embeddings endpoint at ${this.#url.host} ${printable(oneLine(safe, 300))}. ${remedy}.`;
  }
}
