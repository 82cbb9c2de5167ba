/** A goal keeps the lead at work until someone else has verified a condition. */
import { clipMiddle } from "../base/text.ts";
import type { Draft } from "../log/schema.ts";
import { type Child, childNamed, type Goal, LEAD, type State } from "../log/state.ts";
import { answerNote } from "./answers.ts";
import { freeName } from "./names.ts";

const GOAL_ROUNDS_MAX = 50;
const GOAL_STALLS_MAX = 4;
const EVIDENCE_CHARS_MAX = 6_000;

const RULING = JSON.stringify({
  type: "object",
  required: ["met", "evidence"],
  properties: {
    met: { type: "boolean" },
    evidence: { type: "string", description: "What you saw, and if it is not met, what is still missing" },
  },
});

export function goalUnmet({ condition }: Goal, evidence: string): Draft {
  const text = `The goal is not met yet: ${condition}\n${clipMiddle(evidence, EVIDENCE_CHARS_MAX)}\n\nKeep working towards it.`;
  return { agent: LEAD, type: "goal.checked", met: false, text };
}

function spawnJudge(state: State, { condition, command, persona }: Goal, base: string): Draft {
  const spawned = { agent: freeName(state, "goal-check"), type: "child.spawned", base, judgesGoal: true } as const;
  if (command) return { ...spawned, task: command, command: { text: command } };
  const task = `Find out whether this is now true of the repository:\n\n${condition}\n\nThe agent that worked on it ended by saying this, which is a claim and not evidence:\n${clipMiddle(state.lead.answer, EVIDENCE_CHARS_MAX)}\n\n${answerNote(RULING)}`;
  return { ...spawned, task, persona, expects: RULING };
}

function rulingOf(goal: Goal, { command, halt, answer, output }: Child): Draft {
  if (command && halt?.reason === "command") return goalUnmet(goal, `${halt.text}\n${answer}`.trim());
  if (halt) {
    const text = `The goal could not be verified. ${halt.text || "Its judge was stopped."}`;
    return { agent: LEAD, type: "agent.halted", reason: "goal", text };
  }
  const { met, evidence } = command
    ? { met: true, evidence: `\`${command.text}\` succeeded.` }
    : (JSON.parse(output?.value ?? "{}") as { met?: boolean; evidence?: string });
  return met
    ? { agent: LEAD, type: "goal.checked", met, text: clipMiddle(evidence ?? "", EVIDENCE_CHARS_MAX) }
    : goalUnmet(goal, evidence ?? "");
}

/** For when the lead is done and no child is at work. */
export function decideGoal(state: State): Draft | undefined {
  const { goal, lead, planMode } = state;
  if (!goal || !lead.tree || planMode) return undefined;
  const judge = goal.judge === undefined ? undefined : childNamed(state, goal.judge);
  return judge?.base === lead.tree ? rulingOf(goal, judge) : spawnJudge(state, goal, lead.tree);
}

export function decideGivingUp({ goal, turn }: State): Draft | undefined {
  if (!goal || turn?.status !== "running") return undefined;
  const isStuck = goal.stalls >= GOAL_STALLS_MAX;
  if (!isStuck && goal.rounds < GOAL_ROUNDS_MAX) return undefined;
  const why = isStuck ? `${goal.stalls} rounds in a row changed no file` : `${goal.rounds} rounds did not reach it`;
  const evidence = goal.latest?.text.replace(/\n\nKeep working.*$/, "");
  return { agent: LEAD, type: "agent.halted", reason: "goal", text: `Stopped, because ${why}. ${evidence}` };
}
