/** How events move a workflow along. */

import { isGoing, isOnDuty, type Run, stepNamed } from "../run.ts";
import type { Event, EventType } from "../schema.ts";
import { DIVISI, type State, USER } from "../state.ts";
import { revive } from "./team.ts";

type WorkflowEvent = Event<Extract<EventType, `${"workflow" | "step" | "item"}.${string}`>>;

/** What failed waits to be tried again: all of it, or the item or step named `only`. What is done stays done. */
export function reopenRun(state: State, run: Run, only?: string): void {
  for (const each of run.steps) {
    const isWanted = only === undefined ? !each.step.allowFailure : only === each.step.id;
    if (isWanted && each.problem) Object.assign(each, { phase: "waiting", problem: undefined });
    for (const item of each.items)
      if (item.status === "failed" && (isWanted || item.name === only)) item.status = "waiting";
  }
  for (const child of isGoing(run) ? [] : state.children) {
    const wasCutShort = child.halt?.reason === "interrupted" || child.halt?.reason === "stopped";
    if (wasCutShort && isOnDuty(run, child.duty)) revive(child);
  }
  if (!isGoing(run)) run.episode = (run.episode ?? 0) + 1;
  Object.assign(run, { status: "running", text: undefined, outages: 0 });
}

/** The lead gets the report of work in which it had no part. If the user has spoken meanwhile, it answers now. */
export function endJob({ turn, lead }: State, text: string): void {
  lead.inbox.unshift({ from: DIVISI, text });
  if (!turn?.job) return;
  lead.answer = text;
  if (lead.inbox.some(({ from }) => from === USER)) Object.assign(turn, { job: undefined, needsBriefing: true });
}

function applyToRun(state: State, run: Run, event: Exclude<WorkflowEvent, Event<"workflow.started">>): void {
  const step = "step" in event ? stepNamed(run, event.step) : undefined;
  const item = "index" in event ? step?.items[event.index] : undefined;
  switch (event.type) {
    case "workflow.pausing":
      if (isGoing(run)) Object.assign(run, { status: "pausing", text: event.text });
      break;
    case "workflow.resumed":
      reopenRun(state, run, event.item);
      break;
    case "workflow.ended": {
      Object.assign(run, { status: event.outcome, text: event.text });
      const isAwaited = state.lead.calls.some(({ started, result }) => started && started === run.cause && !result);
      if (!isAwaited) endJob(state, event.text);
      break;
    }
    case "step.started":
      if (step) step.phase = "planning";
      run.startTree ??= state.lead.tree;
      break;
    case "step.planned": {
      const items = event.items.map((each) => ({ ...each, status: "waiting", tries: 0 }));
      if (step) Object.assign(step, { phase: "planned", items, skipped: event.skipped, problem: event.problem });
      break;
    }
    case "item.started":
      if (item) Object.assign(item, { status: "running", tries: item.tries + 1, result: undefined, text: undefined });
      break;
    case "item.ended":
      if (item)
        Object.assign(item, { status: event.failed ? "failed" : "done", result: event.result, skipped: event.skipped });
      if (item) Object.assign(item, event.failed ? { text: event.text } : { text: event.text, task: "" });
      if (!event.failed) run.progressedAt = event.seq;
      run.outages = event.outage ? run.outages + 1 : 0;
      break;
    default:
      event satisfies never;
  }
}

export function applyWorkflowEvent(state: State, event: WorkflowEvent): void {
  if (event.type !== "workflow.started") {
    if (state.run) applyToRun(state, state.run, event);
    return;
  }
  const { seq, workflow, inputs, roles, cause } = event;
  const steps = workflow.steps.map((step) => ({ step, phase: "waiting" as const, items: [] }));
  state.run = { seq, name: workflow.name, inputs, roles, cause, steps, status: "running", outages: 0 };
}
