/**
 * One `divisi serve` with one session, through round after round of children, merges and compaction. Linux only.
 * Usage: bin/bun bench/soak.ts [MINUTES] [--unpaced]
 * It rests between rounds, to use a tenth of one core. It exits with 1 if memory or anything that it counts has grown.
 */
import assert from "node:assert/strict";
import * as fs from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { Client } from "../src/protocol/client.ts";
import { FrameReader } from "../src/protocol/frames.ts";
import type { Message } from "../src/protocol/rpc.ts";
import { processesOf } from "../test/history/kills.ts";
import type { Reply } from "../test/support/model-server.ts";
import { askerOf, bash, merge, spawn, wait, write } from "../test/support/script.ts";
import { World } from "../test/support/world.ts";
import { cpuMs, descendantsOf, megabytes, procField } from "./processes.ts";
import { BINARY, median, SMALL_PROJECT, timedModel, verifyLog } from "./support.ts";

const CHILDREN = 3;
const CHECK = "grep -q export src/part0.ts";
const CORE_SHARE = 0.1;
/** These are unpaced and not sampled. They fill the pool, the list of resting children and the runtime's code caches. */
const WARM_UP_ROUNDS = 40;
const SAMPLES_MIN = 8;
/** For the last snapshot's processes to end. */
const SETTLE_MS = 100;
const ROUND_MS_MAX = 120_000;
const REPORT_MS = 300_000;
/** RSS includes garbage that has not been collected yet. */
const MEMORY_GROWTH_SHARE_MAX = 0.1;

const MEMORY = ["rssMb", "descendantsRssMb"] as const;
const COUNTS = ["descriptors", "threads", "descendants", "orphans", "worktrees", "branches"] as const;
/** These are shown and not judged, because they depend on what else the machine is doing. */
const COSTS = ["roundMs", "roundCpuMs"] as const;
/** Idle connections and the runtime's own threads come and go. */
const SLACK: Partial<Record<Gauge, number>> = { descriptors: 12, threads: 2 };

type Gauge = (typeof MEMORY | typeof COUNTS | typeof COSTS)[number];
type Sample = Record<Gauge | "round" | "minutes", number>;

interface Host {
  process: Bun.Subprocess<"pipe", "pipe", "inherit">;
  client: Client;
}

/** Unlike the tests' client, this keeps nothing that it is sent. */
function serve(world: World): Host {
  const host = Bun.spawn([BINARY, "serve"], { cwd: world.repo, env: world.env, stdio: ["pipe", "pipe", "inherit"] });
  const read = async (receive: (message: Message) => void): Promise<void> => {
    const reader = new FrameReader();
    for await (const chunk of host.stdout)
      for (const frame of reader.push(chunk)) if (frame.kind === "json") receive(frame.value as Message);
    client.end(new Error("The host has ended."));
  };
  const client = new Client((receive) => {
    void read(receive);
    return (message) => {
      host.stdin.write(`${JSON.stringify(message)}\n`);
      void host.stdin.flush();
    };
  });
  return { process: host, client };
}

async function untilIdle({ client }: Host, command: () => Promise<unknown>): Promise<void> {
  const { promise, resolve, reject } = Promise.withResolvers<void>();
  const timer = setTimeout(() => reject(new Error("The session never became idle.")), ROUND_MS_MAX);
  const unlisten = client.listen(({ method, params }) => {
    if (method !== "divisi/idle") return;
    if (params.failure) reject(new Error(params.failure.message));
    else resolve();
  });
  try {
    await Promise.all([command(), promise]);
  } finally {
    clearTimeout(timer);
    unlisten();
  }
}

const sourceOf = (round: number, part: number): string => `export const part${part} = () => "round ${round}";\n`;

/** Each child rewrites a file, so that the project itself does not grow. */
function repliesOf(round: number): Map<string, Reply[]> {
  const names = Array.from({ length: CHILDREN }, (_, part) => `round${round}-${part}`);
  return new Map([
    ["lead", [spawn(...names), wait(...names), merge(...names), bash("git diff --stat; seq 500")]],
    ["summary", [{ text: `Round ${round} has landed.` }]],
    ...names.map((name, part): [string, Reply[]] => [
      name,
      [
        bash(`cat src/part${part}.ts; seq 500`),
        write("draft.txt", sourceOf(round, part)),
        bash(`mv draft.txt src/part${part}.ts`),
      ],
    ]),
  ]);
}

function gauges(world: World, pid: number): Omit<Sample, "round" | "minutes" | (typeof COSTS)[number]> {
  const known = descendantsOf(pid);
  const started = processesOf(world).map(Number);
  const descendants = descendantsOf(pid);
  const pools = join(world.home, ".local/state/divisi/worktrees");
  return {
    rssMb: megabytes(pid, "status", "VmRSS"),
    descendantsRssMb: descendants.reduce((sum, child) => sum + megabytes(child, "status", "VmRSS"), 0),
    descriptors: fs.readdirSync(`/proc/${pid}/fd`).length,
    threads: procField(pid, "status", "Threads"),
    descendants: descendants.length,
    // One that began or ended during the search is in one of the two lists.
    orphans: started.filter((each) => each !== pid && !known.includes(each) && !descendants.includes(each)).length,
    worktrees: [...new Bun.Glob("*/*/tree").scanSync({ cwd: pools, onlyFiles: false })].length,
    branches: world.branches().length,
  };
}

/** Of the host, of all that it has started, and of the model. */
const usedCpuMs = (pid: number): number =>
  [process.pid, pid, ...descendantsOf(pid)].reduce((sum, each) => sum + cpuMs(each), 0);

/** Of RSS, by least squares. */
function slopeOf(samples: Sample[], against: "round" | "minutes"): number {
  const mean = (of: (sample: Sample) => number): number =>
    samples.reduce((sum, each) => sum + of(each), 0) / samples.length;
  const middle = mean((each) => each[against]);
  return mean((each) => (each[against] - middle) * each.rssMb) / mean((each) => (each[against] - middle) ** 2);
}

function hasGrown(gauge: Gauge, early: number[], last: number[]): boolean {
  if (COSTS.some((cost) => cost === gauge)) return false;
  if (MEMORY.some((memory) => memory === gauge)) return median(last) > median(early) * (1 + MEMORY_GROWTH_SHARE_MAX);
  // A sample may catch something that is about to be closed, whereas a leak raises even the lowest.
  return Math.min(...last) > (gauge === "orphans" ? 0 : median(early) + (SLACK[gauge] ?? 0));
}

/** Compares the first quarter of the samples with the last, and returns what has grown. */
function report(samples: Sample[]): Gauge[] {
  const size = Math.floor(samples.length / 4);
  const grown: Gauge[] = [];
  const rows: Record<string, object> = {};
  for (const gauge of [...MEMORY, ...COUNTS, ...COSTS]) {
    const values = samples.map((sample) => sample[gauge]);
    const [early, last] = [median(values.slice(0, size)), median(values.slice(-size))];
    if (hasGrown(gauge, values.slice(0, size), values.slice(-size))) grown.push(gauge);
    rows[gauge] = { early: Math.round(early), last: Math.round(last), peak: Math.round(Math.max(...values)) };
  }
  console.table(rows);
  const slopes = (part: Sample[]): string =>
    `${(60 * slopeOf(part, "minutes")).toFixed(1)} MB an hour (${(1024 * slopeOf(part, "round")).toFixed(1)} KB a round)`;
  console.log(
    `Those are medians of ${size} rounds each. RSS changed by ${slopes(samples)}, and in the second half by ${slopes(samples.slice(samples.length >> 1))}.`,
  );
  return grown;
}

async function soak(world: World, host: Host, minutes: number, isPaced: boolean): Promise<Sample[]> {
  const {
    client,
    process: { pid },
  } = host;
  await client.initialize({ clientInfo: { name: "bench", version: "1" } });
  const { sessionId } = (await client.command("session/start", { workspaceRoot: world.repo })).session;
  const play = async (round: number): Promise<void> => {
    replies = repliesOf(round);
    const input = [{ type: "text" as const, text: `Do round ${round}.` }];
    await untilIdle(host, () => client.command("turn/start", { sessionId, input }));
    await untilIdle(host, () => client.command("session/compact", { sessionId }));
    assert.deepEqual([...replies.values()].flat(), [], `Round ${round} ended before its script did.`);
    for (let part = 0; part < CHILDREN; part++) assert.equal(world.read(`src/part${part}.ts`), sourceOf(round, part));
  };
  let round = 0;
  while (round < WARM_UP_ROUNDS) await play(++round);

  const samples: Sample[] = [];
  const began = performance.now();
  const elapsedMs = (): number => performance.now() - began;
  for (let reports = 1; elapsedMs() < minutes * 60_000 || samples.length < SAMPLES_MIN; ) {
    const [startedMs, cpuBeforeMs] = [elapsedMs(), usedCpuMs(pid)];
    await play(++round);
    const roundMs = elapsedMs() - startedMs;
    // An idle atlas worker that ends takes its time along until it has been waited for.
    const roundCpuMs = Math.max(0, usedCpuMs(pid) - cpuBeforeMs);
    await Bun.sleep(Math.max(SETTLE_MS, isPaced ? roundCpuMs / CORE_SHARE - roundMs : 0));
    const sample = { minutes: elapsedMs() / 60_000, round, ...gauges(world, pid), roundMs, roundCpuMs };
    samples.push(sample);
    if (elapsedMs() < reports * REPORT_MS) continue;
    reports++;
    console.log(
      Object.entries(sample)
        .map(([name, value]) => `${name} ${value.toFixed(0)}`)
        .join(", "),
    );
  }
  return samples;
}

const { values: flags, positionals } = parseArgs({ allowPositionals: true, options: { unpaced: { type: "boolean" } } });
const minutes = Number(positionals[0] ?? 60);
if (!(minutes > 0)) {
  console.error("Usage: bin/bun bench/soak.ts [MINUTES] [--unpaced]");
  process.exit(2);
}

const world = new World(SMALL_PROJECT);
world.settings({ checks: [CHECK], maxAgents: CHILDREN });
let replies = new Map<string, Reply[]>();
timedModel(world, (request) => replies.get(askerOf(request))?.shift() ?? { text: "Done." });
const host = serve(world);
try {
  const samples = await soak(world, host, minutes, !flags.unpaced);
  const grown = report(samples);
  await host.process.stdin.end();
  assert.equal(await host.process.exited, 0);
  await Bun.sleep(10 * SETTLE_MS);
  assert.deepEqual(processesOf(world), [], "Processes outlived the host.");
  const count = await verifyLog(world);
  const rounds = WARM_UP_ROUNDS + samples.length;
  assert.equal(count("merge.landed"), rounds * CHILDREN);
  assert(count("check.ran") >= rounds && count("compaction.ended") >= rounds);
  console.log(
    `${rounds} rounds: ${count("merge.landed")} children landed, with ${count("check.ran")} checks and ${count("compaction.ended")} compactions, and the log replays.`,
  );
  console.log(`No growth: ${grown.length > 0 ? `missed, by ${grown.join(", ")}` : "met"}.`);
  if (grown.length > 0) process.exitCode = 1;
} finally {
  host.process.kill("SIGKILL");
  await host.process.exited;
  await world.destroy();
}
