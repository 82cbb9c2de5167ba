/** The commands that run workflows. */
import { statSync } from "node:fs";
import { EXIT, Failure, messageOf } from "../../base/errors.ts";
import { tryLock } from "../../base/lock.ts";
import { lockPathOf, requireName } from "../../host/catalog.ts";
import { resumption } from "../../host/workflows.ts";
import { isGoing } from "../../log/run.ts";
import { listWorkflows } from "../../team/files/catalog.ts";
import { bindInputs } from "../../team/files/workflow.ts";
import { parseInputs } from "../../team/workflow/launch.ts";
import { print } from "../io.ts";
import { userFolders, workflowSessionNamed } from "../locate.ts";
import type { Flags } from "../session/configure.ts";
import { postLetter } from "../session/mailbox.ts";
import { isInBackground } from "../session/open.ts";
import { readStored } from "../session/stored.ts";
import { runTurn } from "../turn.ts";
import { openShelves } from "./inspect.ts";

const INPUT_BYTES_MAX = 100_000;
const NEEDS = { model: true, commands: true };

interface RunFlags extends Flags {
  input?: string[];
  inputFile?: string[];
  dryRun?: boolean;
  name?: string;
  json?: boolean;
}

/** Of a long file, such as a CI log, the end is kept. */
async function readInput(name: string, path: string): Promise<[string, string]> {
  try {
    const skipped = Math.max(0, statSync(path).size - INPUT_BYTES_MAX);
    const text = await (skipped > 0 ? Bun.file(path).slice(skipped) : Bun.file(path)).text();
    return [name, skipped > 0 ? `[The first ${skipped} bytes are left out.]\n${text}` : text];
  } catch (error) {
    throw new Failure("usage", `The input ${name} cannot be read from ${path} (${messageOf(error)}). Check the path.`);
  }
}

export async function runWorkflow(wanted: string, pairs: string[], flags: RunFlags): Promise<number> {
  const fromFiles = Object.entries(parseInputs(flags.inputFile ?? [])).map(([name, path]) => readInput(name, path));
  const inputs = {
    ...parseInputs([...pairs, ...(flags.input ?? [])]),
    ...Object.fromEntries(await Promise.all(fromFiles)),
  };
  // Read here too, so that a faulty one leaves no session behind.
  const { shelves, read } = await openShelves(flags, flags.dryRun);
  const workflow = await read(wanted);
  const bound = bindInputs(workflow, inputs);
  if (flags.dryRun) return (await import("./plan.ts")).showPlan(workflow, bound, flags);
  // In the user's own workflows, an earlier step may make the symbol that a later one looks up.
  const isShipped = listWorkflows(shelves).some(({ name, origin }) => name === wanted && origin === "shipped");
  if (isShipped && workflow.steps.some(({ forEach }) => forEach?.clusters)) {
    const code = await (await import("./plan.ts")).checkClusters(workflow, bound, flags);
    if (code !== EXIT.done) return code;
  }
  return runTurn({
    name: flags.name === undefined ? undefined : requireName(flags.name),
    json: flags.json,
    flags,
    needs: NEEDS,
    begin: (client, sessionId) => client.command("divisi/workflow/run", { sessionId, workflow: wanted, inputs }),
  });
}

function isInUse(id: string): boolean {
  const lock = tryLock(lockPathOf(userFolders(), id), 300);
  lock?.release();
  return !lock;
}

export async function pauseWorkflow(wanted: string | undefined): Promise<number> {
  const id = workflowSessionNamed(wanted);
  const { run } = readStored(userFolders(), id, () => {}).state;
  if (!run || !isGoing(run) || !isInUse(id))
    throw new Failure("usage", `Session ${id} is not running a workflow. See divisi workflow status.`);
  const resume = `divisi workflow resume ${id}${(await isInBackground(userFolders(), id)) ? " --detach" : ""}`;
  await postLetter(id, { method: "divisi/workflow/pause" });
  print(`${run.name} will stop once the items under way are done. Go on with: ${resume}`);
  return EXIT.done;
}

export async function resumeWorkflow(
  wanted: string | undefined,
  given: string | undefined,
  flags: RunFlags,
): Promise<number> {
  const id = workflowSessionNamed(wanted);
  const { item } = resumption(readStored(userFolders(), id, () => {}).state, given);
  if (item !== undefined && isInUse(id)) {
    await postLetter(id, { method: "divisi/workflow/resume", item });
    print(`${item} is being tried again, by the Divisi that is running session ${id}.`);
    return EXIT.done;
  }
  return runTurn({
    id,
    json: flags.json,
    flags,
    needs: NEEDS,
    isFinishing: true,
    begin: (client, sessionId) => client.command("divisi/workflow/resume", { sessionId, item }),
  });
}
