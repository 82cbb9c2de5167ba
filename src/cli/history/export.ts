import { writeFileSync } from "node:fs";
import { EXIT, errorCode, Failure } from "../../base/errors.ts";
import { printable } from "../../base/text.ts";
import { inform, STDOUT, warn, write } from "../io.ts";
import { sessionNamed } from "../locate.ts";
import { toHtml, toMarkdown } from "../view/documents.ts";
import { transcriptOf } from "../view/transcript.ts";
import { eventsOf } from "./inspect.ts";

export function exportText(id: string, isHtml: boolean, onDamage: (text: string) => void): string {
  const transcript = transcriptOf(
    id,
    eventsOf(sessionNamed(id).place, ({ text }) => onDamage(text)),
  );
  return printable(isHtml ? toHtml(transcript) : toMarkdown(transcript));
}

export function exportCommand(
  wanted: string | undefined,
  { format, output }: { format?: string; output?: string },
): number {
  const text = exportText(sessionNamed(wanted).id, format ? format === "html" : /\.html?$/i.test(output ?? ""), warn);
  if (output === undefined) {
    write(STDOUT, text);
    return EXIT.done;
  }
  try {
    writeFileSync(output, text, { flag: "wx" });
  } catch (error) {
    if (errorCode(error) === "EEXIST")
      throw new Failure("usage", `${output} exists, and is not overwritten. Remove it or name another file.`);
    if (errorCode(error) === "ENOENT")
      throw new Failure("usage", `The folder of ${output} does not exist. Make it, or name another file.`);
    throw error;
  }
  inform(`Wrote ${output}`);
  return EXIT.done;
}
