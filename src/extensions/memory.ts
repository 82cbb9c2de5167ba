/** A project's memory: one Markdown file, which any number of sessions and the user may change at once. */
import * as fs from "node:fs";
import { writeAtomically } from "../base/atomic-file.ts";
import { Failure, unlessMissing } from "../base/errors.ts";
import { tryLock } from "../base/lock.ts";
import { listOf, oneLine } from "../base/text.ts";
import { checkSize, unreadable } from "./folders.ts";

export const MEMORY_CHARS_MAX = 8000;
const MEMORY_FILE_BYTES_MAX = 1024 * 1024;
const NOTE_CHARS_MAX = 500;
const LOCK_WAIT_MS = 5000;

const linesIn = (text: string): string[] => (text.trim() ? text.trimEnd().split(/\r\n?|\n/) : []);
const noteIn = (line: string): string =>
  line
    .replace(/^\s*[-*]\s+/, "")
    .replace(/\s+/g, " ")
    .trim();

export function readMemory(file: string): string {
  try {
    const stats = unlessMissing(() => fs.statSync(file));
    if (!stats) return "";
    if (!stats.isFile()) throw new Failure("usage", `${file} is not a file. Rename or remove it.`);
    checkSize(file, stats.size, MEMORY_FILE_BYTES_MAX);
    return linesIn(new TextDecoder("utf-8", { fatal: true }).decode(fs.readFileSync(file))).join("\n");
  } catch (error) {
    throw error instanceof TypeError
      ? new Failure("usage", `${file} is not valid UTF-8. Save it as UTF-8.`)
      : unreadable(file, error);
  }
}

function change(file: string, edit: (lines: string[]) => string[]): string {
  const lock = tryLock(`${file}.lock`, LOCK_WAIT_MS);
  if (!lock) throw new Failure("failed", `Another session is writing ${file}. Try again.`);
  try {
    const text = edit(linesIn(readMemory(file))).join("\n");
    writeAtomically(unlessMissing(() => fs.realpathSync(file)) ?? file, text && `${text}\n`);
    return text;
  } finally {
    lock.release();
  }
}

function without(lines: string[], words: string, mask: (text: string) => string): string[] {
  const notes = lines.map((line) => noteIn(mask(line)));
  const exact = lines.filter((_, at) => notes[at] === words);
  const fitting = exact.length > 0 ? exact.slice(0, 1) : lines.filter((_, at) => notes[at]?.includes(words));
  if (fitting.length === 1) return lines.filter((line) => line !== fitting[0]);
  const quoted = fitting.map((line) => `"${oneLine(noteIn(mask(line)), 80)}"`);
  throw new Failure(
    "usage",
    fitting.length === 0
      ? "Nothing was changed: no note has those words. Quote part of one."
      : `Nothing was changed: several notes have those words: ${listOf(quoted, 5)}. Quote more of one.`,
  );
}

/** Removes the one line that has the words `remove`, and adds a line. Returns the new text. */
export function changeNotes(
  file: string,
  wanted: { add?: string; remove?: string },
  mask: (text: string) => string,
): string {
  const [add, remove] = [noteIn(mask(wanted.add ?? "")), noteIn(wanted.remove ?? "")];
  if (add.length > NOTE_CHARS_MAX)
    throw new Failure("usage", `Nothing was changed: a note may have ${NOTE_CHARS_MAX} characters. Shorten it.`);
  return change(file, (lines) => {
    const kept = remove ? without(lines, remove, mask) : lines;
    if (!add || kept.some((line) => noteIn(line) === add)) return kept;
    const next = [...kept, `- ${add}`];
    if (next.join("\n").length <= Math.max(MEMORY_CHARS_MAX, lines.join("\n").length)) return next;
    throw new Failure(
      "usage",
      `Nothing was changed: memory is full, at ${MEMORY_CHARS_MAX} characters. Remove a note that matters less.`,
    );
  });
}

/** Saves the user's edit of the text `before`, and keeps what sessions have added and removed since they read it. */
export function saveEdit(file: string, before: string, edited: string): string {
  const [old, mine] = [new Set(linesIn(before)), linesIn(edited)];
  checkSize(file, Buffer.byteLength(edited), MEMORY_FILE_BYTES_MAX);
  return change(file, (lines) => {
    const [current, kept] = [new Set(lines), new Set(mine)];
    return [
      ...mine.filter((line) => current.has(line) || !old.has(line)),
      ...lines.filter((line) => !old.has(line) && !kept.has(line)),
    ];
  });
}
