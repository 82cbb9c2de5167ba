/** Commands that only read the audit trail. They need no settings, so they work when those are broken. */
import { auditFolder } from "../../audit/files.ts";
import { type Filter, matcher } from "../../audit/filter.ts";
import { inert } from "../../audit/record.ts";
import { Inspection, type Problem, verifyTrail } from "../../audit/verify.ts";
import { EXIT } from "../../base/errors.ts";
import { foldersFor } from "../../base/paths.ts";
import { plural } from "../../base/text.ts";
import { inform, print, printJson, STDOUT, warn, write } from "../io.ts";

const OUTPUT_CHARS_MAX = 64 * 1024;

const describe = ({ file, kind, text }: Problem): string => `${file}: ${kind}: ${text}`;

export function verify({ json }: { json?: boolean }): number {
  const verdict = verifyTrail(auditFolder(foldersFor(process.env)));
  const { ok, records, last, problems, notes } = verdict;
  if (json) printJson(verdict, 2);
  else {
    for (const note of notes) inform(`Note: ${note}`);
    for (const problem of problems) print(describe(problem));
    if (!ok)
      print("The audit trail is damaged. Keep its files as they are, and compare them with a copy made elsewhere.");
    else if (!last) print("The audit trail has no records yet.");
    else print(`The audit trail is intact: ${plural(records, "record")}, ending in hash ${last.hash}.`);
  }
  return ok ? EXIT.done : EXIT.failed;
}

export function exportRecords(filter: Filter): number {
  const matches = matcher(filter, Date.now());
  const inspection = new Inspection(auditFolder(foldersFor(process.env)));
  let output = "";
  for (const { text, record } of inspection.records()) {
    if (matches(record)) output += `${inert(text)}\n`;
    if (output.length < OUTPUT_CHARS_MAX) continue;
    write(STDOUT, output);
    output = "";
  }
  write(STDOUT, output);
  const { ok, problems } = inspection.verdict();
  for (const problem of problems) warn(describe(problem));
  if (!ok) warn("The audit trail is damaged, so this export may be wrong or incomplete. See divisi audit verify.");
  return EXIT.done;
}
