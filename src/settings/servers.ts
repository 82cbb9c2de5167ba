/** MCP servers as users write them, in the shape that other agents use too. */

import * as z from "zod/mini";
import { isObject } from "../base/json.ts";
import { dictionary, flag, seconds, text, texts, webAddress, whole } from "./fields.ts";

const common = {
  disabled: flag,
  description: z.optional(z.string()),
  /** The lead gets nothing of this server without a grant. */
  grantsOnly: flag,
  startSeconds: seconds,
  callSeconds: seconds,
};

export const STDIO_SERVER = z.strictObject({
  ...common,
  type: z.optional(z.literal("stdio")),
  command: text,
  args: z.optional(z.array(z.string())),
  env: dictionary,
  cwd: z.optional(text),
  /** Confines the server as its agent's commands are. */
  sandbox: flag,
});

export const HTTP_SERVER = z.strictObject({
  ...common,
  type: z.optional(z.enum(["http", "streamable-http", "streamableHttp"])),
  url: z.union([webAddress, z.string().check(z.startsWith("${"))], "must be an http or https URL"),
  headers: dictionary,
  oauth: z.optional(
    z.strictObject({
      clientId: z.optional(text),
      clientSecret: z.optional(text),
      scopes: texts,
      callbackPort: whole(1, 65535),
    }),
  ),
});

export type StdioServer = z.infer<typeof STDIO_SERVER>;
export type HttpServer = z.infer<typeof HTTP_SERVER>;
export type ServerSettings = StdioServer | HttpServer;

/** Other programs' keys, which mean nothing here. Any other unknown key may be a misspelt restriction. */
export const FOREIGN_KEYS = ["autoApprove", "alwaysAllow", "timeout", "trust", "transportType"];

/** The server, or what is wrong with it. */
export function parseServer(entry: unknown): ServerSettings | string {
  if (!isObject(entry)) return "it must be an object";
  const own = Object.fromEntries(Object.entries(entry).filter(([key]) => !FOREIGN_KEYS.includes(key)));
  if (!("url" in own) && !("command" in own)) return 'it needs a "command" or a "url"';
  if (own.type === "sse")
    return 'the old "sse" transport is not supported. Use its streamable HTTP address, with "type": "http"';
  const schema = "url" in own ? HTTP_SERVER : STDIO_SERVER;
  const parsed = schema.safeParse(own);
  if (parsed.success) return parsed.data;
  const [issue] = parsed.error.issues;
  if (issue?.code === "unrecognized_keys")
    return `"${issue.keys[0]}" is not one of its settings, which are: ${Object.keys(schema.shape).join(", ")}`;
  const wanted =
    issue?.code === "invalid_type"
      ? `must be of type ${issue.expected}`
      : issue?.message.startsWith("must")
        ? issue.message
        : "is not valid";
  return `"${issue?.path.join(".")}" ${wanted}`;
}
