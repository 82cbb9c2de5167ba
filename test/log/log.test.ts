import { expect, test } from "bun:test";
import fc from "fast-check";
import { loadState, prepareCheckpoint } from "../../src/log/checkpoint.ts";
import { type Damage, readEvents, readHeader } from "../../src/log/reader.ts";
import { logPath } from "../../src/log/record.ts";
import { LogWriter } from "../../src/log/writer.ts";
import { Chance } from "../sim/chance.ts";
import { SimulatedDisk } from "../sim/disk.ts";
import { Machine } from "../sim/machine.ts";

const SEEDED = { seed: 20261225, numRuns: 150 };
const HEADER = { type: "session", version: 1, id: "s", time: 0, folder: "/project", project: "p" } as const;

async function logOf(names: string[]) {
  const machine = new Machine(new Chance(1));
  Object.assign(machine, { isCalm: true, step: async () => {} });
  const place = { disk: new SimulatedDisk(machine), folder: "/session" };
  const writer = LogWriter.create(place, HEADER);
  const events = names.map((name) => writer.append({ agent: "lead", type: "session.named", name }, 0));
  await writer.flush();
  const read = () => {
    const damage: Damage[] = [];
    const { position } = readHeader(place);
    return { events: [...readEvents(place, { position, onDamage: (found) => damage.push(found) })], damage, position };
  };
  return { place, writer, events, read, file: place.disk.files.get(logPath(place))! };
}

const anyText = fc.string({
  unit: fc.constantFrom("a", "\n", "\0", '"', "😀", "\ud83d", "\u2028", '"$blob"', "x".repeat(700)),
  maxLength: 8,
});

test("any text reads back as the writer returned it, well-formed", () =>
  fc.assert(
    fc.asyncProperty(fc.array(anyText, { maxLength: 6 }), async (names) => {
      const { events, read } = await logOf(names);
      expect(read()).toMatchObject({ events, damage: [] });
      expect(events.map((event: any) => event.name)).toEqual(names.map((name) => name.toWellFormed()));
    }),
    SEEDED,
  ));

test("cut at any byte, a log keeps its whole records and goes on from a fresh line", () =>
  fc.assert(
    fc.asyncProperty(fc.nat(), async (cut) => {
      const { place, events, read, file } = await logOf(["one", "два", "😀", "four"]);
      const start = readHeader(place).position.offset;
      file.bytes = file.bytes.subarray(0, start + (cut % (file.bytes.length - start)));
      const whole = file.bytes.toString().split('"}').length - 2;
      const next = new LogWriter(place, read().position);
      const added = next.append({ agent: "lead", type: "session.named", name: "next" }, 0);
      await next.flush();
      expect(read().events).toEqual([...events.slice(0, whole), added]);
      expect(read().damage.filter(({ kind }) => kind !== "torn")).toEqual([]);
    }),
    SEEDED,
  ));

test("zero bytes anywhere cost only the records that they cover, with a warning", () =>
  fc.assert(
    fc.asyncProperty(fc.nat(), fc.integer({ min: 1, max: 250 }), async (at, length) => {
      const { place, events, read, file } = await logOf(["a", "b", "c", "d", "e", "f"]);
      const lines = file.bytes.toString().split("\n").slice(1, -1);
      const start = readHeader(place).position.offset;
      const from = start + (at % (file.bytes.length - start));
      file.bytes.fill(0, from, Math.min(file.bytes.length, from + length));
      expect(read().events).toEqual(events.filter((_, index) => file.bytes.includes(lines[index]!)));
      expect(read().damage.length).toBeGreaterThan(0);

      const { events: intact, position } = read();
      const next = new LogWriter(place, position);
      const added = next.append({ agent: "lead", type: "session.named", name: "next" }, 0);
      await next.flush();
      expect(read().events).toEqual([...intact, added]);
    }),
    SEEDED,
  ));

test.each([
  ["edited", (lines: string[]) => lines.with(2, lines[2]!.replace('"b"', '"B"')), { kind: "changed", seq: 2 }, "aBc"],
  [
    "given a wrong type",
    (lines: string[]) => lines.with(2, lines[2]!.replace('"b"', "7")),
    { kind: "changed", seq: 2 },
    "ac",
  ],
  ["deleted", (lines: string[]) => lines.toSpliced(2, 1), { kind: "missing", seq: 2 }, "ac"],
  ["repeated", (lines: string[]) => lines.toSpliced(2, 0, lines[2]!), { kind: "changed", seq: 2 }, "abc"],
])("a record that was %s is reported by number", async (_, change, expected, names) => {
  const { read, file } = await logOf(["a", "b", "c"]);
  file.bytes = Buffer.from(change(file.bytes.toString().split("\n")).join("\n"));
  expect(read().damage).toMatchObject([expected]);
  expect(
    read()
      .events.map((event: any) => event.name)
      .join(""),
  ).toBe(names);
});

test("a long payload is stored once, compressed, however often it is logged", async () => {
  const payload = "a screenshot ".repeat(10_000);
  const { place, read } = await logOf(Array(200).fill(payload));
  const again = new LogWriter(place, read().position);
  again.append({ agent: "lead", type: "session.named", name: payload }, 0);
  await again.flush();
  const sizes = [...place.disk.files.values()].map(({ bytes }) => bytes.length);
  expect([sizes.length, sizes.reduce((a, b) => a + b) < payload.length / 2]).toEqual([2, true]);
});

test("with a checkpoint, loading reads only the log's tail; a log touched since it closed is read whole", async () => {
  const { place, writer, file } = await logOf(Array.from({ length: 5000 }, (_, index) => `name ${index}`));
  prepareCheckpoint(
    place,
    "/checkpoint",
    { state: loadState(place, "/checkpoint").state, position: writer.end },
    true,
  )();
  writer.append({ agent: "lead", type: "session.named", name: "last" }, 0);
  await writer.flush();
  const { disk } = place;
  let bytesRead = 0;
  const read = disk.read.bind(disk);
  disk.read = (...args) => {
    bytesRead += read(...args)?.length ?? 0;
    return read(...args);
  };

  const loaded = loadState(place, "/checkpoint");
  expect([loaded.state.name, loaded.state.seq, bytesRead < 2000]).toEqual(["last", 5001, true]);

  prepareCheckpoint(place, "/checkpoint", loaded, true)();
  file.bytes.write("NAME", file.bytes.indexOf("name 70"));
  file.mtimeMs++;
  expect(loadState(place, "/checkpoint").damage).toMatchObject([{ kind: "changed", seq: 71 }]);
});
