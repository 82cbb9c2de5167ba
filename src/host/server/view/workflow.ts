/** A workflow in the protocol's shapes. */
import { type Item, type Run, statusOf } from "../../../log/run.ts";
import type { WorkflowProgress, WorkflowResult } from "../../../protocol/team.ts";
import { resultsOf } from "../../../team/workflow/report.ts";

export function progressOf({ name, status, steps }: Run): WorkflowProgress {
  return {
    name,
    status,
    steps: steps.map((each) => {
      const named = (wanted: Item["status"]): string[] =>
        each.items.filter((item) => item.status === wanted).map((item) => item.name);
      const counts = { items: each.items.length, done: named("done").length };
      return {
        id: each.step.id,
        status: statusOf(each),
        ...counts,
        running: named("running"),
        failed: named("failed"),
      };
    }),
  };
}

export function resultOf(run: Run): WorkflowResult {
  const { steps, ...progress } = progressOf(run);
  const results = resultsOf(run);
  return {
    ...progress,
    steps: steps.map((step, index) => {
      const { result, results: all } = results[step.id] ?? {};
      return { ...step, result: run.steps[index]?.step.forEach ? all : result };
    }),
  };
}
