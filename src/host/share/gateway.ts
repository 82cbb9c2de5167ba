/** One listening port. It serves the page, which holds no session data, and a WebSocket to whoever has a token. */
import { readFileSync } from "node:fs";
import { Duplex } from "node:stream";
import * as z from "zod/mini";
import { errorCode, Failure, messageOf } from "../../base/errors.ts";
import { tryJson } from "../../base/json.ts";
import { FRAME_BYTES_MAX } from "../../protocol/frames.ts";
import { type Hello, LINK_REFUSED } from "../../protocol/websocket.ts";
import { type Address, isOwnRequest } from "./address.ts";

const HELLO_MS = 10_000;
const HELLO_CHARS_MAX = 2048;
const UNGREETED_MAX = 256;
/** A WebSocket cannot be told to wait, so a client that is this far ahead of the host is cut off. */
const UNREAD_BYTES_MAX = 2 * FRAME_BYTES_MAX;
const GOING_AWAY = 1001;

const HEADERS = {
  "content-security-policy":
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
  "referrer-policy": "no-referrer",
  "x-content-type-options": "nosniff",
  "cross-origin-opener-policy": "same-origin",
  "cross-origin-resource-policy": "same-origin",
  "cache-control": "no-store",
};

export type PageFiles = Map<string, { type: string; body: string }>;

/** A client that has said who it is. Its messages are lines of `stream`. */
export interface Caller {
  hello: Hello;
  address: Address;
  stream: Duplex;
  /** Nothing more passes in either direction. */
  refuse(reason: string, code?: number): void;
}

interface SocketState {
  timer?: Timer;
  stream?: Duplex;
  onDrain?(): void;
}

type Socket = Bun.ServerWebSocket<SocketState>;

const answer = (status: number, text: string, type = "text/plain; charset=utf-8"): Response =>
  new Response(text, { status, headers: { ...HEADERS, "content-type": type } });

function streamOf(socket: Socket): Duplex {
  return new Duplex({
    read() {},
    write(chunk: Buffer, _, done) {
      if (socket.send(chunk.toString()) < 0) socket.data.onDrain = done;
      else done();
    },
    destroy(error, done) {
      socket.close(GOING_AWAY, "The session's process or the host has stopped.");
      done(error);
    },
  });
}

function helloIn(text: string): Hello | undefined {
  const shape = z.object({ token: z.string(), name: z.string(), device: z.string().check(z.minLength(16)) });
  return text.length <= HELLO_CHARS_MAX ? shape.safeParse(tryJson(text)).data : undefined;
}

export class Gateway {
  readonly address: Address;
  readonly #server: Bun.Server<SocketState>;
  readonly #page: () => Promise<PageFiles>;
  readonly #onCaller: (caller: Caller) => void;
  readonly #ungreeted = new Set<Socket>();

  constructor(address: Address, page: () => Promise<PageFiles>, onCaller: (caller: Caller) => void) {
    const { bind, port, tls } = address;
    this.#page = page;
    this.#onCaller = onCaller;
    try {
      this.#server = Bun.serve<SocketState>({
        hostname: bind,
        port,
        tls: tls && { cert: readFileSync(tls.cert), key: readFileSync(tls.key) },
        development: false,
        reusePort: false,
        maxRequestBodySize: HELLO_CHARS_MAX,
        fetch: (request) => this.#answer(request),
        websocket: {
          maxPayloadLength: FRAME_BYTES_MAX,
          open: (socket) => this.#onOpen(socket),
          message: (socket, message) => this.#onMessage(socket, message.toString()),
          drain({ data }) {
            const { onDrain } = data;
            data.onDrain = undefined;
            onDrain?.();
          },
          close: (socket) => this.#onClose(socket),
        },
      });
    } catch (error) {
      const remedy =
        tls && errorCode(error) !== "EADDRINUSE"
          ? "Check the address, and that the certificate and key are PEM files that belong together."
          : "Choose another with --port or --bind.";
      throw new Failure(
        "configuration",
        `Cannot serve on ${bind}, port ${port || "any"} (${messageOf(error)}). ${remedy}`,
      );
    }
    this.address = { ...address, port: this.#server.port ?? port };
  }

  close(): void {
    void this.#server.stop(true);
  }

  async #answer(request: Request): Promise<Response | undefined> {
    if (!isOwnRequest(this.address, request.headers))
      return answer(403, "This request's Host or Origin is not the page's. Behind a proxy, share with --proxy URL.\n");
    if (request.method !== "GET" && request.method !== "HEAD") return answer(405, "Only GET is served.\n");
    const path = URL.parse(request.url)?.pathname ?? "";
    if (path === "/ws")
      return this.#server.upgrade(request, { data: {} }) ? undefined : answer(426, "This is a WebSocket.\n");
    const file = (await this.#page()).get(path);
    return file
      ? answer(200, file.body, file.type)
      : answer(404, "There is no such page. Open the link as it was given.\n");
  }

  /** The oldest makes way, so that connections which say nothing cannot keep out those with a token. */
  #onOpen(socket: Socket): void {
    if (this.#ungreeted.add(socket).size > UNGREETED_MAX) this.#ungreeted.values().next().value?.terminate();
    socket.data.timer = setTimeout(() => socket.terminate(), HELLO_MS);
  }

  #onMessage(socket: Socket, text: string): void {
    const { stream, timer } = socket.data;
    if (stream && stream.readableLength > UNREAD_BYTES_MAX) stream.destroy();
    else if (stream && !stream.destroyed) stream.push(`${text}\n`);
    if (!this.#ungreeted.delete(socket)) return;
    clearTimeout(timer);
    const refuse = (reason: string, code = LINK_REFUSED): void => {
      socket.close(code, reason);
      socket.data.stream?.destroy();
    };
    const hello = helloIn(text);
    if (hello) {
      socket.data.stream = streamOf(socket);
      this.#onCaller({ hello, address: this.address, stream: socket.data.stream, refuse });
    } else refuse("No token was given. Open the whole link, with the part after its #.");
  }

  #onClose(socket: Socket): void {
    this.#ungreeted.delete(socket);
    clearTimeout(socket.data.timer);
    socket.data.stream?.destroy();
  }
}
