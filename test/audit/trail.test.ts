import { expect, test } from "bun:test";
import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { join } from "node:path";
import { readAnchor, writeAnchor } from "../../src/audit/anchor.ts";
import { listFiles } from "../../src/audit/files.ts";
import { FILE_BYTES_MAX } from "../../src/audit/writer.ts";
import { tryLock } from "../../src/base/lock.ts";
import { eventually } from "../support/world.ts";
import { entry, homes, NEVER, upTo } from "./support.ts";

const makeHome = homes();
const LONG = "\x01".repeat(100_000);
const HUGE = { subject: LONG, rule: LONG, detail: Object.fromEntries(upTo(100).map((key) => [key + LONG, LONG])) };

test("a trail that records nothing touches nothing", async () => {
  const home = makeHome();
  const trail = home.open({ collector: "http://127.0.0.1:9", requireCollector: true });
  expect(await trail.blockage(NEVER)).toBeUndefined();
  await trail.close();
  expect(fs.readdirSync(home.path)).toEqual([]);
  expect(home.warnings).toEqual([]);
});

test("records are private JSON lines, hashed as the manual says", async () => {
  const home = makeHome();
  const given = entry({ grant: "triage", workflow: "inbox", call: 7, detail: { bytes: 12 } });
  await home.open().record(given, { durable: true });
  await home.open().record({ ...entry({ subject: "a\n\x1b[2J\x9b\u202e\ud800" }), prompt: "private" } as any);
  const [first, second] = home.records();
  expect(first).toMatchObject({ v: 1, seq: 1, prev: "0".repeat(64), ...given });
  expect(second).toMatchObject({ seq: 2, prev: first.hash, trail: first.trail, subject: "a\n\x1b[2J\x9b\u202e\ufffd" });
  expect(second).not.toHaveProperty("prompt");
  for (const line of home.lines()) {
    expect(line).not.toMatch(/[\p{Cc}\u202e]/u);
    const hashed = line.replace(/,"hash":"\w+"}$/, "}");
    expect(createHash("sha256").update(hashed).digest("hex")).toBe(JSON.parse(line).hash);
  }
  const modes = [home.folder, home.file(), `${home.folder}.anchor`].map((path) => fs.statSync(path).mode & 0o777);
  expect(modes).toEqual([0o700, 0o600, 0o600]);
});

test("a trail written in format 1 verifies and goes on", async () => {
  const home = makeHome();
  fs.cpSync(join(import.meta.dir, "format-1"), join(home.folder, ".."), { recursive: true });
  await home.fill(1);
  expect(home.verify()).toMatchObject({ ok: true, records: 3, notes: [] });
});

test("fields and files are bounded", async () => {
  const home = makeHome();
  await home.fill(200, HUGE);
  const [{ subject, detail }] = home.records();
  expect([subject.length, subject.at(-1), Object.keys(detail).length]).toEqual([1024, "…", 16]);
  expect(listFiles(home.folder)).toEqual([1, 2]);
  expect(fs.statSync(home.file()).size).toBeLessThan(FILE_BYTES_MAX + 64 * 1024);
  expect(home.verify()).toMatchObject({ ok: true, records: 200 });
});

test("records keep the order of the calls while the lock is taken", async () => {
  const home = makeHome();
  const lock = tryLock(join(home.folder, "write.lock"));
  const trails = [home.open(), home.open()];
  const recorded = upTo(20).flatMap((call) =>
    trails.map((trail, index) => trail.record(entry({ session: `${index}`, call }))),
  );
  await Bun.sleep(20);
  expect(listFiles(home.folder)).toEqual([]);
  lock?.release();
  await Promise.all(recorded);
  const callsOf = (id: string) => home.records().flatMap(({ session, call }) => (session === id ? [call] : []));
  expect([callsOf("0"), callsOf("1")]).toEqual([upTo(20), upTo(20)]);
});

test("processes share one chain, which verifies while they write", async () => {
  const home = makeHome();
  const writers = upTo(5).map((session) => home.spawnWriter(`${session}`, 200));
  await eventually(() => {
    expect(home.verify().problems).toEqual([]);
    return writers.every(({ exitCode }) => exitCode !== null);
  });
  expect(home.records().map(({ seq }) => seq)).toEqual(upTo(1000));
  expect(home.verify()).toMatchObject({ ok: true, notes: [] });
});

test("a killed process loses no record that it was told is kept", async () => {
  const home = makeHome();
  const killOne = async (session: string, dotsMin: number): Promise<void> => {
    const writer = home.spawnWriter(session, 1e9);
    let kept = 0;
    for await (const dots of writer.stdout) {
      kept += dots.length;
      if (kept >= dotsMin) writer.kill("SIGKILL");
    }
    expect(kept).toBeGreaterThanOrEqual(dotsMin);
    expect(home.records().filter((record) => record.session === session).length).toBeGreaterThanOrEqual(kept);
  };
  for (const round of upTo(6)) await Promise.all(upTo(3).map((each) => killOne(`${round}.${each}`, round * each)));
  await home.fill(1);
  expect(home.verify().problems).toEqual([]);
});

test("a record written just before a crash, and never anchored, stays in the chain", async () => {
  const home = makeHome();
  await home.fill(2);
  const anchor = readAnchor(home.folder)!;
  await home.fill(1);
  writeAnchor(home.folder, anchor);
  expect(home.verify().ok).toBe(true);
  await home.fill(1);
  expect(home.verify()).toMatchObject({ ok: true, records: 4 });
});

test("a write that runs out of room rejects, and is neither damage nor an obstacle", async () => {
  const home = makeHome();
  const writer = home.spawnWriter("full", 100, { shell: "trap '' XFSZ; ulimit -f 8" });
  const [kept, complaint] = await Promise.all([writer.stdout.text(), writer.stderr.text()]);
  expect(complaint).toMatch(/cannot be written: .*Free some disk space/);
  expect(home.verify()).toMatchObject({ ok: true, records: kept.length });
  await home.fill(2);
  expect(home.verify()).toMatchObject({ ok: true, records: kept.length + 2 });
});

test("a trail that could not be written works once the cause is gone", async () => {
  const home = makeHome();
  const trail = home.open();
  fs.writeFileSync(join(home.path, ".local"), "");
  await expect(trail.record(entry())).rejects.toThrow(/audit trail in .* cannot be written: .*Check that/);
  fs.rmSync(join(home.path, ".local"));
  await trail.record(entry());
  expect(home.verify()).toMatchObject({ ok: true, records: 1 });
});

test.each([
  [2, true],
  [1, false],
])("a power cut excuses the loss of unsynced records alone (%d left)", async (left, ok) => {
  const home = makeHome();
  await home.fill(1);
  await home.open().record(entry(), { durable: true });
  const { synced } = readAnchor(home.folder)!;
  await home.fill(3);
  writeAnchor(home.folder, { ...readAnchor(home.folder)!, synced, time: 1 });
  const { size } = fs.statSync(home.file());
  home.setLines(home.lines().slice(0, left));
  fs.truncateSync(home.file(), size);
  expect(home.verify().ok).toBe(ok);
  await home.fill(2);
  expect(home.verify().ok).toBe(ok);
  expect(home.verify().notes.join()).toContain("The machine went down before record 3");
});
