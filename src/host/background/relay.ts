/** Serves one client of the background host, passing what concerns a session to that session's process. */

import type { Readable, Writable } from "node:stream";
import * as z from "zod/mini";
import { expectHeavyWork } from "../../base/footprint.ts";
import { objectOf } from "../../base/json.ts";
import { foldersFor } from "../../base/paths.ts";
import { connectTo } from "../../base/unix-socket.ts";
import { within } from "../../base/wait.ts";
import { ProtocolError } from "../../protocol/rpc.ts";
import type { Launch } from "../../protocol/sharing.ts";
import { placeOf, SESSION_ID, sessionIdFor, summaryOf } from "../catalog.ts";
import type { Relayed, Visitor } from "../server/connection.ts";
import { isId, isTooDeep } from "../server/dispatch.ts";
import type { Host } from "../server/host.ts";
import { plainText } from "../server/methods/method.ts";
import { parseViewId } from "../server/view/cursors.ts";
import { type Attached, type Divert, type Served, serveStreams } from "../transport/stream.ts";
import { Upstream } from "./upstream.ts";
import type { Lease, Workers } from "./workers.ts";

const RELAYED = "divisi/relayed";
/** Each process numbers its requests to a client in a range of its own. */
const REQUEST_IDS = 2 ** 32;
const LAST_REPLIES_MS = 5_000;
/** What goes to a link is sent in batches, so that a crowd costs a session little. */
const VISITOR_GATHER_MS = 80;
const VISITOR_FRAME_MS = 10;
const VISITOR_BURST_MS = 5_000;
const HOSTS_OWN = /^(initialize|session\/list|divisi\/(host|share)\/.*)$/;
const FORKS = /^session\/(fork|sideChat)$/;

/** For the session's process: takes the frame with which the host introduces a client. */
export const adoptRelayed: Divert = (value, { connection, outbox }) => {
  const { method, params } = objectOf(value);
  if (method !== RELAYED || connection.client) return false;
  connection.adopt(params as Relayed);
  if (!connection.visitor) return true;
  outbox.gatherMs = VISITOR_GATHER_MS;
  expectHeavyWork();
  return true;
};

class Relay {
  readonly #host: Host;
  readonly #workers: Workers;
  readonly #output: Writable;
  readonly #visitor: Visitor | undefined;
  /** By the range of their request ids. */
  readonly #upstreams = new Map<number, Upstream>();
  #lastRange = 0;
  #nextFrameAt = Number.NEGATIVE_INFINITY;
  #hasEnded = false;

  constructor(host: Host, workers: Workers, output: Writable, visitor: Visitor | undefined) {
    this.#host = host;
    this.#workers = workers;
    this.#output = output;
    this.#visitor = visitor;
    output.on("drain", () => this.#resume()).on("close", () => this.#resume());
  }

  /** What is not passed on is answered by the host itself, which loads no session. */
  divert: Divert = async (value, client) => {
    const { connection, dispatcher } = client;
    connection.visitor = this.#visitor;
    connection.isRelayedTo ??= (session) => this.#upstreams.values().some(({ sessions }) => sessions.has(session));
    const message = objectOf(value);
    const { id, method } = message;
    if (this.#visitor) await this.#admit();
    if (!connection.isReady || !isId(id) || isTooDeep(message, -1)) return false;
    if (typeof method !== "string") return send(this.#upstreams.get(Math.floor(Number(id) / REQUEST_IDS)), message);
    if (HOSTS_OWN.test(method)) return false;
    try {
      return await this.#pass(method, message, client);
    } catch (error) {
      dispatcher.refuse(id, error);
      return true;
    }
  };

  async end(): Promise<void> {
    this.#hasEnded = true;
    const upstreams = [...this.#upstreams.values()];
    for (const upstream of upstreams) upstream.end();
    await within(LAST_REPLIES_MS, Promise.all(upstreams.map(({ closed }) => closed)));
    for (const upstream of upstreams) upstream.destroy();
  }

  /** Frames are read one at a time, so waiting here holds up this visitor alone. */
  async #admit(): Promise<void> {
    const now = performance.now();
    this.#nextFrameAt = Math.max(this.#nextFrameAt, now - VISITOR_BURST_MS) + VISITOR_FRAME_MS;
    if (this.#nextFrameAt > now) await Bun.sleep(this.#nextFrameAt - now);
  }

  async #pass(method: string, message: Record<string, unknown>, client: Attached): Promise<boolean> {
    const { divisiLaunch, ...params } = objectOf(message.params);
    const { sessionId, commandId } = params;
    const named = typeof sessionId === "string" ? parseViewId(sessionId).session : undefined;
    const made = typeof commandId === "string" && commandId ? sessionIdFor(commandId) : undefined;
    const isStart = method === "session/start" && !this.#visitor;
    const isFork = FORKS.test(method) && !this.#visitor;
    const session = this.#visitor?.session ?? named ?? (isStart ? made : undefined);
    const open = [...this.#upstreams.values()].filter(({ sessions }) => sessions.size > 0);
    // What names no session is about the folder of the one that the client opened last.
    if (session === undefined) return !isStart && send(open.at(-1), message);
    const opens = isStart
      ? SESSION_ID.test(session)
      : (isFork || method === "session/resume") && this.#host.exists(session);
    if (!opens && !this.#workers.has(session)) return false;
    const launch =
      opens && !this.#visitor ? this.#launchOf(divisiLaunch, isStart && this.#host.exists(session)) : undefined;
    const upstream =
      open.find(({ sessions }) => sessions.has(session)) ??
      (await this.#dial(session, await this.#workers.lease(session, this.#folderOf(session, params), launch), client));
    const { sessions } = upstream;
    let undo: (() => void) | undefined;
    if (isFork && made && !sessions.has(made)) {
      upstream.lease.addFork(made);
      sessions.add(made);
      undo = () => sessions.delete(made);
    } else if (method === "divisi/session/close" && sessions.delete(session) && !made) {
      // Without a command id it is refused, and the client goes on watching.
      undo = () => sessions.add(session);
    }
    await upstream.send(launch ? { ...message, params } : message, undo);
    return true;
  }

  /** A start that is repeated, or is about to be refused, must not change what the session runs with. */
  #launchOf(given: unknown, isRepeat: boolean): Launch | undefined {
    if (given == null) return undefined;
    const use = z.optional(z.enum(["replace", "continue", "ifNew"]));
    const { data } = z
      .object({ env: z.record(plainText(), plainText()), args: z.array(plainText()), use })
      .safeParse(given);
    if (!data)
      throw new ProtocolError("invalidParams", "divisiLaunch needs env and args. divisi schema has its shape.");
    const [ours, theirs] = [this.#host.platform.folders, foldersFor(data.env)];
    if (ours.data !== theirs.data || ours.state !== theirs.state)
      throw new ProtocolError(
        "commandRejected",
        `The background host keeps sessions in ${ours.data}, and not in ${theirs.data}. Run divisi host stop, and try again.`,
        "other_folders",
        "configuration",
      );
    return isRepeat ? { ...data, args: [], use: "ifNew" } : data;
  }

  #folderOf(session: string, { workspaceRoot, divisiFolder }: Record<string, unknown>): string {
    const { folders } = this.#host.platform;
    const given = this.#visitor ? undefined : (workspaceRoot ?? divisiFolder);
    if (this.#host.exists(session)) return summaryOf(placeOf(folders, session)).folder;
    return typeof given === "string" && /^\/[^\0]*$/.test(given) ? given : folders.home;
  }

  async #dial(session: string, lease: Lease, { connection }: Attached): Promise<Upstream> {
    const socket = await connectTo(lease.socket).catch((error) => {
      lease.release();
      throw error;
    });
    const range = ++this.#lastRange;
    const upstream = new Upstream(socket, lease, session, this.#output);
    this.#upstreams.set(range, upstream);
    void upstream.closed.then(() => {
      this.#upstreams.delete(range);
      lease.release();
      // The process died. The client's requests and subscriptions went with it, and it must not wait for them.
      if (upstream.isNeeded && !this.#hasEnded) this.#output.destroy();
    });
    const params = { client: connection.client, visitor: this.#visitor, lastRequestId: range * REQUEST_IDS };
    await upstream.send({ jsonrpc: "2.0", method: RELAYED, params });
    if (this.#hasEnded) upstream.destroy();
    return upstream;
  }

  #resume(): void {
    for (const upstream of this.#upstreams.values()) upstream.resume();
  }
}

/** Resolves once the process has taken it, with whether there was one. */
async function send(upstream: Upstream | undefined, message: Record<string, unknown>): Promise<boolean> {
  await upstream?.send(message);
  return upstream !== undefined;
}

export function relay(host: Host, workers: Workers, input: Readable, output: Writable, visitor?: Visitor): Served {
  const relayed = new Relay(host, workers, output, visitor);
  const served = serveStreams(host, input, output, relayed.divert);
  return { ended: served.ended, finish: () => relayed.end().then(served.finish) };
}
