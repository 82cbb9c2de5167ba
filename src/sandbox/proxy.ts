/** The HTTP proxy through which commands reach hosts. It serves one request or tunnel for each connection. */
import { STATUS_CODES } from "node:http";
import type { Socket } from "node:net";
import { messageOf } from "../base/errors.ts";
import type { Environment } from "../base/paths.ts";
import type { Access } from "./access.ts";
import { type Head, readHead } from "./http-head.ts";
import { dial, Refusal, type Route, targetOf } from "./upstream.ts";

const HEAD_TIMEOUT_MS = 60_000;
const HOP_HEADERS = ["host", "connection", "keep-alive", "proxy-connection", "proxy-authorization", "upgrade"];

/** The command that a connection comes from. `signal` aborts when it is gone. */
export interface Caller {
  reach: Access["reach"];
  signal: AbortSignal;
}

function answer(client: Socket, status: number, text: string): void {
  const body = `Divisi's sandbox: ${text}\n`;
  const headers = [
    `HTTP/1.1 ${status} ${STATUS_CODES[status]}`,
    ...(status === 407 ? ['Proxy-Authenticate: Basic realm="divisi"'] : []),
    "Content-Type: text/plain; charset=utf-8",
    `Content-Length: ${Buffer.byteLength(body)}`,
    "Connection: close",
  ];
  client.setTimeout(HEAD_TIMEOUT_MS, () => client.destroy());
  client.resume().end(`${headers.join("\r\n")}\r\n\r\n${body}`);
}

function passwordIn(head: Head): string {
  const [, encoded = ""] = /^basic\s+(\S+)$/i.exec(head.get("proxy-authorization") ?? "") ?? [];
  return Buffer.from(encoded, "base64").toString().split(":")[1] ?? "";
}

function relay(from: Socket, to: Socket, bytesMax = Number.POSITIVE_INFINITY): void {
  let left = bytesMax;
  from.on("data", (chunk: Buffer) => {
    const part = chunk.subarray(0, Math.min(left, chunk.length));
    left -= part.length;
    if (part.length > 0 && !to.write(part)) from.pause();
  });
  to.on("drain", () => from.resume());
  from.once("close", () => to.end()).resume();
}

/** The user's own proxy would take whatever follows the body as a request of its own, for any host. */
function bodyBytes(head: Head, { proxyHeaders }: Route): number | undefined {
  if (!proxyHeaders) return undefined;
  const length = head.get("content-length") ?? "0";
  if (head.get("transfer-encoding") === undefined && /^\d+$/.test(length)) return Number(length);
  throw new Refusal(
    411,
    "a plain HTTP request through the user's proxy needs a Content-Length. Send one, or use HTTPS.",
  );
}

function forwardedHead(head: Head, url: URL, { proxyHeaders }: Route): string {
  const [method, , version] = head.words;
  const lines = [
    `${method} ${proxyHeaders ? url.origin : ""}${url.pathname}${url.search} ${version}`,
    `Host: ${url.host}`,
    ...head.headers.filter(([name]) => !HOP_HEADERS.includes(name.toLowerCase())).map((pair) => pair.join(": ")),
    ...(proxyHeaders ?? []),
    "Connection: close",
  ];
  return `${lines.join("\r\n")}\r\n\r\n`;
}

async function connect(client: Socket, head: Head, caller: Caller, userEnv: Environment): Promise<void> {
  const [method, address = ""] = head.words;
  const isTunnel = method === "CONNECT";
  const target = targetOf(address, isTunnel);
  const hangUp = (): void => void client.destroy();
  caller.signal.addEventListener("abort", hangUp);
  client.once("close", () => caller.signal.removeEventListener("abort", hangUp));
  const route = await dial(target, userEnv, async (host) => {
    const refusal = await caller.reach(host, target.port, caller.signal);
    if (refusal !== undefined) throw new Refusal(403, refusal);
    if (client.destroyed) throw new Error("the command has hung up");
  });
  const { socket } = route;
  if (client.destroyed) return void socket.destroy();
  client.once("close", () => socket.destroySoon());
  const bytesMax = isTunnel ? undefined : bodyBytes(head, route);
  if (isTunnel) client.write("HTTP/1.1 200 Connection established\r\n\r\n");
  else socket.write(forwardedHead(head, target.url, route), "latin1");
  relay(client, socket, bytesMax);
  relay(socket, client);
}

export async function serve(
  client: Socket,
  callerOf: (password: string) => Caller | undefined,
  userEnv: Environment,
): Promise<void> {
  try {
    const head = await readHead(client, HEAD_TIMEOUT_MS).catch((error) => {
      throw new Refusal(400, `${messageOf(error)}. This is an HTTP proxy: send CONNECT or an http:// URL.`);
    });
    const caller = callerOf(passwordIn(head));
    if (!caller) throw new Refusal(407, "use the whole of this command's $HTTPS_PROXY, with its user and password.");
    await connect(client, head, caller, userEnv);
  } catch (error) {
    if (!client.destroyed) answer(client, error instanceof Refusal ? error.status : 502, messageOf(error));
  }
}
