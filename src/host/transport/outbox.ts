import type { Writable } from "node:stream";
import { FRAME_BYTES_MAX } from "../../protocol/frames.ts";
import { isViewEvent, type Notification, viewOf } from "../../protocol/notifications.ts";
import { type Message, ProtocolError, toWire } from "../../protocol/rpc.ts";
import type { Sink } from "../server/connection.ts";
import { parseViewId } from "../server/view/cursors.ts";
import { Holes } from "./holes.ts";

/** With this much unread, only what cannot be had later is still sent, until the client has read it all. */
const CONGESTED_BYTES = 2 * 1024 * 1024;
/** With this much, no more requests are read. */
const FULL_BYTES = 16 * 1024 * 1024;
/** Only what other clients do can take it this far. The client is then given up. */
const LOST_BYTES = 96 * 1024 * 1024;
/** Each of these replaces the one before it. */
const SUPERSEDED = /^(session\/(statusChanged|listChanged)|divisi\/(team|room|idle|warning))$/;
const PASSING = /^divisi\/(progress|event)$/;

/** Every client is sent the same notification in turn, and it is encoded once for all. */
let encoded: { method?: string; params?: unknown; line: string; bytes: number } | undefined;

function encode(message: Message): { line: string; bytes: number } {
  const { id, method, params } = message;
  if (id === undefined && encoded?.params === params && encoded && encoded.method === method) return encoded;
  const line = `${JSON.stringify(message)}\n`;
  const frame = { line, bytes: Buffer.byteLength(line) };
  if (id === undefined) encoded = { method, params, ...frame };
  return frame;
}

/** Writes frames to one client, in bounded memory however slowly it reads. */
export class Outbox implements Sink {
  /** How long notifications may wait, to go out together. */
  gatherMs = 0;
  #gathering: Timer | undefined;
  readonly #output: Writable;
  readonly #onLost: () => void;
  readonly #holes = new Holes();
  readonly #latest = new Map<string, Notification>();
  #queued: string[] = [];
  #unreadBytes = 0;
  #isWriting = false;
  #isCongested = false;
  #isLost = false;
  #emptied: PromiseWithResolvers<void> | undefined;

  constructor(output: Writable, onLost: () => void) {
    this.#output = output;
    this.#onLost = onLost;
    output.on("error", () => this.lose());
  }

  get isFull(): boolean {
    return this.#unreadBytes > FULL_BYTES;
  }

  send(message: Message): void {
    if (this.#isLost) return;
    if (message.id !== undefined) this.#write(message);
    else for (const each of this.#filter(message as Notification)) this.#write({ jsonrpc: "2.0", ...each });
  }

  async hasRoom(): Promise<void> {
    while (this.#isCongested) await this.emptied();
  }

  /** Resolves once the client has taken all that there is, or is gone. */
  async emptied(): Promise<void> {
    if (this.#unreadBytes === 0) return;
    this.#emptied ??= Promise.withResolvers();
    await this.#emptied.promise;
  }

  restart(viewId: string): void {
    this.#holes.forget((each) => each === viewId);
  }

  lose(): void {
    if (this.#isLost) return;
    this.#isLost = true;
    this.#isCongested = false;
    this.#queued = [];
    this.#unreadBytes = 0;
    this.#emptied?.resolve();
    this.#onLost();
  }

  #filter(notification: Notification): Notification[] {
    const { method, params } = notification;
    if (isViewEvent(notification)) return this.#holes.pass(notification, this.#isCongested);
    if (method === "session/closed") {
      const isOwn = (viewId: string): boolean => parseViewId(viewId).session === params.sessionId;
      for (const key of this.#latest.keys()) if (key.endsWith(` ${params.sessionId}`)) this.#latest.delete(key);
      return [...this.#holes.forget(isOwn), notification];
    }
    if (!this.#isCongested || !(SUPERSEDED.test(method) || PASSING.test(method))) return [notification];
    const key = `${method} ${viewOf(notification)}`;
    this.#latest.delete(key);
    if (SUPERSEDED.test(method)) this.#latest.set(key, notification);
    return [];
  }

  #write(message: Message): void {
    const { line, bytes } = encode(message);
    if (bytes > FRAME_BYTES_MAX) {
      this.#write(substituteFor(message));
      return;
    }
    this.#queued.push(line);
    this.#unreadBytes += bytes;
    this.#isCongested ||= this.#unreadBytes > CONGESTED_BYTES;
    if (this.#unreadBytes > LOST_BYTES) this.lose();
    else if (this.gatherMs > 0 && message.id === undefined)
      this.#gathering ??= setTimeout(() => this.#flush(), this.gatherMs);
    else this.#flush();
  }

  #flush(): void {
    clearTimeout(this.#gathering);
    this.#gathering = undefined;
    if (this.#isWriting || this.#queued.length === 0) return;
    const chunk = Buffer.from(this.#queued.splice(0).join(""));
    this.#isWriting = true;
    this.#output.write(chunk, (error) => {
      this.#isWriting = false;
      if (error) this.lose();
      if (this.#isLost) return;
      this.#unreadBytes -= chunk.length;
      if (this.#unreadBytes === 0) this.#onRead();
      this.#flush();
    });
  }

  #onRead(): void {
    if (this.#isCongested) {
      this.#isCongested = false;
      const owed = [...this.#holes.closeAll(), ...this.#latest.values()];
      this.#latest.clear();
      for (const each of owed) this.#write({ jsonrpc: "2.0", ...each });
    }
    if (this.#unreadBytes > 0) return;
    this.#emptied?.resolve();
    this.#emptied = undefined;
  }
}

/** A client would drop a frame that is too large, and might wait for it for ever. */
function substituteFor({ id, method, params }: Message): Message {
  if (method === undefined) {
    const error = new ProtocolError("outputResultTooLarge", "The reply is over 10 MiB. Ask for less at a time.");
    return { jsonrpc: "2.0", id, error: toWire(error.with({ limitBytes: FRAME_BYTES_MAX })) };
  }
  const { sessionId = "" } = params as { sessionId?: string };
  const text = `A ${method} was over 10 MiB, and was not sent. The log has what it said.`;
  return { jsonrpc: "2.0", method: "divisi/warning", params: { sessionId, text } };
}
