/** A preload for the reference server, which would otherwise listen on every interface. */
import { Server } from "node:http";

const { listen } = Server.prototype;
Server.prototype.listen = function (this: Server, port: any, onListening: any) {
  return (listen as any).call(this, Number(port), "127.0.0.1", onListening);
} as any;
