/** The team's rules, as pure as the loop's: who starts, what merges next, and when the turn is over. */
import { decideStop } from "../agent/hooks/turns.ts";
import { decideAgent, isDone, isResting, mayThink, mayWork } from "../agent/loop.ts";
import { isGoing, isOnDuty } from "../log/run.ts";
import type { Draft } from "../log/schema.ts";
import {
  type Child,
  DIVISI,
  hasUnmergedWork,
  isActive,
  isQueuedToMerge,
  LEAD,
  limitsOf,
  type State,
  type Turn,
} from "../log/state.ts";
import { decideGivingUp, decideGoal, goalUnmet } from "./goal.ts";
import { needsScan } from "./overlap.ts";
import { decideMerge } from "./queue.ts";
import { describeResults } from "./reports.ts";
import { decideLeadReview, decideReview, isGuarding } from "./review.ts";
import { decideAnswer, decideChildVerdict, decideLeadVerdict, type Hurdle } from "./verdict.ts";
import { decideWorkflow } from "./workflow/rules.ts";

/** Logged with each session. A change to what the loop or these rules decide raises it, and applies only from it. */
export const RULES = 2;

/** Whether the state stands still until a person acts, or a rewind finishes. */
export function isFrozen(state: State): boolean {
  return !state.setup || state.turn?.status === "crashed" || state.rewind !== undefined;
}

function decideCrashLoop(state: State): Draft | undefined {
  const { crashes, turn } = state;
  if (turn?.status !== "running" || !crashes || crashes.count < limitsOf(state).crashes) return undefined;
  const doing = [...new Set(crashes.point.map((work) => work.split(" ")[0]))].join(", ");
  const text = `This session has crashed ${crashes.count} times at the same point (${doing}), so it was not tried again.`;
  return { agent: LEAD, type: "agent.halted", reason: "crash-loop", text };
}

const unlessWaiting = (hurdle: Hurdle): Draft | undefined => (hurdle === "waiting" ? undefined : hurdle);

function decideEnding(state: State, child: Child): Draft | undefined {
  const ending = { agent: child.name, type: "child.ending" } as const;
  if (child.halt) return isResting(child) ? ending : undefined;
  if (!mayWork(state, child) || !isDone(child) || (child.command && !child.ran) || needsScan(state, child))
    return undefined;
  return unlessWaiting(decideStop(state, child) ?? decideChildVerdict(state, child) ?? decideAnswer(child) ?? ending);
}

function decideChild(state: State, child: Child): Draft | undefined {
  const { name: agent, status, halt } = child;
  if (status === "running") return decideAgent(state, child, mayThink(state, child)) ?? decideEnding(state, child);
  if (status !== "queued" && status !== "preparing") return undefined;
  if (halt) return { agent, type: "child.ending" };
  // One that was sent back waits for the others of its merge, whose work it has to fit.
  if (status === "preparing" || !mayWork(state, child) || state.merge?.names.includes(agent)) return undefined;
  // Reviewers take no worker's slot.
  const busy = state.children.filter((each) => isActive(each) && each.status !== "queued" && !each.reviewer).length;
  return child.reviewer || busy < limitsOf(state).agents ? { agent, type: "child.started" } : undefined;
}

export function isLeadIdle(state: State): boolean {
  const { lead, run, turn } = state;
  if (mayThink(state, lead)) return isDone(lead);
  return isResting(lead) && !(turn?.status === "running" && run && isGoing(run));
}

export function isBranchStale({ leadBranch, lead }: State): boolean {
  return leadBranch !== undefined && leadBranch.tree !== lead.tree;
}

/** What stands between the lead's last word and the end of its turn. */
function decideConclusion(state: State, turn: Turn): Hurdle {
  const checked = decideLeadVerdict(state, turn);
  if (checked === undefined) return decideLeadReview(state, turn) ?? decideGoal(state) ?? decideAnswer(state.lead);
  if (checked === "waiting" || "type" in checked) return checked;
  const text = `The checks ${checked.status === "setup" ? "could not be run" : "are still failing"}. ${checked.text}`;
  return state.goal ? goalUnmet(state.goal, text) : { agent: LEAD, type: "agent.halted", reason: "checks", text };
}

function decideJobFailure({ run }: State, { job, review }: Turn): Draft | undefined {
  const halted = { agent: LEAD, type: "agent.halted" } as const;
  if (job === "review") {
    const { status = "failed", text = "The review did not start." } = review?.ended ?? {};
    return status === "failed" ? { ...halted, reason: "review", text } : undefined;
  }
  if (run?.status === "paused") return { ...halted, reason: "interrupted", text: "The workflow is paused." };
  return run?.status === "completed" ? undefined : { ...halted, reason: "workflow", text: "The workflow failed." };
}

function decideTurn(state: State): Draft | undefined {
  const { turn, lead, children } = state;
  if (turn?.status === "halting") {
    if (!isResting(lead) || children.some(isActive) || state.merge || isBranchStale(state)) return undefined;
    const wasCutShort = lead.halt?.reason === "interrupted" || lead.halt?.reason === "crashed";
    return { agent: LEAD, type: "turn.ended", outcome: wasCutShort ? "interrupted" : "failed" };
  }
  if (turn?.status !== "running" || !isLeadIdle(state)) return undefined;
  const unreported = turn.job ? [] : children.filter(({ result }) => result?.reported === false);
  if (unreported.length > 0) {
    return { agent: LEAD, type: "message", from: DIVISI, about: "results", text: describeResults(state, unreported) };
  }
  if (children.some(isActive) || state.merge || state.mergeQueue.length > 0) return undefined;
  if (state.run && isGoing(state.run)) return undefined;
  const hurdle = turn.job ? decideJobFailure(state, turn) : (decideStop(state, lead) ?? decideConclusion(state, turn));
  if (hurdle) return unlessWaiting(hurdle);
  return isBranchStale(state) ? undefined : { agent: LEAD, type: "turn.ended", outcome: "completed" };
}

/** The oldest children with nothing left to give are forgotten, so that the state does not grow with the session. */
function decideRetirement(state: State): Draft | undefined {
  const { restingChildren } = limitsOf(state);
  if (state.children.length <= restingChildren) return undefined;
  const spent = state.children.filter(
    (child) =>
      child.result?.reported &&
      !child.standing &&
      !isGuarding(state, child) &&
      // A call of the lead's may be about to name one of its own children.
      (child.duty ? !isOnDuty(state.run, child.duty) : state.lead.calls.length === 0) &&
      child.name !== state.goal?.judge &&
      !hasUnmergedWork(child) &&
      !child.uncovered.length &&
      !isQueuedToMerge(state, child.name),
  );
  return spent.length > restingChildren && spent[0] ? { agent: spent[0].name, type: "child.retired" } : undefined;
}

/** The next event that follows from the state alone, or undefined if the next must come from outside. */
export function decide(state: State): Draft | undefined {
  if (isFrozen(state) || state.suspended) return undefined;
  let draft = decideCrashLoop(state) ?? decideGivingUp(state);
  for (const child of state.children) draft ??= decideChild(state, child);
  return (
    draft ??
    decideAgent(state, state.lead, mayThink(state, state.lead)) ??
    decideReview(state) ??
    decideWorkflow(state) ??
    decideMerge(state) ??
    decideTurn(state) ??
    decideRetirement(state)
  );
}
