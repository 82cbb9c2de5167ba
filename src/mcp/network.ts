/** Every HTTP request to an MCP server or its login server. */
import type { FetchLike } from "@modelcontextprotocol/client";
import { errorCode, Failure, messageOf } from "../base/errors.ts";
import type { Environment } from "../base/paths.ts";
import { fetchVia, proxyFor } from "../base/proxy.ts";
import { FLOODED, MESSAGE_BYTES_MAX } from "./wire.ts";

const LOGIN_REQUEST_MS = 30_000;

/** An event stream may last all day, so there the limit is on each event. */
function bounded(response: Response, subject: string, onFlood: () => void): Response {
  if (!response.body) return response;
  const isStream = response.headers.get("content-type")?.includes("text/event-stream");
  let bytes = 0;
  const meter = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, stream) {
      bytes += chunk.length;
      if (bytes > MESSAGE_BYTES_MAX) {
        onFlood();
        return stream.error(new Failure("failed", `${subject} ${FLOODED}. Ask it for less.`));
      }
      const view = Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length);
      if (isStream && (view.includes("\n\n") || view.includes("\n\r\n"))) bytes = 0;
      stream.enqueue(chunk);
    },
  });
  return new Response(response.body.pipeThrough(meter), { status: response.status, headers: response.headers });
}

function unreachable(subject: string, error: unknown, isProxied: boolean): Failure {
  const code = errorCode(error) ?? (error instanceof Error ? error.name : "no answer");
  const route = isProxied ? " through the proxy" : "";
  if (/CERT|SELF_SIGNED|UNABLE_TO_VERIFY/.test(code))
    return new Failure(
      "configuration",
      `${subject} has a certificate that is not trusted${route} (${code}). Name your CA's file in NODE_EXTRA_CA_CERTS.`,
    );
  const outcome = /RESET|Closed|PIPE/i.test(code) ? " If a call was under way, it may have run." : "";
  return new Failure(
    "failed",
    `${subject} could not be reached${route} (${code}).${outcome} Check its address and the network.`,
  );
}

/** Rejects only with a Failure about `subject`. */
export function networkFor(subject: string, env: Environment, onFlood: () => void = () => {}): FetchLike {
  return async (url, init) => {
    let proxy: URL | undefined;
    try {
      proxy = proxyFor(new URL(url), env);
    } catch (error) {
      throw new Failure("configuration", messageOf(error));
    }
    try {
      // The SDK follows a redirect itself, and only within the origin.
      return bounded(await fetchVia(proxy, url, init), subject, onFlood);
    } catch (error) {
      throw unreachable(subject, error, proxy !== undefined);
    }
  };
}

export function loginNetworkFor(server: string, env: Environment): FetchLike {
  const network = networkFor(`The login service of MCP server "${server}"`, env);
  return (url, init) => network(url, { ...init, signal: AbortSignal.timeout(LOGIN_REQUEST_MS) });
}
