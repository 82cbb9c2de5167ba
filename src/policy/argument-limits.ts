import type { ArgumentLimit } from "../settings/access-schema.ts";
import { fitsAny, isBlocked, itemsOf, leavesOf, pathOf, valuesWithin } from "./fields.ts";

/** `docs/../secrets` starts as `docs/*` asks, and so does an address with another inside it. */
export const isDisguised = (item: string): boolean => /(^|[/\\])(\.|%2e){2}([/\\]|%2f|$)|@.*@|[%!].*@/i.test(item);

/** Mail allows quotes, comments and groups within an address, and servers differ on them. Only the plain forms pass. */
function isOddAddress(value: string): boolean {
  const plain = "[\\w.+'-]+@[\\w-]+(\\.[\\w-]+)*";
  const forms = new RegExp(`^\\s*(${plain}|[^@<>():\\\\]*<${plain}>)\\s*$`);
  return value
    .replace(/"[^"@]*"(?=\s*<)/g, "")
    .split(/[,;\n]/)
    .some((piece) => piece.includes("@") && !forms.test(piece));
}

function breachOf({ field, allow, deny, max }: ArgumentLimit, value: string | number | boolean): string | undefined {
  if (max !== undefined && !(Number(value) <= max)) return `at most ${max}`;
  const isOfAddresses = field !== "*" && [...(allow ?? []), ...(deny ?? [])].some((pattern) => pattern.includes("@"));
  if (isOfAddresses && isOddAddress(String(value))) return "to hold only plain addresses, such as ada@example.com";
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
