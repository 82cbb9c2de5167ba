import * as z from "zod/mini";
import type { Commands, Methods } from "../../../protocol/methods.ts";
import { ProtocolError } from "../../../protocol/rpc.ts";
import type { Person } from "../../../protocol/view.ts";
import type { Capability, Connection } from "../connection.ts";
import type { Host } from "../host.ts";

export interface CallContext {
  host: Host;
  connection: Connection;
  /** Who is calling, in the background host. */
  by: Person | undefined;
  /** Empty for a query. */
  commandId: string;
  ack: { commandId: string; status: "accepted" };
  /** From now on the caller hears nothing of this session until it has the reply. */
  replyFirst(session: string): void;
  afterReply(action: () => void): void;
}

interface Handling<Params, Result, IsCommand> {
  /** Built when it is called, since most runs call few methods. Unknown members are ignored. */
  params(): z.ZodMiniType<Params>;
  isCommand: IsCommand;
  /** How long its `commandId` is known, if not for good. */
  remembered?: "inProcess" | "never";
  /** Its reply can be large. */
  isBulky?: true;
  /** For a command that gets a stored result. */
  onRepeat?(result: Result, params: Params, context: CallContext): Promise<void>;
  run(params: Params, context: CallContext): Promise<Result> | Result;
}

export type Handler<Method extends keyof Methods> = Handling<
  Methods[Method]["params"],
  Methods[Method]["result"],
  Method extends keyof Commands ? true : false
>;

export type Handlers<Names extends keyof Methods> = { [Method in Names]: Handler<Method> };

/** It may end up in a path or a command's arguments. */
export const plainText = (): z.ZodMiniString<string> =>
  z.string().check(z.regex(/^[^\0]*$/, "must not contain a NUL character"));
export const someText = (): z.ZodMiniString<string> => plainText().check(z.regex(/\S/, "must not be empty"));

export function inSession<Shape extends z.core.$ZodLooseShape>(
  shape: Shape,
): z.ZodMiniObject<Shape & { sessionId: z.ZodMiniString<string> }> {
  return z.object({ ...shape, sessionId: z.string() });
}

export function requireCapability(connection: Connection, capability: Capability): void {
  if (!connection.has(capability))
    throw new ProtocolError("capabilityRequired", `Ask for the capability ${capability} in initialize.`).with({
      capability,
    });
}

export const notBackground = (): ProtocolError =>
  new ProtocolError(
    "commandRejected",
    "That needs the background host. Move the session there with /detach, or start it with divisi exec --detach.",
    "not_background",
  );
