/** Serves any number of clients on a Unix socket that only this user can open. */

import type { Socket } from "node:net";
import { listenPrivately } from "../../base/unix-socket.ts";
import type { Served } from "./stream.ts";

const CLIENTS_MAX = 256;

export async function serveSocket(
  path: string,
  serve: (socket: Socket) => Served,
  clientsMax = CLIENTS_MAX,
): Promise<Served> {
  const clients = new Set<Served>();
  const listener = await listenPrivately(path, clientsMax, (socket) => {
    const served = serve(socket);
    clients.add(served);
    void served.ended.then(served.finish).then(() => {
      clients.delete(served);
      socket.destroy();
    });
  });
  return {
    ended: new Promise(() => {}),
    async finish() {
      listener.close();
      await Promise.all([...clients].map((each) => each.finish()));
    },
  };
}
