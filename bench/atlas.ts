/**
 * The atlas at scale: building, warm questions against one ripgrep pass, and an edit against `git status`.
 * Usage: bin/bun bench/atlas.ts REPOSITORY FILE_TO_EDIT SYMBOL QUESTION
 * It builds with dist/divisi, under the HOME that it is given. The file is edited and put back. Linux only.
 */
import * as fs from "node:fs";
import { join } from "node:path";
import { rgPath } from "@vscode/ripgrep";
import { withAtlas } from "../src/cli/atlas/open.ts";

const DIVISI = join(import.meta.dir, "../dist/divisi");
const TICKS_PER_SECOND = 100;
const [repository = "", edited = "", symbol = "", question = ""] = process.argv.slice(2);
process.chdir(repository);

const run = (...command: string[]): string => Bun.spawnSync(command, { stderr: "ignore" }).stdout.toString();

async function median(work: (round: number) => unknown, rounds = 7): Promise<number> {
  const times: number[] = [];
  for (let round = 0; round <= rounds; round++) {
    const began = performance.now();
    await work(round);
    // The first warms up.
    if (round > 0) times.push(performance.now() - began);
  }
  return Math.round(times.sort((a, b) => a - b)[rounds >> 1] ?? 0);
}

function residentBytes(pid: number): number {
  try {
    const own = Number(/VmRSS:\s+(\d+)/.exec(fs.readFileSync(`/proc/${pid}/status`, "utf8"))?.[1] ?? 0) * 1024;
    const children = fs
      .readdirSync(`/proc/${pid}/task`)
      .flatMap((task) => fs.readFileSync(`/proc/${pid}/task/${task}/children`, "utf8").split(" ").filter(Boolean));
    return children.reduce((sum, child) => sum + residentBytes(Number(child)), own);
  } catch {
    return 0;
  }
}

/** Of every process that this one has waited for, and all of theirs. */
function childSeconds(): number {
  const [user, system] = fs.readFileSync("/proc/self/stat", "utf8").split(") ")[1]?.split(" ").slice(13, 15) ?? [];
  return (Number(user) + Number(system)) / TICKS_PER_SECOND;
}

async function measureBuild(): Promise<void> {
  const before = childSeconds();
  const build = Bun.spawn([DIVISI, "index", "--rebuild", "--json"], { stderr: "ignore" });
  let peak = 0;
  const watching = setInterval(() => {
    peak = Math.max(peak, residentBytes(build.pid));
  }, 200);
  const built = JSON.parse(await build.stdout.text());
  await build.exited;
  clearInterval(watching);
  const cpuSeconds = childSeconds() - before;
  console.log({
    ...built,
    cpuSeconds,
    linesPerCpuSecond: Math.round(built.lines / cpuSeconds),
    peakMb: Math.round(peak / 1e6),
  });
}

await measureBuild();
const ms: Record<string, number> = {
  ripgrep: await median(() => run(rgPath, "-c", symbol, ".")),
  gitStatus: await median(() => run("git", "status", "--short")),
  findCommand: await median(() => run(DIVISI, "find", question), 3),
};
await withAtlas({}, async ({ service, asking, snapshot }) => {
  ms.find = await median(() => service.find(asking, question, 10));
  ms.findSymbol = await median(() => service.find(asking, symbol, 10));
  const targets = { outline: edited, symbol, impact: edited, split: symbol, map: question, pack: question } as const;
  for (const [ask, target] of Object.entries(targets) as [keyof typeof targets, string][])
    ms[ask] = await median(() => service.answer(asking, { ask, targets: [target], charsMax: 12_000 }));
  const original = fs.readFileSync(edited, "utf8");
  try {
    ms.edit = await median(async (round) => {
      fs.writeFileSync(edited, `${original}\n// ${Date.now()} ${round}\n`);
      await service.build({ ...asking, tree: await snapshot() });
    });
  } finally {
    fs.writeFileSync(edited, original);
  }
});
console.log(ms, { residentMb: Math.round(process.memoryUsage.rss() / 1e6) });
