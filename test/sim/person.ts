import { pendingQuestions } from "../../src/host/server/view/shapes.ts";
import type { Session } from "../../src/host/session.ts";
import type { Draft } from "../../src/log/schema.ts";
import { hasUnmergedWork, isActive, isQueuedToMerge, type State } from "../../src/log/state.ts";
import type { Machine } from "./machine.ts";

/** What the session may be waiting on a person for. */
function owed(state: Readonly<State>, text: string): Draft[] {
  const answers = pendingQuestions(state).map(
    ({ userInputId, questions }): Draft => ({
      agent: questions[0]!.header,
      type: "question.answered",
      asked: Number(userInputId),
      answer: text,
    }),
  );
  return [
    ...answers,
    ...state.children
      .filter(({ paused }) => paused)
      .map(({ name }): Draft => ({ agent: name, type: "message", from: "user", text })),
  ];
}

/** What the command centre allows at this moment. */
function possible(state: Readonly<State>, text: string): Draft[] {
  const onChild = state.children.flatMap((child): (Draft | false)[] => {
    const { name: agent, status, halt } = child;
    return [
      !(isActive(child) && halt) && { agent, type: "message", from: "user", text },
      status === "running" && !halt && { agent, type: "child.paused" },
      isActive(child) && !halt && status !== "ending" && { agent, type: "agent.halted", reason: "stopped", text: "" },
      hasUnmergedWork(child) && { agent: "lead", type: "merge.queued", names: [agent] },
      hasUnmergedWork(child) &&
        child.repairs > 0 && { agent: "lead", type: "merge.queued", names: [agent], force: true },
      !isActive(child) &&
        hasUnmergedWork(child) &&
        !isQueuedToMerge(state, agent) && { agent, type: "child.discarded" },
    ];
  });
  const onRun: Draft[] = state.run
    ? [
        { agent: "lead", type: "workflow.pausing", text: "" },
        { agent: "lead", type: "workflow.resumed" },
      ]
    : [];
  const toggle: Draft = { agent: "lead", type: "mode.changed", plan: false, skipChecks: !state.skipChecks };
  return [
    { agent: "lead", type: "message", from: "user", text },
    toggle,
    ...onRun,
    ...onChild.filter((draft) => draft !== false),
  ];
}

/** A person at the keyboard during a turn. Returns whether they did anything. */
export function meddle(machine: Machine, session: Session, isQuiet: boolean): boolean {
  const { state } = session;
  if (state.turn?.status !== "running") return false;
  if (state.approvals.length > 0 && machine.chance.happens(isQuiet ? 0.9 : 0.1)) {
    const choice = machine.chance.pick(["once", "once", "once", "denied"] as const);
    session.services.gate.approvals.decide(machine.chance.pick(state.approvals).seq, { choice }).catch(() => {});
    return true;
  }
  const text = `typed ${machine.now++}`;
  const drafts = isQuiet
    ? owed(state, text)
    : machine.strikes("meddle")
      ? [...owed(state, text), ...possible(state, text)]
      : [];
  if (drafts.length > 0) session.post(machine.chance.pick(drafts)).catch(() => {});
  return drafts.length > 0 || (isQuiet && state.approvals.length > 0);
}
