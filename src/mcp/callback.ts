/** The loopback address to which a browser brings the outcome of a login. */

import { errorCode, Failure } from "../base/errors.ts";
import { within } from "../base/wait.ts";

const CLOSE_MS = 1000;

export interface Callback extends AsyncDisposable {
  url: string;
  state: string;
  /** The query of the first request that carries `state`. */
  answer: Promise<URLSearchParams>;
}

export function openCallback(port = 0): Callback {
  const state = crypto.randomUUID();
  const { promise: answer, resolve } = Promise.withResolvers<URLSearchParams>();
  const fetch = (request: Request): Response => {
    const url = URL.parse(request.url);
    // Any web page can make the browser call here, so a stranger's request neither counts nor ends the wait.
    if (url?.pathname !== "/callback" || url.searchParams.get("state") !== state)
      return new Response("This is not the login that Divisi is waiting for.\n", { status: 400 });
    resolve(url.searchParams);
    return new Response("You can close this page and go back to Divisi.\n", { headers: { connection: "close" } });
  };
  try {
    const server = Bun.serve({ hostname: "127.0.0.1", port, fetch, development: false });
    const url = `http://127.0.0.1:${server.port}/callback`;
    // The browser is to get its page before the process ends.
    const close = async (): Promise<void> => void (await within(CLOSE_MS, server.stop()));
    return { url, state, answer, [Symbol.asyncDispose]: close };
  } catch (error) {
    throw new Failure(
      "configuration",
      `Port ${port} cannot be opened for the login (${errorCode(error)}). Free it, or change "oauth.callbackPort".`,
    );
  }
}
