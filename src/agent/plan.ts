import * as z from "zod/mini";
import type { PlanStep } from "../log/schema.ts";
import { defineTool } from "../tools/tool.ts";
import type { ToolContext } from "./effect.ts";

const MARKS = { pending: "[ ]", in_progress: "[>]", done: "[x]" };

export function formatPlan(steps: readonly PlanStep[]): string {
  return steps.map(({ step, status }) => `${MARKS[status]} ${step}`).join("\n");
}

export const planTool = defineTool({
  name: "plan",
  kind: "control",
  description: "Set your to-do list, which the user sees. Send the whole list each time. Skip it for short tasks.",
  input() {
    const step = z.object({
      step: z.string().check(z.minLength(1), z.maxLength(500)),
      status: z.enum(["pending", "in_progress", "done"]),
    });
    return z.object({ steps: z.array(step).check(z.maxLength(50)) });
  },
  async run({ steps }, { agent, record, cause, acted }: ToolContext) {
    if (!acted) await record({ agent: agent.name, type: "plan.updated", steps, cause });
    return { text: `Plan updated: ${steps.filter(({ status }) => status === "done").length} of ${steps.length} done.` };
  },
});
