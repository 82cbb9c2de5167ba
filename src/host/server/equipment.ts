/** The MCP servers and tools that a client brings to a session. */
import * as z from "zod/mini";
import type { ToolContext } from "../../agent/effect.ts";
import { Failure, messageOf } from "../../base/errors.ts";
import { isObject } from "../../base/json.ts";
import { oneLine } from "../../base/text.ts";
import type { Equipment } from "../../protocol/methods.ts";
import { ProtocolError } from "../../protocol/rpc.ts";
import type { ClientServer, ClientTool } from "../../protocol/setup.ts";
import { parseJson, type Tool, type ToolResult } from "../../tools/tool.ts";
import { isReservedToolName } from "../toolset.ts";
import type { Connection } from "./connection.ts";
import { plainText, requireCapability, someText } from "./methods/method.ts";

const TOOLS_MAX = 128;
const SCHEMA_CHARS_MAX = 100_000;
const CALL_MINUTES_MAX = 30;

type Shape = { [Key in keyof Equipment]-?: z.ZodMiniOptional<z.ZodMiniType<NonNullable<Equipment[Key]>>> };

export function equipment(): Shape {
  const dictionary = z.optional(z.record(plainText(), plainText()));
  const server = z.discriminatedUnion("transport", [
    z.object({
      transport: z.literal("stdio"),
      command: someText(),
      args: z.optional(z.array(plainText())),
      env: dictionary,
    }),
    z.object({ transport: z.literal("streamableHttp"), url: z.url({ protocol: /^https?$/ }), headers: dictionary }),
  ]);
  const tool = z.object({
    name: z.string().check(z.regex(/^[A-Za-z][\w-]{0,63}$/, "must be a letter, then up to 63 letters, digits, _ or -")),
    description: z.string().check(z.maxLength(10_000)),
    inputSchema: z.record(z.string(), z.unknown()),
    readOnly: z.optional(z.boolean()),
  });
  return {
    config: z.optional(z.object({ mcpServers: z.optional(z.record(z.string(), server)) })),
    divisiTools: z.optional(z.array(tool).check(z.maxLength(TOOLS_MAX))),
    divisiAnswers: z.optional(z.object({ approvals: z.boolean(), questions: z.boolean() })),
    // The background host takes it out. Its flags may be restrictions, which must not be dropped in silence.
    divisiLaunch: z.optional(z.never("is only for the background host")),
  };
}

async function callClient(
  connection: Connection,
  call: { sessionId: string; callId: string; name: string; input: Record<string, unknown> },
  signal: AbortSignal,
): Promise<ToolResult> {
  const { sessionId, callId, name } = call;
  const deadline = AbortSignal.timeout(CALL_MINUTES_MAX * 60_000);
  const { result, error } = await connection
    .request("divisi/tool/call", call, AbortSignal.any([signal, deadline]))
    .catch(() => {
      connection.notify({ method: "divisi/tool/cancelled", params: { sessionId, callId } });
      const why = deadline.aborted ? `gave no result in ${CALL_MINUTES_MAX} minutes` : "has gone";
      throw new Failure(
        "failed",
        `The program that provides ${name} ${why}: outcome unknown. Go on without it, and say so.`,
      );
    });
  if (isObject(result) && typeof result.text === "string")
    return { text: result.text, failed: result.isError === true };
  return {
    failed: true,
    text: `${name} failed: ${error ? oneLine(String(error.message), 2000) : "its program's reply has no text"}`,
  };
}

async function toolOf(connection: Connection, sessionId: string, given: ClientTool): Promise<Tool<ToolContext>> {
  const { name, description, readOnly } = given;
  const { $schema: _, ...parameters } = given.inputSchema;
  const refusal = (why: string): ProtocolError =>
    new ProtocolError("invalidParams", `The tool ${name} cannot be used. ${why}`);
  const schema = JSON.stringify(given.inputSchema);
  if (isReservedToolName(name)) throw refusal("That name is Divisi's own. Choose another.");
  if (parameters.type !== "object") throw refusal('Its inputSchema needs "type": "object".');
  if (schema.length > SCHEMA_CHARS_MAX) throw refusal("Its inputSchema is over 100 KB.");
  const { compileSchema } = await import("../../base/json-schema.ts");
  const problemWith = await compileSchema(schema).catch((error) => Promise.reject(refusal(messageOf(error))));
  return {
    spec: { name, description, parameters, kind: readOnly ? "read" : "write" },
    async run(raw, { agent, cause, services, signal }) {
      // A null may be meant, or stand for an argument that is left out.
      const [whole, lean] = [parseJson(raw, name, true), parseJson(raw, name)];
      const input = [whole, lean].find((each) => !problemWith(each));
      if (!isObject(input))
        throw new Failure("usage", `Nothing ran. ${problemWith(whole)} Correct the call and try again.`);
      const rule = `lent by the client ${oneLine(connection.client?.name ?? "", 80)}`;
      await services.gate.record(
        { agent: agent.name, call: cause, kind: "mcp", subject: `client/${name}`, decision: "allow", rule },
        true,
      );
      return callClient(connection, { sessionId, callId: String(cause), name, input }, signal);
    },
  };
}

const asSetting = ({ transport: _, ...server }: ClientServer): object => server;

/** The servers come in the shape of the settings. */
export async function checkEquipment(
  connection: Connection,
  session: string,
  { config, divisiTools }: Equipment,
): Promise<{ servers?: Record<string, object>; tools?: Tool<ToolContext>[] }> {
  const servers = Object.entries(config?.mcpServers ?? {});
  if (servers.length > 0) requireCapability(connection, "sessionMcp");
  const twice = divisiTools?.find(({ name }, index) => divisiTools.findIndex((each) => each.name === name) < index);
  if (twice) throw new ProtocolError("invalidParams", `Two tools are named ${twice.name}. Rename one.`);
  return {
    servers:
      servers.length > 0 ? Object.fromEntries(servers.map(([name, each]) => [name, asSetting(each)])) : undefined,
    tools: divisiTools && (await Promise.all(divisiTools.map((each) => toolOf(connection, session, each)))),
  };
}
