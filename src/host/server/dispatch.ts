/** Turns what one client sends into calls of methods, and gives each request one reply. */

import { digest } from "../../base/hash.ts";
import { isObject } from "../../base/json.ts";
import { oneLine } from "../../base/text.ts";
import type { Methods } from "../../protocol/methods.ts";
import { type Message, ProtocolError, toWire } from "../../protocol/rpc.ts";
import { explain } from "../../tools/tool.ts";
import type { Connection } from "./connection.ts";
import type { Host } from "./host.ts";
import { ACCESS_METHODS } from "./methods/access.ts";
import { GOAL_METHODS } from "./methods/goal.ts";
import { HOST_METHODS } from "./methods/host.ts";
import { JOB_METHODS } from "./methods/job.ts";
import { LIST_METHODS } from "./methods/list.ts";
import type { CallContext, Handler, Handlers } from "./methods/method.ts";
import { OPEN_METHODS } from "./methods/open.ts";
import { PAST_METHODS } from "./methods/past.ts";
import { PEER_METHODS } from "./methods/peer.ts";
import { PROJECT_METHODS } from "./methods/project.ts";
import { QUESTION_METHODS } from "./methods/question.ts";
import { REWIND_METHODS } from "./methods/rewind.ts";
import { ROOM_METHODS } from "./methods/room.ts";
import { SESSION_METHODS } from "./methods/session.ts";
import { SETUP_METHODS } from "./methods/setup.ts";
import { SKILL_METHODS } from "./methods/skill.ts";
import { TASK_METHODS } from "./methods/task.ts";
import { TEAM_METHODS } from "./methods/team.ts";
import { TURN_METHODS } from "./methods/turn.ts";
import { VIEW_METHODS } from "./methods/view.ts";
import { WORKFLOW_METHODS } from "./methods/workflow.ts";
import { requireRight } from "./rights.ts";

const METHODS: Handlers<keyof Methods> = {
  ...SETUP_METHODS,
  ...OPEN_METHODS,
  ...LIST_METHODS,
  ...SESSION_METHODS,
  ...TURN_METHODS,
  ...QUESTION_METHODS,
  ...ACCESS_METHODS,
  ...VIEW_METHODS,
  ...REWIND_METHODS,
  ...TEAM_METHODS,
  ...JOB_METHODS,
  ...GOAL_METHODS,
  ...WORKFLOW_METHODS,
  ...PROJECT_METHODS,
  ...PEER_METHODS,
  ...TASK_METHODS,
  ...SKILL_METHODS,
  ...PAST_METHODS,
  ...ROOM_METHODS,
  ...HOST_METHODS,
};

const NEEDING_A_LOG = /^session\/(resume|fork|sideChat|read|rename)$/;
const PENDING_MAX = 1024;
const PENDING_BYTES_MAX = 64 * 1024 * 1024;
const DEPTH_MAX = 100;
const ID_CHARS_MAX = 256;

export const isId = (id: unknown): id is string | number =>
  Number.isSafeInteger(id) || (typeof id === "string" && id.length <= ID_CHARS_MAX);

export function isTooDeep(value: unknown, depth = 0): boolean {
  if (typeof value !== "object" || value === null) return false;
  return depth >= DEPTH_MAX || Object.values(value).some((each) => isTooDeep(each, depth + 1));
}

function faultOf(value: unknown): string | undefined {
  if (!isObject(value)) return "A frame is one JSON object. Batches are not supported.";
  if (value.jsonrpc !== "2.0") return 'Every frame needs "jsonrpc": "2.0".';
  if (value.method === undefined)
    return "id" in value && "result" in value !== "error" in value
      ? undefined
      : "This is neither a request nor a response.";
  if (typeof value.method !== "string") return "The method must be a string.";
  return "id" in value && !isId(value.id)
    ? `The id must be an integer, or ${ID_CHARS_MAX} characters at most.`
    : undefined;
}

/** Some languages write null for a member that is left out. */
function withoutNulls(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutNulls);
  if (!isObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).flatMap(([key, each]) => (each === null ? [] : [[key, withoutNulls(each)]])),
  );
}

/** The same whatever the order of its members. */
function digestOf(call: unknown): string {
  const sorted = (_: string, value: unknown): unknown =>
    isObject(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
  return digest(JSON.stringify(call, sorted));
}

/** Large replies are made only as fast as the client reads them, and a session's prompts keep their order. */
function laneOf({ isBulky }: Handler<keyof Methods>, method: string, params: unknown): string | undefined {
  if (isBulky) return "bulky";
  return method.startsWith("turn/") && isObject(params) && typeof params.sessionId === "string"
    ? `turns ${params.sessionId}`
    : undefined;
}

export class Dispatcher {
  readonly #host: Host;
  readonly #connection: Connection;
  readonly #pending = new Set<Promise<void>>();
  #pendingBytes = 0;
  /** Requests in one lane are served one at a time. This has the reply to the last in each. */
  readonly #lanes = new Map<string, Promise<void>>();

  constructor(host: Host, connection: Connection) {
    this.#host = host;
    this.#connection = connection;
  }

  receive(value: unknown, bytes = 0): void {
    const connection = this.#connection;
    const fault = faultOf(value);
    if (fault) {
      this.refuse(isObject(value) && isId(value.id) ? value.id : null, new ProtocolError("invalidRequest", fault));
      return;
    }
    const message = value as Message;
    const { id, method, params } = message;
    if (method === undefined) connection.onReply(message);
    else if (id === undefined) connection.isReady ||= method === "initialized" && connection.client !== undefined;
    else if (this.#pending.size >= PENDING_MAX || this.#pendingBytes + bytes > PENDING_BYTES_MAX)
      this.refuse(
        id,
        new ProtocolError("overloaded", "Too many requests are waiting. Send this again once some have replies."),
      );
    else {
      const answered = this.#answer(id, method, params ?? {}).finally(() => {
        this.#pending.delete(answered);
        this.#pendingBytes -= bytes;
      });
      this.#pending.add(answered);
      this.#pendingBytes += bytes;
    }
  }

  refuse(id: Message["id"], error: unknown): void {
    this.#connection.sink.send({ jsonrpc: "2.0", id, error: toWire(error) });
  }

  /** Resolves once every request so far has its reply. */
  async answered(): Promise<void> {
    await Promise.all(this.#pending);
  }

  async #answer(id: Message["id"], method: string, params: unknown): Promise<void> {
    const connection = this.#connection;
    const given = isObject(params) ? params.commandId : undefined;
    const commandId = typeof given === "string" && given.length <= ID_CHARS_MAX ? given : "";
    const afterwards: (() => void)[] = [];
    const context: CallContext = {
      host: this.#host,
      connection,
      by: this.#host.personOf(connection),
      commandId,
      ack: { commandId, status: "accepted" },
      replyFirst: (session) => afterwards.push(connection.hold(session)),
      afterReply: (action) => afterwards.push(action),
    };
    const replied = Promise.withResolvers<void>();
    let lane: string | undefined;
    try {
      const handler = this.#handlerOf(method);
      lane = laneOf(handler, method, params);
      const earlier = lane && this.#lanes.get(lane);
      if (lane) this.#lanes.set(lane, replied.promise);
      if (earlier) await earlier;
      if (handler.isBulky) await connection.sink.hasRoom?.();
      const call = (): Promise<unknown> => this.#call(handler, method, params, context);
      connection.sink.send({ jsonrpc: "2.0", id, result: await (handler.isBulky ? this.#paced(call) : call()) });
    } catch (error) {
      connection.sink.send({ jsonrpc: "2.0", id, error: toWire(error, commandId || undefined) });
    }
    if (lane && this.#lanes.get(lane) === replied.promise) this.#lanes.delete(lane);
    replied.resolve();
    for (const action of afterwards) action();
  }

  #paced(call: () => Promise<unknown>): Promise<unknown> {
    const { visitor } = this.#connection;
    if (!visitor) return call();
    return this.#host.pacer.run(visitor.linkId, () => this.#host.find(visitor.session)?.isBusy === true, call);
  }

  #handlerOf(method: string): Handler<keyof Methods> {
    if (!this.#connection.isReady && method !== "initialize")
      throw new ProtocolError(
        "notInitialized",
        "Send the initialize request first, and then the initialized notification.",
      );
    if (!Object.hasOwn(METHODS, method))
      throw new ProtocolError(
        "methodNotFound",
        `This host has no method ${oneLine(method, 80)}. divisi schema lists them.`,
      );
    if (this.#host.platform.isEphemeral && NEEDING_A_LOG.test(method))
      throw new ProtocolError("methodNotFound", `${method} needs a host that was started without --no-session-log.`);
    return METHODS[method as keyof Methods] as Handler<keyof Methods>;
  }

  async #call(
    handler: Handler<keyof Methods>,
    method: string,
    params: unknown,
    context: CallContext,
  ): Promise<unknown> {
    if (isTooDeep(params))
      throw new ProtocolError("invalidParams", `${method}: params are nested over ${DEPTH_MAX} deep.`);
    const noteDeed = requireRight(context, method as keyof Methods, params);
    const schema = handler.params();
    const strict = schema.safeParse(params);
    const parsed = strict.success ? strict : schema.safeParse(withoutNulls(params), { reportInput: true });
    if (!parsed.success) {
      const [issue] = parsed.error.issues;
      const isWorded = issue && /^[a-z]/.test(issue.message);
      const fault = !issue
        ? ""
        : isWorded
          ? `${issue.path.join(".")} ${issue.message}`
          : explain(issue).replace(/: Invalid input$/, " is not valid");
      throw new ProtocolError("invalidParams", `${method}: ${oneLine(fault, 300)}. divisi schema has its params.`);
    }
    let hasRun = false;
    const run = async (): Promise<unknown> => {
      hasRun = true;
      const result = await handler.run(parsed.data, context);
      await noteDeed();
      return result;
    };
    if (!handler.isCommand) return run();
    const { commandId } = context;
    if (!commandId)
      throw new ProtocolError(
        "invalidParams",
        `${method} needs a commandId: a new UUID, or other text of up to ${ID_CHARS_MAX} characters.`,
      );
    if (handler.remembered === "never") return run();
    const isDurable = handler.remembered !== "inProcess";
    const result = await this.#host.ledger.once(
      { id: commandId, payload: digestOf([method, parsed.data]), isDurable },
      run,
    );
    if (!hasRun) await handler.onRepeat?.(result as object, parsed.data, context);
    return result;
  }
}
