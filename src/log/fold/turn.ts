/** How events open, halt, resume and rewind a turn. */

import { callDigest, refresh, remember, startOver } from "../conversation.ts";
import { isGoing } from "../run.ts";
import type { Event } from "../schema.ts";
import { type Agent, type Halt, hasNews, hasUnmergedWork, isActive, type State, USER, unvettedAt } from "../state.ts";
import { reopenApprovals } from "./access.ts";
import { forgetFailures } from "./checks.ts";
import { requeueMerge } from "./merge.ts";
import { revive } from "./team.ts";
import { reopenRun } from "./workflow.ts";

/** What would be done again if the session were resumed now. A wait is never the cause of a crash. */
function workInFlight(state: State): string[] {
  const ofAgent = (agent: Agent): string[] => [
    ...(agent.asking ? [`model ${agent.asking.request}`] : []),
    ...(agent.dirty && !agent.asking ? [`snapshot ${agent.name}`] : []),
    ...agent.calls
      .filter((call) => call.started !== undefined && !call.result && call.kind !== "control")
      .map((call) => `tool ${callDigest(call)}`),
    ...(agent.verifying ? [`verify ${agent.verifying.tree}`] : []),
  ];
  const { merge } = state;
  return [
    ...[state.lead, ...state.children].flatMap(ofAgent),
    ...state.children
      .filter(({ status }) => status === "preparing" || status === "ending")
      .map(({ name, status }) => `${status} ${name}`),
    ...state.children
      .filter(({ status, command, ran }) => status === "running" && command && !ran)
      .map(({ name }) => `command ${name}`),
    ...(merge ? [`merge ${merge.entries.map(({ name }) => name)} ${merge.validated ? "apply" : "validate"}`] : []),
  ];
}

/** Work that completes was not what crashed the session. */
export function survived(state: State, work: string): void {
  if (state.crashes?.point.includes(work)) state.crashes = undefined;
}

export function onOpened(state: State, event: Event<"session.opened">): void {
  const { seq: _seq, time: _time, agent: _agent, type: _type, ...setup } = event;
  reopenApprovals(state);
  state.approvalMode = setup.approvalMode;
  if (state.turn?.status === "running" || state.turn?.status === "halting") {
    const point = workInFlight(state);
    const again = point.length > 0 && point.join() === state.crashes?.point.join();
    if (!state.suspended) state.crashes = { point, count: again ? (state.crashes?.count ?? 0) + 1 : 1 };
    state.turn.status = "crashed";
  }
  state.suspended = undefined;
  for (const agent of [state.lead, ...state.children]) {
    Object.assign(agent, { asking: undefined, verifying: undefined });
    if (setup.checks.join("\n") !== state.setup?.checks.join("\n")) agent.verdict = undefined;
    for (const call of agent.calls) call.orphaned = call.started !== undefined;
  }
  for (const child of state.children) child.paused = undefined;
  if (state.shell) state.shell.cutShort = "orphaned";
  if (state.merge?.validated) state.merge.validated.orphaned = true;
  requeueMerge(state);
  state.mergeQueue = state.mergeQueue.filter(({ byUser }) => !byUser);
  if (state.lead.mustCompact?.focus !== undefined) state.lead.mustCompact = undefined;
  forgetFailures(state);
  state.skipChecks = setup.skipChecks;
  if (setup.readOnly || state.setup?.readOnly) state.planMode = setup.readOnly === true;
  state.setup = setup;
}

/** Children that were cut short along with the lead go back to work with it. */
function reviveChildren(state: State): void {
  for (const child of state.children) if (child.halt?.reason === "interrupted") revive(child);
}

/** Whatever ran out of rounds gets them again when a person says to go on. */
function renewRounds(state: State): void {
  const { lead, goal } = state;
  Object.assign(lead, { verdict: undefined, reviewRounds: 0 });
  lead.reviews = lead.reviews.filter(({ status }) => status === "clear");
  if (goal) Object.assign(goal, { rounds: 0, stalls: 0, judge: undefined });
  forgetFailures(state);
}

export function onTurnStarted(state: State, event: Event<"turn.started">): void {
  const { lead } = state;
  if (lead.halt?.reason === "crashed") reviveChildren(state);
  else for (const child of state.children) if (child.halt?.reason === "interrupted") child.halt.reason = "stopped";
  startOver(lead);
  const { job, note, expects, woken } = event;
  if (woken) for (const entry of lead.inbox) entry.canWait = undefined;
  else state.peerMessages = 0;
  if (!job && !woken) {
    const text = note ? `${event.prompt}\n\n${note}` : event.prompt;
    remember(lead, text);
    lead.inbox.push({ from: USER, text, images: event.images, unvetted: unvettedAt(state) });
  }
  lead.expects = expects;
  if (state.run && isGoing(state.run)) state.run.status = "paused";
  lead.dirty ??= "outside";
  const usage = { input: 0, output: 0 };
  // Edits that an earlier turn left unchecked or red must still face the checks.
  const { edited, outcome, endedInPlanMode, job: earlierJob } = state.turn ?? {};
  const unfinished = edited && (outcome !== "completed" || endedInPlanMode || earlierJob) ? state.turn : undefined;
  const id = event.id ?? `turn-${event.seq}`;
  state.turnCount++;
  state.queuedTurns = state.queuedTurns.filter((queued) => queued.id !== id);
  state.turn = {
    id,
    seq: event.seq,
    startedAt: event.time,
    status: "running",
    startTree: unfinished?.startTree,
    edited: unfinished !== undefined,
    needsBriefing: !job,
    job,
    spawns: 0,
    usage,
  };
  Object.assign(state, { mergeQueue: [], crashes: undefined });
  renewRounds(state);
}

export function onTurnResumed(state: State, event: Event<"turn.resumed">): void {
  const { turn, lead } = state;
  if (!turn) return;
  if (lead.halt || turn.status === "ended") {
    refresh(lead);
    lead.dirty ??= "outside";
    renewRounds(state);
    if (turn.review?.ended?.status === "failed") turn.review.ended = undefined;
  }
  if (turn.job === "workflow" && state.run && state.run.status !== "running") reopenRun(state, state.run);
  reviveChildren(state);
  // A lead that has given its answer is not woken just to hear about its surroundings.
  const hasMore = lead.calls.length > 0 || hasNews(lead) || lead.messages.at(-1)?.role !== "assistant";
  turn.needsBriefing = hasMore && !turn.job;
  Object.assign(turn, { id: event.id ?? turn.id, startedAt: event.time, status: "running", outcome: undefined });
}

/** Halting the lead halts the whole team. */
export function halt(state: State, agent: Agent, why: Halt): void {
  agent.asking = undefined;
  if (agent !== state.lead) {
    Object.assign(agent, { halt: agent.halt ?? why, paused: undefined, verifying: undefined });
    return;
  }
  if (state.shell) state.shell.cutShort ??= "interrupted";
  agent.mustCompact = undefined;
  if (state.merge?.entries.some(({ byUser }) => byUser)) requeueMerge(state);
  state.mergeQueue = state.mergeQueue.filter(({ byUser }) => !byUser);
  if (!state.turn || state.turn.status === "ended") return;
  agent.halt ??= why;
  state.turn.status = "halting";
  // Nobody else edits the lead's own worktree, and waiting for it to be set up would delay the stop.
  if (state.setup?.worktree && agent.dirty === "outside") agent.dirty = undefined;
  agent.verifying = undefined;
  requeueMerge(state);
  for (const child of state.children) {
    if (isActive(child) && child.status !== "ending") halt(state, child, { reason: "interrupted", text: "" });
  }
}

/** `earlier` is the state just after the record that the rewind names. */
export function onRewind(state: State, event: Event<"rewind.started">, earlier: State | undefined): void {
  state.rewind = { seq: event.seq, files: event.files };
  state.lead.verdict = undefined;
  // Its finished items are no longer in the files, so it cannot go on from them.
  if (event.files && event.point < (state.run?.progressedAt ?? 0)) state.run = undefined;
  if (!event.conversation || !earlier) return;
  const { lead, children, turn, mergeQueue, goal, pausedGoal, run } = structuredClone(earlier);
  const { tree, dirty, uncovered, usage } = state.lead;
  Object.assign(state, { lead: { ...lead, tree, dirty, uncovered, usage, verdict: undefined } });
  Object.assign(state, { children, turn, mergeQueue, goal, pausedGoal, run });
  for (const agent of [state.lead, ...children]) Object.assign(agent, { asking: undefined, verifying: undefined });
  // Or the turn that is being taken back would start again.
  state.lead.inbox = state.lead.inbox.filter(({ wakes }) => !wakes);
  // A call that was pending then may have run since, and nothing runs twice unasked.
  for (const call of [lead, ...children].flatMap(({ calls }) => calls)) call.abandoned = true;
  // Their branches may have moved on or been deleted since, so they are written again.
  for (const child of children) if (hasUnmergedWork(child)) child.status = "ending";
  if (turn && turn.status !== "ended") Object.assign(turn, { status: "ended", outcome: "interrupted" });
}
