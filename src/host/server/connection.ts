import { unlessAborted } from "../../base/wait.ts";
import { type HostRequests, isViewEvent, type Notification, viewOf } from "../../protocol/notifications.ts";
import { type Message, ProtocolError } from "../../protocol/rpc.ts";
import type { Answers } from "../../protocol/setup.ts";
import type { Person } from "../../protocol/view.ts";
import { parseViewId } from "./view/cursors.ts";

export const CAPABILITIES = [
  "userShell",
  "sessionMcp",
  "sessionListStream",
  "divisiEvents",
  "divisiUnattended",
  "divisiRecovery",
  "divisiNoWake",
] as const;

export type Capability = (typeof CAPABILITIES)[number];

const VIEWS_MAX = 512;
/** A client that missed one of these could wait for ever. */
const COMPULSORY = ["approval/resolved", "userInput/settled", "view/gap"];

/** What carries messages to one client. */
export interface Sink {
  send(message: Message): void;
  /** Resolves once the client has read enough for more to be sent, or is gone. */
  hasRoom?(): Promise<void>;
  /** The client starts to watch this view afresh. */
  restart?(viewId: string): void;
}

export interface Introduction {
  name: string;
  capabilities: Capability[];
  optedOut: string[];
  showsDialogs: boolean;
}

/** Someone who came by a link. */
export interface Visitor {
  session: string;
  linkId: string;
  person: Person;
}

/** What the background host says of a client that it passes on to a session's process. */
export interface Relayed {
  client: Introduction;
  visitor?: Visitor;
  /** The ids of requests to the client follow this, so that the host knows whom each reply is for. */
  lastRequestId: number;
}

/** One client, and what it is to be told. */
export class Connection {
  readonly sink: Sink;
  /** Set by `initialize`. */
  client: Introduction | undefined;
  /** Set by `initialized`. */
  isReady = false;
  visitor: Visitor | undefined;
  /** In the background host itself. */
  isRelayedTo: ((session: string) => boolean) | undefined;
  /** The views that it watches. One that it is still reading from the log has no events pushed yet. */
  readonly #views = new Map<string, "live" | "catchingUp">();
  readonly #catchingUp = new Map<string, object>();
  readonly #answers = new Map<string, Answers>();
  readonly #holds = new Map<string, { count: number; held: Message[] }>();
  readonly #awaited = new Map<Message["id"], (reply: Message) => void>();
  readonly #leaving = new AbortController();
  readonly #onWatching: (session: string) => void;
  #lastRequestId = 0;

  /** `onWatching` is told of each session that the client starts or stops watching. */
  constructor(sink: Sink, onWatching: (session: string) => void) {
    this.sink = sink;
    this.#onWatching = onWatching;
  }

  /** In place of the handshake, which the client has made with the background host. */
  adopt({ client, visitor, lastRequestId }: Relayed): void {
    Object.assign(this, { client, visitor, isReady: true });
    this.#lastRequestId = lastRequestId;
  }

  get hasLeft(): boolean {
    return this.#leaving.signal.aborted;
  }

  has(capability: Capability): boolean {
    return this.client?.capabilities.includes(capability) ?? false;
  }

  watches(viewId: string): boolean {
    return this.#views.has(viewId);
  }

  watch(viewId: string, how: "live" | "catchingUp" = "live"): void {
    this.#catchingUp.delete(viewId);
    if (!this.#views.has(viewId) && this.#views.size >= VIEWS_MAX && this.visitor)
      throw new ProtocolError("overloaded", `A link can watch ${VIEWS_MAX} views at once. Unsubscribe from some.`);
    this.#views.set(viewId, how);
    this.#onWatching(viewId);
  }

  /** Returns whether it is still the latest catching up of that view, and still wanted. */
  startCatchingUp(viewId: string): () => boolean {
    const attempt = {};
    this.#catchingUp.set(viewId, attempt);
    return () => this.#catchingUp.get(viewId) === attempt && this.#views.get(viewId) === "catchingUp" && !this.hasLeft;
  }

  /** The reply that is being made tells of all that has happened in the view so far. */
  watchFromHere(viewId: string, how: "live" | "catchingUp"): void {
    const hold = this.#holds.get(parseViewId(viewId).session);
    if (hold) hold.held = hold.held.filter((each) => !(isViewEvent(each) && each.params.sessionId === viewId));
    this.sink.restart?.(viewId);
    this.watch(viewId, how);
  }

  unwatch(viewId: string): void {
    if (this.#views.delete(viewId)) this.#onWatching(viewId);
  }

  forgetSession(session: string): void {
    for (const viewId of this.#views.keys()) if (parseViewId(viewId).session === session) this.unwatch(viewId);
    this.#answers.delete(session);
  }

  offerAnswers(session: string, answers: Answers | undefined): void {
    if (answers) this.#answers.set(session, answers);
  }

  answers(session: string, kind: keyof Answers): boolean {
    if (!this.#views.has(session)) return false;
    const byDefault = kind === "approvals" ? !this.has("divisiUnattended") : this.client?.showsDialogs === true;
    return this.#answers.get(session)?.[kind] ?? byDefault;
  }

  /** Keeps back all news of a session until the result is called, so that a command's reply comes first. */
  hold(session: string): () => void {
    const hold = this.#holds.get(session) ?? { count: 0, held: [] };
    this.#holds.set(session, hold);
    hold.count++;
    return () => {
      if (--hold.count > 0) return;
      this.#holds.delete(session);
      for (const message of hold.held) this.sink.send(message);
    };
  }

  /** Passes on what concerns this client. */
  offer(notification: Notification): void {
    const { method, params } = notification;
    const viewId = viewOf(notification);
    const watching = "sessionId" in params ? this.#views.get(viewId) : undefined;
    if (this.visitor && !watching && viewId !== this.visitor.session) return;
    const isWanted =
      method === "session/started" ||
      (/^session\/(listChanged|statusChanged|closed)$/.test(method) && this.has("sessionListStream")) ||
      (isViewEvent(notification) ? watching === "live" : watching !== undefined);
    // Streamed text is in the view's deltas too.
    const isRaw =
      method === "divisi/event" || (method === "divisi/progress" && /text|reasoning/.test(params.progress.type));
    if (isWanted && (!isRaw || this.has("divisiEvents"))) this.notify(notification);
    if (watching !== "live") return;
    if (method === "approval/requested") this.prompt("approval/request", params);
    if (method === "userInput/requested") this.prompt("userInput/request", params);
  }

  notify(notification: Notification): void {
    const { method, params } = notification;
    if (!this.isReady || (this.client?.optedOut.includes(method) && !COMPULSORY.includes(method))) return;
    this.#push(viewOf(notification), { jsonrpc: "2.0", method, params });
  }

  /** A request whose reply means nothing: the answer comes as a command. */
  prompt<Method extends "approval/request" | "userInput/request">(
    method: Method,
    params: HostRequests[Method]["params"],
  ): void {
    if (this.answers(params.sessionId, method === "approval/request" ? "approvals" : "questions"))
      this.#push(params.sessionId, { jsonrpc: "2.0", id: ++this.#lastRequestId, method, params });
  }

  /** Resolves with the client's reply, unchecked. Rejects if the client leaves. */
  async request(
    method: "divisi/tool/call",
    params: HostRequests["divisi/tool/call"]["params"],
    signal: AbortSignal,
  ): Promise<Message> {
    const id = ++this.#lastRequestId;
    const reply = new Promise<Message>((resolve) => this.#awaited.set(id, resolve));
    if (!this.hasLeft) this.#push(params.sessionId, { jsonrpc: "2.0", id, method, params });
    try {
      return await unlessAborted(reply, AbortSignal.any([signal, this.#leaving.signal]));
    } finally {
      this.#awaited.delete(id);
    }
  }

  onReply(reply: Message): void {
    this.#awaited.get(reply.id)?.(reply);
  }

  leave(): void {
    this.#leaving.abort();
    for (const viewId of this.#views.keys()) this.unwatch(viewId);
  }

  #push(viewId: string, message: Message): void {
    const hold = this.#holds.size > 0 && this.#holds.get(parseViewId(viewId).session);
    // A warning may be all that explains why the reply is slow, as while a model is downloaded.
    if (hold && message.method !== "divisi/warning") hold.held.push(message);
    else this.sink.send(message);
  }
}
