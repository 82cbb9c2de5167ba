/** TOML, by Bun's own parser. */
import { problemAt, type Verdict } from "./verdict.ts";

const TEXT_CHARS_MAX = 50_000;
const LINES_MAX = 1_500;

function errorIn(text: string): string | undefined {
  try {
    Bun.TOML.parse(text);
    return undefined;
  } catch (error) {
    return error instanceof SyntaxError ? error.message.replace(/^TOML Parse error: /, "") : "";
  }
}

export function readToml(text: string): Verdict {
  const ends = [...`${text}\n`.matchAll(/\n/g)].map(({ index }) => index);
  if (text.length > TEXT_CHARS_MAX || ends.length > LINES_MAX) return "unknown";
  const error = errorIn(text);
  if (error === undefined) return "valid";
  // Bun refuses integers that JavaScript cannot hold, which TOML allows.
  if (!error || /lossless|safe|range/i.test(error)) return "unknown";
  // The error has no position. It is past the longest start that parses, where it first appears.
  const upTo = (end: number): string | undefined => errorIn(text.slice(0, end + 1));
  const sound = ends.findLastIndex((end) => upTo(end) === undefined);
  return problemAt(text, ends.slice(sound + 1).find((end) => upTo(end) === error) ?? text.length, error);
}
