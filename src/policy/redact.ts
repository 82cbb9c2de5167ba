/** Blanks named fields, their values wherever else they appear, and whatever fits a pattern. */
import { isObject } from "../base/json.ts";
import { isNamed, leavesOf, pairOf, pathOf, plainName, valuesWithin } from "./fields.ts";

const REDACTED = "[redacted]";
/** A shorter value, such as a flag or an age, would be found in text that has nothing to do with it. */
const ECHO_CHARS_MIN = 5;
const ECHOES_MAX = 2000;

export class Redactor {
  readonly #paths: string[][];
  readonly #patterns: RegExp[];
  readonly #labels: RegExp[];
  #echoes: RegExp | undefined;

  /** `values` are all the JSON of one result. */
  constructor(fields: readonly string[], patterns: readonly string[], values: readonly unknown[]) {
    this.#paths = fields.map(pathOf);
    this.#patterns = patterns.map((source) => new RegExp(source, "gu"));
    this.#labels = this.#paths.flatMap((path) => {
      const name = [...(path.at(-1) ?? "")]
        .map((char) => (char === "*" ? "\\w{0,40}" : RegExp.escape(char)))
        .join("[ _-]?");
      return new RegExp(`((?<![\\p{L}\\d])${name}\\\\?["']?[ \\t]*[:=>]\\s*)[^\\n]+`, "giu");
    });
    const echoes = new Set(
      this.#paths
        .flatMap((path) => valuesWithin(values, path))
        .flatMap(leavesOf)
        .map(String),
    );
    const sought = [...echoes].filter(
      (text) => text.length >= ECHO_CHARS_MIN && text.length <= 200 && text !== "false",
    );
    if (sought.length > 0)
      this.#echoes = new RegExp(
        sought
          .slice(0, ECHOES_MAX)
          .sort((a, b) => b.length - a.length)
          .map(RegExp.escape)
          .join("|"),
        "g",
      );
  }

  /** A table whose heading is such a field has its values under no name at all. */
  isTabulated(value: unknown): boolean {
    if (typeof value === "string")
      return (
        /\n./.test(value) &&
        /^[^\n]{0,500}[,;\t|]/.test(value) &&
        this.isTabulated(
          value
            .slice(0, value.indexOf("\n"))
            .split(/[,;\t|]/)
            .map((cell) => cell.replaceAll('"', "")),
        )
      );
    if (typeof value !== "object" || value === null) return false;
    const isHeading = (cell: unknown): boolean => {
      const text = isObject(cell) && !pairOf(cell) ? cell.name : cell;
      return typeof text === "string" && this.#paths.some((path) => plainName(text) === path.at(-1));
    };
    return (
      (Array.isArray(value) && value.some(isHeading)) || Object.values(value).some((inner) => this.isTabulated(inner))
    );
  }

  text(text: string): string {
    let result = this.#echoes ? text.replace(this.#echoes, REDACTED) : text;
    for (const label of this.#labels) result = result.replace(label, `$1${REDACTED}`);
    for (const pattern of this.#patterns) result = result.replace(pattern, REDACTED);
    return result;
  }

  /** `trail` is the keys that led here. */
  value(value: unknown, trail: readonly string[] = []): unknown {
    if (this.#isRedacted(trail)) return REDACTED;
    if (typeof value === "string") return this.text(value);
    if (typeof value === "number") return this.text(String(value)) === String(value) ? value : REDACTED;
    if (Array.isArray(value)) return value.map((item) => this.value(item, trail));
    if (!isObject(value)) return value;
    const pair = pairOf(value);
    return Object.fromEntries(
      Object.entries(value).map(([key, inner]) => {
        const isLabelled = key === pair?.key && this.#isRedacted([pair.label]);
        return [this.text(key), isLabelled ? REDACTED : this.value(inner, [...trail, ...key.split(".")])];
      }),
    );
  }

  #isRedacted(trail: readonly string[]): boolean {
    return this.#paths.some((path) =>
      trail.some(
        (_, start) =>
          start + path.length <= trail.length && path.every((name, index) => isNamed(name, trail[start + index] ?? "")),
      ),
    );
  }
}
