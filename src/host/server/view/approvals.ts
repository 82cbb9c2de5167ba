/** Approvals in the protocol's shapes. A child's appears on the session's own view. */
import type { ApprovalChoice, ApprovalSubject, Event } from "../../../log/schema.ts";
import { agentNamed, LEAD, type State } from "../../../log/state.ts";
import type { ViewNotifications } from "../../../protocol/notifications.ts";
import type { ApprovalOption, ApprovalRequest } from "../../../protocol/view.ts";
import type { Projected } from "./projected.ts";
import { callItemId, childViewId } from "./shapes.ts";

type Asked = Event<"approval.requested">;

export const CHOICES = {
  once: { choiceId: "allow_once", label: "Allow once", decision: "approved", scope: "once" },
  command: {
    choiceId: "allow_command",
    label: "Allow every host for this command",
    decision: "approved",
    scope: "once",
  },
  session: {
    choiceId: "allow_session",
    label: "Allow for this session",
    decision: "approvedForSession",
    scope: "session",
  },
  project: {
    choiceId: "allow_project",
    label: "Always allow in this project",
    decision: "approvedPolicyAmendment",
    scope: "localPersistent",
  },
  denied: { choiceId: "abort", label: "Deny", decision: "abort", scope: "once", acceptsFeedback: true },
} satisfies Record<ApprovalChoice, ApprovalOption>;

function previewOf(rules: Asked["rules"] = []): string {
  return rules
    .map(({ command, outside, path, write, host, tool }) =>
      command
        ? `${command} …${outside ? " outside the sandbox" : ""}`
        : write
          ? `writing ${write}`
          : (path ?? host ?? tool),
    )
    .join(", ");
}

export function choicesFor({ rules, wholeCommand }: Asked): ApprovalChoice[] {
  return [
    "once",
    ...(wholeCommand ? (["command"] as const) : []),
    ...(rules ? (["session", "project"] as const) : []),
    "denied",
  ];
}

function subjectOf(subject: ApprovalSubject): ApprovalRequest["subject"] {
  if (subject.kind === "tool") return { kind: "tool", toolName: subject.tool };
  if (subject.kind !== "shell") return subject;
  return { kind: "shell", command: subject.command, divisiOutsideSandbox: subject.outside };
}

function requestOf(state: Readonly<State>, session: string, asked: Asked): ApprovalRequest {
  const { seq, agent, subject, why, reason, rules } = asked;
  const approvalId = String(seq);
  const call = agentNamed(state, agent)?.calls.find(({ started }) => started !== undefined && started === asked.call);
  const childSessionId = childViewId(session, agent);
  return {
    approvalId,
    subject: subjectOf(subject),
    currentRequirementId: { approvalId, sourceIndex: 0 },
    availableChoices: choicesFor(asked).map((choice) =>
      choice === "session" || choice === "project"
        ? { ...CHOICES[choice], rulePreview: previewOf(rules) }
        : CHOICES[choice],
    ),
    itemId: call ? callItemId(state, call, 0) : `approval-${seq}`,
    toolCallId: call?.id ?? "",
    toolName: call?.name ?? "check",
    rawArgs: subject.kind === "tool" ? subject.input : (call?.input ?? "{}"),
    taskId: agent,
    turnId: state.turn?.id ?? "",
    judgeEscalated: false,
    protectedWrite: false,
    subagentOrigin: agent === LEAD ? undefined : { subagentId: agent, childSessionId, childRunId: childSessionId },
    divisiWhy: why,
    divisiReason: reason,
  };
}

export function pendingApprovals(state: Readonly<State>, session: string): ApprovalRequest[] {
  return state.approvals.map((asked) => requestOf(state, session, asked));
}

function resolutionOf(
  { approvalId, itemId, turnId, subagentOrigin }: ApprovalRequest,
  event: Event,
): ViewNotifications["approval/resolved"] {
  const choice = event.type === "approval.resolved" ? event.choice : "withdrawn";
  const isByUser = choice !== "withdrawn" && choice !== "policy";
  const decision = isByUser ? CHOICES[choice].decision : choice === "policy" ? "approved" : "abort";
  return {
    approvalId,
    itemId,
    turnId,
    subagentOrigin,
    decision,
    policyResult: decision === "abort" ? "deny" : "allow",
    resolvedBy: isByUser ? "user" : "policy",
    stageEvidence: [],
    divisiBy: event.type === "approval.resolved" ? event.by : undefined,
  };
}

/** Call with the state just before the event. */
export function projectApprovals(event: Event, state: Readonly<State>, session: string): Projected[] {
  if (event.type === "approval.requested")
    return [{ agent: LEAD, method: "approval/requested", params: requestOf(state, session, event) }];
  const closed = state.approvals.filter(
    ({ seq }) => event.type === "session.opened" || (event.type === "approval.resolved" && event.asked === seq),
  );
  return closed.map((asked) => ({
    agent: LEAD,
    method: "approval/resolved",
    params: resolutionOf(requestOf(state, session, asked), event),
  }));
}
