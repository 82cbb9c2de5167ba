/** The commands for checks, reviews, goals and workflows. */
import { Failure } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import { promptForGoal } from "../../protocol/calls.ts";
import type { WorkflowProgress } from "../../protocol/team.ts";
import { askLine, pick } from "../dialogs/dialogs.ts";
import { dim } from "../draw/style.ts";
import type { Ui } from "../ui.ts";
import type { CommandContext } from "./context.ts";
import { requireIdle } from "./sessions.ts";

/** Words, where quotes keep spaces. */
function wordsOf(text: string): string[] {
  const words = text.match(/(?:"[^"]*"|(?<=^|[\s=])'[^']*'|\S)+/g) ?? [];
  return words.map((word) => word.replace(/^([\w-]+=)?(["'])(.*)\2$/s, "$1$3"));
}

export async function changeChecks({ ui }: CommandContext, argument: string): Promise<void> {
  if (!["", "on", "off"].includes(argument)) throw new Failure("usage", "Use /checks, /checks off or /checks on.");
  const sessionId = await ui.session();
  if (argument) await ui.client.command("divisi/setChecks", { sessionId, enabled: argument === "on" });
  const { commands, detected, enabled } = (await ui.client.query("divisi/team", { sessionId })).checks;
  const text = !enabled
    ? "The checks are off, and work lands unchecked. /checks on brings them back."
    : commands.length === 0
      ? 'No checks were found. Name some with --check, or as "checks" in the settings.'
      : `Checks${detected ? ", detected" : ""}: ${commands.join("; ")}. /checks off skips them.`;
  ui.conversation.say(text, dim);
}

export async function changeGoal(
  { ui, turns }: Pick<CommandContext, "ui" | "turns">,
  argument: string,
  prompt?: string,
): Promise<void> {
  if (!argument) {
    const { goal } = ui.team ?? {};
    ui.conversation.say(
      goal
        ? `The goal: ${goal}\n/goal off ends it.`
        : "There is no goal. Set one with /goal CONDITION, or /goal $ COMMAND.",
      dim,
    );
    return;
  }
  const condition = ["off", "clear"].includes(argument) ? null : argument;
  await ui.client.command("divisi/setGoal", { sessionId: await ui.session(), condition });
  ui.conversation.say(
    condition ? "The goal is set. Work goes on until it is verified; /goal off ends it." : "The goal is withdrawn.",
    dim,
  );
  if (condition && !ui.team?.busy) await turns.send(prompt ?? promptForGoal(condition), true);
}

export async function review({ ui }: CommandContext, argument: string): Promise<void> {
  requireIdle(ui);
  await ui.client.command("divisi/review", { sessionId: await ui.session(), target: argument || undefined });
}

export async function changeReviewer({ ui }: CommandContext, argument: string): Promise<void> {
  const role = argument === "off" ? null : ["", "on"].includes(argument) ? "reviewer" : argument;
  await ui.client.command("divisi/setReviewer", { sessionId: await ui.session(), role });
  ui.conversation.say(
    role ? `From now on, ${role} reads every diff. /reviewer off ends that.` : "No reviewer is standing by now.",
    dim,
  );
}

function describeWorkflow({ name, status, steps }: WorkflowProgress): string {
  const rows = steps.map(({ id, status, items, done, failed }) => {
    const counts = items > 1 ? `, ${done} of ${items} done` : "";
    return `  ${id}: ${status}${counts}${failed.length > 0 ? `; failed: ${oneLine(failed.join(", "), 200)}` : ""}`;
  });
  return [`${name}: ${status}`, ...rows].join("\n");
}

/** Asks for whatever was not typed. */
async function launch(ui: Ui, sessionId: string, [typed, ...pairs]: string[]): Promise<void> {
  requireIdle(ui);
  const { workflows } = await ui.client.query("divisi/workflow/list", { sessionId });
  const choices = workflows.map(({ name, description = "", problem }) => ({
    value: name,
    label: name,
    aside: problem ? "broken" : oneLine(description, 50),
  }));
  const workflow = typed ?? (await pick(ui, { title: "Run a workflow", choices }));
  if (!workflow) return;
  const stray = pairs.find((pair) => !/^[\w-]+=/.test(pair));
  if (stray)
    throw new Failure("usage", `"${stray}" is not an input. Give each as NAME=VALUE, in quotes if it has spaces.`);
  const inputs = Object.fromEntries(pairs.map((pair) => pair.split(/=(.*)/s, 2)));
  for (const { name, description, default: usual } of workflows.find(({ name }) => name === workflow)?.inputs ?? []) {
    if (usual !== undefined || Object.hasOwn(inputs, name)) continue;
    inputs[name] = await askLine(ui, { title: `${workflow}: ${name}`, placeholder: oneLine(description ?? "", 70) });
    if (!inputs[name]) return;
  }
  await ui.client.command("divisi/workflow/run", { sessionId, workflow, inputs });
}

export async function workflow({ ui }: CommandContext, argument: string): Promise<void> {
  const words = wordsOf(argument);
  const [verb, item] = words;
  const sessionId = await ui.session();
  const latest = ui.team?.workflow;
  if (verb === "status" || (!verb && ui.team?.busy && latest)) {
    ui.conversation.say(latest ? describeWorkflow(latest) : "This session has run no workflow.", dim);
  } else if (verb === "pause") {
    await ui.client.command("divisi/workflow/pause", { sessionId });
    ui.conversation.say("It stops once the items under way are done. /workflow resume goes on.", dim);
  } else if (verb === "retry" && !item) throw new Failure("usage", "Name the item, as in /workflow retry apply-3.");
  else if (verb === "resume" || verb === "retry")
    await ui.client.command("divisi/workflow/resume", { sessionId, item });
  else await launch(ui, sessionId, verb === "run" ? words.slice(1) : words);
}
