/** Turns the log's events into a session's view. It is pure, so a page of history equals what was pushed live. */

import { describeHookRun } from "../../../agent/hooks/reply.ts";
import { listOf } from "../../../base/text.ts";
import { describeRun } from "../../../checks/checks.ts";
import { callsAwaitingApproval } from "../../../log/fold/access.ts";
import { type Image, textOf } from "../../../log/messages.ts";
import type { Event, Person } from "../../../log/schema.ts";
import { agentNamed, childNamed, DIVISI, LEAD, type State, USER } from "../../../log/state.ts";
import { describeHeld } from "../../peers/wording.ts";
import { projectApprovals } from "./approvals.ts";
import { isUnderWay, projectLifetimes } from "./lifetimes.ts";
import { FINAL_REVISION, type ItemFields, item, type Projected, toolCall } from "./projected.ts";
import { projectRoom } from "./room.ts";
import { projectRun } from "./run.ts";
import { hookEventName, splitModel, todosOf, turnEndOf } from "./shapes.ts";
import { projectStatus } from "./status.ts";

function userMessage(text: string, { seq, images, by }: { seq: number; images?: Image[]; by?: Person }): ItemFields {
  return {
    divisiBy: by,
    itemId: `user-${seq}`,
    kind: "userMessage",
    text,
    attachments: images?.map(({ mediaType }) => ({ type: "image", mediaType })),
  };
}

/** What needs the state from just before the event, because the event uses it up. */
function projectBefore(event: Event, state: Readonly<State>): Projected[] {
  const agent = agentNamed(state, event.agent);
  const { seq } = event;
  const asked = agent?.asking?.seq ?? seq;
  switch (event.type) {
    case "model.replied": {
      const reasoning = event.parts.flatMap((part) => (part.type === "reasoning" ? part.text : [])).join("");
      const text = textOf(event.parts);
      return [
        ...(reasoning
          ? [
              item(state, event.agent, {
                itemId: `reasoning-${asked}`,
                kind: "reasoning",
                revision: FINAL_REVISION,
                summary: [reasoning],
              }),
            ]
          : []),
        ...(text
          ? [
              item(state, event.agent, {
                itemId: `text-${asked}`,
                kind: "agentMessage",
                revision: FINAL_REVISION,
                text,
              }),
            ]
          : []),
      ];
    }
    case "tool.ended": {
      const call = agent?.calls.find(({ id, result }) => id === event.call && !result);
      if (!agent || !call) return [];
      if (call.kind === "control" && call.started !== undefined && !isUnderWay(state, agent, call)) return [];
      const wasStopped = event.status === "skipped" || (event.status === "failed" && agent.halt);
      const status = !event.status ? "completed" : wasStopped ? "cancelled" : "failed";
      return [
        item(state, event.agent, { ...toolCall(state, call, seq), revision: 2, status, visibleOutput: event.text }),
      ];
    }
    case "session.opened":
      return callsAwaitingApproval(state).map(({ agent, call }) =>
        item(state, agent, { ...toolCall(state, call, seq), revision: 2, status: "cancelled" }),
      );
    case "shell.ended": {
      const { exitCode, output: visibleOutput } = event;
      const fields = {
        itemId: `shell-${state.shell?.seq}`,
        commandText: state.shell?.command,
        exitCode,
        visibleOutput,
      };
      return [
        item(state, LEAD, {
          ...fields,
          kind: "userShell",
          revision: 2,
          turnId: null,
          status: exitCode === 0 ? "completed" : "failed",
        }),
      ];
    }
    case "compaction.ended": {
      const trigger = agent?.mustCompact?.focus === undefined ? "auto" : "manual";
      return [
        item(state, event.agent, {
          itemId: `compaction-${seq}`,
          kind: "compaction",
          trigger,
          outcome: "compacted",
          text: event.text,
        }),
      ];
    }
    default:
      return [];
  }
}

/** A line of news: its text, whether it is bad, and any detail. */
function noticeOf(event: Event, state: Readonly<State>): [text: string, isBad?: boolean, detail?: string] | undefined {
  const who = event.agent === LEAD ? "" : `${event.agent}: `;
  switch (event.type) {
    case "check.ran":
      return [`${who}${describeRun(event)}`, !event.passed, event.output];
    case "merge.landed":
      return [`${who}merged. ${event.text}`];
    case "merge.refused":
      return [`${who}merge refused. ${event.text.split("\n", 1)[0]}`, true];
    case "merge.returned":
      return [
        `${who}sent back to repair ${event.reason === "checks" ? "a failure of the combined tree" : "a conflict"}`,
        true,
      ];
    case "review.ended":
      if (state.turn?.job === "review" || (event.status === "clear" && event.findings.length === 0)) return undefined;
      return [event.text, event.status !== "clear"];
    case "goal.checked":
      return [event.met ? `The goal is met. ${event.text}` : (event.text.split("\n\n")[0] ?? ""), !event.met];
    case "item.ended":
      return event.failed ? [`${event.name} failed. ${event.text.split("\n", 1)[0]}`, true, event.text] : undefined;
    case "message":
      if (event.about === "overlap" || event.peer) return [`${who}${event.text.split("\n\n", 1)[0]}`];
      return event.agent === LEAD && event.from !== USER && event.from !== DIVISI
        ? [event.text.replace(/^Your child (\S+).*\n/, "$1 reports: ")]
        : undefined;
    case "hook.ran":
      return event.text ? [`${who}${describeHookRun(event)}`, event.status !== "completed"] : undefined;
    case "peer.held":
      return [describeHeld(event)];
    case "snapshot":
      return event.uncovered?.length
        ? [`${who}Snapshots do not cover ${listOf(event.uncovered)} (too large, or a repository of its own)`]
        : undefined;
    case "context.pruned":
      return event.agent === LEAD ? ["Dropped old tool output to save context"] : undefined;
    default:
      return undefined;
  }
}

function projectAfter(event: Event, state: Readonly<State>): Projected[] {
  const { seq, agent } = event;
  const child = childNamed(state, agent);
  const turnId = state.turn?.id ?? "";
  const started: Projected = { agent, method: "turn/started", params: { turnId, commandId: turnId } };
  switch (event.type) {
    case "turn.started":
      if (event.woken) return [started];
      return [
        started,
        item(state, agent, {
          ...userMessage(event.prompt, event),
          commandId: turnId,
          displayText: event.display,
        }),
      ];
    case "turn.resumed":
      return [started];
    case "turn.ended": {
      const ending = turnEndOf(state);
      return ending
        ? [
            {
              agent,
              method: "turn/completed",
              params: { ...ending, durationMs: event.time - (state.turn?.startedAt ?? 0) },
            },
          ]
        : [];
    }
    case "turn.unqueued":
      return [{ agent, method: "turn/unqueued", params: { turnId: event.id, commandId: event.id } }];
    case "message":
      return event.from === USER || event.from === LEAD
        ? [
            item(state, agent, {
              ...userMessage(event.text, event),
              steered: true,
              commandId: event.command,
            }),
          ]
        : [];
    case "tool.started": {
      const call = agentNamed(state, agent)?.calls.find((each) => each.started === seq);
      return call && call.kind !== "control"
        ? [item(state, agent, { ...toolCall(state, call, seq), status: "inProgress" })]
        : [];
    }
    case "shell.started":
      return [
        item(state, agent, {
          itemId: `shell-${seq}`,
          kind: "userShell",
          status: "inProgress",
          turnId: null,
          commandText: event.command,
        }),
      ];
    case "plan.updated":
      return [
        {
          agent,
          method: "session/todoListChanged",
          params: { items: todosOf(child ?? state.lead), revision: seq, sourceTool: "plan" },
        },
      ];
    case "workflow.ended":
    case "review.ended": {
      const isAnswer = state.turn?.job && state.lead.answer === event.text;
      return isAnswer ? [item(state, LEAD, { itemId: `text-${seq}`, kind: "agentMessage", text: event.text })] : [];
    }
    case "hook.ran": {
      const { status: runStatus, ms: durationMs, command: label } = event;
      const status = runStatus === "completed" || runStatus === "cancelled" ? runStatus : "failed";
      return [
        item(state, agent, {
          itemId: `hook-${seq}`,
          kind: "hookRun",
          event: hookEventName(event.event),
          status,
          runStatus,
          durationMs,
          label,
        }),
      ];
    }
    case "session.named":
      return [{ agent, method: "session/nameChanged", params: { name: event.name } }];
    case "role.configured":
      return event.role === "lead"
        ? [{ agent, method: "session/modelChanged", params: { ...splitModel(event.model), source: "user" } }]
        : [];
    case "rewind.started":
      return [
        { agent, method: "divisi/rewound", params: { point: String(event.point), conversation: event.conversation } },
      ];
    case "child.spawned":
      return [item(state, agent, userMessage(event.task, event))];
    default:
      return [];
  }
}

/** Call with the state just before the event, and call the result once `state` has moved on. */
export function project(event: Event, state: Readonly<State>, session: string): () => Projected[] {
  const early = [
    ...projectApprovals(event, state, session),
    ...projectRoom(event, state),
    ...projectBefore(event, state),
  ];
  const changes = [projectStatus(event, state), projectRun(event, state), projectLifetimes(event, state, session)];
  return () => {
    const [fallbackText, isBad, visibleOutput] = noticeOf(event, state) ?? [];
    const notice = {
      itemId: `notice-${event.seq}`,
      kind: "divisiNotice",
      status: isBad ? "failed" : "completed",
      fallbackText,
      visibleOutput,
      turnId: state.turn && state.turn.status !== "ended" ? state.turn.id : null,
    } as const;
    const viewers = fallbackText ? [...new Set([LEAD, event.agent])] : [];
    return [
      ...early,
      ...projectAfter(event, state),
      ...viewers.map((agent) => item(state, agent, notice)),
      ...changes.flatMap((each) => each()),
    ];
  };
}
