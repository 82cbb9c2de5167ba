/** A host in a process of its own, so that it has a scratch environment. Its clients are reached over IPC. */
import { createPlatform } from "../../src/cli/session/platform.ts";
import { Host } from "../../src/host/server/host.ts";
import type { Message } from "../../src/protocol/rpc.ts";

const host = new Host(
  createPlatform({ flags: JSON.parse(process.argv[2] ?? "{}"), needs: { model: true, commands: true } }),
);
const peers = new Map<number, (message: Message) => void>();

process.on("message", ({ peer, message }: { peer: number; message: Message }) => {
  const send = peers.get(peer) ?? host.connect((message) => process.send?.({ peer, message }));
  peers.set(peer, send);
  send(message);
});
process.on("disconnect", () => void host.close().then(() => process.exit(0)));
