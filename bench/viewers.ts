/** Holds many connections to a link, and prints what each was sent. Run by sharing.ts, in a process of its own. */
import { createHash } from "node:crypto";
import { Client } from "../src/protocol/client.ts";
import { isViewEvent } from "../src/protocol/notifications.ts";
import { dialLink } from "../src/protocol/websocket.ts";

const [page = "", token = ""] = (process.env.LINK ?? "").split("#");
const [sessionId = "", count] = process.argv.slice(2);

async function watch(name: string): Promise<{ ended: Promise<string> }> {
  const client = new Client(dialLink(page, { token, name, device: crypto.randomUUID() }).connect);
  const ended = Promise.withResolvers<string>();
  const logged = createHash("sha256");
  let last = "";
  client.listen((notification) => {
    if (notification.method === "view/gap") throw new Error(`${name} missed events`);
    if (!isViewEvent(notification)) return;
    const { viewCursor } = notification.params;
    if (viewCursor <= last) throw new Error(`${name} got ${viewCursor} after ${last}`);
    last = viewCursor;
    if ("sourceRange" in notification.params) logged.update(viewCursor);
    if (notification.method === "turn/completed") ended.resolve(logged.copy().digest("hex"));
  });
  await client.initialize({ clientInfo: { name: "bench", version: "1" } });
  await client.command("session/resume", { sessionId, excludeItems: true });
  return { ended: ended.promise };
}

const viewers = await Promise.all(Array.from({ length: Number(count) }, (_, index) => watch(`Viewer ${index}`)));
console.log("ready");
await Bun.write(Bun.stdout, JSON.stringify(await Promise.all(viewers.map(({ ended }) => ended))));
process.exit(0);
