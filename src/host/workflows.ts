/** How a person starts and directs a workflow. */
import { resolve } from "node:path";
import { Failure } from "../base/errors.ts";
import { listOf } from "../base/text.ts";
import { type Item, isGoing, itemOf, type Run, type StepRun, statusOf } from "../log/run.ts";
import type { Draft } from "../log/schema.ts";
import { type Child, isQueuedToMerge, LEAD, type State } from "../log/state.ts";
import { orderToStop } from "../team/children.ts";
import { isUnfinished, type Session } from "./session.ts";

/** `wanted` is a name, or a path from the session's folder. */
export async function prepareWorkflow(
  session: Session,
  wanted: string,
  inputs: Record<string, string>,
): Promise<Draft<"workflow.started">> {
  session.services.gate.requireShell();
  const { findSource, prepareLaunch } = await import("../team/workflow/launch.ts");
  const path = resolve(session.state.setup?.folder ?? ".", wanted);
  return prepareLaunch(session, findSource(session.services.shelves, wanted, path), inputs);
}

function requireRun({ run }: Readonly<State>): Run {
  if (run) return run;
  throw new Failure(
    "usage",
    "This session has no workflow to go on with, or it was rewound. Run one, or name another session.",
  );
}

export function pauseWorkflow(session: Session, text = ""): Promise<void> {
  const run = requireRun(session.state);
  if (!isGoing(run) || session.state.turn?.status !== "running")
    throw new Failure("usage", `The workflow ${run.name} is not running.`);
  return session.post({ agent: LEAD, type: "workflow.pausing", text });
}

/** An item may be given by its name or by its label, such as its file. */
export function resumption(state: Readonly<State>, wanted: string | undefined): Draft<"workflow.resumed"> {
  const run = requireRun(state);
  const steps = run.steps.filter((each) => statusOf(each) === "failed").map(({ step }) => step.id);
  const items = run.steps.flatMap((each) => each.items).filter(({ status }) => status === "failed");
  if (wanted === undefined) return { agent: LEAD, type: "workflow.resumed" };
  const item = steps.includes(wanted)
    ? wanted
    : items.find(({ name, label }) => name === wanted || label === wanted)?.name;
  if (item) return { agent: LEAD, type: "workflow.resumed", item };
  const failed = listOf([...new Set([...items.map(({ name }) => name), ...steps])]);
  throw new Failure("usage", `"${wanted}" has not failed. ${failed ? `These have: ${failed}.` : "Nothing has."}`);
}

/** Between turns. It goes on in the turn that it was in, if that is the latest and is unfinished. */
export async function resumeWorkflow(session: Session, id: string, resumed: Draft): Promise<void> {
  const { turn, run } = session.state;
  const isInTurn = turn && run && (turn.job === "workflow" || (isGoing(run) && run.seq > turn.seq));
  if (isInTurn && isUnfinished(session.state)) return session.resume(id, [resumed]);
  return session.runJob({ id, job: "workflow", prompt: `Resume the workflow ${run?.name}` }, [resumed]);
}

function stopChildren(session: Session, children: Child[]): Promise<void>[] {
  return children.flatMap((child) => {
    const order = session.state.turn?.status === "running" && orderToStop(child);
    return order ? session.post(order) : [];
  });
}

/** What has landed stays. The items that were under way fail, and can be tried again. */
export async function cancelWorkflow(session: Session): Promise<void> {
  const { state } = session;
  const pausing = pauseWorkflow(session, "The user cancelled it.");
  await Promise.all([
    pausing,
    ...stopChildren(
      session,
      state.children.filter(({ duty }) => itemOf(state.run, duty)),
    ),
  ]);
}

/** It counts as done, and whatever was written for it is discarded. */
export async function skipItem(session: Session, { step, items }: StepRun, item: Item): Promise<void> {
  const { state } = session;
  const { name, status } = item;
  const team = state.children.filter(({ duty }) => itemOf(state.run, duty) === item);
  if (status === "done") throw new Failure("usage", `${name} is already done.`);
  if (
    status === "running" &&
    (step.check || state.turn?.status !== "running" || team.some((child) => isQueuedToMerge(state, child.name)))
  )
    throw new Failure(
      "usage",
      `${name} is being checked or merged, or was cut short. Let it end first, or cancel the workflow.`,
    );
  const index = items.indexOf(item);
  const skipped = session.post({
    agent: LEAD,
    type: "item.ended",
    step: step.id,
    index,
    name,
    skipped: true,
    text: "The user skipped it.",
  });
  await Promise.all([skipped, ...stopChildren(session, team)]);
}
