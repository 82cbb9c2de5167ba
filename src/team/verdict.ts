/** The rules for an agent that says it is done: its work faces the checks, and its answer the schema. */
import { isDone } from "../agent/loop.ts";
import type { Draft } from "../log/schema.ts";
import {
  type Agent,
  type Child,
  checksOf,
  DIVISI,
  hasUnmergedWork,
  isChild,
  LEAD,
  limitsOf,
  type State,
  type Turn,
  type Verdict,
} from "../log/state.ts";

/** `waiting` says that an effect has yet to report, and undefined that nothing stands in the way. */
export type Hurdle = Draft | "waiting" | undefined;

const ANSWER_ROUNDS_MAX = 2;
export const REPORT_AGAIN = "Only your last reply is read, so end with your whole report again.";

const ADVICE: Partial<Record<Verdict["status"], string>> = {
  failed: "Fix that, without weakening a test. If your changes are not the cause, change nothing and say so.",
  old: "It failed before your changes too. Fix it only if the request covers it; otherwise change nothing and say so.",
  unchecked: "So nothing has checked your work. Put that right if you can; otherwise change nothing and say so.",
  setup: "That is not a failing test. Put it right if your changes are the cause; otherwise change nothing and say so.",
};

function repairRequest({ name }: Agent, { status, text }: Verdict): Draft {
  const request = `Divisi ran the checks on your changes. ${text}\n\n${ADVICE[status]} ${REPORT_AGAIN}`;
  return { agent: name, type: "message", from: DIVISI, about: "checks", text: request };
}

const mayRepair = (state: State, { verdict, checkRounds }: Agent): boolean =>
  !verdict?.told && checkRounds < limitsOf(state).checkRounds;

/** The user's own checks must end green. Those that Divisi found only must not get worse. */
export function isRed({ setup }: Readonly<State>, { status }: Verdict): boolean {
  return status === "failed" || status === "setup" || (status === "old" && !setup?.detected);
}

export function hasEdited({ lead }: Readonly<State>, turn: Turn): boolean {
  return turn.edited && lead.tree !== undefined && lead.tree !== turn.startTree;
}

/** The lead's own edits face the same checks as its children's. Resolves to the verdict if they are left red. */
export function decideLeadVerdict(state: State, turn: Turn): Hurdle | Verdict {
  const { lead } = state;
  const { verdict } = lead;
  if (!hasEdited(state, turn) || !lead.tree || checksOf(state).length === 0) return undefined;
  if (lead.verifying) return "waiting";
  // A lead that cannot write cannot repair. Its edits are checked in the next turn that can.
  if (state.planMode) return undefined;
  if (verdict?.tree !== lead.tree) return { agent: LEAD, type: "verify.started", tree: lead.tree };
  if (isRed(state, verdict)) return mayRepair(state, lead) ? repairRequest(lead, verdict) : verdict;
  // The request may have been to fix just those. And a program that reads the answer sees no summary beside it.
  const isNews = verdict.status === "old" || (verdict.status === "unchecked" && !state.setup?.interactive);
  return isNews && lead.checkRounds === 0 && !verdict.told ? repairRequest(lead, verdict) : undefined;
}

/** Whether it came back from the merge queue and then changed nothing. */
export function hasGivenUp({ repairs, tree, readyTree }: Child): boolean {
  return repairs > 0 && tree === readyTree;
}

export function decideChildVerdict(state: State, child: Child): Hurdle {
  const { team } = limitsOf(state);
  const { name: agent, tree, verdict } = child;
  if (!team || !tree || child.command || !hasUnmergedWork(child) || hasGivenUp(child)) return undefined;
  if (child.verifying) return "waiting";
  if (state.planMode || checksOf(state).length === 0) return undefined;
  if (verdict?.tree === tree)
    return verdict.status === "failed" && mayRepair(state, child) ? repairRequest(child, verdict) : undefined;
  const taken = state.children.map(({ verifying }) => verifying?.checker);
  const checker = Array.from({ length: team.checkers }, (_, index) => index + 1).find((each) => !taken.includes(each));
  return checker ? { agent, type: "verify.started", tree, checker } : "waiting";
}

export function hasUnreadAnswer(agent: Agent): boolean {
  const isCommand = isChild(agent) && agent.command;
  return agent.expects !== undefined && !agent.output && (isCommand ? agent.ran === true : isDone(agent));
}

export function decideAnswer(agent: Agent): Hurdle {
  if (agent.expects === undefined) return undefined;
  if (!agent.output) return "waiting";
  const { problem } = agent.output;
  if (!problem) return undefined;
  if (agent.answerRounds >= ANSWER_ROUNDS_MAX || (isChild(agent) && agent.command))
    return { agent: agent.name, type: "agent.halted", reason: "answer", text: `The answer is unusable: ${problem}` };
  const text = `Your reply cannot be used: ${problem}\nReply again, with nothing but one JSON value that fits this schema:\n${agent.expects}`;
  return { agent: agent.name, type: "message", from: DIVISI, about: "answer", text };
}
