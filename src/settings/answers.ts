import { applyEdits, modify } from "jsonc-parser/lib/esm/main.js";
import { writeAtomically } from "../base/atomic-file.ts";
import { Failure } from "../base/errors.ts";
import { tryLock } from "../base/lock.ts";
import type { Folders } from "../base/paths.ts";
import type { Rule } from "./access-schema.ts";
import { answersFileOf, readBytes } from "./files.ts";
import { decode, parseSettings } from "./parse.ts";

const LOCK_WAIT_MS = 2000;

/** Adds to what the user has allowed for good in one project. */
export function saveAnswers(folders: Folders, root: string, rules: readonly Rule[]): void {
  const file = answersFileOf(folders, root);
  const lock = tryLock(`${folders.state}/answers.lock`, LOCK_WAIT_MS);
  if (!lock) throw new Failure("failed", `Another Divisi is writing ${file}. Answer again.`);
  try {
    const bytes = readBytes(file) ?? Buffer.from(`// What you chose to always allow in ${JSON.stringify(root)}.\n{}\n`);
    const known = parseSettings(file, bytes).rules?.allow ?? [];
    const options = { isArrayInsertion: true, formattingOptions: { insertSpaces: true, tabSize: 2 } };
    let text = decode(bytes);
    for (const rule of rules.filter((each) => !known.some((other) => Bun.deepEquals(each, other))))
      text = applyEdits(text, modify(text, ["rules", "allow", -1], rule, options));
    parseSettings(file, Buffer.from(text));
    writeAtomically(file, text);
  } finally {
    lock.release();
  }
}
