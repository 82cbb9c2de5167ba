/** The whole session at a glance. */

import { estimateTokens } from "../../../agent/request.ts";
import { oneLine } from "../../../base/text.ts";
import {
  type Agent,
  type Child,
  hasUnmergedWork,
  isActive,
  isBeingMerged,
  isChild,
  isInProgress,
  type State,
} from "../../../log/state.ts";
import { subjectOf } from "../../../protocol/calls.ts";
import type { Member, MemberState, Team } from "../../../protocol/team.ts";
import { isUnfinished } from "../../session.ts";
import { todosOf } from "./shapes.ts";
import { progressOf } from "./workflow.ts";

const ACTION_CHARS_MAX = 200;
const WAITING_TOOLS: Record<string, string> = {
  subagent_wait: "for its children",
  subagent_merge: "for the merge queue",
  workflow_run: "for the workflow",
  ask_user: "for your answer",
};

function doing(state: Readonly<State>, agent: Agent): [MemberState, string] {
  const call = agent.calls.find(({ result }) => !result);
  if (agent.halt) return ["working", "stopping"];
  if (state.approvals.some((asked) => asked.agent === agent.name)) return ["waiting", "for your approval"];
  if (call && Object.hasOwn(WAITING_TOOLS, call.name)) return ["waiting", WAITING_TOOLS[call.name] ?? ""];
  if (call) return ["working", oneLine(`${call.name} ${subjectOf(call.input)}`, ACTION_CHARS_MAX)];
  if (agent.asking) return ["working", agent.asking.summary ? "summarising" : "thinking"];
  if (agent.verifying) return ["checking", "its own edits"];
  if (isChild(agent)) return ["working", oneLine(agent.command?.text ?? "saving its work", ACTION_CHARS_MAX)];
  if (state.turn?.job) return ["waiting", `for the ${state.turn.job}`];
  return state.children.some(isActive) ? ["waiting", "for its children"] : ["working", "saving its work"];
}

function childDoing(state: Readonly<State>, child: Child): [MemberState, string] {
  const { name, status, halt, merge, answer } = child;
  if (isBeingMerged(state, name)) return ["checking", state.merge?.validated ? "landing" : "the combined tree"];
  if (child.paused) return ["paused", "send it a message to carry on"];
  if (status === "queued") return ["queued", "for a free slot"];
  if (status === "preparing") return ["working", "preparing its worktree"];
  if (status === "running") return doing(state, child);
  if (status === "ending") return ["working", "saving its work"];
  if (state.mergeQueue.some((entry) => entry.name === name)) return ["waiting", "in the merge queue"];
  if (child.reviewer && !halt) return ["idle", "standing by for a diff"];
  if (child.discarded) return ["discarded", ""];
  if (merge?.landed) return ["merged", merge.checked ? "checks passed" : "unchecked"];
  if (merge && hasUnmergedWork(child)) return ["refused", oneLine(merge.text, ACTION_CHARS_MAX)];
  if (!halt) return ["finished", oneLine(answer, ACTION_CHARS_MAX)];
  return halt.reason === "stopped" || halt.reason === "interrupted"
    ? ["stopped", ""]
    : ["failed", oneLine(halt.text, ACTION_CHARS_MAX)];
}

function childMember(state: Readonly<State>, child: Child): Member {
  const [memberState, action] = childDoing(state, child);
  const { name, result, usage, startedAt, finishedAt } = child;
  return {
    name,
    state: memberState,
    action,
    task: oneLine(child.task, ACTION_CHARS_MAX),
    role: child.persona?.name,
    active: isActive(child),
    unmerged: hasUnmergedWork(child),
    startedAtMs: startedAt,
    finishedAtMs: finishedAt,
    usage: { ...usage },
    files: [...(result?.size.paths ?? child.touched)],
    lines: result && { added: result.size.added, removed: result.size.removed },
  };
}

function leadMember(state: Readonly<State>): Member {
  const { lead, turn, shell } = state;
  const active = isInProgress(turn);
  const idle: [MemberState, string] = shell
    ? ["working", oneLine(shell.command, ACTION_CHARS_MAX)]
    : lead.asking
      ? ["working", "summarising"]
      : ["idle", ""];
  const [memberState, action] = active ? doing(state, lead) : idle;
  const task = oneLine(lead.requests.at(-1) ?? "", ACTION_CHARS_MAX);
  return {
    name: lead.name,
    state: memberState,
    action,
    task,
    active,
    unmerged: false,
    startedAtMs: active ? turn.startedAt : undefined,
    usage: { ...lead.usage },
    files: [],
  };
}

export function teamOf(state: Readonly<State>, host: Pick<Team, "busy" | "approvalMode" | "model" | "effort">): Team {
  const { lead, roles, merge, setup, turn } = state;
  const phase = merge?.validated ? ("landing" as const) : ("checking" as const);
  const merging = merge?.entries.map(({ name }) => ({ name, phase })) ?? [];
  return {
    ...host,
    members: [leadMember(state), ...state.children.map((child) => childMember(state, child))],
    mergeQueue: [...merging, ...state.mergeQueue.map(({ name }) => ({ name, phase: "queued" as const }))],
    unfinished: host.busy || !isUnfinished(state) ? null : turn?.status === "crashed" ? "crashed" : "stopped",
    queuedTurns: state.queuedTurns.map(({ id, prompt }) => ({ turnId: id, text: prompt })),
    todos: todosOf(lead),
    planMode: state.planMode,
    checks: { commands: setup?.checks ?? [], detected: !!setup?.detected, enabled: !state.skipChecks },
    goal: state.goal?.condition ?? null,
    workflow: state.run ? progressOf(state.run) : null,
    sandbox: setup?.sandbox ?? false,
    worktree: setup?.worktree ? { branch: state.leadBranch?.branch ?? null } : null,
    context: {
      usedTokens: roles.lead ? estimateTokens(lead, roles.lead) : 0,
      windowTokens: setup?.limits.contextTokens ?? 0,
    },
    usage: { ...state.usage },
    turnUsage: { ...(turn?.usage ?? { input: 0, output: 0 }) },
  };
}
