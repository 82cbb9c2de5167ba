import { Failure, isDiskFull, messageOf } from "../base/errors.ts";
import { clipMiddle, listOf } from "../base/text.ts";
import { CHARS_PER_TOKEN } from "../log/messages.ts";
import type { Draft } from "../log/schema.ts";
import { type Agent, type Call, isChild, isReadOnly, LEAD, limitsOf, roleOf } from "../log/state.ts";
import { runGuarded } from "../policy/commands.ts";
import { admitFile, privateIn } from "../policy/files.ts";
import type { JobReport } from "../sandbox/background.ts";
import type { ToolResult } from "../tools/tool.ts";
import type { Change, Workspace } from "../workspace/workspace.ts";
import { instructionsFor, unread } from "./briefing.ts";
import { type EffectContext, modelOf, type ToolContext } from "./effect.ts";
import { withToolHooks } from "./hooks/tools.ts";
import { runMcpTool } from "./mcp-tools.ts";
import { refusalToWrite } from "./plan-mode.ts";
import { freshLeadTree, workspaceOf } from "./snapshots.ts";
import { fileWriters } from "./write-files.ts";

const OUTPUT_CHARS_MAX = 40_000;
const OUTPUT_CHARS_MIN = 1_000;
/** Of the context window, for all the results of one reply, so that a small model can read them. */
const OUTPUT_SHARE = 0.2;
/** Nobody saves a file this soon after a snapshot often enough to pay for another. */
const SNAPSHOT_FRESH_MS = 100;
/** Anthropic takes 100 in a request. The rest is room for reads side by side, and for the user's own. */
const IMAGES_MAX = 80;

function countImages({ messages, calls }: Agent): number {
  let count = calls.reduce((sum, { result }) => sum + (result?.images?.length ?? 0), 0);
  for (const message of messages) if (message.role !== "assistant") count += message.images?.length ?? 0;
  return count;
}

function toolContext(
  context: EffectContext,
  agent: Agent,
  call: Call,
  workspace: Workspace,
  remarks: string[],
): ToolContext {
  const model = modelOf(context.services, agent);
  const tokens = Math.min(limitsOf(context.state, agent).contextTokens, model.standIn?.contextTokens ?? Infinity);
  const share =
    (tokens * CHARS_PER_TOKEN * OUTPUT_SHARE) /
    Math.max(1, agent.calls.filter(({ kind }) => kind !== "control").length);
  const { gate } = context.services;
  const asker = { agent: agent.name, call: call.started };
  return {
    ...context,
    agent,
    workspace,
    view: workspace.view,
    shell: workspace.shell,
    sandboxed: context.state.setup?.sandbox ?? false,
    outputCharsMax: Math.round(Math.max(OUTPUT_CHARS_MIN, Math.min(OUTPUT_CHARS_MAX, share))),
    run: (command, options, wish) =>
      runGuarded(gate, workspace, command, options, { ...asker, ...wish, from: "agent" }),
    async admitInput(job: JobReport, text: string): Promise<void> {
      const { admitInput } = await import("../policy/job-input.ts");
      await admitInput(gate, { ...asker, signal: context.signal }, workspace.view, job, text);
    },
    mask: (text) => gate.mask(text),
    admit: (path, use) => admitFile(gate, { ...asker, signal: context.signal }, workspace.view, path, use),
    readOnly: isReadOnly(context.state, agent),
    lacksJobs: !roleOf(context.state, agent)?.tools.some(({ name }) => name === "jobs"),
    seesImages: (model.standIn ?? model).traits?.vision !== false,
    isFullOfImages: countImages(agent) >= IMAGES_MAX,
    seen: agent.seen,
    cause: call.started ?? 0,
    acted: call.acted ?? false,
    ripgrep: context.services.ripgrep,
    ...fileWriters(context, agent, workspace, remarks),
  };
}

function runBuiltIn(call: Call, context: ToolContext): Promise<ToolResult> {
  const { services, agent, state } = context;
  // Only a tool that it was offered is scheduled as what it is: a write must be followed by a snapshot.
  const offered = roleOf(state, agent)?.tools.map(({ name }) => name) ?? [];
  const tools = services.tools[isChild(agent) ? "child" : "lead"].filter(({ spec }) => offered.includes(spec.name));
  const tool = tools.find(({ spec }) => spec.name === call.name);
  if (!tool) {
    const names = [...tools.map(({ spec }) => spec), ...(agent.offered?.tools ?? [])].map(({ name }) => name);
    throw new Failure("usage", `You have no tool named ${call.name}. Yours are: ${names.join(", ")}.`);
  }
  const refusal = context.readOnly ? refusalToWrite(call, context) : undefined;
  if (refusal) throw new Failure("usage", refusal);
  return tool.run(call.input, context);
}

async function attempt(call: Call, context: ToolContext): Promise<ToolResult> {
  try {
    context.signal.throwIfAborted();
    return await (runMcpTool(call.name, call.input, context) ?? runBuiltIn(call, context));
  } catch (error) {
    if (context.signal.aborted) return { failed: true, text: "Interrupted before it finished." };
    // A control tool picks up where it was, so it is better left open than failed.
    if (call.kind === "control" && isDiskFull(error)) throw error;
    return {
      failed: true,
      text: error instanceof Failure ? error.message : `${call.name} failed: ${messageOf(error)}`,
    };
  }
}

export async function runTool(context: EffectContext, agent: Agent, call: Call): Promise<Draft<"tool.ended">> {
  const remarks: string[] = [];
  const tool = toolContext(context, agent, call, await workspaceOf(context, agent), remarks);
  // What the user saved while the model was thinking must not be taken for this call's doing.
  const isStale = context.services.clock.now() - (agent.snapshotAt ?? 0) > SNAPSHOT_FRESH_MS;
  if (agent.name === LEAD && call.kind === "write" && isStale) await freshLeadTree(context);
  const {
    text: whole,
    failed,
    images,
    seen,
    touched,
    reported,
    tools,
  } = await withToolHooks(call, tool, (allowed) => attempt(allowed, tool));
  const text = context.services.gate.mask(whole);
  const isPrivate = touched && (await privateIn(context.services.gate, tool.view));
  const governing = isPrivate ? [touched].flat().map((path) => instructionsFor(tool.view, path, isPrivate)) : [];
  const instructions = unread(Object.assign({}, ...governing), agent.pins);
  return {
    agent: agent.name,
    type: "tool.ended",
    call: call.id,
    status: failed ? "failed" : undefined,
    text: [clipMiddle(text, 2 * tool.outputCharsMax), ...remarks, ...(instructions ? [instructions.text] : [])].join(
      "\n\n",
    ),
    images,
    seen,
    pins: instructions?.pins,
    reported,
    tools,
  };
}

export function describeChange({ path, before, after }: Change): string {
  return `${path} (${!before ? "created" : after ? "modified" : "deleted"})`;
}

/** For a call that was running when the process died. It is never run again unasked. */
export async function reportUnknown(context: EffectContext, agent: Agent, call: Call): Promise<Draft<"tool.ended">> {
  let text = "Divisi was stopped while this call ran: outcome unknown. It was not run again.";
  if (call.kind === "write" && agent.tree) {
    const { tree } = await (await workspaceOf(context, agent)).snapshot();
    const changes = await context.services.workspaces.trees.diff(agent.tree, tree);
    text +=
      changes.length > 0
        ? ` Changed on disk since it began: ${listOf(changes.map(describeChange), 50)}.`
        : " No file in the repository has changed since it began (ignored files are not watched).";
    text += " Check what took effect before you repeat it.";
  }
  return { agent: agent.name, type: "tool.ended", call: call.id, status: "unknown", text };
}
