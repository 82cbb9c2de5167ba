/**
 * Many children and a long session, each against a tenth of it. Linux only.
 * Usage: bin/bun bench/scale.ts [children | steps]
 */
import assert from "node:assert/strict";
import type { Reply } from "../test/support/model-server.ts";
import { askerOf, bash, call, edit, merge, spawn, team, wait, write } from "../test/support/script.ts";
import { World } from "../test/support/world.ts";
import { megabytes, treeMegabytes } from "./processes.ts";
import { compared, lastResult, launch, median, SMALL_PROJECT, timedModel, verifyLog } from "./support.ts";

const CHILDREN = { few: 6, many: 64 };
const STEPS = { few: 500, many: 5000 };
const TEAM_RUNS = 3;
const RATIO_MAX = 1.5;
const SAMPLE_MS = 25;
const SAMPLE_STEPS = 25;
const CONTEXT_TOKENS = 128_000;
/** `seq` prints 2 KB for this many. */
const OUTPUT_LINES = 540;

const workOf = (name: string): Reply[] => [
  call("read_file", { path: "src/part0.ts" }),
  write(`src/${name}.ts`, `export const ${name} = "draft";\n`),
  bash(`cat src/${name}.ts`),
  edit(`src/${name}.ts`, "draft", "final"),
  bash(`cp src/${name}.ts ${name}.txt`),
];

/** All work at once, from an empty pool. Reading memory takes time, so a run that samples it is not one to time. */
async function runTeam(count: number, samplesMemory: boolean): Promise<{ ms: number; mb: number }> {
  const world = new World(SMALL_PROJECT);
  const names = Array.from({ length: count }, (_, index) => `child${index}`);
  const script = team({
    lead: [spawn(...names), wait(), merge(...names)],
    ...Object.fromEntries(names.map((name) => [name, workOf(name)])),
  });
  let [ms, mb, requests] = [0, 0, 0];
  timedModel(world, async (request) => {
    // The gaps add up to the time from the lead's first reply to its last request, less the model's own work.
    if (requests++ > 0) ms += request.sinceReplyMs;
    return (await script(request)) as Reply;
  });
  const run = launch(world, "exec", "--max-agents", String(count), "--check", "test -f src/part0.ts", "Split it.");
  const sample = (): void => {
    mb = Math.max(mb, treeMegabytes(run.pid));
  };
  const sampler = samplesMemory ? setInterval(sample, SAMPLE_MS) : undefined;
  try {
    await run.output.finally(() => clearInterval(sampler));
    for (const name of names) assert.equal(world.read(`${name}.txt`), `export const ${name} = "final";\n`);
    assert.equal((await verifyLog(world))("merge.landed"), count);
    return { ms, mb };
  } finally {
    await world.destroy();
  }
}

async function measureTeam(count: number): Promise<{ ms: number; mb: number }> {
  const times: number[] = [];
  for (let run = 0; run < TEAM_RUNS; run++) times.push((await runTeam(count, false)).ms);
  return { ms: median(times), mb: (await runTeam(count, true)).mb };
}

async function measureSession(steps: number): Promise<{ ms: number; ownMb: number; treeMb: number; cuts: string }> {
  const world = new World(SMALL_PROJECT);
  world.settings({ contextWindow: CONTEXT_TOKENS, maxSteps: 2 * steps });
  let [step, ms, ownMb, treeMb] = [0, 0, 0, 0];
  timedModel(world, (request) => {
    if (step > 0) ms += request.sinceReplyMs;
    if (askerOf(request) === "summary") return { text: "Keep counting." };
    if (step > 0) assert.match(lastResult(request), new RegExp(`step ${step}\\n1\\n[\\d\\n]+\\n${OUTPUT_LINES}\\b`));
    // Here the clock is stopped.
    if (step % SAMPLE_STEPS === 0) {
      treeMb = Math.max(treeMb, treeMegabytes(run.pid));
      ownMb = megabytes(run.pid, "status", "VmHWM");
    }
    return step < steps ? bash(`echo step ${++step}; seq ${OUTPUT_LINES}`) : { text: "Done." };
  });
  const run = launch(world, "exec", "Count.");
  try {
    await run.output;
    const count = await verifyLog(world);
    assert.equal(count("tool.ended"), steps);
    const [prunings, summaries] = [count("context.pruned"), count("compaction.ended")];
    assert(prunings + summaries > 0, "The session never compacted.");
    return { ms, ownMb, treeMb, cuts: `${prunings} and ${summaries}` };
  } finally {
    await world.destroy();
  }
}

async function compareTeams(): Promise<void> {
  const [few, many] = [await measureTeam(CHILDREN.few), await measureTeam(CHILDREN.many)];
  console.log(`${CHILDREN.many} children against ${CHILDREN.few}, all at once, with five steps each and merged
  time per child (median of ${TEAM_RUNS}): ${compared(many.ms / CHILDREN.many, few.ms / CHILDREN.few, "ms", RATIO_MAX)}
  peak memory per child:        ${compared(many.mb / CHILDREN.many, few.mb / CHILDREN.few, "MB", RATIO_MAX)}
  All processes together peaked at ${many.mb.toFixed(0)} and ${few.mb.toFixed(0)} MB of PSS.`);
}

async function compareSessions(): Promise<void> {
  const [few, many] = [await measureSession(STEPS.few), await measureSession(STEPS.many)];
  console.log(`${STEPS.many} steps against ${STEPS.few}, with 2 KB of output each and a window of ${CONTEXT_TOKENS} tokens
  time per step:               ${compared(many.ms / STEPS.many, few.ms / STEPS.few, "ms", RATIO_MAX)}
  peak memory per step:        ${compared(many.treeMb / STEPS.many, few.treeMb / STEPS.few, "MB", RATIO_MAX)}
  peak PSS of all processes:   ${compared(many.treeMb, few.treeMb, "MB", RATIO_MAX)}
  peak RSS of the session's:   ${compared(many.ownMb, few.ownMb, "MB", RATIO_MAX)}
  Prunings and summaries: ${many.cuts}, against ${few.cuts}.`);
}

const [only] = process.argv.slice(2);
if (only !== undefined && only !== "children" && only !== "steps") {
  console.error("Usage: bin/bun bench/scale.ts [children | steps]");
  process.exit(2);
}
if (only !== "steps") await compareTeams();
if (only !== "children") await compareSessions();
