import { existsSync } from "node:fs";
import * as z from "zod/mini";
import { digest } from "../../base/hash.ts";
import { formatBytes } from "../../base/text.ts";
import type { FileContext } from "../file-context.ts";
import { described, type Tool, type ToolResult } from "../tool.ts";
import { EDITED_BYTES_MAX, inTurn, loadWhole } from "./disk.ts";
import { BOM, binaryKind, decode, encode, mayBeTrailByte, requireWellFormed } from "./encoding.ts";
import { defineFileTool, refusal } from "./file-tool.ts";
import { missingFile } from "./folder.ts";
import { Lines, withLf } from "./lines.ts";
import { findExact, findLoose, fitIndentation, MATCHES_MAX, type Match } from "./match.ts";
import { describePlaces, explainMismatch } from "./mismatch.ts";
import { splice } from "./splice.ts";
import { type Target, targetToWrite } from "./target.ts";

interface Edit {
  oldText: string;
  newText: string;
  replaceAll: boolean;
}

type Matches = [Match, ...Match[]];

const CONTEXT_LINES = 2;
const SNIPPET_LINES_MAX = 16;

function parseEdit(oldGiven: string, newGiven: string, replaceAll: boolean): Edit {
  requireWellFormed("old_text", oldGiven);
  requireWellFormed("new_text", newGiven);
  const bomChars = (text: string): number => (oldGiven.startsWith(BOM) && text.startsWith(BOM) ? 1 : 0);
  const oldText = withLf(oldGiven.slice(bomChars(oldGiven)));
  const newText = withLf(newGiven.slice(bomChars(newGiven)));
  if (oldText === "") {
    throw refusal(
      "old_text is empty. To insert, put a neighbouring line in both old_text and new_text. " +
        "To create a file or fill an empty one, use write_file.",
    );
  }
  if (oldGiven === newGiven) throw refusal("old_text and new_text are the same. Put the changed text in new_text.");
  if (oldText === newText) {
    throw refusal("the texts differ only in line endings or a BOM, which edit_file keeps. Convert those with bash.");
  }
  return { oldText, newText, replaceAll };
}

function findLooseMatch(name: string, lines: Lines, { oldText, newText }: Edit): Match {
  const spans = findLoose(lines.flat, oldText);
  const [span] = spans;
  if (!span) throw refusal(explainMismatch(name, lines, oldText, newText));
  const excerpt = lines.excerpt(lines.lineAt(span.start), lines.lineAt(span.end - 1), SNIPPET_LINES_MAX);
  if (spans.length > 1) {
    throw refusal(
      `old_text is not in ${name} exactly, and with other spacing or punctuation it fits ` +
        `${describePlaces(lines, spans)}. Copy it exactly, with enough lines to pick one. The first is:\n${excerpt}`,
    );
  }
  const match = fitIndentation(lines, span, oldText, newText);
  if (!match)
    throw refusal(`the lines of old_text are indented differently in ${name}. Copy them exactly:\n${excerpt}`);
  return match;
}

function findMatches(name: string, lines: Lines, edit: Edit): Matches {
  const spans = findExact(lines.flat, edit.oldText, !edit.replaceAll);
  const [first, ...others] = spans;
  if (!first) return [findLooseMatch(name, lines, edit)];
  if (others.length > 0 && !edit.replaceAll) {
    throw refusal(
      `old_text is in ${name} in ${describePlaces(lines, spans)}. ` +
        "Include surrounding lines to pick one, or set replace_all to change them all.",
    );
  }
  if (spans.length > MATCHES_MAX || spans.length * edit.newText.length > EDITED_BYTES_MAX) {
    const limits = `${MATCHES_MAX} places and ${formatBytes(EDITED_BYTES_MAX)} of new text`;
    throw refusal(`one edit is limited to ${limits}. Change ${name} with bash.`);
  }
  return [first, ...others];
}

function requireAscii(name: string, { oldText, newText }: Edit): void {
  if (/^\p{ASCII}*$/u.test(oldText + newText)) return;
  throw refusal(
    `${name} is not UTF-8, so old_text and new_text must be plain ASCII. ` +
      "Edit the text between its other characters, or convert the file with iconv first.",
  );
}

function requireWholeCharacters(name: string, lines: Lines, matches: Matches): void {
  const doubtful = matches.find(({ start }) => mayBeTrailByte(lines.flat, start));
  if (!doubtful) return;
  throw refusal(
    `${name} is not UTF-8, and the match on line ${lines.lineAt(doubtful.start) + 1} may begin inside a two-byte ` +
      "character. Begin old_text at a space or a line break, or convert the file with iconv first.",
  );
}

/** Shows the first changed place as it now reads. */
function report(name: string, before: Lines, after: Lines, matches: Matches): string {
  const [first] = matches;
  const firstLine = before.lineAt(first.start);
  const linesGained = (after.lineAt(after.flat.length) - before.lineAt(before.flat.length)) / matches.length;
  const lastLine = Math.max(firstLine, before.lineAt(first.end - 1) + linesGained);
  const snippet = after.excerpt(firstLine - CONTEXT_LINES, lastLine + CONTEXT_LINES, SNIPPET_LINES_MAX);
  if (snippet === "") return `Edited ${name}, which is now empty.`;
  if (matches.length > 1) return `Edited ${name} in ${describePlaces(before, matches)}. The first is now:\n${snippet}`;
  const looseness = first.loose ? " old_text differed in spacing or punctuation, and the file's own was kept." : "";
  return `Edited ${name}.${looseness} It now reads:\n${snippet}`;
}

async function applyEdit(target: Target, edit: Edit, context: FileContext): Promise<ToolResult> {
  const { name, path, hostPath } = target;
  if (!existsSync(hostPath)) throw await missingFile(context.view, target, "To create a file, use write_file.");
  const oldBytes = await loadWhole(target, EDITED_BYTES_MAX, context.signal);
  const file = decode(oldBytes);
  if (!file) throw refusal(`${name} is ${binaryKind(oldBytes) ?? "damaged UTF-16"}. Change it with bash.`);
  if (file.encoding === "legacy") requireAscii(name, edit);
  const lines = new Lines(file.text);
  const matches = findMatches(name, lines, edit);
  if (file.encoding === "legacy") requireWholeCharacters(name, lines, matches);
  const text = await splice(lines, matches, edit.oldText, edit.newText);
  if (text === file.text) throw refusal(`${name} already reads as it would after this edit. Read it to check.`);
  const bytes = encode({ ...file, text });
  context.signal.throwIfAborted();
  await context.writeFile(hostPath, bytes);
  const summary = report(name, lines, new Lines(text), matches);
  const seen = context.seen[path];
  if (seen === undefined || seen === digest(oldBytes)) {
    return { text: summary, seen: { [path]: digest(bytes) }, touched: path };
  }
  // The agent has still not seen the other change, so write_file must go on refusing to overwrite it.
  return { text: `${summary}\n[The file has other changes since you last read it.]`, touched: path };
}

export const editFile: Tool<FileContext> = defineFileTool({
  name: "edit_file",
  kind: "write",
  description:
    "Replace old_text with new_text in a file, and show the result. Copy old_text exactly, without line numbers, " +
    "and include just enough lines for it to match one place.",
  input: () =>
    z.object({
      path: z.string(),
      old_text: z.string(),
      new_text: z.string(),
      replace_all: z.optional(described(z.boolean(), "Replace every exact match")),
    }),
  async run(args, context) {
    const target = await targetToWrite(context, args.path);
    const edit = parseEdit(args.old_text, args.new_text, args.replace_all ?? false);
    return inTurn(target.hostPath, () => applyEdit(target, edit, context));
  },
});
