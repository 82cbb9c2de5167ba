/** One line of the trail. The format is for good: later versions may add members, and keep these and the hash rule. */

import { digest } from "../base/hash.ts";
import { isObject } from "../base/json.ts";
import { shorten } from "../base/text.ts";
import type { AuditEntry } from "./entry.ts";

export const FORMAT_VERSION = 1;
/** What the first record has for `prev`. */
export const NO_HASH = "0".repeat(64);
const NAME_CHARS_MAX = 128;
const TEXT_CHARS_MAX = 1024;
const DETAIL_CHARS_MAX = 256;
const DETAILS_MAX = 16;

/** What a writer found wrong before it added this record. It is sealed in, so that going on hides nothing. */
export type Notice = "anchorLost" | "powerCut";

export interface Envelope {
  v: number;
  seq: number;
  time: string;
  /** Tells this chain from others that reach the same collector. */
  trail: string;
  notice?: Notice;
  prev: string;
  hash: string;
}

/** Only the envelope is checked on reading, as the rest may have been edited or come from a later version. */
export type AuditRecord = Envelope & Record<string, unknown>;

export type Body = AuditEntry & { host: string; user: string };

function clip(text: string, charsMax: number): string {
  return shorten(text, charsMax).toWellFormed();
}

function boundDetail(detail: NonNullable<AuditEntry["detail"]>): AuditEntry["detail"] {
  const members = Object.entries(detail).slice(0, DETAILS_MAX);
  return Object.fromEntries(
    members.map(([key, value]) => [
      clip(key, NAME_CHARS_MAX),
      typeof value === "string" ? clip(value, DETAIL_CHARS_MAX) : value,
    ]),
  );
}

/** Copies the known members alone, each cut to its limit. */
export function bodyOf(entry: AuditEntry, host: string, user: string): Body {
  const name = (text: string): string => clip(text, NAME_CHARS_MAX);
  return {
    host: name(host),
    user: name(user),
    session: name(entry.session),
    agent: name(entry.agent),
    workflow: entry.workflow && name(entry.workflow),
    grant: entry.grant && name(entry.grant),
    kind: entry.kind,
    subject: clip(entry.subject, TEXT_CHARS_MAX),
    decision: entry.decision,
    rule: clip(entry.rule, TEXT_CHARS_MAX),
    call: entry.call,
    detail: entry.detail && boundDetail(entry.detail),
  };
}

/** The same JSON, without the characters that a terminal would act on or that would reverse the text on it. */
export function inert(json: string): string {
  return json
    .replaceAll("\r", " ")
    .replace(
      /[\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g,
      (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`,
    );
}

/** A JSON object, without a newline, whose last member is the SHA-256 of the object without that member. */
export function seal(members: object): { line: string; hash: string } {
  const json = inert(JSON.stringify(members));
  const hash = digest(json, 64);
  return { line: `${json.slice(0, -1)},"hash":"${hash}"}`, hash };
}

export function isSealed(line: string): boolean {
  const ending = `,"hash":"${line.slice(-66, -2)}"}`;
  return line.endsWith(ending) && digest(`${line.slice(0, -ending.length)}}`, 64) === line.slice(-66, -2);
}

export function parseObject(text: string): Record<string, unknown> | undefined {
  try {
    const value: unknown = JSON.parse(text);
    return isObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

export const isCount = (value: unknown): value is number => Number.isSafeInteger(value) && (value as number) >= 0;
export const isHash = (value: unknown): value is string => typeof value === "string" && /^[0-9a-f]{64}$/.test(value);
export const isTrailId = (value: unknown): value is string => typeof value === "string" && /^\w{1,32}$/.test(value);

export function parseRecord(line: string): AuditRecord | undefined {
  const record = parseObject(line);
  if (!record) return undefined;
  const { v, seq, time, trail, prev, hash } = record;
  const hasTime = typeof time === "string" && !Number.isNaN(Date.parse(time));
  const isValid = isCount(v) && isCount(seq) && hasTime && isTrailId(trail) && isHash(prev) && isHash(hash);
  return isValid ? (record as AuditRecord) : undefined;
}
