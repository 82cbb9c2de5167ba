/** One OTLP/HTTP request, and what its answer means. */
import { errorCode, Failure } from "../base/errors.ts";
import type { Environment } from "../base/paths.ts";
import { proxyFor } from "../base/proxy.ts";
import { retryAfterMs } from "../base/retry.ts";
import { oneLine, printable } from "../base/text.ts";
import type { AuditSettings } from "../settings/access-schema.ts";
import { expandHeaders, variablesIn } from "../settings/variables.ts";
import { logsRequest } from "./otlp.ts";
import { parseObject } from "./record.ts";

const REQUEST_MS_MAX = 10_000;
const ANSWER_BYTES_MAX = 64 * 1024;
const REASON_CHARS_MAX = 200;
const RETRY_AFTER_MS_MAX = 5 * 60_000;
const BUSY_STATUSES = [429, 502, 503, 504];
const BAD_DATA_STATUSES = [400, 413, 422];

/** The collector took nothing, through no fault of the records. The message names the cause and the next step. */
export class Outage extends Error {
  /** Whether it may well pass with nobody changing anything. */
  readonly isTransient: boolean;
  readonly retryAfterMs: number;

  constructor(message: string, isTransient: boolean, retryAfterMs = 0) {
    super(message);
    this.isTransient = isTransient;
    this.retryAfterMs = retryAfterMs;
  }
}

function logsAddress(address: string): URL {
  const url = URL.parse(address);
  if (!url) throw new Failure("configuration", '"audit.collector" is not a URL. Correct it in the settings.');
  url.pathname = `${url.pathname.replace(/\/+$/, "").replace(/\/v1\/logs$/, "")}/v1/logs`;
  return url;
}

const requestedWaitMs = ({ headers }: Response): number =>
  Math.max(0, Math.min(retryAfterMs(headers, Date.now()) ?? 0, RETRY_AFTER_MS_MAX));

async function readAnswer({ body }: Response): Promise<string> {
  let bytes = Buffer.alloc(0);
  for await (const chunk of body ?? []) {
    bytes = Buffer.concat([bytes, chunk]);
    if (bytes.length > ANSWER_BYTES_MAX) break;
  }
  return bytes.toString();
}

function adviceFor(status: number): string {
  if (status === 401 || status === 403) return 'Check the credential in "audit.headers".';
  if (status < 400) return 'Redirects are not followed: put the final address in "audit.collector".';
  return status < 500 ? 'Check that "audit.collector" is an OTLP/HTTP address.' : "See the collector's own log.";
}

export class Collector {
  readonly url: URL;
  /** The address without any password or query. */
  readonly name: string;
  readonly #headers: Headers;
  readonly #proxy: URL | undefined;
  readonly #secrets: string[];
  readonly #version: string;

  /** Throws if the settings or the environment cannot work. */
  constructor({ collector = "", headers = {} }: AuditSettings, env: Environment, version: string) {
    this.url = logsAddress(collector);
    this.name = this.url.origin + this.url.pathname;
    this.#headers = expandHeaders(headers, env, "audit.headers");
    this.#headers.set("content-type", "application/json");
    this.#proxy = proxyFor(this.url, env);
    this.#version = version;
    const values = Object.entries(headers).flatMap(([name, text]) => [
      ...(this.#headers.get(name) ?? "").split(" "),
      ...variablesIn(text).map((variable) => env[variable] ?? ""),
    ]);
    this.#secrets = [...values, this.url.password, ...this.url.searchParams.values()].filter(Boolean);
  }

  /** Resolves to nothing if all were taken, and to the reason if some were refused. Otherwise throws an `Outage`. */
  async send(logRecords: object[], signal: AbortSignal): Promise<string | undefined> {
    const { response, text } = await this.#post(logsRequest(logRecords, this.#version), signal);
    const { ok, status } = response;
    const answer = parseObject(text.trim() || "{}");
    if (ok && answer) {
      const { rejectedLogRecords = 0, errorMessage } = (answer.partialSuccess ?? {}) as Record<string, unknown>;
      return Number(rejectedLogRecords) === 0 ? undefined : `partial success${this.#quote(errorMessage)}`;
    }
    // A login page, say, which must not pass for a receipt.
    if (ok) throw this.outage(`gave an answer that is not OTLP. ${adviceFor(404)}`, false);
    const reason = `HTTP ${status}${this.#quote(answer?.message)}`;
    if (BAD_DATA_STATUSES.includes(status)) return reason;
    if (!BUSY_STATUSES.includes(status)) throw this.outage(`answered ${reason}. ${adviceFor(status)}`, false);
    throw this.outage(`is busy or down (${reason}). Try again later.`, true, requestedWaitMs(response));
  }

  outage(what: string, isTransient: boolean, waitMs = 0): Outage {
    return new Outage(`The audit collector at ${this.name} ${what}`, isTransient, waitMs);
  }

  async #post(body: string, signal: AbortSignal): Promise<{ response: Response; text: string }> {
    const limit = AbortSignal.any([signal, AbortSignal.timeout(REQUEST_MS_MAX)]);
    try {
      const response = await fetch(this.url, {
        method: "POST",
        headers: this.#headers,
        body,
        signal: limit,
        proxy: this.#proxy ? { url: this.#proxy, respectNoProxy: false } : false,
        // A redirect would carry the credential and the records to a host that nobody named.
        redirect: "manual",
      });
      return { response, text: await readAnswer(response) };
    } catch (error) {
      const what = limit.aborted ? "did not answer in time" : `cannot be reached (${errorCode(error) ?? "no answer"})`;
      throw this.outage(`${what}. Check that it is running, and the network${this.#proxy ? " and proxy" : ""}.`, true);
    }
  }

  /** A server may repeat a credential in its complaint. */
  #quote(message: unknown): string {
    if (typeof message !== "string" || !message) return "";
    const masked = this.#secrets.reduce((text, secret) => text.replaceAll(secret, "***"), message);
    return `: ${printable(oneLine(masked, REASON_CHARS_MAX))}`;
  }
}
