/** How events record approvals, the use of grants, and what budgets measure. */
import { digest } from "../../base/hash.ts";
import type { ToolSpec } from "../messages.ts";
import type { Event } from "../schema.ts";
import { type Agent, agentNamed, type Call, type State } from "../state.ts";

export function applyAccessEvent(
  state: State,
  event: Event<"approval.requested" | "approval.resolved" | "grant.used">,
): void {
  if (event.type === "approval.requested") state.approvals.push(event);
  else if (event.type === "approval.resolved") {
    state.approvals = state.approvals.filter(({ seq }) => seq !== event.asked);
    if (event.choice === "session") state.answers = [...state.answers, ...(event.rules ?? [])];
  } else {
    const count = state.grantCalls.find(({ name }) => name === event.grant);
    if (count) count.calls++;
    else state.grantCalls.push({ name: event.grant, calls: 1 });
  }
}

/** Calls that have done nothing yet, as they are still waiting to be allowed. */
export function callsAwaitingApproval(state: Readonly<State>): { agent: string; call: Call }[] {
  return state.approvals.flatMap(({ agent, call: started, midway }) => {
    const call = agentNamed(state, agent)?.calls.find((each) => each.started === started && !each.result);
    return call && started !== undefined && !midway ? { agent, call } : [];
  });
}

/** After a crash such a call starts again, and asks again under a new id. */
export function reopenApprovals(state: State): void {
  for (const { call } of callsAwaitingApproval(state)) call.started = undefined;
  state.approvals = [];
}

/** Only time at work counts: not that between turns, nor while no process had the session. */
export function passTime(state: State, { type, time }: Event): void {
  const ms = Math.max(0, time - (state.time ?? time));
  state.time = time;
  if (state.turn?.status !== "running" || type === "session.opened") return;
  state.spent.ms += ms;
  for (const child of state.children)
    if (child.status === "running" && !child.paused && !child.verifying) child.spent.ms += ms;
}

export function offer(agent: Agent, tools: ToolSpec[] | undefined): void {
  if (!tools) return;
  const text = JSON.stringify(tools);
  agent.offered = tools.length > 0 ? { tools, hash: digest(text), chars: text.length } : undefined;
}
