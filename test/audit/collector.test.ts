import { expect, test } from "bun:test";
import { join } from "node:path";
import { eventually } from "../support/world.ts";
import { OTELCOL, Otelcol } from "./otelcol.ts";
import { entry, homes, NEVER } from "./support.ts";

const makeHome = homes();

test.skipIf(!OTELCOL)("a real collector gets every record of a run during which it is restarted", async () => {
  const home = makeHome();
  const otelcol = new Otelcol(join(home.path, "otelcol"));
  await otelcol.start();
  try {
    const trail = home.open({ collector: otelcol.url, requireCollector: true });
    const writers = ["a", "b"].map((session) => home.spawnWriter(session, 1e9, { collector: otelcol.url }));
    await trail.record(entry({ subject: "é😀\x1b\x9b", detail: { bytes: 3, usd: 0.25, isError: false } }));
    expect(await trail.blockage(NEVER)).toBeUndefined();
    await eventually(() => otelcol.received().length > 100);

    await otelcol.stop();
    await trail.record(entry({ kind: "mcp", decision: "deny" }), { durable: true });
    expect(await trail.blockage(NEVER)).toContain("cannot be reached");
    const beforeRestart = otelcol.lines().length;

    await otelcol.start();
    expect(await trail.blockage(NEVER)).toBeUndefined();
    for (const writer of writers) writer.kill("SIGKILL");
    await Promise.all(writers.map(({ exited }) => exited));
    await trail.record(entry({ kind: "session" }));
    expect(await trail.blockage(NEVER)).toBeUndefined();
    await otelcol.stop();

    expect(home.allLines().length).toBeGreaterThan(beforeRestart);
    expect(otelcol.lines()).toEqual(home.allLines());
    const detailed = otelcol.received().find(({ attributes }) => "detail.usd" in attributes);
    expect(detailed?.attributes).toMatchObject({ "detail.bytes": 3, "detail.usd": 0.25, "detail.isError": false });
  } finally {
    await otelcol.stop();
  }
});
