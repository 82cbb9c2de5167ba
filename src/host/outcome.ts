/** How the latest turn ended, and what it left. */

import { EXIT } from "../base/errors.ts";
import { hasUnmergedWork, type State } from "../log/state.ts";
import type { Outcome } from "../protocol/team.ts";
import { isRed } from "../team/verdict.ts";
import { resultOf } from "./server/view/workflow.ts";
import type { Session } from "./session.ts";

const REFUSALS = {
  checks: "the checks refused the work",
  review: "a review refused the work",
  setup: "the checks could not be run",
};

function checksOf({ lead, setup, skipChecks }: Readonly<State>, hasChanged: boolean): Outcome["checks"] {
  const known = { commands: setup?.checks ?? [], detected: setup?.detected, skipped: skipChecks || undefined };
  const { verdict } = lead;
  if (!verdict || verdict.tree !== lead.tree) return { status: hasChanged ? "unchecked" : "unchanged", ...known };
  const { status, partial, text } = verdict;
  return {
    status: status === "passed" || status === "unchecked" ? status : "failed",
    ...known,
    partial,
    asBefore: status === "old" || undefined,
    remarks: (status !== "failed" && status !== "setup" && text) || undefined,
  };
}

/** Going without the sandbox is never inherited, and where none can start a suggested command would fail without this. */
function sandboxFlag({ setup }: Readonly<State>): string {
  return setup?.sandbox === false ? " --no-sandbox" : "";
}

function errorOf(state: Readonly<State>, id: string): string | undefined {
  const { lead, turn, leadBranch } = state;
  const resume = `divisi ${turn?.job === "workflow" ? "workflow resume" : "exec --resume"} ${id}${sandboxFlag(state)}`;
  if (turn?.outcome === "completed")
    return leadBranch?.problem && `${leadBranch.problem} Get the files with: divisi replay ${id} --into FOLDER`;
  const needsPrompt =
    ["crash-loop", "checks", "repeats", "answer", "hook"].includes(lead.halt?.reason ?? "") && !turn?.job;
  const next = needsPrompt ? `Say how to go on with: ${resume} PROMPT` : `Carry on with: ${resume}`;
  return `${lead.halt?.text || "Interrupted."}\n${next}`;
}

/** Why a turn that ran to its end is still no success. */
function shortfallOf(state: Readonly<State>, hasChanged: boolean): string | undefined {
  const { turn, lead, children } = state;
  if (turn?.review?.ended?.status === "serious") return "The review has serious findings.";
  const { verdict } = lead;
  if (hasChanged && verdict && verdict.tree === lead.tree && isRed(state, verdict))
    return "The checks fail, as they did before these changes.";
  const isLeftOut = children.some((child) => hasUnmergedWork(child) && child.merge?.landed === false);
  return !hasChanged && isLeftOut && turn?.refusal ? `Nothing landed, because ${REFUSALS[turn.refusal]}.` : undefined;
}

/** With a schema, the answer is the value that fits it, or nothing. */
function answerOf({ turn, lead }: Readonly<State>): string {
  const hasSpoken = turn?.job || ["checks", "review", "goal"].includes(lead.halt?.reason ?? "");
  if (turn?.outcome !== "completed" && !hasSpoken) return "";
  return lead.expects === undefined ? lead.answer : (lead.output?.value ?? "");
}

/** Reads the state at once. The result measures the changes, whenever it is called. */
export function captureOutcome({ state, services }: Session): () => Promise<Outcome> {
  const { turn, lead, children, run, goal } = state;
  const id = services.session;
  const outcome = turn?.outcome ?? "interrupted";
  const [from, to] = [turn?.startTree ?? lead.tree ?? "", lead.tree ?? ""];
  const error = errorOf(state, id) ?? shortfallOf(state, from !== to);
  const answer = answerOf(state);
  const findings =
    turn?.review?.ended?.findings ?? lead.reviews.flatMap((each) => (each.tree === lead.tree ? each.findings : []));
  const failure = lead.halt?.reason === "configuration" ? EXIT.configuration : EXIT.failed;
  const known: Omit<Outcome, "changes"> = structuredClone({
    session: id,
    outcome,
    exitCode: outcome === "interrupted" ? EXIT.interrupted : error ? failure : EXIT.done,
    answer,
    output: lead.expects !== undefined && answer ? JSON.parse(answer) : undefined,
    error,
    checks: checksOf(state, from !== to),
    flags: turn?.flags?.length ? turn.flags : undefined,
    findings: turn?.review?.ended || findings.length > 0 ? findings : undefined,
    goal: goal
      ? { met: false, text: goal.condition }
      : turn?.goalMet === undefined
        ? undefined
        : { met: true, text: turn.goalMet },
    workflow: run && turn && (turn.job === "workflow" || run.seq > turn.seq) ? resultOf(run) : undefined,
    branch: state.leadBranch?.branch,
    unmerged: children.filter(hasUnmergedWork).map(({ name, result, merge }) => ({
      name,
      branch: result?.branch,
      refused: merge?.landed === false,
      recover: `divisi merge ${name} --session ${id}${sandboxFlag(state)}`,
    })),
    reinstall: turn?.manifests ?? [],
    review: turn?.resolved ?? [],
    usage: turn?.usage ?? state.usage,
  });
  const none = { files: 0, added: 0, removed: 0, paths: [] };
  return async () => ({ ...known, changes: from === to ? none : await services.workspaces.trees.size(from, to) });
}
