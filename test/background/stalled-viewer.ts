/** A viewer in a process that a test can freeze. It prints whichever comes first: a gap, or the turn's end. */
import { Client } from "../../src/protocol/client.ts";
import { dialLink } from "../../src/protocol/websocket.ts";

const [page = "", token = ""] = (process.env.LINK ?? "").split("#");
const { connect, closed } = dialLink(page, { token, name: "Slow", device: crypto.randomUUID() });
const client = new Client(connect);
client.listen(({ method }) => {
  if (method !== "view/gap" && method !== "turn/completed") return;
  console.log(method);
  process.exit(0);
});
await client.initialize({ clientInfo: { name: "test", version: "1" } });
await client.command("session/resume", { sessionId: process.argv[2]! });
await closed;
