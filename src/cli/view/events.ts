/** Events in words, for people. */

import { describeHookRun } from "../../agent/hooks/reply.ts";
import { formatPlan } from "../../agent/plan.ts";
import { listOf, plural } from "../../base/text.ts";
import { describeRun } from "../../checks/checks.ts";
import { describeSubject } from "../../host/server/view/room.ts";
import { type CallPart, textOf } from "../../log/messages.ts";
import type { Event } from "../../log/schema.ts";
import { subjectOf } from "../../protocol/calls.ts";
import { nameOf } from "../../protocol/sharing.ts";
import { describeSize } from "../../team/reports.ts";

/** YYYY-MM-DD HH:MM:SS. */
export function localTime(ms: number): string {
  const time = new Date(ms - new Date(ms).getTimezoneOffset() * 60_000);
  return Number.isNaN(time.getTime()) ? "" : time.toISOString().slice(0, 19).replace("T", " ");
}

export function describeCall({ name, input }: Pick<CallPart, "name" | "input">): string {
  return `${name} ${subjectOf(input)}`.trimEnd();
}

const short = (tree: string): string => tree.slice(0, 10);

export function describeEvent(event: Event): string {
  return ("by" in event && event.by ? `[${nameOf(event.by)}] ` : "") + describePayload(event);
}

function describePayload(event: Event): string {
  switch (event.type) {
    case "session.opened":
      return `Divisi ${event.app} in ${event.folder}; sandbox ${event.sandbox ? "on" : "off"}; checks: ${event.skipChecks ? "off" : event.checks.join("; ") || "none"}`;
    case "session.named":
      return event.name;
    case "role.configured":
      return `${event.role}: ${event.model} with ${event.tools.map(({ name }) => name).join(", ")}`;
    case "mode.changed":
      if (event.skipChecks !== undefined) return `checks ${event.skipChecks ? "off" : "on"}`;
      return event.approvalMode ? `approval mode ${event.approvalMode}` : `plan mode ${event.plan ? "on" : "off"}`;
    case "approval.requested":
      return `${describeSubject(event.subject)}\nbecause ${event.why}`;
    case "approval.resolved":
      return `${event.asked}: ${event.choice} ${event.feedback ?? ""}`.trimEnd();
    case "control.changed":
      return `to ${event.to ? nameOf(event.to) : "the owner"}`;
    case "comment.added":
      return `${event.anchor ? `${event.anchor.path}:${event.anchor.line} ` : ""}${event.text}`;
    case "comment.forwarded":
      return `${event.comment} to ${event.to}`;
    case "person.acted":
      return event.text;
    case "peer.held":
      return `from ${event.from.id}: ${event.text}`;
    case "peer.settled":
      return `${event.peer}: ${event.accepted ? "accepted" : "discarded"}`;
    case "hook.ran":
      return describeHookRun(event);
    case "prompt.vetted":
    case "stop.ended":
      return event.text ?? "";
    case "stop.started":
      return "";
    case "grant.used":
      return event.grant;
    case "question.asked":
      return [event.question, ...event.options].join("\n");
    case "question.answered":
      return event.answer ?? "(declined)";
    case "shell.started":
      return event.command;
    case "shell.ended":
      return event.output;
    case "turn.unqueued":
      return event.id;
    case "turn.queued":
    case "turn.started":
      return event.prompt;
    case "turn.ended":
      return event.outcome;
    case "agent.halted":
    case "merge.returned":
    case "merge.refused":
      return `(${event.reason}) ${event.text}`;
    case "message":
      return `from ${event.from}: ${event.text}`;
    case "model.requested":
    case "compaction.requested":
      return event.request;
    case "model.replied":
      return [
        textOf(event.parts).trim(),
        ...event.parts.flatMap((part) => (part.type === "call" ? `-> [${part.id}] ${describeCall(part)}` : [])),
      ]
        .filter(Boolean)
        .join("\n");
    case "tool.started":
      return `[${event.call}]`;
    case "tool.ended":
      return `[${event.call}] ${event.status ? `(${event.status}) ` : ""}${event.text}`;
    case "plan.updated":
      return formatPlan(event.steps);
    case "snapshot":
      return `${short(event.tree)}${event.paths ? ` changed${event.outside ? " by hand" : ""}: ${listOf(event.paths)}` : ""}`;
    case "file.saved":
      return event.path;
    case "child.spawned":
    case "reviewer.appointed":
      return event.task;
    case "command.ended":
      return [event.problem, event.output].filter(Boolean).join("\n");
    case "answer.read":
      return event.value ?? `(unusable) ${event.problem}`;
    case "review.asked":
    case "review.started":
      return event.title;
    case "goal.set":
      return event.condition ?? "(withdrawn)";
    case "goal.checked":
      return event.met ? `(met) ${event.text}` : event.text;
    case "workflow.started":
      return `${event.workflow.name}: ${event.workflow.steps.map(({ id }) => id).join(", ")}`;
    case "workflow.resumed":
      return event.item ?? "";
    case "step.started":
      return event.step;
    case "step.planned":
      return `${event.step}: ${event.problem ?? (event.skipped ? `skipped. ${event.skipped}` : plural(event.items.length, "item"))}`;
    case "item.started":
      return `${event.step}, item ${event.index + 1}`;
    case "item.ended":
      return `${event.name} ${event.failed ? "failed" : "done"}. ${event.text}`;
    case "merge.started":
      return event.with ? `with ${event.with.join(", ")}` : "";
    case "overlap.scanned":
    case "child.ready":
    case "verify.started":
      return short(event.tree);
    case "child.finished":
      return describeSize(event.size) + (event.branch ? `, on ${event.branch}` : "");
    case "merge.queued":
      return `${event.names.join(", ")}${event.force ? " (forced)" : ""}`;
    case "merge.stale":
      return `the workspace changed meanwhile: ${listOf(event.paths)}`;
    case "check.ran":
      return `${describeRun(event)}\n${event.output}`.trimEnd();
    case "verify.ended":
      return event.passed ? `passed ${event.text}`.trimEnd() : event.text;
    case "branch.published":
      return event.problem ?? event.branch ?? "no changes";
    case "context.pruned":
      return `long tool output dropped from the first ${event.before} messages`;
    case "compaction.asked":
      return event.focus;
    case "rewind.started":
      return `to ${event.point}: ${[event.conversation && "conversation", event.files && "files"].filter(Boolean).join(" and ")}`;
    case "rewind.ended":
      return event.skipped ? `left alone: ${listOf(event.skipped)}` : "";
    case "lead.briefed":
    case "review.ended":
    case "workflow.pausing":
    case "workflow.ended":
    case "model.failed":
    case "merge.validated":
    case "merge.landed":
    case "compaction.ended":
      return event.text;
    case "session.suspended":
    case "turn.resumed":
    case "child.started":
    case "child.paused":
    case "child.discarded":
    case "child.ending":
    case "child.retired":
      return "";
  }
}
