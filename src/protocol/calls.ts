import { objectOf, tryJson } from "../base/json.ts";
import { sectionsIn } from "../base/patch-format.ts";
import type { WorkflowProgress } from "./team.ts";

const TELLING_ARGUMENTS = [
  "command",
  "pattern",
  "path",
  "glob",
  "name",
  "names",
  "message",
  "question",
  "query",
  "uri",
  "url",
  "workflow",
  "add",
  "remove",
];

/** A tool call's arguments, or nothing if the model did not write a JSON object. */
export function argumentsOf(input: string | undefined): Record<string, unknown> {
  return objectOf(tryJson(input ?? ""));
}

/** What a call is about, in a few words: its command, path or the like. */
export function subjectOf(input: string | undefined): string {
  const args = argumentsOf(input);
  const files = sectionsIn(args.input).map(({ path, moveTo }) => (moveTo ? `${path} → ${moveTo}` : path));
  if (files.length > 0) return [...new Set(files)].join(", ");
  if (typeof args.stop === "number" && args.stop > 0) return `stop ${args.stop}`;
  if (typeof args.job === "number" && args.job > 0) return `${args.job}${args.input ? ` < ${args.input}` : ""}`;
  return TELLING_ARGUMENTS.flatMap((key) => args[key] || [])
    .filter((value) => typeof value === "string")
    .join(" ");
}

/** What a client sends when the user gives a goal and no prompt. */
export function promptForGoal(condition: string): string {
  return `Reach this goal: ${condition.trim().replace(/^\$\s+(.+)$/s, "`$1` succeeds")}`;
}

/** The steps that are under way, in a few words. Empty once the workflow is over. */
export function describeProgress(workflow: WorkflowProgress | null): string {
  if (workflow?.status !== "running" && workflow?.status !== "pausing") return "";
  const steps = workflow.steps
    .filter(({ status }) => status === "running")
    .map(
      ({ id, items, done, failed }) =>
        `${id}${items > 1 ? ` ${done}/${items}` : ""}${failed.length > 0 ? `, ${failed.length} failed` : ""}`,
    );
  return `${workflow.name}${workflow.status === "pausing" ? " (pausing)" : ""}: ${steps.join("; ")}`;
}
