import { errorCode, messageOf } from "../base/errors.ts";
import { retryAfterMs } from "../base/retry.ts";
import { oneLine } from "../base/text.ts";
import { type Connection, Stall } from "./attempt.ts";
import type { ModelErrorKind } from "./model.ts";
import { isOverflow } from "./overflow.ts";
import { baseUrlOf, type ModelChoice } from "./select.ts";
import { Rejection } from "./transport.ts";

export interface Diagnosis {
  /** `invalid` is a request that the server will never accept as it stands; `transient` is worth repeating. */
  kind: ModelErrorKind | "invalid" | "transient";
  /** What went wrong, where more follows from that than from the kind. */
  fault?: "rate" | "credit" | "key" | "model";
  /** One sentence, without its full stop and without secrets. */
  cause: string;
  remedy: string;
  /** The server's own message, whole. */
  said: string;
  /** How long the server asked us to wait. */
  waitMs?: number;
  /** Fewer retries than usual, where more would only keep the user waiting. */
  retriesMax?: number;
}

const QUOTE_CHARS_MAX = 400;
/** With Bedrock's for a model that failed, and Groq's for a tier that is full. */
const PASSING_STATUSES = [408, 409, 424, 425, 429, 498];
const PROXY_REMEDY = "Give the proxy's URL a login (http://USER:PASSWORD@HOST), or add the model's host to NO_PROXY.";

export function diagnose(error: unknown, connection: Connection, nowMs: number): Diagnosis {
  const { choice, proxy } = connection;
  if (error instanceof Stall) {
    const remedy = `If the model is just slow, raise timeouts.${error.setting} in the settings.`;
    return { kind: "transient", cause: `${choice.name} ${error.message}`, remedy, said: "", retriesMax: 1 };
  }
  const rejection = asRejection(error);
  if (rejection) return diagnoseRejection(rejection, connection, nowMs);
  const said = withoutKey(messageOf(error).replace(/\. For more information, pass `verbose.*/s, ""), connection);
  const code = errorCode(error) ?? errorCode(error instanceof Error ? error.cause : undefined) ?? "";
  const route = baseUrlOf(choice) + (proxy ? ` through the proxy ${proxy.host}` : "");
  if (proxy && /tunnel: 40[37]/.test(said)) {
    const cause = `Cannot reach ${route}: ${quoted(said)}`;
    return { kind: "configuration", cause, remedy: PROXY_REMEDY, said };
  }
  if (/CERT|SELF_SIGNED|UNABLE_TO_VERIFY/.test(code)) {
    const cause = `The certificate of ${route} is not trusted (${code})`;
    const remedy = "If a private authority signed it, set NODE_EXTRA_CA_CERTS to that authority's PEM file.";
    return { kind: "configuration", cause, remedy, said };
  }
  if (/Refused|FailedToOpenSocket|ENOTFOUND|EAI_AGAIN|UNREACH/i.test(code)) {
    const remedy = "Check that the server is running, and check the base URL, the network and any proxy.";
    return { kind: "transient", cause: `Cannot connect to ${route} (${code})`, remedy, said, retriesMax: 3 };
  }
  const cause = `The reply from ${choice.name} broke off: ${quoted(said)}`;
  return { kind: "transient", cause, remedy: `Check the server at ${route}, or try again later.`, said };
}

function diagnoseRejection(rejection: Rejection, connection: Connection, nowMs: number): Diagnosis {
  const { choice } = connection;
  const { message: body, status = 200, headers } = rejection;
  const said = withoutKey(messageIn(body), connection);
  const detail = (status === 200 ? "" : ` (HTTP ${status})`) + (said ? `: ${quoted(said)}` : "");
  const verdict = (kind: Diagnosis["kind"], cause: string, remedy: string, fault?: Diagnosis["fault"]): Diagnosis => ({
    kind,
    fault,
    cause: cause + detail,
    remedy,
    said,
  });
  const url = baseUrlOf(choice);
  if (status === 200 && /"object":\s*"chat\.completion"/.test(body)) {
    const remedy = "Turn streaming on in the server, or use another server.";
    return { kind: "configuration", cause: `${url} does not stream its replies`, remedy, said };
  }
  if (status === 402 || NO_CREDIT.test(body)) {
    return verdict(
      "failed",
      `The account for ${choice.name} has no credit or quota left`,
      "Add credit or raise its spending limit, or use another model.",
      "credit",
    );
  }
  const isLimited = status === 429 || (status === 200 && RATE_LIMIT.test(body));
  if (!isLimited && (status === 413 || isOverflow(body))) {
    const remedy = "Shorten the prompt, or use a model with a larger context window.";
    return verdict("overflow", `The conversation does not fit ${choice.name}`, remedy);
  }
  if (status === 407) return verdict("configuration", "The proxy wants a login", PROXY_REMEDY);
  if (status === 401 || status === 403 || /API_KEY_INVALID|API key not valid|authentication_error/i.test(body)) {
    return verdict("configuration", `${url} refused access to ${choice.name}`, keyRemedy(choice), "key");
  }
  if ((status >= 300 && status < 400) || (status === 200 && body.startsWith("<"))) {
    const remedy = "Set the base URL to the API's final address, which usually ends in /v1.";
    return verdict("configuration", `${url} answered with a ${status === 200 ? "web page" : "redirect"}`, remedy);
  }
  if (status === 404 || status === 405 || (status < 500 && status !== 429 && UNKNOWN_MODEL.test(body))) {
    const address = choice.baseUrl ? ", and the base URL, which usually ends in /v1" : "";
    const remedy = `Check the id in --model or DIVISI_MODEL${address}.`;
    return verdict("configuration", `${url} does not serve the model "${choice.id}"`, remedy, "model");
  }
  // Groq blames the request when its model writes a call that cannot be parsed.
  if (status >= 400 && status < 500 && !PASSING_STATUSES.includes(status) && !body.includes("tool_use_failed")) {
    const remedy = "Check that the model supports tool calls and your settings, or use another model.";
    return verdict("invalid", `${choice.name} rejected the request`, remedy);
  }
  const cause = `${choice.name} ${isLimited ? "is rate limited" : "failed"}`;
  const remedy = isLimited ? "Wait, or lower --max-agents." : "Try again later, or use another model.";
  return {
    ...verdict("transient", cause, remedy, isLimited ? "rate" : undefined),
    waitMs: requestedWaitMs(headers, body, nowMs),
  };
}

const UNKNOWN_MODEL =
  /model_not_found|(unknown|invalid|no such|not a valid) model|\bmodel\b.{0,100}(not found|not exist)|model identifier is invalid/i;
/** Most of these come with a 429, and no wait cures them. */
const NO_CREDIT =
  /insufficient_quota|credit.balance.(is too low|exhausted)|(spend|usage)_limit_(exceeded|reached)|reached your specified .{0,20}usage limits|insufficient balance|"quotaId":\s*"\w*PerDay/i;
/** Inside a stream there is no status. */
const RATE_LIMIT = /rate_limit|throttl|too many (requests|tokens)/i;

function keyRemedy({ apiKey, keyVariable: variable = "DIVISI_API_KEY", keyCommand, aws }: ModelChoice): string {
  if (keyCommand) return `Check that the account that ${keyCommand[0]} is logged in to may use this model.`;
  if (aws && !apiKey) return `Check that your AWS credentials are current, and may use this model in ${aws.region}.`;
  return apiKey ? `Check that the key in ${variable} is valid and may use this model.` : `Set ${variable} to its key.`;
}

/** An error inside a stream arrives as the server's own object, or wrapped by the library with a status. */
function asRejection(error: unknown): Rejection | undefined {
  if (error instanceof Rejection) return error;
  if (typeof error === "string") return new Rejection(error);
  if (typeof error !== "object" || error === null) return undefined;
  const { responseBody, statusCode, code, value } = error as Record<string, unknown>;
  const status = [statusCode, code].map(Number).find((number) => number >= 400 && number < 600);
  if (!(error instanceof Error)) return new Rejection(JSON.stringify(error), status);
  if (typeof responseBody === "string") return new Rejection(responseBody, status);
  // An error object of a shape that the library does not know fails its validation.
  const isErrorChunk = typeof value === "object" && value !== null && ("error" in value || "message" in value);
  return isErrorChunk ? new Rejection(JSON.stringify(value)) : undefined;
}

function messageIn(body: string): string {
  try {
    const parsed = JSON.parse(body);
    const top = Array.isArray(parsed) ? parsed[0] : parsed;
    // OpenRouter's own message says only that its upstream failed.
    const places = [
      top.error?.metadata?.raw,
      top.error?.message,
      top.response?.error?.message,
      top.error,
      top.message,
      top.detail,
    ];
    return places.find((place) => typeof place === "string") ?? body;
  } catch {
    return body.replace(/<[^<>]*>/g, " ").trim();
  }
}

function requestedWaitMs(headers: Headers, body: string, nowMs: number): number | undefined {
  const waitsMs = [
    Number(headers.get("retry-after-ms") || undefined),
    retryAfterMs(headers, nowMs),
    Number(/"retryDelay":\s*"([\d.]+)s"/.exec(body)?.[1]) * 1000,
  ];
  return waitsMs.find(Number.isFinite);
}

/** A short key is a placeholder such as "x", which must not be cut out of every word that has it. */
function withoutKey(text: string, { choice, credentials: { key, aws } }: Connection): string {
  const inHeaders = Object.values(choice.headers ?? {}).map((value) => value.replace(/^Bearer +/i, ""));
  return [key, ...Object.values(aws ?? {}), ...inHeaders.filter((value) => value.length >= 8)]
    .filter(Boolean)
    .reduce(
      (rest, secret) =>
        rest.replaceAll(secret.length >= 8 ? secret : new RegExp(`\\b${RegExp.escape(secret)}\\b`, "g"), "[key]"),
      text,
    );
}

function quoted(text: string): string {
  return oneLine(text, QUOTE_CHARS_MAX).replace(/\.$/, "");
}
