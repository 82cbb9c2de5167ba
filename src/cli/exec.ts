import { fstatSync, readFileSync } from "node:fs";
import { Failure, messageOf } from "../base/errors.ts";
import { isObject } from "../base/json.ts";
import { oneLine } from "../base/text.ts";
import { requireName } from "../host/catalog.ts";
import { promptForGoal } from "../protocol/calls.ts";
import { readStdin } from "./io.ts";
import { sessionNamed } from "./locate.ts";
import type { Flags } from "./session/configure.ts";
import { runTurn, sendPrompt } from "./turn.ts";

const SCHEMA_BYTES_MAX = 100_000;

interface ExecFlags extends Flags {
  continue?: boolean;
  resume?: string;
  name?: string;
  json?: boolean;
  goal?: string;
  outputSchema?: string;
}

/** Undefined means that an interrupted turn is to be finished. */
async function readPrompt(words: string[], isResuming: boolean): Promise<string | undefined> {
  if (words.length === 0 && isResuming) return undefined;
  const isPiped = (): boolean => fstatSync(0).isFIFO() || fstatSync(0).isFile();
  const given = words.join(" ");
  const prompt = given === "-" || (words.length === 0 && isPiped()) ? await readStdin() : given;
  if (prompt.trim()) return prompt;
  throw new Failure("usage", 'The prompt is empty. Say what to do, as in: divisi exec "fix the failing test"');
}

/** `given` is a file, or the schema itself. */
async function readSchema(given: string): Promise<Record<string, unknown>> {
  const [{ compileSchema }, { decode }] = await Promise.all([
    import("../base/json-schema.ts"),
    import("../settings/parse.ts"),
  ]);
  try {
    const bytes = given.trimStart().startsWith("{") ? Buffer.from(given) : readFileSync(given);
    if (bytes.length > SCHEMA_BYTES_MAX) throw new Error("It is larger than 100 KB.");
    await compileSchema(decode(bytes));
    const schema = JSON.parse(decode(bytes));
    if (isObject(schema)) return schema;
    throw new Error("It must be a JSON object.");
  } catch (error) {
    throw new Failure("usage", `--output-schema ${oneLine(given, 80)} cannot be used. ${messageOf(error)}`);
  }
}

export async function exec(words: string[], flags: ExecFlags): Promise<number> {
  const isResuming = flags.continue === true || flags.resume !== undefined;
  const goal = flags.goal === "off" ? null : flags.goal;
  const prompt = goal && words.length === 0 ? promptForGoal(goal) : await readPrompt(words, isResuming);
  const schema = flags.outputSchema === undefined ? undefined : await readSchema(flags.outputSchema);
  const id = isResuming ? sessionNamed(flags.resume).id : undefined;
  const name = flags.name === undefined ? undefined : requireName(flags.name);
  return runTurn({
    id,
    async begin(client, sessionId) {
      if (goal !== undefined) await client.command("divisi/setGoal", { sessionId, condition: goal });
      if (prompt === undefined) await client.command("divisi/turn/resume", { sessionId });
      else await sendPrompt(prompt, schema)(client, sessionId);
    },
    name,
    json: flags.json,
    flags,
    needs: { model: true, commands: true },
    isFinishing: prompt === undefined,
  });
}
