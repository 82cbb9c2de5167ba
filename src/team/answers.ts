/** Answers that programs read. They are parsed by an effect, so that replay does not depend on the validator. */
import { messageOf } from "../base/errors.ts";
import type { Draft } from "../log/schema.ts";
import type { Agent } from "../log/state.ts";

export function answerNote(schema: string): string {
  return `A program reads your final reply. It must be nothing but one JSON value that fits this schema:\n${schema}`;
}

export async function readAnswer({ name: agent, answer, expects = "true" }: Agent): Promise<Draft<"answer.read">> {
  const [{ compileSchema }, { readJsonReply }] = await Promise.all([
    import("../base/json-schema.ts"),
    import("./json-reply.ts"),
  ]);
  const reply = readJsonReply(answer);
  const problem = reply
    ? await compileSchema(expects)
        .then((validate) => validate(reply.value))
        .catch(messageOf)
    : "it is not JSON.";
  return { agent, type: "answer.read", ...(problem ? { problem } : { value: JSON.stringify(reply?.value) }) };
}
