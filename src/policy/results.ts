/** Turns a server's result into the text that the model and the log get. What a grant's filters cannot read is withheld. */
import { isObject } from "../base/json.ts";
import { formatBytes, plural } from "../base/text.ts";
import type { McpResult } from "../mcp/types.ts";
import type { Grant } from "../settings/access-schema.ts";
import { leavesOf } from "./fields.ts";
import { dropRecords } from "./record-filters.ts";
import { Redactor } from "./redact.ts";

export type Filters = Pick<Grant, "redact" | "patterns" | "records">;

export interface Shown {
  text: string;
  outcome: "ok" | "failed" | "withheld";
  dropped?: number;
}

const DEPTH_MAX = 64;

class Unreadable extends Error {}

/** An id too large for a double would otherwise be shown as some other number. */
function keepDigits(_key: string, value: unknown, context?: { source?: string }): unknown {
  return typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER ? context?.source : value;
}

/** An object or a list, however many times it was encoded, or one on each line. */
function jsonIn(text: string): object | undefined {
  if (!/^\s*(?:\\*")*(?:\s|\\+n)*[[{]/.test(text)) return undefined;
  const parse = (part: string): object | undefined => {
    try {
      const value: unknown = JSON.parse(part, keepDigits);
      if (typeof value === "string") return jsonIn(value);
      return typeof value === "object" && value !== null ? value : undefined;
    } catch {
      return undefined;
    }
  };
  const whole = parse(text);
  if (whole) return whole;
  const lines = text
    .trim()
    .split(/\s*\n\s*/)
    .map(parse);
  return lines.every(Boolean) ? lines : undefined;
}

const looksLikeJson = (text: string): boolean => /^\s*(\[\s*)*\{\s*["']/.test(text);

/** A copy, in which JSON that was written into a string is JSON too. */
function unwrapped(value: unknown, depth = 0): unknown {
  if (depth > DEPTH_MAX) throw new Unreadable("it is nested too deeply");
  if (typeof value === "string") {
    const inner = jsonIn(value);
    if (!inner && looksLikeJson(value) && depth > 0) return "[withheld: JSON that is broken or cut off]";
    if (!inner && looksLikeJson(value)) throw new Unreadable("it holds JSON that is broken or cut off");
    return inner ? unwrapped(inner, depth + 1) : value;
  }
  if (Array.isArray(value)) return value.map((item) => unwrapped(item, depth + 1));
  return isObject(value)
    ? Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, unwrapped(inner, depth + 1)]))
    : value;
}

function notesOn({ blocks }: McpResult): string[] {
  return blocks.flatMap((block) =>
    block.type === "binary"
      ? `[${/^[\w.+-]+\/[\w.+-]+$/.test(block.mediaType) ? block.mediaType : "binary"} content of ${formatBytes(block.bytes)}, which cannot be shown]`
      : [],
  );
}

function textsOf({ blocks }: McpResult): string[] {
  return blocks.flatMap((block) =>
    block.type === "text" ? block.text : block.type === "link" ? JSON.stringify(block.link) : [],
  );
}

/** Servers repeat their structured result as text, whole or as its only member. */
function addsTo(structured: unknown, values: readonly unknown[]): boolean {
  if (structured === undefined) return false;
  const [only, ...others] = isObject(structured) ? Object.values(structured) : [];
  const forms = [structured, ...(others.length === 0 ? [only] : [])];
  return !forms.some((form) => Bun.deepEquals(form, values) || values.some((value) => Bun.deepEquals(form, value)));
}

function unfiltered(result: McpResult): string[] {
  const texts = textsOf(result);
  const values = texts.map((text) => jsonIn(text) ?? text);
  return addsTo(result.structured, texts) && addsTo(result.structured, values)
    ? [...texts, JSON.stringify(result.structured)]
    : texts;
}

function filtered(
  result: McpResult,
  { redact = [], patterns = [], records = [] }: Filters,
  now: number,
): { texts: string[]; dropped: number } {
  const readsFields = redact.length + records.length > 0;
  const readsProse = patterns.length > 0 && records.length === 0;
  if (!readsFields) {
    const redactor = new Redactor([], patterns, []);
    const clean = (text: string): string => {
      const json = jsonIn(text);
      return json ? JSON.stringify(redactor.value(json)) : redactor.text(text);
    };
    return { texts: unfiltered(result).map(clean), dropped: 0 };
  }
  const blocks = textsOf(result)
    .filter((text) => text.trim())
    .map((text) => unwrapped(text));
  const structured = unwrapped(result.structured);
  const all = addsTo(structured, blocks) ? [...blocks, structured] : blocks;
  const prose = all.filter((value) => typeof value === "string");
  const json = all.filter((value) => typeof value === "object");
  const isProseRepeated = leavesOf(json).some((leaf) => prose.includes(leaf as string));
  if (prose.length > 0 && !readsProse && (json.length === 0 || isProseRepeated))
    throw new Unreadable("it is plain text, and they work on fields");
  const redactor = new Redactor(redact, patterns, json);
  if (redactor.isTabulated(all)) throw new Unreadable("it is a table with a column that must be redacted");
  const texts: string[] = [];
  let dropped = 0;
  for (const value of all) {
    const verdict = typeof value === "object" ? dropRecords(value, records, now) : 0;
    if (typeof verdict === "object") throw new Unreadable(`it has no "${verdict.lacks}" field to go by`);
    dropped += verdict === "excluded" ? 1 : verdict;
    if (typeof value === "string")
      texts.push(readsProse ? redactor.text(value) : "[Plain text that the grant's filters cannot read was left out.]");
    else if (verdict !== "excluded") texts.push(JSON.stringify(redactor.value(value)));
  }
  return { texts, dropped };
}

export function showResult(result: McpResult, filters: Filters, now: number): Shown {
  const outcome = result.isError ? "failed" : "ok";
  const hasFilters = [filters.redact, filters.patterns, filters.records].some((list) => list?.length);
  try {
    const { texts, dropped } = hasFilters ? filtered(result, filters, now) : { texts: unfiltered(result), dropped: 0 };
    const note =
      dropped === 0
        ? []
        : [
            texts.length === 0
              ? "[All that was found is outside your grant.]"
              : `[${plural(dropped, "record")} outside your grant left out.]`,
          ];
    const text = [...texts, ...notesOn(result), ...note].join("\n") || "[The call succeeded, with an empty result.]";
    return { text, outcome, dropped: dropped || undefined };
  } catch (error) {
    if (!(error instanceof Unreadable) && !(error instanceof RangeError)) throw error;
    const why = error instanceof Unreadable ? error.message : "it is nested too deeply";
    const next = result.isError
      ? "Check your arguments against the tool's description."
      : "Repeating it will not help. Use another tool, or report this.";
    const happened = result.isError ? "The server reported an error" : "The call was made and succeeded";
    return {
      text: `${happened}, but its result is withheld because your grant's filters cannot read it: ${why}. ${next}`,
      outcome: "withheld",
    };
  }
}
