/** Streamable HTTP, with the server's headers or its stored login. */

import {
  type FetchLike,
  isJSONRPCRequest,
  type JSONRPCMessage,
  StreamableHTTPClientTransport,
} from "@modelcontextprotocol/client";
import { Failure } from "../base/errors.ts";
import type { Environment } from "../base/paths.ts";
import { within } from "../base/wait.ts";
import { loginAdvice } from "./logins.ts";
import { networkFor } from "./network.ts";
import { type Endpoint, titleOf } from "./target.ts";
import type { Tokens } from "./tokens.ts";
import { FLOODED, type Wire } from "./wire.ts";

const FAREWELL_MS = 500;
/** The message of the error that stands in for an answer that will never come. No server can know it. */
export const STREAM_ENDED = crypto.randomUUID();

type SendOptions = Parameters<StreamableHTTPClientTransport["send"]>[1];

function authenticated(name: string, endpoint: Endpoint, network: FetchLike, tokens: Tokens): FetchLike {
  return async (url, init) => {
    if (new URL(url).origin !== new URL(endpoint.url).origin)
      throw new Failure("configuration", `${titleOf(name)} redirects to another origin. Put that in its "url".`);
    const send = (token: string | undefined): Promise<Response> => {
      const headers = new Headers(endpoint.headers);
      for (const [header, value] of new Headers(init?.headers)) headers.set(header, value);
      if (token) headers.set("authorization", `Bearer ${token}`);
      return network(url, { ...init, headers });
    };
    const token = endpoint.usesLogin ? await tokens.current(name, endpoint.url) : undefined;
    let response = await send(token);
    if (response.status === 401 && token) {
      // The request was turned away unread, so this does not run it twice.
      await response.body?.cancel();
      response = await send(await tokens.renew(name, endpoint.url, token));
    }
    if (response.status !== 401) return response;
    await response.body?.cancel();
    if (endpoint.usesLogin) throw loginAdvice(name, token ? "no longer accepts your login" : "needs a login");
    throw new Failure(
      "configuration",
      `${titleOf(name)} refused its credential (HTTP 401). Correct the "headers" of the server or the grant.`,
    );
  };
}

export class HttpWire extends StreamableHTTPClientTransport implements Wire {
  fault: string | undefined;
  #closing: Promise<void> | undefined;

  constructor(name: string, endpoint: Endpoint, env: Environment, tokens: Tokens) {
    const network = networkFor(titleOf(name), env, () => {
      this.fault = FLOODED;
    });
    super(new URL(endpoint.url), { fetch: authenticated(name, endpoint, network, tokens) });
  }

  /** Left to itself, the SDK waits out the whole deadline after a request's stream has ended with no answer. */
  override send(message: JSONRPCMessage | JSONRPCMessage[], options?: SendOptions): Promise<void> {
    if (!isJSONRPCRequest(message) || options?.onRequestStreamEnd) return super.send(message, options);
    // A second answer to a request that has had one is ignored.
    const onRequestStreamEnd = (): void =>
      this.onmessage?.({ jsonrpc: "2.0", id: message.id, error: { code: -32000, message: STREAM_ENDED } });
    return super.send(message, { ...options, onRequestStreamEnd });
  }

  override close(): Promise<void> {
    this.#closing ??= within(
      FAREWELL_MS,
      this.terminateSession().catch(() => {}),
    ).then(() => super.close());
    return this.#closing;
  }
}
