/** `divisi eval`: runs what is unfinished, and reports. */
import * as fs from "node:fs";
import { join, resolve } from "node:path";
import { version } from "../../../package.json";
import { EXIT, Failure, unlessMissing } from "../../base/errors.ts";
import { digest } from "../../base/hash.ts";
import type { Folders } from "../../base/paths.ts";
import { removeTree } from "../../base/remove.ts";
import { formatDuration, oneLine, plural } from "../../base/text.ts";
import { publish } from "../../eval/publish.ts";
import { makeReport, type Report } from "../../eval/report.ts";
import { type Plan, type Result, readPlan, type Trial, trialsOf, unfinished, writePlan } from "../../eval/results.ts";
import { runTrials } from "../../eval/run.ts";
import { hiddenPaths, openScratch, resultFolders } from "../../eval/scratch.ts";
import { renderTable } from "../../eval/table.ts";
import { digestTask } from "../../eval/task.ts";
import { SESSION_NAME } from "../../eval/trial.ts";
import { followLinks } from "../../sandbox/view.ts";
import { loadSettings } from "../../settings/load.ts";
import { madeFolder } from "../../workspace/project.ts";
import { log } from "../history/inspect.ts";
import { onInterrupt } from "../interrupt.ts";
import { columnsOf, inform, print, printJson, STDOUT, warn } from "../io.ts";
import { userFolders } from "../locate.ts";
import { atlasFolder } from "../session/atlas.ts";
import { type ConfigurationFlags, chooseConfigurations } from "./configurations.ts";
import { openConfines } from "./confines.ts";
import { findTasks, type TaskFlags } from "./tasks.ts";

const TRIALS_MAX = 100_000;

interface EvalFlags extends TaskFlags, ConfigurationFlags {
  repeat: number;
  jobs: number;
  out: string;
}

/** The folder is hidden from agents and written all over, so it must not be one that is used for anything else. */
function chooseOut(given: string): string {
  const out = followLinks(resolve(given));
  const stat = unlessMissing(() => fs.statSync(out));
  const isUnused = (): boolean => fs.readdirSync(out).every((name) => /^\.(divisi-|gitignore$)/.test(name));
  if (!stat || (stat.isDirectory() && (readPlan(out) || isUnused()))) return out;
  throw new Failure("usage", `${given} holds other things than results. Choose a new or empty folder with --out.`);
}

function describeResult({ task, configuration, repeat }: Trial, { status, error, ending, measures }: Result): string {
  const how = [measures && formatDuration(measures.ms), ending !== "completed" && ending].filter(Boolean).join(", ");
  const line = `${status.padEnd(9)} ${task}${repeat > 1 ? ` #${repeat}` : ""}, ${configuration}`;
  return error === undefined ? `${line} (${how})` : `${line}: ${oneLine(error, 400)}`;
}

function show(out: string, plan: Plan, json: boolean | undefined): Report {
  const report = makeReport(out, plan);
  const files = publish(out, report);
  if (json) printJson(report, 2);
  else print(renderTable(report, columnsOf(STDOUT)));
  inform(`\n${files.map((file) => `Wrote ${file}`).join("\n")}`);
  return report;
}

const forgetIndex = (folders: Folders, root: string): Promise<void> =>
  removeTree(atlasFolder(folders, digest(join(root, ".git"), 12)));

export async function runEval(given: string, flags: EvalFlags): Promise<number> {
  const folders = userFolders();
  const { source, all, tasks } = await findTasks(given, flags);
  const out = chooseOut(flags.out);
  const loaded = await loadSettings(folders, undefined, false);
  const own = [folders.config, folders.data, folders.state];
  const hidden = await hiddenPaths(folders, source, all, [...resultFolders(folders, out), ...own]);
  const configurations = chooseConfigurations(flags, loaded.settings, hidden);
  if (tasks.length * configurations.length * flags.repeat > TRIALS_MAX)
    throw new Failure("usage", `That makes over ${TRIALS_MAX} trials. Use --sample, or fewer repeats.`);
  const confines = await openConfines(folders, loaded, flags, hidden);
  const plan: Plan = {
    ...{ version: 1, app: version, source, sandbox: confines.sandbox.name },
    ...{ seconds: flags.timeout, repeats: flags.repeat },
    configurations: configurations.map(({ name, model, digest }) => ({ name, model, digest })),
    tasks: tasks.map((task) => ({ id: task.id, digest: digestTask(task) })),
  };
  const scratch = await openScratch(folders, out);
  const stop = new AbortController();
  const stopListening = onInterrupt(() => stop.abort());
  try {
    const trials = unfinished(out, plan);
    const total = trialsOf(plan).length;
    let done = total - trials.length;
    fs.writeFileSync(join(madeFolder(out), ".gitignore"), "*\n");
    writePlan(out, plan);
    inform(`${plural(trials.length, "trial")} to run${done > 0 ? `, and ${done} finished before` : ""}.`);
    await runTrials(
      {
        ...{ out, tasks, configurations, confines, scratch, jobs: flags.jobs, signal: stop.signal, warn },
        forget: (root) => forgetIndex(folders, root),
        onResult: (trial, result) =>
          inform(`[${String(++done).padStart(String(total).length)}/${total}] ${describeResult(trial, result)}`),
      },
      trials,
    );
    inform("");
    const left = show(out, plan, flags.json).trials.filter(({ status }) => status === "error" || status === "pending");
    if (left.length === 0) return EXIT.done;
    inform(`Give the same command again to run the ${plural(left.length, "trial")} without a result.`);
    return stop.signal.aborted ? EXIT.interrupted : EXIT.failed;
  } finally {
    await scratch.close();
    stopListening();
  }
}

export function reportOn(given: string, { json }: { json?: boolean }): number {
  const plan = readPlan(given);
  if (!plan) throw new Failure("usage", `${given} holds no run. Name the folder that divisi eval had as --out.`);
  show(resolve(given), plan, json);
  return EXIT.done;
}

export async function listTasks(given: string, flags: TaskFlags): Promise<number> {
  const { tasks } = await findTasks(given, flags);
  if (!flags.json) print(tasks.map(({ id }) => id).join("\n"));
  else
    printJson(
      tasks.map(({ id, prompt, setup, check, solution }) => ({
        ...{ id, prompt, setup, check: check?.command, expect: check?.expect?.source, checkSeconds: check?.seconds },
        editable: check?.rules.editable,
        protected: check?.rules.kept,
        hidden: check?.hidden.map(({ path }) => path),
        solution: solution.map(({ path }) => path),
      })),
      2,
    );
  return EXIT.done;
}

export function showTrial(folder: string, flags: Parameters<typeof log>[1]): number {
  if (!fs.existsSync(join(folder, "divisi/sessions")))
    throw new Failure("usage", `${folder} holds no session. Name a trial's folder, as in trials/CONFIGURATION/TASK/1.`);
  process.env.XDG_DATA_HOME = resolve(folder);
  return log(SESSION_NAME, flags);
}
