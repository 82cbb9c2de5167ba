/** Drops whole records from a result. A record is the innermost item of a list that has the filter's field. */
import { isObject } from "../base/json.ts";
import type { RecordFilter } from "../settings/access-schema.ts";
import { fitsAny, isBlocked, itemsOf, leavesOf, pathOf, valuesAt, valuesWithin } from "./fields.ts";

type Verdict = "kept" | "dropped" | undefined;

/** Lists that describe their record, and are not records themselves. */
const ATTRIBUTES = /^(from|to|b?cc|.*recipients|participants|attendees|assignees|labels|tags)$/i;
const UNIT_MS: Record<string, number> = { m: 60_000, h: 3_600_000, d: 86_400_000 };
/** A count below this is of seconds, since as milliseconds it would be before 1973. */
const SECONDS_MAX = 1e11;

/** A date alone stands for the whole of that day, in UTC. */
export function momentOf(text: string, now: number, edge: "start" | "end"): number {
  const [, count, unit = ""] = /^(\d+)([mhd])$/.exec(text) ?? [];
  if (count) return now - Number(count) * (UNIT_MS[unit] ?? 0);
  return Date.parse(text) + (edge === "end" && !text.includes("T") ? 86_399_999 : 0);
}

/** NaN, which is within no window, for what is not a time. */
function timeOf(value: string | number | boolean): number {
  if (/^\d{9,13}(\.\d+)?$/.test(String(value))) return Number(value) * (Number(value) < SECONDS_MAX ? 1000 : 1);
  return typeof value === "string" && /\d{4}/.test(value) ? Date.parse(value) : Number.NaN;
}

function passes({ allow, deny, since, until }: RecordFilter, values: unknown[], now: number): boolean {
  const leaves = values.flatMap(leavesOf);
  const isInWindow = (time: number): boolean =>
    time >= (since ? momentOf(since, now, "start") : -Infinity) &&
    time <= (until ? momentOf(until, now, "end") : Infinity);
  return (
    !(deny && leaves.some((leaf) => isBlocked(deny, leaf))) &&
    (!allow || leaves.flatMap(itemsOf).some((item) => fitsAny(allow, item))) &&
    (!(since || until) || (leaves.length > 0 && leaves.map(timeOf).every(isInWindow)))
  );
}

class Sieve {
  readonly #filter: RecordFilter;
  readonly #path: string[];
  readonly #now: number;
  dropped = 0;
  hasFound = false;

  constructor(filter: RecordFilter, now: number) {
    this.#filter = filter;
    this.#path = pathOf(filter.field);
    this.#now = now;
  }

  /** By the object's own fields and those of the objects in it, leaving lists of records aside. */
  verdictOn(value: unknown): Verdict {
    if (!isObject(value)) return undefined;
    const values = valuesAt(value, this.#path);
    const own = values.length === 0 ? undefined : passes(this.#filter, values, this.#now) ? "kept" : "dropped";
    const all: Verdict[] = [
      own,
      ...Object.entries(value).flatMap(([key, inner]) =>
        Array.isArray(inner) && ATTRIBUTES.test(key) ? this.#verdictOnAll(inner) : this.verdictOn(inner),
      ),
    ];
    this.hasFound ||= own !== undefined;
    return all.includes("dropped") ? "dropped" : all.find(Boolean);
  }

  #verdictOnAll(items: unknown[]): Verdict {
    const values = valuesWithin(items, this.#path);
    this.hasFound ||= values.length > 0;
    return values.length === 0 ? undefined : passes(this.#filter, values, this.#now) ? "kept" : "dropped";
  }

  /** Removes items from the lists within `value`, in place. `isVouched` says that a record around them has passed. */
  sift(value: unknown, isVouched: boolean): Verdict {
    if (typeof value !== "object" || value === null) return undefined;
    const verdicts: Verdict[] = [];
    if (!Array.isArray(value))
      verdicts.push(
        ...Object.entries(value).map(([key, inner]) =>
          ATTRIBUTES.test(key) && isVouched ? undefined : this.sift(inner, isVouched),
        ),
      );
    else {
      const { allow, since, until } = this.#filter;
      const mustShow = !isVouched && !!(allow || since || until);
      const kept = value.filter((item) => {
        const own = this.verdictOn(item);
        // A thread with no field of its own goes by its messages.
        const inner = own === "dropped" ? own : this.sift(item, isVouched || own === "kept");
        const verdict = own ?? inner;
        verdicts.push(verdict);
        return verdict === "kept" || (verdict === undefined && !(mustShow && typeof item === "object"));
      });
      this.dropped += value.length - kept.length;
      value.length = 0;
      for (const item of kept) value.push(item);
    }
    return verdicts.includes("kept") ? "kept" : verdicts.find(Boolean);
  }
}

/** `value` is changed in place. Returns how many records went, or why the whole of it must. */
export function dropRecords(
  value: unknown,
  filters: readonly RecordFilter[],
  now: number,
): number | "excluded" | { lacks: string } {
  let dropped = 0;
  for (const filter of filters) {
    const sieve = new Sieve(filter, now);
    const hasText = leavesOf(value).some((leaf) => typeof leaf === "string");
    const hadEmptied = dropped > 0;
    const own = sieve.verdictOn(value);
    if (own === "dropped") return "excluded";
    const inner = sieve.sift(value, own === "kept");
    if (!sieve.hasFound && hasText && !hadEmptied) return { lacks: filter.field };
    dropped += sieve.dropped;
    // What is left around records that all went, such as a thread's subject, may still tell of them.
    if (own === undefined && inner === "dropped") return "excluded";
  }
  return dropped;
}
