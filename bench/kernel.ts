/**
 * A child from the pool against `git worktree add`, and a shell step against one in a small repository. Linux only.
 * Usage: bin/bun bench/kernel.ts DIR [--home FOLDER] [--index] [--adds COUNT]
 * DIR is a git repository of the Linux kernel with everything committed, and its files are left as they are.
 * --home keeps the scratch home there, so that the next run finds the pool, the snapshots and the index.
 * --index finishes the atlas first, which takes minutes. --adds is how often `git worktree add` is timed.
 */
import assert from "node:assert/strict";
import * as fs from "node:fs";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import type { Reply } from "../test/support/model-server.ts";
import { askerOf, bash, spawn, together, wait } from "../test/support/script.ts";
import { World } from "../test/support/world.ts";
import { atlasWorkersOf, cpuMs, readProc } from "./processes.ts";
import {
  compared,
  lastResult,
  launch,
  median,
  SMALL_PROJECT,
  type TimedRequest,
  timedModel,
  verifyLog,
} from "./support.ts";

const CHILDREN = 5;
const STEPS = 31;
const PAUSE_MS = 150;
/** The atlas starts 1.5 seconds after the first request. */
const ATLAS_START_MS = 2000;
const ATLAS_WATCH_MS = 300;
/** An idle worker still collects its garbage. */
const ATLAS_IDLE_CPU_MS_MAX = 30;
const CHILD_RATIO_MAX = 1 / 20;
const STEP_RATIO_MAX = 3;

/** It yields the model's replies, and gets back the request that follows each. */
type Dialogue<Result> = AsyncGenerator<Reply, Result, TimedRequest>;

interface Child {
  requestMs: number;
  commandMs: number;
}

interface Figures {
  firstChild: Child;
  children: Child[];
  stepMs: number;
  pausedStepMs: number;
  /** The phases at whose end the atlas was at work. */
  indexing: string[];
}

function timeWorktreeAdd(world: World): number {
  const folder = join(world.root, "added");
  const began = performance.now();
  world.git("worktree", "add", "--quiet", "--detach", folder);
  const ms = performance.now() - began;
  world.git("worktree", "remove", "--force", folder);
  return ms;
}

async function isIndexing(pid: number): Promise<boolean> {
  const before = new Map(atlasWorkersOf(pid).map((worker) => [worker, cpuMs(worker)]));
  await Bun.sleep(ATLAS_WATCH_MS);
  // Workers have a low priority, so on a busy machine one may be runnable and get no time.
  return atlasWorkersOf(pid).some(
    (worker) =>
      cpuMs(worker) - (before.get(worker) ?? 0) > ATLAS_IDLE_CPU_MS_MAX ||
      /^State:\s+R/m.test(readProc(`${worker}/status`)),
  );
}

/** Its first command reads the file that the child before it changed, and changes another. The last counts them all. */
async function* child(world: World, number: number, paths: string[]): Dialogue<Child> {
  const [name, path = "", changed] = [`child${number}`, paths.at(-1 - number), paths.at(-2 - number)];
  const first = yield together(spawn(name), wait(name));
  assert.equal(askerOf(first), name, lastResult(first));
  const second = yield bash(`echo "bytes=$(wc -c < '${path}')."; echo >> '${changed}'`);
  assert(lastResult(second).includes(`bytes=${fs.statSync(world.path(path)).size}.`), lastResult(second));
  if (number === CHILDREN) {
    const counted = yield bash('echo "files=$(git ls-files | wc -l) missing=$(git ls-files --deleted | wc -l)."');
    assert(lastResult(counted).includes(`files=${paths.length} missing=0.`), lastResult(counted));
  }
  assert.equal(askerOf(yield { text: "Done." }), "lead");
  return { requestMs: first.sinceReplyMs, commandMs: first.sinceReplyMs + second.sinceReplyMs };
}

async function* steps(pauseMs: number): Dialogue<number> {
  const times: number[] = [];
  for (let step = 0; step < STEPS; step++) {
    if (pauseMs > 0) await Bun.sleep(pauseMs);
    const next = yield bash(`echo "step $((${step} + 1))."`);
    assert(lastResult(next).includes(`step ${step + 1}.`), lastResult(next));
    times.push(next.sinceReplyMs);
  }
  return median(times);
}

async function* session(world: World, paths: string[], pid: () => number): Dialogue<Figures> {
  const indexing: string[] = [];
  const endPhase = async (phase: string): Promise<void> => {
    if (await isIndexing(pid())) indexing.push(phase);
  };
  await Bun.sleep(ATLAS_START_MS);
  const firstChild = yield* child(world, 0, paths);
  const children: Child[] = [];
  for (let count = 1; count <= CHILDREN; count++) children.push(yield* child(world, count, paths));
  await endPhase("the children");
  const stepMs = yield* steps(0);
  await endPhase("the steps back to back");
  const pausedStepMs = yield* steps(PAUSE_MS);
  await endPhase("the steps with pauses");
  return { firstChild, children, stepMs, pausedStepMs, indexing };
}

async function measure(world: World): Promise<Figures & { files: number }> {
  const paths = world.git("ls-files", "-z").split("\0").filter(Boolean);
  const status = (): string => world.git("--no-optional-locks", "status", "--porcelain");
  assert.equal(status(), "", `Commit or remove the changes in ${world.repo} first.`);
  const dialogue = session(world, paths, () => run.pid);
  let figures: Figures | undefined;
  let fault: Error | undefined;
  timedModel(world, async (request) => {
    const { done, value } = await dialogue.next(request).catch((error) => {
      fault ??= error;
      throw error;
    });
    if (!done) return value;
    figures ??= value;
    return { text: "Done." };
  });
  const branches = world.branches();
  const run = launch(world, "exec", "--no-checks", "Measure.");
  await run.output;
  for (const made of world.branches()) if (!branches.includes(made)) world.git("branch", "-D", made);
  assert(figures, fault ?? "The session ended before its script did.");
  assert.equal((await verifyLog(world))("child.finished"), CHILDREN + 1);
  assert.equal(status(), "");
  return { ...figures, files: paths.length };
}

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: { home: { type: "string" }, index: { type: "boolean" }, adds: { type: "string", default: "3" } },
});
const [folder] = positionals;
if (!folder || !(Number(flags.adds) >= 1)) {
  console.error("Usage: bin/bun bench/kernel.ts DIR [--home FOLDER] [--index] [--adds COUNT]");
  process.exit(2);
}

const [large, small] = [new World(), new World(SMALL_PROJECT)];
try {
  large.repo = fs.realpathSync(folder);
  if (flags.home) {
    fs.mkdirSync(flags.home, { recursive: true });
    large.env.HOME = resolve(flags.home);
  }
  if (flags.index) await launch(large, "index").output;
  const [base, kernel] = [await measure(small), await measure(large)];
  // Last, because the disk is busy with these files for some time afterwards.
  const addMs = median(Array.from({ length: Number(flags.adds) }, () => timeWorktreeAdd(large)));
  const childAgainstAdd = (key: keyof Child): string =>
    compared(median(kernel.children.map((each) => each[key])), addMs, "ms", CHILD_RATIO_MAX);
  console.log(`A child from the pool against git worktree add, with ${kernel.files} files (median of ${CHILDREN})
  until its first request:         ${childAgainstAdd("requestMs")}
  until its first command has run: ${childAgainstAdd("commandMs")}
  The session's first child, which is left out, took ${kernel.firstChild.requestMs.toFixed(0)} and ${kernel.firstChild.commandMs.toFixed(0)} ms.
A shell step that changes nothing, against one with ${base.files} files (median of ${STEPS})
  back to back:            ${compared(kernel.stepMs, base.stepMs, "ms", STEP_RATIO_MAX)}
  after a pause of ${PAUSE_MS} ms: ${compared(kernel.pausedStepMs, base.pausedStepMs, "ms", STEP_RATIO_MAX)}
The atlas was ${kernel.indexing.length > 0 ? `still indexing after ${kernel.indexing.join(", ")}` : "not indexing"}.`);
} finally {
  await Promise.all([large.destroy(), small.destroy()]);
}
