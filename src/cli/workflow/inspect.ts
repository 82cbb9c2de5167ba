/** The commands that look at workflows and run nothing. */
import { resolve } from "node:path";
import type { Services } from "../../agent/effect.ts";
import { EXIT, Failure } from "../../base/errors.ts";
import { oneLine, plural } from "../../base/text.ts";
import { progressOf } from "../../host/server/view/workflow.ts";
import type { Workflow } from "../../log/job-schema.ts";
import { loadSettings } from "../../settings/load.ts";
import { policyOf } from "../../settings/policy.ts";
import { loadRoles } from "../../team/files/roles.ts";
import { workflowJsonSchema } from "../../team/files/workflow-schema.ts";
import type { Roles } from "../../team/personas.ts";
import { describeWorkflows, findSource, readWorkflow } from "../../team/workflow/launch.ts";
import { describeRun } from "../../team/workflow/report.ts";
import { inform, print, printJson, warn } from "../io.ts";
import { userFolders, workflowSessionNamed } from "../locate.ts";
import { repositoryAt } from "../repository-at.ts";
import { readStored } from "../session/stored.ts";

interface InspectFlags {
  trustWorkspace?: boolean;
  json?: boolean;
}

interface Shelves {
  shelves: Services["shelves"];
  roles: Roles;
  read(wanted: string): Promise<Workflow>;
}

/** Outside a repository there are still the user's own and the shipped ones. */
export async function openShelves({ trustWorkspace = false }: InspectFlags, warns = false): Promise<Shelves> {
  const folders = userFolders();
  const root = (await repositoryAt(process.cwd()).catch(() => undefined))?.root ?? process.cwd();
  const { layers, trust } = await loadSettings(folders, root, trustWorkspace);
  const shelves = { root, config: folders.config, isTrusted: trust === "trusted" };
  const roles = await loadRoles(shelves);
  if (warns) [...roles.warnings, ...roles.broken.map(({ problem }) => problem)].forEach(warn);
  const grants = policyOf(layers, () => false).grants.map(({ name }) => name);
  return {
    shelves,
    roles,
    read: async (wanted) => readWorkflow(findSource(shelves, wanted, resolve(wanted)), roles, grants),
  };
}

export async function listWorkflows(flags: InspectFlags): Promise<number> {
  const { shelves, roles } = await openShelves(flags, true);
  const listings = await describeWorkflows(shelves, roles);
  if (flags.json) printJson(listings, 2);
  for (const { name, file, description = "", inputs, problem } of flags.json ? [] : listings) {
    const usage = inputs.map((input) => (input.default === undefined ? `${input.name}=…` : `[${input.name}=…]`));
    print(`${[name, ...usage].join(" ")}${file.startsWith("shipped/") ? "" : `  (${file})`}`);
    print(`  ${problem ? `Broken: ${oneLine(problem, 300)}` : oneLine(description, 300)}`);
  }
  return EXIT.done;
}

export async function checkWorkflows(names: string[], flags: InspectFlags): Promise<number> {
  const { read } = await openShelves(flags, true);
  let code: number = EXIT.done;
  for (const wanted of names) {
    try {
      print(`${wanted} is sound: ${plural((await read(wanted)).steps.length, "step")}.`);
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      inform(`divisi: ${error.message}`);
      code = EXIT.usage;
    }
  }
  return code;
}

export function printSchema(): number {
  printJson(workflowJsonSchema(), 2);
  return EXIT.done;
}

export function showStatus(wanted: string | undefined, { json }: InspectFlags): number {
  const id = workflowSessionNamed(wanted);
  const { run } = readStored(userFolders(), id, warn).state;
  if (!run)
    throw new Failure(
      "usage",
      `Session ${id} has run no workflow, or was rewound to before it. Name another from divisi sessions.`,
    );
  if (json) printJson(progressOf(run), 2);
  else print(describeRun(run, run.status));
  return EXIT.done;
}
