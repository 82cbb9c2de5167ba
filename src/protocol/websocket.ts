/** The protocol over a shared link. This runs in browsers too. */
import type { Connect, Message } from "./rpc.ts";

/** The link is unknown, has expired or was revoked, so trying again is no use. */
export const LINK_REFUSED = 4401;

/** The first message. It keeps the token out of URLs and headers, which proxies log. */
export interface Hello {
  token: string;
  name: string;
  /** A secret of the visitor's own, by which they are the same person after a reconnection. */
  device: string;
}

export interface Dialled {
  connect: Connect;
  closed: Promise<{ code: number; reason: string }>;
  close(): void;
}

/** `page` is the link without its fragment. A message from the host holds one or more lines of JSON. */
export function dialLink(page: string, hello: Hello): Dialled {
  const socket = new WebSocket(new URL("ws", page).href.replace(/^http/, "ws"));
  const unsent: object[] = [hello];
  const flush = (): void => {
    if (socket.readyState === WebSocket.OPEN) for (const each of unsent.splice(0)) socket.send(JSON.stringify(each));
  };
  socket.addEventListener("open", flush);
  return {
    connect(receive) {
      socket.addEventListener("message", ({ data }) => {
        for (const line of String(data).split("\n")) if (line) receive(JSON.parse(line) as Message);
      });
      return (message) => {
        unsent.push(message);
        flush();
      };
    },
    closed: new Promise((resolve) => socket.addEventListener("close", ({ code, reason }) => resolve({ code, reason }))),
    close: () => socket.close(),
  };
}
