import { expect, test } from "bun:test";
import * as fs from "node:fs";
import { join } from "node:path";
import { Pacer } from "../../src/host/server/pacer.ts";
import { gate } from "../protocol/harness.ts";
import { call, together } from "../support/script.ts";
import { eventually, worlds } from "../support/world.ts";
import { attach, detach, visitors } from "./support.ts";

const makeWorld = worlds();
const { local, visit } = visitors();
const reads = (step: number) =>
  together(
    ...Array.from({ length: 100 }, (_, at) => call("read_file", { path: "README.md", limit: step * 100 + at + 1 })),
  );

test("any moment of a long log reads the same from its waypoints as from its start, across a rewind", async () => {
  const world = makeWorld();
  let step = 0;
  world.model(() => (++step % 8 === 0 ? { text: `Answer ${step}.` } : reads(step)));
  world.env.DIVISI_CONTEXT_WINDOW = "10000000";
  await world.ok(["exec", "One"]);
  for (const prompt of ["Two", "Three"]) await world.ok(["exec", "--continue", prompt]);
  const points = await world.json(["rewind", "--list"]);
  await world.ok(["rewind", "--to", String(points.find(({ prompt }: any) => prompt === "Two").id)]);
  const id = await detach(world, ["--continue", "Four"]);
  await attach(world, id);
  const user = await local(world);
  await user.resume(id);
  const { lastRecord } = await user.query("divisi/overview", {});
  const moments = [1, 1999, 2000, 2001, 2300, 4100, lastRecord - 1430, lastRecord - 1];
  const cache = join(world.home, ".cache/divisi/waypoints", id);
  const look = async (before = () => {}) => {
    const seen = [];
    for (const at of moments) {
      before();
      const overview = await user.query("divisi/overview", { at });
      seen.push({ overview, items: (await user.query("divisi/transcript", { at, limit: 900 })).items });
    }
    return seen;
  };
  expect(fs.readdirSync(cache).length).toBeGreaterThanOrEqual(2);
  const quick = await look();
  expect(quick).toEqual(await look(() => fs.rmSync(cache, { recursive: true, force: true })));
  for (const name of fs.readdirSync(cache)) fs.writeFileSync(join(cache, name), "damaged");
  expect(quick).toEqual(await look());
  const latest = (await user.query("divisi/transcript", { at: "latest", limit: 900 })).items;
  expect(latest).toEqual((await user.query("divisi/transcript", { limit: 900 })).items);
  expect(latest.flatMap(({ text }) => text ?? [])).toEqual(["Answer 8.", "Four", "Answer 32."]);
});

test("a viewer that has stopped reading holds up nobody, and is told what it missed", async () => {
  const world = makeWorld();
  const pause = gate("Start.");
  let step = 0;
  world.env.DIVISI_CONTEXT_WINDOW = "100000000";
  world.model(async () => {
    await pause.step();
    const text = `${++step} `.repeat(150_000);
    return step < 20 ? { text, ...call("read_file", { path: "README.md", limit: step }) } : { text: "Over." };
  });
  const id = await detach(world);
  const { watchUrl } = await world.json(["share"]);
  const slow = Bun.spawn([process.execPath, join(import.meta.dir, "stalled-viewer.ts"), id], {
    env: { LINK: watchUrl },
  });
  const quick = await visit(world, watchUrl);
  await eventually(async () => (await quick.query("divisi/room", {})).present.length === 2);
  slow.kill("SIGSTOP");
  pause.open();
  await quick.sees("turn/completed").finally(() => slow.kill("SIGCONT"));
  expect(await slow.stdout.text()).toBe("view/gap\n");
});

test("a link's reads take turns, a failure frees the next, and another link does not wait", async () => {
  const pacer = new Pacer();
  const begun: string[] = [];
  const first = Promise.withResolvers<void>();
  const read = (link: string, name: string, until?: Promise<void>) =>
    pacer.run(link, Boolean, async () => begun.push(name) && until);
  const reads = Promise.allSettled([read("a", "first", first.promise), read("a", "second")]);
  await read("b", "other");
  expect(begun).toEqual(["first", "other"]);
  first.reject(new Error("no"));
  expect((await reads).map(({ status }) => status)).toEqual(["rejected", "fulfilled"]);
});
