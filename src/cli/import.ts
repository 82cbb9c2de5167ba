/** `divisi import`. */
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { EXIT, Failure } from "../base/errors.ts";
import { isWithin } from "../base/paths.ts";
import { plural } from "../base/text.ts";
import { readClaude } from "../extensions/import/claude.ts";
import { readCodex } from "../extensions/import/codex.ts";
import { readMuse } from "../extensions/import/muse.ts";
import { Planner, type Scope, type Step } from "../extensions/import/plan.ts";
import { mask, secretsIn } from "../policy/secrets.ts";
import { followLinks } from "../sandbox/view.ts";
import { editFile } from "../settings/edit.ts";
import { PROJECT_FILE, readBytes, userFileOf } from "../settings/files.ts";
import { loadSettings } from "../settings/load.ts";
import { parseSettings } from "../settings/parse.ts";
import type { Settings } from "../settings/schema.ts";
import { print, printJson, warn } from "./io.ts";
import { userFolders } from "./locate.ts";
import { projectRoot } from "./repository-at.ts";

const AGENTS = { claude: readClaude, codex: readCodex, muse: readMuse };
const MARKS = { add: "+", present: "=", skip: "-" };
const CHANGES_MAX = 2000;

type Agent = keyof typeof AGENTS;
type Files = Record<Scope, string>;

function settingsIn(file: string): Settings {
  const bytes = file ? readBytes(file) : undefined;
  return bytes ? parseSettings(file, bytes) : {};
}

function filesFor(root: string | undefined): Files {
  const project = root ? join(root, PROJECT_FILE) : "";
  // Otherwise a cloned repository could have its hooks written into the user's own settings.
  if (root && !isWithin(root, followLinks(project)))
    throw new Failure("usage", `${project} is a link that leads out of the project. Remove it, or import elsewhere.`);
  return { user: userFileOf(userFolders()), project };
}

function apply(steps: Step[], files: Files): void {
  for (const scope of ["user", "project"] as const) {
    const file = files[scope];
    const changes = steps.flatMap((step) => (step.scope === scope && step.change ? [step.change] : []));
    if (changes.length === 0) continue;
    // Servers bring their keys, from files that only the user could read.
    if (scope === "user") {
      fs.mkdirSync(dirname(file), { recursive: true });
      if (fs.existsSync(file)) fs.chmodSync(file, fs.statSync(file).mode & 0o700);
      else fs.writeFileSync(file, "{}\n", { mode: 0o600, flag: "wx" });
    }
    editFile(file, changes);
  }
}

function describe(steps: Step[], files: Files): string[] {
  const groups = Map.groupBy(steps, ({ file, scope }) => `${file} -> ${files[scope]}`);
  return [...groups].flatMap(([title, each]) => {
    const lines = Map.groupBy(each, ({ action, what, why }) => `  ${MARKS[action]} ${what}${why ? ` (${why})` : ""}`);
    return [title, ...[...lines].map(([line, { length }]) => (length > 1 ? `${line} ×${length}` : line)), ""];
  });
}

export async function importSettings(named: Agent[], flags: { apply?: boolean; json?: boolean }): Promise<number> {
  const folders = userFolders();
  const top = await projectRoot();
  // In a repository of dotfiles, the project's files are the user's.
  const root = top === followLinks(folders.home) ? undefined : top;
  const files = filesFor(root);
  const planner = new Planner({ user: settingsIn(files.user), project: settingsIn(files.project) });
  const secrets = secretsIn(process.env);
  const steps = [...new Set(named.length > 0 ? named : (Object.keys(AGENTS) as Agent[]))]
    .flatMap((agent) => planner.plan(AGENTS[agent]({ home: folders.home, env: process.env, root })))
    .map((step) => ({ ...step, what: mask(step.what, secrets) }));
  const count = (wanted: Step["action"]): number => steps.filter(({ action }) => action === wanted).length;
  const added = count("add");
  if (added > CHANGES_MAX)
    throw new Failure("usage", `There are over ${CHANGES_MAX} things to import. Name one agent, or remove some rules.`);
  if (flags.apply) apply(steps, files);
  if (flags.json) {
    const items = steps.map(({ action, what, why, file, scope }) => ({
      action,
      what,
      why,
      from: file,
      to: files[scope],
    }));
    printJson({ applied: flags.apply === true, items });
  } else if (steps.length === 0) print("No servers, rules or hooks of Claude Code, Codex or Muse Code were found.");
  else {
    const tally = `${plural(added, "item")} ${flags.apply ? "added" : "to add"} (+), ${count("present")} already there (=), ${count("skip")} skipped (-).`;
    const next = flags.apply || added === 0 ? "" : " Nothing was changed: add --apply to copy them.";
    print([...describe(steps, files), tally + next].join("\n"));
  }
  const isForProject = steps.some(({ scope, action }) => scope === "project" && action !== "skip");
  if (isForProject && (await loadSettings(folders, root, false)).trust !== "trusted")
    warn(`${files.project} applies, deny rules included, only once you trust this folder. Read it first.`);
  return EXIT.done;
}
