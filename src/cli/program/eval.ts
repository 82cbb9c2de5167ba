/** The commands that measure models and settings on a set of tasks. */

import { type Command, InvalidArgumentError, Option } from "commander";
import { withHostFlag } from "./access.ts";
import { withOfflineFlag } from "./offline-flag.ts";
import type { Run } from "./run.ts";

const MODES = ["auto", "solo", "fan-out"];
const EXAMPLES = `
Examples:
  divisi eval tasks/ --model anthropic/claude-sonnet-5-5 --model compat/local --repeat 3
  divisi eval tasks/ --mode solo --mode fan-out
  divisi eval polyglot-benchmark/ --only 'go/*' --sample 10
  divisi eval swe-bench.jsonl --repos clones/
  divisi eval verify tasks/              test the tasks themselves, with no model

Give the same command again to go on after a kill or an outage. divisi eval run --help has the flags.`;

function upTo(most: number): (value: string) => number {
  return (value) => {
    if (/^\d+$/.test(value) && Number(value) >= 1 && Number(value) <= most) return Number(value);
    throw new InvalidArgumentError(`Give a whole number from 1 to ${most}.`);
  };
}

function filled(value: string): string {
  if (value.trim()) return value;
  throw new InvalidArgumentError("It is empty.");
}

const collect = (value: string, earlier: string[] = []): string[] => [...new Set([...earlier, filled(value)])];

function addMode(value: string, earlier?: string[]): string[] {
  if (MODES.includes(value)) return collect(value, earlier);
  throw new InvalidArgumentError(`Give one of: ${MODES.join(", ")}.`);
}

function withTasks(command: Command): Command {
  return command
    .argument("<tasks>", "a folder of tasks or polyglot exercises, or a file of SWE-bench instances")
    .option("--only <pattern>", "the tasks whose names fit, as in 'python/*' (repeatable)", collect)
    .option("--skip <pattern>", "leave these out (repeatable)", collect)
    .option("--sample <n>", "this many of them, the same each time", upTo(1e6))
    .option("--repos <folder>", "for SWE-bench: where its projects are cloned, as OWNER__NAME", filled)
    .option("--json", "print JSON");
}

function withRunning(command: Command): Command {
  withHostFlag(withTasks(command))
    .addOption(new Option("-j, --jobs <n>", "how many run at once").argParser(upTo(64)).default(2))
    .option("--no-sandbox", "run everything with all of your own access, and hide nothing for certain");
  return withOfflineFlag(command);
}

export function addEvalCommands(program: Command, run: Run): void {
  const group = program.command("eval").description("measure models and settings on tasks with hidden checks");
  const load = (): Promise<typeof import("../eval/eval.ts")> => import("../eval/eval.ts");
  group.addHelpText("after", EXAMPLES);
  withRunning(group.command("run", { isDefault: true }).description("run the trials that are not finished, and report"))
    .option("--model <provider/id>", "a model to try (repeatable; default: your own)", collect)
    .option("--base-url <url>", "send model requests to this address", filled)
    .option("--mode <mode>", "auto, solo or fan-out (repeatable; default: auto)", addMode)
    .option("--effort <level>", "a reasoning effort to try (repeatable)", collect)
    .option("--settings <file>", "a settings file to try (repeatable)", collect)
    .addOption(new Option("--repeat <n>", "trials of each task").argParser(upTo(100)).default(1))
    .addOption(new Option("--timeout <seconds>", "an agent's time for a trial").argParser(upTo(86_400)).default(1800))
    .addOption(new Option("--out <folder>", "where results are kept").argParser(filled).default("eval-results"))
    .addHelpText("after", EXAMPLES)
    .action((tasks, flags) => run(async () => (await load()).runEval(tasks, flags)));
  withTasks(group.command("list").description("show the tasks that would be run")).action((tasks, flags) =>
    run(async () => (await load()).listTasks(tasks, flags)),
  );
  withRunning(
    group.command("verify").description("check that each task fails untouched and passes with its solution"),
  ).action((tasks, flags) => run(async () => (await import("../eval/verify.ts")).verifyTasks(tasks, flags)));
  group
    .command("report")
    .description("report on a run again, even while it goes on")
    .argument("[folder]", "its --out", "eval-results")
    .option("--json", "print JSON")
    .action((out, flags) => run(async () => (await load()).reportOn(out, flags)));
  group
    .command("log")
    .description("print the events of one trial")
    .argument("<folder>", "the trial's folder, under trials/ in the results")
    .option("--agent <name>", "only this agent's")
    .option("--full", "whole texts, and not their first lines")
    .option("--json", "print one event per line")
    .action((folder, flags) => run(async () => (await load()).showTrial(folder, flags)));
}
