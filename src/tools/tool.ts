import * as z from "zod/mini";
import { Failure, messageOf } from "../base/errors.ts";
import type { Image, ToolKind, ToolSpec } from "../log/messages.ts";

export interface ToolResult {
  text: string;
  failed?: boolean;
  images?: Image[];
  /** Files whose content the agent now knows: absolute path to digest. */
  seen?: Record<string, string>;
  /** The files or folders that the call concerned, so that the instructions which govern them can be loaded. */
  touched?: string | string[];
  /** Children whose results this one delivers. */
  reported?: string[];
  /** The agent's own tools from now on. */
  tools?: ToolSpec[];
}

/** `Context` is what the tool needs from the loop. A thrown Failure becomes a failed result. */
export interface Tool<Context> {
  spec: ToolSpec;
  run(input: string, context: Context): Promise<ToolResult>;
}

interface Definition<Arguments, Context> {
  name: string;
  description: string;
  kind: ToolKind;
  /** Made when it is first needed, as most tools go unused in most sessions. */
  input(): z.ZodMiniType<Arguments>;
  run(args: Arguments, context: Context): Promise<ToolResult>;
}

export function described<Schema extends z.ZodMiniType>(schema: Schema, description: string): Schema {
  return schema.check(z.describe(description));
}

export function parseJson(input: string, name: string, keepsNull = false): unknown {
  try {
    // Some models send null for an optional argument that they mean to leave out.
    return JSON.parse(input.trim() || "{}", (key, value) => (key && value === null && !keepsNull ? undefined : value));
  } catch (error) {
    throw new Failure(
      "usage",
      `Nothing ran: the arguments of ${name} are not valid JSON (${messageOf(error)}). ` +
        "If your reply was cut off, send less at a time. Call it again with one complete JSON object.",
    );
  }
}

export function explain(issue: z.core.$ZodIssue): string {
  const where = issue.path.join(".") || "the arguments";
  switch (issue.code) {
    case "invalid_type":
      return `${where} ${issue.input === undefined ? "is missing and " : ""}must be of type ${issue.expected}`;
    case "invalid_value":
      return `${where} must be one of ${issue.values.join(", ")}`;
    case "too_small":
      return `${where} is ${issue.origin === "number" ? "too small" : "too short"} (at least ${issue.minimum})`;
    case "too_big":
      return `${where} is ${issue.origin === "number" ? "too large" : "too long"} (at most ${issue.maximum})`;
    default:
      return `${where}: ${issue.message}`;
  }
}

declare global {
  /** The binary carries its tools' JSON Schemas ready made. */
  var embeddedSchemas: Record<string, Record<string, unknown>> | undefined;
}

export const schemaKey = ({ name, description }: Pick<ToolSpec, "name" | "description">): string =>
  `${name} ${Bun.hash(description)}`;

export function defineTool<Arguments, Context>(definition: Definition<Arguments, Context>): Tool<Context> {
  const { name, description, kind, input, run } = definition;
  const { $schema: _, ...parameters } =
    globalThis.embeddedSchemas?.[schemaKey(definition)] ?? z.toJSONSchema(input(), { io: "input" });
  let shape: z.ZodMiniType<Arguments> | undefined;
  return {
    spec: { name, description, parameters, kind },
    async run(raw: string, context: Context): Promise<ToolResult> {
      shape ??= input();
      const parsed = shape.safeParse(parseJson(raw, name), { reportInput: true });
      if (parsed.success) return run(parsed.data, context);
      const problems = parsed.error.issues.slice(0, 5).map(explain).join("; ");
      const known = Object.keys(parameters.properties ?? {}).join(", ");
      throw new Failure("usage", `Nothing ran: ${problems}. ${name} takes: ${known}. Correct the call and try again.`);
    },
  };
}
