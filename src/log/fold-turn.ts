/** How events open, halt, resume and rewind a turn. */

import { callDigest, refresh, remember, startOver } from "./conversation.ts";
import { reopenApprovals } from "./fold-access.ts";
import type { Event } from "./schema.ts";
import { type Agent, type Halt, hasUnmergedWork, isActive, type State, USER } from "./state.ts";

/** What would be done again if the session were resumed now. A wait is never the cause of a crash. */
function workInFlight(state: State): string[] {
  const ofAgent = (agent: Agent): string[] => [
    ...(agent.asking ? [`model ${agent.asking.request}`] : []),
    ...(agent.dirty && !agent.asking ? [`snapshot ${agent.name}`] : []),
    ...agent.calls
      .filter((call) => call.started !== undefined && !call.result && call.kind !== "control")
      .map((call) => `tool ${callDigest(call)}`),
  ];
  const { merge, verifying } = state;
  return [
    ...[state.lead, ...state.children].flatMap(ofAgent),
    ...state.children
      .filter(({ status }) => status === "preparing" || status === "ending")
      .map(({ name, status }) => `${status} ${name}`),
    ...(merge ? [`merge ${merge.name} ${merge.validated ? "apply" : "validate"}`] : []),
    ...(verifying ? [`verify ${verifying.tree}`] : []),
  ];
}

/** Work that completes was not what crashed the session. */
export function survived(state: State, work: string): void {
  if (state.crashes?.point.includes(work)) state.crashes = undefined;
}

function requeueMerge(state: State): void {
  if (!state.merge || state.merge.validated) return;
  const { name, attempt, byUser } = state.merge;
  if (!byUser) state.mergeQueue.unshift({ name, attempt, byUser });
  state.merge = undefined;
}

export function onOpened(state: State, event: Event<"session.opened">): void {
  const { seq: _seq, time: _time, agent: _agent, type: _type, ...setup } = event;
  reopenApprovals(state);
  state.approvalMode = setup.approvalMode;
  if (state.turn?.status === "running" || state.turn?.status === "halting") {
    const point = workInFlight(state);
    const again = point.length > 0 && point.join() === state.crashes?.point.join();
    state.crashes = { point, count: again ? (state.crashes?.count ?? 0) + 1 : 1 };
    state.turn.status = "crashed";
  }
  for (const agent of [state.lead, ...state.children]) {
    agent.asking = undefined;
    for (const call of agent.calls) call.orphaned = call.started !== undefined;
  }
  for (const child of state.children) child.paused = undefined;
  if (state.shell) state.shell.cutShort = "orphaned";
  if (state.merge?.validated) state.merge.validated.orphaned = true;
  requeueMerge(state);
  state.mergeQueue = state.mergeQueue.filter(({ byUser }) => !byUser);
  if (state.lead.mustCompact?.focus !== undefined) state.lead.mustCompact = undefined;
  if (setup.checks.join("\n") !== state.setup?.checks.join("\n")) state.verdict = undefined;
  state.verifying = undefined;
  state.setup = setup;
}

/** Children that were cut short along with the lead go back to work with it. */
function reviveChildren(state: State): void {
  for (const child of state.children) {
    if (child.halt?.reason !== "interrupted") continue;
    child.halt = undefined;
    if (child.status === "ending" || child.status === "finished")
      Object.assign(child, { status: "queued", result: undefined, episode: child.episode + 1 });
  }
}

export function onTurnStarted(state: State, event: Event<"turn.started">): void {
  const { lead } = state;
  if (lead.halt?.reason === "crashed") reviveChildren(state);
  else for (const child of state.children) if (child.halt?.reason === "interrupted") child.halt.reason = "stopped";
  startOver(lead);
  remember(lead, event.prompt);
  lead.inbox.push({ from: USER, text: event.prompt, images: event.images });
  lead.dirty ??= "outside";
  const usage = { input: 0, output: 0 };
  // Edits that an earlier turn left unchecked or red must still face the checks.
  const unfinished =
    state.turn?.edited && (state.turn.outcome !== "completed" || state.turn.endedInPlanMode) ? state.turn : undefined;
  const id = event.id ?? `turn-${event.seq}`;
  state.turnCount++;
  state.queuedTurns = state.queuedTurns.filter((queued) => queued.id !== id);
  state.turn = {
    id,
    startedAt: event.time,
    status: "running",
    startTree: unfinished?.startTree,
    edited: unfinished !== undefined,
    needsBriefing: true,
    checkRounds: 0,
    spawns: 0,
    usage,
  };
  Object.assign(state, { mergeQueue: [], crashes: undefined, verdict: undefined });
}

export function onTurnResumed(state: State, event: Event<"turn.resumed">): void {
  const { turn, lead } = state;
  if (!turn) return;
  if (lead.halt || turn.status === "ended") {
    refresh(lead);
    lead.dirty ??= "outside";
    turn.checkRounds = 0;
    state.verdict = undefined;
  }
  reviveChildren(state);
  // A lead that has given its answer is not woken just to hear about its surroundings.
  turn.needsBriefing = lead.calls.length > 0 || lead.inbox.length > 0 || lead.messages.at(-1)?.role !== "assistant";
  Object.assign(turn, { id: event.id ?? turn.id, startedAt: event.time, status: "running", outcome: undefined });
}

/** Halting the lead halts the whole team. */
export function halt(state: State, agent: Agent, why: Halt): void {
  agent.asking = undefined;
  if (agent !== state.lead) {
    Object.assign(agent, { halt: agent.halt ?? why, paused: undefined });
    return;
  }
  if (state.shell) state.shell.cutShort ??= "interrupted";
  agent.mustCompact = undefined;
  if (state.merge?.byUser) requeueMerge(state);
  state.mergeQueue = state.mergeQueue.filter(({ byUser }) => !byUser);
  if (!state.turn || state.turn.status === "ended") return;
  agent.halt ??= why;
  state.turn.status = "halting";
  // Nobody else edits the lead's own worktree, and waiting for it to be set up would delay the stop.
  if (state.setup?.worktree && agent.dirty === "outside") agent.dirty = undefined;
  state.verifying = undefined;
  requeueMerge(state);
  for (const child of state.children) {
    if (isActive(child) && child.status !== "ending") halt(state, child, { reason: "interrupted", text: "" });
  }
}

/** `earlier` is the state just after the record that the rewind names. */
export function onRewind(state: State, event: Event<"rewind.started">, earlier: State | undefined): void {
  state.rewind = { seq: event.seq, files: event.files };
  state.verdict = undefined;
  if (!event.conversation || !earlier) return;
  const { lead, children, turn, mergeQueue } = structuredClone(earlier);
  const { tree, dirty, uncovered, usage } = state.lead;
  Object.assign(state, { lead: { ...lead, tree, dirty, uncovered, usage }, children, turn, mergeQueue });
  for (const agent of [state.lead, ...children]) agent.asking = undefined;
  // A call that was pending then may have run since, and nothing runs twice unasked.
  for (const call of [lead, ...children].flatMap(({ calls }) => calls)) call.abandoned = true;
  // Their branches may have moved on or been deleted since, so they are written again.
  for (const child of children) if (hasUnmergedWork(child)) child.status = "ending";
  if (turn && turn.status !== "ended") Object.assign(turn, { status: "ended", outcome: "interrupted" });
}
