/** Finding named fields in JSON from a server or a model. */

import { fitsWildcard } from "../base/glob.ts";
import { isObject } from "../base/json.ts";

/** Servers differ in how they spell a name: birthDate, birth_date and Birth-Date are one field. */
export const plainName = (name: string): string => name.toLowerCase().replace(/[\s_-]/g, "");

export const pathOf = (field: string): string[] => field.split(".").map(plainName);

export const isNamed = (wanted: string, key: string): boolean => fitsWildcard(wanted, plainName(key));

/** Every string, number and boolean within a value. */
export function leavesOf(value: unknown): (string | number | boolean)[] {
  if (typeof value === "object") return value === null ? [] : Object.values(value).flatMap(leavesOf);
  return value === undefined ? [] : [value as string | number | boolean];
}

/** Mail headers and custom fields often come as `{ name, value }`. */
export function pairOf(item: unknown): { label: string; key: string; value: unknown } | undefined {
  const entries = isObject(item) ? Object.entries(item) : [];
  const [key, value] = entries.find(([each]) => /^value$/i.test(each)) ?? [];
  const label = entries.find(([each]) => /^(name|key|field|label)$/i.test(each))?.[1];
  return key !== undefined && typeof label === "string" ? { label, key, value } : undefined;
}

/** What `path` leads to from this very object, through any lists on the way. */
export function valuesAt(value: unknown, path: readonly string[]): unknown[] {
  const [name, ...rest] = path;
  if (name === undefined) return [value];
  if (Array.isArray(value)) return value.flatMap((each) => valuesAt(each, path));
  if (!isObject(value)) return [];
  const pairs = Object.values(value).flatMap((inner) =>
    Array.isArray(inner) ? inner.flatMap((item) => pairOf(item) ?? []) : [],
  );
  return [...Object.entries(value), ...pairs.map((pair) => [pair.label, pair.value] as const)].flatMap(
    ([key, inner]) => (isNamed(name, key) ? valuesAt(inner, rest) : plainName(key) === path.join(".") ? [inner] : []),
  );
}

/** The same, from any depth. */
export function valuesWithin(value: unknown, path: readonly string[]): unknown[] {
  if (typeof value !== "object" || value === null) return [];
  const own = Array.isArray(value) ? [] : valuesAt(value, path);
  return [...own, ...Object.values(value).flatMap((inner) => valuesWithin(inner, path))];
}

/** One text may hold several addresses, with names around them. A text with no address is one item. */
export function itemsOf(value: string | number | boolean): string[] {
  const text = String(value).normalize("NFKC").trim();
  const addresses = text.split(/[\s,;<>"'()]+/).filter((word) => word.includes("@"));
  return addresses.length > 0 ? addresses.map((address) => address.replace(/^mailto:|\.$/gi, "")) : [text];
}

export function fitsAny(patterns: readonly string[], item: string): boolean {
  return patterns.some((pattern) => fitsWildcard(pattern.toLowerCase(), item.toLowerCase()));
}

/** Broadly: the whole text, any address in it, the same without a +tag, or any item of a list written with commas. */
export function isBlocked(patterns: readonly string[], value: string | number | boolean): boolean {
  const joined = String(value)
    .replace(/\([^()]*\)|["\\]/g, "")
    .replace(/\s*@\s*/g, "@")
    .replaceAll(":", " ");
  const items = [String(value), ...itemsOf(value), ...itemsOf(joined), ...String(value).split(/[,;\n]/)].map((item) =>
    item.trim(),
  );
  return items.some((item) => fitsAny(patterns, item) || fitsAny(patterns, item.replace(/\+[^@]*(?=@)/, "")));
}
