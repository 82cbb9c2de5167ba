/** Prints the figures in docs/audit.md: sh bin/bun test/audit/bench.ts */
import * as fs from "node:fs";
import { Receiver } from "./receiver.ts";
import { entry, Home, NEVER, upTo } from "./support.ts";

async function measure(name: string, count: number, work: () => unknown): Promise<void> {
  const times: number[] = [];
  for (const _ of upTo(count)) {
    const start = performance.now();
    await work();
    times.push(performance.now() - start);
  }
  times.sort((one, other) => one - other);
  const at = (share: number): string | undefined => times[Math.floor(count * share)]?.toFixed(2);
  console.log(`${name}: median ${at(0.5)} ms, 99th percentile ${at(0.99)} ms (${count})`);
}

const [home, shipped, receiver] = [new Home(), new Home(), new Receiver()];
const trail = home.open();
await measure("first record of a new trail", 1, () => trail.record(entry()));
await measure("record", 49_799, () => trail.record(entry()));
await measure("durable record", 200, () => trail.record(entry(), { durable: true }));
await measure("verify 50,000 records", 3, () => home.verify());
console.log(`bytes a record: ${Math.round(fs.statSync(home.file()).size / home.lines().length)}`);
const required = shipped.open({ collector: receiver.url, requireCollector: true });
await measure("durable record and its receipt", 200, async () => {
  await required.record(entry(), { durable: true });
  const blockage = await required.blockage(NEVER);
  if (blockage) throw new Error(blockage);
});
await Promise.all([home.destroy(), shipped.destroy()]);
receiver.stop();
