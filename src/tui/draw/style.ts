/** Only the terminal's own palette is used, less yellow and white, so that light and dark themes both read well. */
import { truncateToWidth, wrapTextWithAnsi } from "@earendil-works/pi-tui";
import { printable } from "../../base/text.ts";

export type Style = (text: string) => string;

const attribute =
  (on: number, off: number): Style =>
  (text) =>
    text && `\x1b[${on}m${text}\x1b[${off}m`;
const colour = (code: number): Style => (process.env.NO_COLOR ? (text) => text : attribute(code, 39));

export const plain: Style = (text) => text;
export const bold = attribute(1, 22);
export const dim = attribute(2, 22);
export const italic = attribute(3, 23);
export const underline = attribute(4, 24);
export const struck = attribute(9, 29);
export const red = colour(31);
export const green = colour(32);
export const blue = colour(34);
export const magenta = colour(35);
export const cyan = colour(36);

const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
export const SPINNER_MS = 100;

export const spinner = (): string => cyan(SPINNER[Math.floor(Date.now() / SPINNER_MS) % SPINNER.length] ?? "");

/** Everything from a model, a file or a command passes through here or `flat` before it is styled. */
export const safe = (text: string): string => printable(text).replaceAll("\t", "  ");
export const flat = (text: string): string => safe(text.slice(0, 1000)).replace(/\s+/g, " ").trim();

export function clip(line: string, width: number): string {
  return Bun.stringWidth(line) <= width ? line : truncateToWidth(line, Math.max(0, width), "…");
}

export function pad(text: string, width: number): string {
  const clipped = clip(text, width);
  return clipped + " ".repeat(Math.max(0, width - Bun.stringWidth(clipped)));
}

/** `left` gives way to `right`. */
export function spread(left: string, right: string, width: number): string {
  const room = width - Bun.stringWidth(right);
  return room < 8 ? clip(left, width) : `${pad(left, room - 1)} ${right}`;
}

/** Wraps text, with `first` before its first line and `rest` before the others. */
export function wrap(text: string, width: number, first = "", rest = " ".repeat(Bun.stringWidth(first))): string[] {
  const room = Math.max(1, width - Bun.stringWidth(first));
  const lines = text
    .split("\n")
    .flatMap((line) => (Bun.stringWidth(line) <= room ? line : wrapTextWithAnsi(line, room)));
  return lines.map((line, index) => (index === 0 ? first : rest) + line);
}

export function rule(width: number, title = ""): string {
  const label = title && clip(` ${title} `, width - 2);
  return dim("─") + label + dim("─".repeat(Math.max(0, width - 1 - Bun.stringWidth(label))));
}

/** Key hints, on as many lines as they need. */
export function hints(pairs: [key: string, action: string][], width: number): string[] {
  const lines = [""];
  for (const hint of pairs.map(([key, action]) => `${key} ${dim(action)}`)) {
    const longer = lines.at(-1) ? `${lines.at(-1)}  ${hint}` : ` ${hint}`;
    if (Bun.stringWidth(longer) <= width) lines[lines.length - 1] = longer;
    else lines.push(` ${hint}`);
  }
  return lines;
}
