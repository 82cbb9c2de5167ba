/** How events record whether work is acceptable: by the checks, by an answer's schema, and by the goal. */
import { clipMiddle } from "../../base/text.ts";
import type { Event, EventType } from "../schema.ts";
import { type Agent, DIVISI, type State } from "../state.ts";
import { requeueMerge } from "./merge.ts";

type CheckEvent = Event<Extract<EventType, "check.ran" | "answer.read" | `${"verify" | "goal"}.${string}`>>;

const KEPT_PASSES_MAX = 256;
const KEPT_FAILURES_MAX = 64;
const KEPT_OUTPUT_CHARS_MAX = 6_000;

/** A failure may be due to something that no tree holds, such as a missing package, which the user can put right. */
export function forgetFailures(state: State): void {
  state.checkResults = state.checkResults.filter(({ passed }) => passed);
}

/** Checks that are under way stop, and what waited for them goes on unchecked. */
export function skipChecks(state: State, isSkipping: boolean): void {
  state.skipChecks = isSkipping;
  if (!isSkipping) return;
  for (const agent of [state.lead, ...state.children]) agent.verifying = undefined;
  requeueMerge(state, true);
}

function onRan(state: State, { command, tree, passed, output, fault, findings }: Event<"check.ran">): void {
  const earlier = state.checkResults.find((each) => each.tree === tree && each.command === command);
  const alike = state.checkResults.filter((each) => each.passed === passed);
  const oldest = alike.length >= (passed ? KEPT_PASSES_MAX : KEPT_FAILURES_MAX) ? alike[0] : undefined;
  const kept = passed ? "" : clipMiddle(output, KEPT_OUTPUT_CHARS_MAX);
  state.checkResults = [
    ...state.checkResults.filter((each) => each !== earlier && each !== oldest),
    { command, tree, passed, output: kept, fault, findings, runs: (earlier?.runs ?? 0) + 1 },
  ];
}

function onVerified(state: State, agent: Agent, { passed, status, text, partial, flags }: Event<"verify.ended">): void {
  const { verifying } = agent;
  agent.verifying = undefined;
  if (!verifying) return;
  agent.verdict = {
    tree: verifying.tree,
    status: status ?? (passed ? "passed" : "failed"),
    text,
    partial,
    told: false,
  };
  if (state.turn && agent === state.lead) state.turn.flags = flags;
}

function onGoalChecked(state: State, { met, text }: Event<"goal.checked">): void {
  const { goal, lead, turn } = state;
  if (!goal) return;
  if (met) {
    state.goal = undefined;
    delete lead.pins.goal;
    if (turn) turn.goalMet = text;
    return;
  }
  const stalls = goal.latest?.tree === lead.tree ? goal.stalls + 1 : 0;
  Object.assign(goal, { judge: undefined, rounds: goal.rounds + 1, stalls, latest: { tree: lead.tree, text } });
  lead.inbox.push({ from: DIVISI, text });
  lead.checkRounds = 0;
}

function onGoalSet(state: State, { condition, command, persona, paused, text }: Event<"goal.set">): void {
  state.pausedGoal = paused ? (state.goal ?? state.pausedGoal) : undefined;
  state.goal = condition === undefined ? undefined : { condition, command, persona, rounds: 0, stalls: 0 };
  state.lead.inbox.push({ from: DIVISI, text });
  if (state.goal) state.lead.pins.goal = text;
  else delete state.lead.pins.goal;
}

export function applyCheckEvent(state: State, agent: Agent, event: CheckEvent): void {
  switch (event.type) {
    case "check.ran":
      onRan(state, event);
      break;
    case "verify.started":
      agent.verifying = { seq: event.seq, tree: event.tree, checker: event.checker };
      break;
    case "verify.ended":
      onVerified(state, agent, event);
      break;
    case "answer.read":
      agent.output = { value: event.value, problem: event.problem };
      break;
    case "goal.set":
      onGoalSet(state, event);
      break;
    case "goal.checked":
      onGoalChecked(state, event);
      break;
    default:
      event satisfies never;
  }
}
