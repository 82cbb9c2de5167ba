/** The protocol over a Unix socket. */
import { connectTo } from "../base/unix-socket.ts";
import { FrameReader } from "./frames.ts";
import type { Message } from "./rpc.ts";
import type { Dialled } from "./websocket.ts";

export async function dialSocket(path: string): Promise<Dialled> {
  const socket = await connectTo(path);
  const frames = new FrameReader();
  return {
    connect(receive) {
      socket.on("data", (chunk: Buffer) => {
        for (const frame of frames.push(chunk)) if (frame.kind === "json") receive(frame.value as Message);
      });
      return (message) => void socket.write(`${JSON.stringify(message)}\n`);
    },
    closed: new Promise((resolve) => socket.on("close", () => resolve({ code: 0, reason: "" }))),
    close: () => socket.destroy(),
  };
}
