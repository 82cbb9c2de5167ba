/** Finds the tasks that a command line names, in any of the three layouts. */
import * as fs from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { Failure } from "../../base/errors.ts";
import { fitsWildcard } from "../../base/glob.ts";
import { digest } from "../../base/hash.ts";
import { listOf } from "../../base/text.ts";
import { isExercise, readExercise } from "../../eval/polyglot.ts";
import { readInstances } from "../../eval/swebench.ts";
import type { Task } from "../../eval/task.ts";
import { readTaskFile } from "./task-file.ts";

const TASK_FILE = /^task\.ya?ml$/i;
const DEPTH_MAX = 6;
const FOLDERS_MAX = 50_000;

export interface TaskFlags {
  only?: string[];
  skip?: string[];
  sample?: number;
  repos?: string;
  json?: boolean;
}

async function tasksUnder(top: string): Promise<Task[]> {
  const tasks: Task[] = [];
  const queue = [{ folder: top, depth: 0 }];
  for (const { folder, depth } of queue) {
    const names = fs.readdirSync(folder).sort();
    const file = names.find((name) => TASK_FILE.test(name));
    if (file) tasks.push(await readTaskFile(join(folder, file), relative(top, folder) || basename(top)));
    else if (isExercise(folder)) tasks.push(readExercise(fs.realpathSync(folder)));
    else if (depth < DEPTH_MAX)
      for (const name of names.filter((each) => !/^\.|^node_modules$/.test(each)))
        if (fs.statSync(join(folder, name), { throwIfNoEntry: false })?.isDirectory())
          queue.push({ folder: join(folder, name), depth: depth + 1 });
    if (queue.length > FOLDERS_MAX)
      throw new Failure("usage", `${top} holds over ${FOLDERS_MAX} folders. Name the one that the tasks are in.`);
  }
  return tasks;
}

async function readTasks(source: string, { repos }: TaskFlags): Promise<Task[]> {
  if (fs.statSync(source).isDirectory()) return tasksUnder(source);
  if (/\.ya?ml$/i.test(source)) return [await readTaskFile(source, basename(dirname(source)))];
  return readInstances(source, resolve(repos ?? join(dirname(source), "repos")));
}

function choose(all: Task[], { only, skip = [], sample }: TaskFlags): Task[] {
  const fits = ({ id }: Task, pattern: string): boolean =>
    fitsWildcard(pattern, id) || fitsWildcard(join(pattern, "*"), id);
  const idle = [...(only ?? []), ...skip].find((pattern) => !all.some((task) => fits(task, pattern)));
  if (idle !== undefined) {
    const names = all.map(({ id }) => id);
    throw new Failure("usage", `No task's name fits "${idle}". There are: ${listOf(names, 8)}.`);
  }
  const kept = all.filter(
    (task) => (only?.some((pattern) => fits(task, pattern)) ?? true) && !skip.some((pattern) => fits(task, pattern)),
  );
  if (kept.length === 0) throw new Failure("usage", "--skip leaves no task to run. Skip fewer.");
  // By hash, so that a sample is spread over the set and a larger one contains a smaller.
  const drawn = new Set(
    kept
      .map(({ id }) => digest(id))
      .sort()
      .slice(0, sample),
  );
  return kept.filter(({ id }) => drawn.has(digest(id)));
}

/** `all` has those that were not chosen too, since they may give a chosen one away. */
export async function findTasks(
  given: string,
  flags: TaskFlags,
): Promise<{ source: string; all: Task[]; tasks: Task[] }> {
  const source = resolve(given);
  if (!fs.existsSync(source))
    throw new Failure("usage", `${given} does not exist. Name a folder of tasks, or see divisi eval --help.`);
  const all = await readTasks(source, flags);
  if (all.length === 0)
    throw new Failure(
      "usage",
      `${given} holds no tasks. A task is a folder with task.yaml, a polyglot exercise, or a line in a file of SWE-bench instances.`,
    );
  const repeated = [...Map.groupBy(all, ({ id }) => id)].find(([, same]) => same.length > 1);
  if (repeated) throw new Failure("usage", `${given} has two tasks named ${repeated[0]}. Remove one.`);
  return { source, all, tasks: choose(all, flags) };
}
