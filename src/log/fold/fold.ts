import { digest } from "../../base/hash.ts";
import {
  addUsage,
  callDigest,
  onCompacted,
  onPruned,
  onReplied,
  onRequested,
  onToolEnded,
  remember,
} from "../conversation.ts";
import type { Usage } from "../messages.ts";
import type { Event } from "../schema.ts";
import { type Agent, agentNamed, childNamed, DIVISI, LEAD, roleOf, type State, USER, unvettedAt } from "../state.ts";
import { applyAccessEvent, offer, passTime } from "./access.ts";
import { applyCheckEvent } from "./checks.ts";
import { chronicleEvent } from "./chronicle.ts";
import { applyHookEvent } from "./hooks.ts";
import { applyMergeEvent } from "./merge.ts";
import { applyReviewEvent } from "./review.ts";
import { applyRoomEvent } from "./room.ts";
import { applyChildEvent, wake } from "./team.ts";
import { halt, onOpened, onRewind, onTurnResumed, onTurnStarted, survived } from "./turn.ts";
import { applyUserEvent } from "./user.ts";
import { applyWorkflowEvent } from "./workflow.ts";

const TOUCHED_FILES_MAX = 100;
const HAND_EDITS_MAX = 64;

function charge(state: State, agent: Agent, usage: Usage): void {
  for (const total of [state.usage, agent.usage]) addUsage(total, usage);
  if (state.turn && state.turn.status !== "ended") addUsage(state.turn.usage, usage);
}

function markReported(state: State, names: readonly string[]): void {
  for (const { name, result } of state.children) if (result && names.includes(name)) result.reported = true;
}

function onMessage(
  state: State,
  agent: Agent,
  { from, text, images, about, pins, peer, wakes, canWait }: Event<"message">,
): void {
  const child = childNamed(state, agent.name);
  if (child?.command) return;
  const unvetted = from === USER && !child ? unvettedAt(state) : undefined;
  agent.inbox.push({ from, text, images, canWait: canWait ?? (peer !== undefined || undefined), wakes, unvetted });
  if (peer !== undefined && !about) state.peerMessages++;
  if (from === USER) state.peerMessages = 0;
  Object.assign(agent.pins, pins);
  const isInstruction = from === USER || from === LEAD;
  if (isInstruction) remember(agent, text);
  if (child) wake(state, child);
  if (child && isInstruction) Object.assign(child, { repairs: 0, reviewRounds: 0 });
  // The reviewer looks again, even if the agent only answers it.
  if (about === "review" || isInstruction) agent.reviews = agent.reviews.filter(({ status }) => status === "clear");
  if (about === "review") agent.reviewRounds++;
  if (about === "answer") agent.answerRounds++;
  if (about === "repeats") agent.warned = true;
  if (about === "unfinished") agent.nudges++;
  if (about === "results")
    markReported(
      state,
      state.children.map(({ name }) => name),
    );
  if (about === "checks" && agent.verdict) {
    agent.checkRounds++;
    agent.verdict.told = true;
  }
}

function onSnapshot(
  state: State,
  agent: Agent,
  { seq, time, tree, outside, paths = [], uncovered }: Event<"snapshot">,
): void {
  if (agent === state.lead) {
    if (state.setup?.worktree) state.leadBranch ??= { base: tree, tree };
    state.firstTree ??= tree;
    if (state.turn) state.turn.startTree ??= tree;
    if (state.turn && !outside && tree !== agent.tree) state.turn.edited = true;
    if ((outside || state.leadRanCommand) && agent.tree && tree !== agent.tree)
      state.handEdits = [...state.handEdits.slice(1 - HAND_EDITS_MAX), { seq, from: agent.tree, to: tree }];
    state.leadRanCommand = undefined;
  }
  const child = childNamed(state, agent.name);
  if (child) child.touched = [...new Set([...child.touched, ...paths])].slice(0, TOUCHED_FILES_MAX);
  Object.assign(agent, { tree, snapshotAt: time, dirty: undefined, uncovered: uncovered ?? agent.uncovered });
  survived(state, `snapshot ${agent.name}`);
}

function onModelFailed(state: State, agent: Agent, { kind, text }: Event<"model.failed">): void {
  if (kind !== "overflow") {
    halt(state, agent, { reason: kind === "failed" ? "provider" : kind, text });
    return;
  }
  agent.asking = undefined;
  agent.overflows++;
  agent.mustCompact ??= {};
}

/**
 * Moves `state` on by one event, in place. It reads nothing but its arguments, and tolerates the gaps of a damaged
 * log. A rewind also needs `earlier`, the state at the point that it names.
 */
export function applyEvent(state: State, event: Event, earlier?: State): void {
  const previousTime = state.time ?? event.time;
  state.seq = event.seq;
  passTime(state, event);
  if (event.type.startsWith("turn.") || event.type === "rewind.started") state.activeAt = event.time;
  if ("cause" in event && event.cause !== undefined) {
    for (const { calls } of [state.lead, ...state.children]) {
      for (const call of calls) if (call.started === event.cause) call.acted = true;
    }
  }
  if (event.type === "approval.requested" || event.type === "approval.resolved" || event.type === "grant.used") {
    applyAccessEvent(state, event);
    return;
  }
  const isNewcomer = event.type === "child.spawned" || event.type === "reviewer.appointed";
  const agent = isNewcomer ? state.lead : agentNamed(state, event.agent);
  if (!agent) return;
  if (event.type !== "role.configured" && "tools" in event) offer(agent, event.tools);
  if ("request" in event) for (const { spent } of [state, agent]) spent.steps++;
  switch (event.type) {
    case "session.opened":
      onOpened(state, event);
      break;
    case "session.suspended":
      state.suspended = true;
      break;
    case "control.changed":
    case "comment.added":
    case "comment.forwarded":
      applyRoomEvent(state.room, event);
      break;
    case "session.named":
      state.name = event.name;
      break;
    case "role.configured": {
      const { model, system, tools, spare } = event;
      const text = JSON.stringify([model, system, tools]);
      state.firstModel ??= model;
      state.roles[event.role] = { model, system, tools, spare, hash: digest(text), chars: text.length };
      // Calls that were read without a role, because its record was lost, learn their kinds now.
      for (const call of (event.role === "lead" ? [state.lead] : state.children).flatMap(({ calls }) => calls)) {
        call.kind = tools.find(({ name }) => name === call.name)?.kind ?? call.kind;
      }
      break;
    }
    case "mode.changed":
    case "turn.queued":
    case "turn.unqueued":
    case "question.asked":
    case "question.answered":
    case "peer.held":
    case "peer.settled":
    case "shell.started":
    case "shell.ended":
      applyUserEvent(state, agent, event);
      break;
    case "turn.started":
      onTurnStarted(state, event);
      break;
    case "turn.resumed":
      onTurnResumed(state, event);
      break;
    case "lead.briefed":
      if (event.text) agent.inbox.unshift({ from: DIVISI, text: event.text });
      Object.assign(agent.pins, event.pins);
      if (state.turn) state.turn.needsBriefing = false;
      break;
    case "turn.ended":
      if (state.turn)
        Object.assign(state.turn, { status: "ended", outcome: event.outcome, endedInPlanMode: state.planMode });
      state.crashes = undefined;
      break;
    case "agent.halted":
      halt(state, agent, { reason: event.reason, text: event.text });
      break;
    case "message":
      onMessage(state, agent, event);
      break;
    case "model.requested":
      onRequested(agent, event);
      break;
    case "model.replied":
      survived(state, `model ${agent.asking?.request}`);
      onReplied(agent, event, roleOf(state, agent));
      charge(state, agent, event.usage);
      break;
    case "model.failed":
      onModelFailed(state, agent, event);
      break;
    case "tool.started": {
      const call = agent.calls.find(({ id, started }) => id === event.call && started === undefined);
      if (call) call.started = event.seq;
      if (call?.name === "bash" && agent === state.lead && !state.setup?.worktree) state.leadRanCommand = true;
      break;
    }
    case "tool.ended": {
      const call = agent.calls.find(({ id }) => id === event.call);
      if (call && !call.orphaned) survived(state, `tool ${callDigest(call)}`);
      onToolEnded(agent, event);
      markReported(state, event.reported ?? []);
      break;
    }
    case "plan.updated":
      agent.plan = event.steps;
      break;
    case "snapshot":
      onSnapshot(state, agent, event);
      break;
    case "check.ran":
    case "verify.started":
    case "verify.ended":
    case "answer.read":
    case "goal.set":
    case "goal.checked":
      applyCheckEvent(state, agent, event);
      break;
    case "merge.queued":
    case "merge.started":
    case "merge.validated":
    case "merge.stale":
    case "merge.landed":
    case "merge.returned":
    case "merge.refused":
      applyMergeEvent(state, event);
      break;
    case "reviewer.appointed":
    case "review.asked":
    case "review.started":
    case "review.ended":
      applyReviewEvent(state, event);
      break;
    case "workflow.started":
    case "workflow.pausing":
    case "workflow.resumed":
    case "workflow.ended":
    case "step.started":
    case "step.planned":
    case "item.started":
    case "item.ended":
      applyWorkflowEvent(state, event);
      break;
    case "branch.published":
      if (state.leadBranch)
        Object.assign(state.leadBranch, { tree: event.tree, branch: event.branch, problem: event.problem });
      break;
    case "context.pruned":
      onPruned(agent, event);
      break;
    case "compaction.asked":
      agent.mustCompact = { focus: event.focus };
      agent.overflows = 0;
      break;
    case "compaction.requested": {
      const { seq, request, before, charsMax, system, prompt } = event;
      agent.asking = { seq, request, summary: { before, charsMax, system, prompt } };
      break;
    }
    case "compaction.ended":
      onCompacted(agent, event);
      charge(state, agent, event.usage);
      break;
    case "rewind.started":
      onRewind(state, event, earlier);
      break;
    case "rewind.ended":
      if (state.rewind?.files) state.lead.dirty = "agent";
      state.rewind = undefined;
      break;
    case "prompt.vetted":
    case "stop.started":
    case "stop.ended":
      applyHookEvent(state, agent, event);
      break;
    // Rewind and views read these from the log; the loop does not depend on them.
    case "hook.ran":
    case "person.acted":
    case "file.saved":
      break;
    default:
      applyChildEvent(state, event);
  }
  chronicleEvent(state, event, previousTime);
}
