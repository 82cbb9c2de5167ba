import type { ArgumentLimit } from "../settings/access-schema.ts";
import { fitsAny, isBlocked, itemsOf, leavesOf, pathOf, valuesWithin } from "./fields.ts";

/** `docs/../secrets` starts as `docs/*` asks, and so does an address with another inside it. */
export const isDisguised = (item: string): boolean => /(^|[/\\])(\.|%2e){2}([/\\]|%2f|$)|@.*@|[%!].*@/i.test(item);

function breachOf({ allow, deny, max }: ArgumentLimit, value: string | number | boolean): string | undefined {
  if (max !== undefined && !(Number(value) <= max)) return `at most ${max}`;
  if (deny && (isBlocked(deny, value) || itemsOf(value).some(isDisguised))) return "not to have this value";
  const isAllowed = (item: string): boolean => !isDisguised(item) && fitsAny(allow ?? [], item);
  // A recipient without an @, such as an alias, must not ride along with one that is allowed.
  const pieces = String(value).includes("@")
    ? String(value)
        .replace(/"[^"@]*"/g, "")
        .split(/[,;\n]/)
        .filter((piece) => piece.trim())
    : [value];
  return allow && !pieces.flatMap(itemsOf).every(isAllowed) ? `to be one of ${allow.join(", ")}` : undefined;
}

/** The first limit that the arguments break, in words that quote none of them. */
export function breachIn(limits: readonly ArgumentLimit[], args: unknown): string | undefined {
  for (const limit of limits) {
    for (const value of valuesWithin(args, pathOf(limit.field)).flatMap(leavesOf)) {
      const breach = breachOf(limit, value);
      if (breach) return `"${limit.field}" ${breach.startsWith("at") ? `to be ${breach}` : breach}`;
    }
  }
  return undefined;
}
