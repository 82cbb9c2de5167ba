/** One client's line to a session's process. It stays open while the client has a session there or is owed a reply. */
import type { Socket } from "node:net";
import type { Writable } from "node:stream";
import type { Lease } from "./workers.ts";

const NEWLINE = 10;
/** Replies can be megabytes long, so they are known by how `Dispatcher` begins them, and not parsed. */
const REPLY_START = /^\{"jsonrpc":"2\.0","id":(-?\d+|"(?:[^"\\]|\\.)*"),"(result|error)"/;
/** Enough for the longest id with every character escaped. */
const START_BYTES = 2048;

export class Upstream {
  readonly lease: Lease;
  readonly sessions: Set<string>;
  readonly closed: Promise<void>;
  readonly #socket: Socket;
  /** The requests that have had no reply, by their ids as JSON, each with what to do if it is refused. */
  readonly #owed = new Map<string, (() => void) | undefined>();

  constructor(socket: Socket, lease: Lease, session: string, output: Writable) {
    this.#socket = socket;
    this.lease = lease;
    this.sessions = new Set([session]);
    this.closed = new Promise((resolve) => socket.on("close", () => resolve()));
    this.#pipe(output);
  }

  get isNeeded(): boolean {
    return this.sessions.size > 0 || this.#owed.size > 0;
  }

  /** Resolves once the process has taken it. */
  async send(message: Record<string, unknown>, onRefused?: () => void): Promise<void> {
    if ("method" in message && "id" in message) this.#owed.set(JSON.stringify(message.id), onRefused);
    // A write after the end would destroy the socket, and with it what is still on its way back.
    if (!this.#socket.writable) return;
    await new Promise((resolve) => this.#socket.write(`${JSON.stringify(message)}\n`, resolve));
  }

  resume(): void {
    this.#socket.resume();
  }

  /** What is on its way back still arrives. */
  end(): void {
    this.#socket.end();
  }

  destroy(): void {
    this.#socket.destroy();
  }

  /** Whole lines only, since others write there too. While the client is slow, the process decides what to leave out. */
  #pipe(output: Writable): void {
    let unfinished: Buffer[] = [];
    this.#socket.on("data", (chunk: Buffer) => {
      const end = chunk.lastIndexOf(NEWLINE) + 1;
      if (end === 0) return void unfinished.push(chunk);
      const lines = Buffer.concat([...unfinished, chunk.subarray(0, end)]);
      unfinished = [chunk.subarray(end)];
      if (output.writable && !output.write(lines)) this.#socket.pause();
      this.#noteReplies(lines);
      if (!this.isNeeded) this.end();
    });
  }

  #noteReplies(lines: Buffer): void {
    for (let from = 0; from < lines.length && this.#owed.size > 0; from = lines.indexOf(NEWLINE, from) + 1) {
      const [, id = "", outcome] = REPLY_START.exec(lines.toString("utf8", from, from + START_BYTES)) ?? [];
      if (outcome === "error") this.#owed.get(id)?.();
      this.#owed.delete(id);
    }
  }
}
