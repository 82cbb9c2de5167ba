/** The lead's way to launch a workflow. The format is told on request, so that it costs other turns nothing. */
import * as z from "zod/mini";
import type { ToolContext } from "../../agent/effect.ts";
import { freshLeadTree } from "../../agent/snapshots.ts";
import { oneLine } from "../../base/text.ts";
import { isGoing } from "../../log/run.ts";
import { USER } from "../../log/state.ts";
import { locate } from "../../sandbox/view.ts";
import { defineTool, described } from "../../tools/tool.ts";
import { rolesOf } from "../personas.ts";
import type { Source } from "./launch.ts";

const FORMAT = `To run one of your own, pass its YAML text:

steps:
  - id: survey                # each step has one of prompt (an agent), run (a command), check: true (the project's checks)
    role: explorer
    prompt: List the modules that still use callbacks.
    output: {type: object, required: [modules], properties: {modules: {type: array, items: {type: string}}}}
  - id: convert
    needs: [survey]           # without needs, steps run side by side
    forEach: {list: "{{ steps.survey.result.modules }}"}
    prompt: "Convert {{ item }} to promises. Change no other file."
    review: true              # a reviewer must pass each diff
  - id: verify
    needs: [convert]
    check: true

forEach may instead be {files: GLOB}, {command: "one item a line"} or {clusters: {targets: [SYMBOL], pattern: REGEX}}, whose items have item.files and item.places.
A step may also have attempts: N (the best is kept), budget: {steps: N}, grants, if or unless: steps.ID.result.FIELD, and allowFailure. A forEach step's results are steps.ID.results.
Every item is an agent that sees only its prompt, in its own worktree. Its work is checked and merged into your workspace, so each item must pass the checks by itself.`;

async function guide(context: ToolContext): Promise<string> {
  const { describeWorkflows } = await import("./launch.ts");
  const listings = await describeWorkflows(context.services.shelves, await rolesOf(context));
  const lines = listings
    .filter(({ problem }) => !problem)
    .flatMap(({ name, description = "", inputs }) => [
      `- ${name}: ${oneLine(description, 300)}`,
      ...inputs.map(
        (input) =>
          `    ${input.name}${input.default === undefined ? "" : " (optional)"}: ${oneLine(input.description ?? "", 200)}`,
      ),
    ]);
  return `Workflows, with their inputs:\n${lines.join("\n")}\n\n${FORMAT}`;
}

async function sourceOf(wanted: string, { services, view, admit }: ToolContext): Promise<Source> {
  const { findSource, isPath } = await import("./launch.ts");
  if (/\n|^\s*\{|: /.test(wanted)) return { file: "inline", bytes: Buffer.from(wanted) };
  if (isPath(wanted)) await admit(wanted, "read");
  return findSource(services.shelves, wanted, locate(view, wanted).hostPath);
}

export const workflowTool = defineTool({
  name: "workflow_run",
  kind: "control",
  description:
    "Run a workflow, for work with many more parts than you can direct one by one. Call it with no arguments first, for the list and the format.",
  input: () =>
    z.object({
      workflow: z.optional(described(z.string(), "A name, a YAML file, or YAML text")),
      inputs: z.optional(described(z.array(z.string()), "Each as NAME=VALUE")),
    }),
  async run({ workflow, inputs = [] }, context: ToolContext) {
    const { state, record, until, cause, acted } = context;
    if (!workflow?.trim()) return { text: await guide(context) };
    if (!acted) {
      const { parseInputs, prepareLaunch } = await import("./launch.ts");
      const launch = await prepareLaunch(context, await sourceOf(workflow, context), parseInputs(inputs));
      await freshLeadTree(context);
      await record({ ...launch, cause });
    }
    const isOver = (): boolean => !state.run || !isGoing(state.run);
    await until(() => isOver() || state.lead.inbox.some(({ from }) => from === USER));
    if (!isOver())
      return { text: "The workflow is still running, and its report will follow. The user has a message." };
    const { status, text = "" } = state.run ?? {};
    const advice = {
      failed: "What is done has landed. A failed item's work is on its child, which you can repair and merge.",
      paused: "Leave it paused, and tell the user.",
    }[status as string];
    return { text: advice ? `${text}\n\n${advice}` : text, failed: status === "failed" };
  },
});
