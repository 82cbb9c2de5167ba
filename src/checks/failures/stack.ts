/** Reads a JavaScript error as the runners print it: a message, perhaps some source, then frames. */
import { type Location, linesBefore, type Report } from "./report.ts";

const MESSAGE_LINES_MAX = 4;
/** Before the file may come "at", vitest's arrow, and a function's name. */
const FRAMES = [
  /^[# ]*(?:at )?[^\s(#][^(]*(?:\([^()]*\)[^(]*)?\(((?:file:\/\/)?[^:]+):(\d+):\d+\)(?: \{)?$/,
  /^[# ]*(?:at (?:async )?|❯ (?:\S+ )?|File: )?((?:file:\/\/)?[^\s:#][^:]*\.\w+):(\d+)(?::\d+)?$/,
];
/** Where vite's compilers, oxc and esbuild, say that a file does not parse. */
const SYNTAX = [/^ +╭─\[ ?([^:]+):(\d+):\d+ ?\]$/, /^(\/[^:]+):(\d+):\d+: ERROR: /];
const AFTER_MESSAGE = /^[# ]*(at |❯ |╭─|>? ?\d+ *\||Require stack:|[-+] (Expected|expected|actual)|File: |---)/;

/** The innermost frame that is the project's own. */
export function frameOf(report: Report, lines: readonly string[]): Location | undefined {
  for (const line of lines) {
    const forms = /:\d+(\)( \{)?)?$/.test(line) ? FRAMES : SYNTAX;
    const form = forms.find((each) => each.test(line));
    const location = form && report.frame([line], form);
    if (location) return location;
  }
  return undefined;
}

/** The message with which `lines` begin. */
export function messageOf(lines: readonly string[]): string {
  return linesBefore(lines.slice(0, MESSAGE_LINES_MAX), (line) => AFTER_MESSAGE.test(line))
    .map((line) => line.trim())
    .join(" ");
}

/** The last error among other output, from its message on. */
export function lastError(lines: readonly string[]): string[] {
  const at = lines.findLastIndex((line) => /^ *(error|\w*(Error|Exception))( \[\w+\])?: /.test(line));
  return at < 0 ? [] : lines.slice(at);
}
