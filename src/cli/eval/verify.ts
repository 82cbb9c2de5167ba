/** `divisi eval verify`: tests the tasks themselves, with no model. */
import { EXIT, messageOf } from "../../base/errors.ts";
import { tail } from "../../base/text.ts";
import { type Bench, checkFiles } from "../../eval/grade.ts";
import { inParallel } from "../../eval/run.ts";
import { hiddenPaths, openScratch, type Scratch } from "../../eval/scratch.ts";
import { isAccepted } from "../../eval/test-paths.ts";
import { loadSettings } from "../../settings/load.ts";
import { onInterrupt } from "../interrupt.ts";
import { print, printJson } from "../io.ts";
import { userFolders } from "../locate.ts";
import { type ConfineFlags, openConfines } from "./confines.ts";
import { findTasks, type TaskFlags } from "./tasks.ts";

const SHOWN_CHARS = 1500;

interface Finding {
  status: "sound" | "unproven" | "broken";
  text: string;
}

async function verify(bench: Bench, scratch: Scratch): Promise<Finding> {
  const { check, solution } = bench.task;
  if (!check) return { status: "unproven", text: "It has no check that Divisi can run." };
  const untouched = await scratch.use((work) => checkFiles(bench, check, work, []));
  if (untouched.passed) return { status: "broken", text: "It passes with no change. Leave it out with --skip." };
  if (solution.length === 0) return { status: "unproven", text: "It fails untouched, and has no reference solution." };
  // An agent's changes to the other files would be dropped too.
  const allowed = solution.filter(({ path }) => isAccepted(check.rules, path));
  const { passed, output } = await scratch.use((work) => checkFiles(bench, check, work, allowed));
  if (passed) return { status: "sound", text: "It fails untouched, and passes with its solution." };
  const dropped = solution.find((file) => !allowed.includes(file));
  const hint = dropped ? ` ${dropped.path} was left out, as it is not editable.` : "";
  return { status: "broken", text: `Its solution fails.${hint}\n${tail(output, SHOWN_CHARS).trim()}` };
}

export async function verifyTasks(given: string, flags: TaskFlags & ConfineFlags & { jobs: number }): Promise<number> {
  const folders = userFolders();
  const { source, all, tasks } = await findTasks(given, flags);
  const hidden = await hiddenPaths(folders, source, all, []);
  const confines = await openConfines(folders, await loadSettings(folders, undefined, false), flags, hidden);
  const scratch = await openScratch(folders, source);
  const stop = new AbortController();
  const { signal } = stop;
  const stopListening = onInterrupt(() => stop.abort());
  const findings = new Map<string, Finding>();
  try {
    await inParallel(tasks, { jobs: flags.jobs, signal }, async (task) => {
      const finding = await verify({ task, confines, signal }, scratch).catch(
        (error): Finding => ({ status: "broken", text: messageOf(error) }),
      );
      if (signal.aborted) return;
      findings.set(task.id, finding);
      if (!flags.json) print(`${finding.status.padEnd(8)} ${task.id}: ${finding.text.replaceAll("\n", "\n    ")}`);
    });
  } finally {
    await scratch.close();
    stopListening();
  }
  if (signal.aborted) return EXIT.interrupted;
  if (flags.json)
    printJson(
      tasks.map(({ id }) => ({ id, ...findings.get(id) })),
      2,
    );
  return [...findings.values()].some(({ status }) => status === "broken") ? EXIT.failed : EXIT.done;
}
