import { expect, test } from "bun:test";
import * as fs from "node:fs";
import { matcher } from "../../src/audit/filter.ts";
import { linesOf, worlds } from "../support/world.ts";
import { Receiver } from "./receiver.ts";
import { Home } from "./support.ts";

const makeWorld = worlds();

test("verify passes an unused and an intact trail, and names damage", async () => {
  const world = makeWorld();
  const home = new Home(world.home);
  expect((await world.ok(["audit", "verify"])).stdout).toContain("no records yet");
  expect(fs.existsSync(home.folder)).toBe(false);
  await home.fill(3);
  expect((await world.ok(["audit", "verify"])).stdout).toContain(`3 records, ending in hash ${home.records()[2].hash}`);
  home.setLines(home.lines().toSpliced(1, 1));
  const [text, json] = await Promise.all([world.run(["audit", "verify"]), world.run(["audit", "verify", "--json"])]);
  expect([text.code, json.code]).toEqual([1, 1]);
  expect(text.stdout).toContain(`${home.file()}: removed: Record 2 is missing.`);
  expect(JSON.parse(json.stdout)).toMatchObject({ ok: false, problems: [{ kind: "removed", record: 2 }] });
});

test("export prints the stored lines, filters them, and warns of damage", async () => {
  const world = makeWorld();
  const home = new Home(world.home);
  await home.fill(1, { session: "xyz" });
  await home.fill(2, { agent: "kid", grant: "triage" });
  await home.fill(1, { agent: "kid" });
  expect(await world.ok(["audit", "export", "--json"])).toMatchObject({ stdout: world.read(home.file()), stderr: "" });
  const seqs = async (...flags: string[]) =>
    linesOf((await world.ok(["audit", "export", ...flags])).stdout).map(({ seq }) => seq);
  expect(await seqs("--grant", "triage")).toEqual([2, 3]);
  expect(await seqs("--agent", "kid", "--since", "1d")).toEqual([2, 3, 4]);
  expect(await seqs("--session", "xy")).toEqual([1]);
  expect((await world.ok(["audit", "export", "--until", "1d"])).stdout).toBe("");

  home.setLines([...home.lines().map((line) => line.replace("xyz", "\x9b2J")), "\x1b[2J"]);
  const { stdout, stderr } = await world.ok(["audit", "export"]);
  expect(linesOf(stdout)).toHaveLength(4);
  expect(stdout).not.toMatch(/[^\P{Cc}\n]/u);
  expect(stderr).toContain("record 1 does not match its hash");
});

test.each([
  [["--since", "yesterday"]],
  [["--since", "7"]],
  [["--until", "2027-02-30"]],
  [["--until", "2027-01-01T25:00"]],
  [["--since", "1d", "--until", "2d"]],
  [["--grant", ""]],
  [["stray"]],
])("export %p is a usage error", async (flags) => {
  expect(await makeWorld().run(["audit", "export", ...flags])).toMatchObject({ code: 2, stdout: "" });
});

test("a date takes in its whole local day, and a time its zone", () => {
  const fits = (filter: object, time: Date) => matcher(filter, 0)({ time: time.toISOString() } as any);
  const day = { since: "2027-01-31", until: "2027-01-31" };
  const times = [
    new Date(2027, 0, 30, 23, 59),
    new Date(2027, 0, 31),
    new Date(2027, 0, 31, 23, 59),
    new Date(2027, 1, 1),
  ];
  expect(times.map((time) => fits(day, time))).toEqual([false, true, true, false]);
  const fromSix = (time: string) => fits({ since: "2027-01-31T18:00+02:00" }, new Date(time));
  expect(["2027-01-31T15:59Z", "2027-01-31T16:00Z"].map(fromSix)).toEqual([false, true]);
});

test("ship says what it sent, what is left and what was refused", async () => {
  const world = makeWorld();
  const receiver = new Receiver();
  const ship = async (...flags: string[]) => {
    const { code, stdout } = await world.run(["audit", "ship", "--json", ...flags]);
    return { code, ...JSON.parse(stdout) };
  };
  try {
    expect((await world.run(["audit", "ship"])).code).toBe(3);
    world.settings({ audit: { collector: receiver.url } });
    expect((await world.ok(["audit", "ship"])).stdout).toBe(`Shipped 0 records to ${receiver.url}/v1/logs; 0 left.\n`);
    await new Home(world.home).fill(3);
    receiver.answer = () => new Response("", { status: 403 });
    expect(await ship()).toMatchObject({
      code: 1,
      shipped: 0,
      left: 3,
      error: expect.stringContaining("audit.headers"),
    });
    receiver.answer = (batch) =>
      batch.some(({ attributes }) => attributes.call === 2) ? new Response("", { status: 400 }) : undefined;
    expect(await ship()).toMatchObject({ code: 1, shipped: 2, left: 0, refused: 1 });
    receiver.answer = () => undefined;
    expect(await ship("--all")).toMatchObject({ code: 0, shipped: 3, left: 0, refused: 0 });
  } finally {
    receiver.stop();
  }
});
