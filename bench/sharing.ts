/** What viewers cost a session, and what a long session costs a viewer. Linux only. */
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { join } from "node:path";
import { Client } from "../src/protocol/client.ts";
import { dialLink } from "../src/protocol/websocket.ts";
import { bash } from "../test/support/script.ts";
import { World } from "../test/support/world.ts";
import { descendantsOf, procField } from "./processes.ts";
import { grow, launch, median } from "./support.ts";

const VIEWERS = 100;
const STEPS = 200;
const RUNS = 5;

const divisi = async (world: World, ...args: string[]): Promise<string> => (await launch(world, ...args).output).trim();

async function open(world: World, sessionId: string): Promise<{ client: Client; viewCursor: string }> {
  const [page = "", token = ""] = JSON.parse(await divisi(world, "share", sessionId, "--json")).watchUrl.split("#");
  const client = new Client(dialLink(page, { token, name: "Bench", device: crypto.randomUUID() }).connect);
  await client.initialize({ clientInfo: { name: "bench", version: "1" } });
  return { client, ...(await client.command("session/resume", { sessionId, excludeItems: true })) };
}

/** A digest of the view's cursors after `cursor`, as the log has them, and how many there are. */
async function logged(client: Client, sessionId: string, cursor: string): Promise<{ hash: string; events: number }> {
  const hash = createHash("sha256");
  for (let events = 0, after = cursor; ; ) {
    for (const { method, params } of (await client.query("view/page", { sessionId, cursor: after, limit: 1000 }))
      .events) {
      after = params.viewCursor;
      hash.update(after);
      events++;
      if (method === "turn/completed") return { hash: hash.digest("hex"), events };
    }
  }
}

async function stepMs(viewers: number): Promise<{ ms: number; events: number }> {
  const world = new World();
  const [asked, start, end] = [
    Promise.withResolvers<void>(),
    Promise.withResolvers<void>(),
    Promise.withResolvers<void>(),
  ];
  const times: number[] = [];
  world.model(async () => {
    asked.resolve();
    await start.promise;
    if (times.push(performance.now()) <= STEPS) return bash(`echo ${times.length}; seq 500`);
    end.resolve();
    return { text: "Done." };
  });
  try {
    const id = await divisi(world, "exec", "--detach", "--no-sandbox", "Go");
    await asked.promise;
    await Bun.sleep(500);
    const { watchUrl } = JSON.parse(await divisi(world, "share", id, "--json"));
    const first = await open(world, id);
    await first.client.command("divisi/session/close", { sessionId: id });
    const script = join(import.meta.dir, "viewers.ts");
    const crowd = Bun.spawn([process.execPath, script, id, String(viewers)], { env: { LINK: watchUrl } });
    const lines = crowd.stdout.pipeThrough(new TextDecoderStream()).getReader();
    let printed = (await lines.read()).value ?? "";
    start.resolve();
    await end.promise;
    for (let read = await lines.read(); !read.done; read = await lines.read()) printed += read.value;
    await divisi(world, "attach", id, "--json");
    const { hash, events } = await logged((await open(world, id)).client, id, first.viewCursor);
    assert.deepEqual(JSON.parse(printed.replace("ready", "")), Array(viewers).fill(hash));
    return { ms: ((times.at(-1) ?? 0) - (times[0] ?? 0)) / STEPS, events };
  } finally {
    await world.destroy();
  }
}

/** As the page does it, with a host that has just started. */
async function openLong(events: number): Promise<void> {
  const world = new World();
  await grow(world, events);
  world.model(() => ({ text: "Done." }));
  try {
    const [{ id: sessionId, path }] = await world.json(["sessions"]);
    const began = performance.now();
    const { client } = await open(world, sessionId);
    const { items } = await client.query("divisi/transcript", { sessionId, limit: 200, at: "latest" });
    await client.query("divisi/overview", { sessionId });
    const openMs = performance.now() - began;
    assert.equal(items.length, 200);
    const { pid } = JSON.parse(await divisi(world, "host", "status", "--json"));
    const worker = descendantsOf(pid)[0] as number;
    const readMb = procField(worker, "io", "rchar") / 2 ** 20;
    const scrubs: number[] = [];
    for (let at = 1234; at < events; at += Math.floor(events / 9)) {
      const moved = performance.now();
      await client.query("divisi/transcript", { sessionId, limit: 200, at });
      await client.query("divisi/overview", { sessionId, at });
      scrubs.push(performance.now() - moved);
    }
    console.log(
      `${events} events: shared and shown in ${openMs.toFixed(0)} ms, having read ${readMb.toFixed(1)} MB in all; the log is ${(fs.statSync(path).size / 2 ** 20).toFixed(1)} MB. A move of the slider takes ${median(scrubs).toFixed(0)} ms.`,
    );
  } finally {
    await world.destroy();
  }
}

const [alone, watched] = [[], []] as [number[], number[]];
let events = 0;
for (let run = 0; run < RUNS; run++) {
  alone.push((await stepMs(0)).ms);
  const measured = await stepMs(VIEWERS);
  watched.push(measured.ms);
  events = measured.events;
}
console.log(
  `A step takes ${median(alone).toFixed(1)} ms unwatched, and ${median(watched).toFixed(1)} ms with ${VIEWERS} viewers (${(median(watched) / median(alone)).toFixed(2)} times). Each got all ${events} events in order.`,
);
for (const length of [5000, 50_000]) await openLong(length);
process.exit(0);
