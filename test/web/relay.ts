/** A tunnel on loopback to the shared page, which a test can cut or make one-way. */
import { type AddressInfo, connect, createServer, type Socket } from "node:net";

export async function relayTo(link: string) {
  const url = new URL(link);
  const target = { host: url.hostname, port: Number(url.port) };
  const sockets = new Set<Socket>();
  let state: "open" | "deaf" | "cut" = "open";
  let held: (() => void)[] = [];
  const server = createServer((near) => {
    if (state === "cut") return void near.destroy();
    const far = connect(target);
    for (const [socket, other] of [
      [near, far],
      [far, near],
    ] as const) {
      sockets.add(socket);
      socket.on("error", () => {});
      socket.on("close", () => {
        sockets.delete(socket);
        other.end();
      });
    }
    near.on("data", (data) => far.write(data));
    far.on("data", (data) => (state === "deaf" ? held.push(() => near.write(data)) : near.write(data)));
  });
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  url.port = String((server.address() as AddressInfo).port);
  const cut = (): void => {
    state = "cut";
    held = [];
    for (const socket of sockets) socket.destroy();
  };
  return {
    url: url.href,
    cut,
    /** The browser is still heard, and hears nothing. */
    deafen(): void {
      state = "deaf";
    },
    mend(): void {
      state = "open";
      for (const deliver of held.splice(0)) deliver();
    },
    [Symbol.dispose](): void {
      cut();
      server.close();
    },
  };
}
