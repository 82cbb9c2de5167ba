import type { AddressInfo, Server } from "node:net";

/** Where an agent's commands find the proxy. */
export interface Gateway {
  server: Server;
  port: number;
  /** The arguments that put a command on the network where `server` listens. */
  enter: string[];
  close(): void;
}

/** A gateway on this machine's own loopback. */
export async function openHostGateway(): Promise<Gateway> {
  const server = (await import("node:net")).createServer();
  await new Promise<void>((resolve, reject) => server.once("error", reject).listen(0, "127.0.0.1", resolve));
  return { server, port: (server.address() as AddressInfo).port, enter: [], close: () => server.close() };
}
