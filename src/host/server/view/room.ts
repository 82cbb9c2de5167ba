/** What people have done in a shared session, as notices. */
import { oneLine } from "../../../base/text.ts";
import type { RoomState } from "../../../log/fold/room.ts";
import type { ApprovalSubject, Event } from "../../../log/schema.ts";
import { LEAD, type State } from "../../../log/state.ts";
import { nameOf, OWNER } from "../../../protocol/sharing.ts";
import type { Comment } from "../../../protocol/view.ts";
import { item, type Projected } from "./projected.ts";

export function commentOf({ seq, time, by, text, anchor, forwardedTo }: RoomState["comments"][number]): Comment {
  return { commentId: String(seq), by, timeMs: time, text, anchor, forwardedTo };
}

export function describeSubject(subject: ApprovalSubject): string {
  if (subject.kind === "shell") return `${subject.outside ? "outside the sandbox: " : ""}${subject.command}`;
  if (subject.kind === "network") return `${subject.host}:${subject.port}`;
  return subject.kind === "tool" ? `${subject.tool} ${subject.input}` : `${subject.access} ${subject.path}`;
}

function newsOf(event: Event, { room, approvals }: Readonly<State>): [text: string, comment?: Comment] | undefined {
  switch (event.type) {
    case "control.changed": {
      const { to, by } = event;
      if (!by) return ["The driver's link has ended, so the owner drives again"];
      if (to) return [`${nameOf(by)} gave control to ${nameOf(to)}`];
      return [`${nameOf(by)} ${by.id === OWNER ? "took" : "gave"} control back`];
    }
    case "comment.added": {
      const { by, anchor, text } = event;
      return [`${nameOf(by)} commented${anchor ? ` on ${anchor.path}:${anchor.line}` : ""}: ${text}`, commentOf(event)];
    }
    case "comment.forwarded": {
      const comment = room.comments.find(({ seq }) => seq === event.comment);
      return [
        `${nameOf(event.by)} forwarded a comment to ${event.to}`,
        comment && commentOf({ ...comment, forwardedTo: event.to }),
      ];
    }
    case "approval.resolved": {
      const asked = approvals.find(({ seq }) => seq === event.asked);
      const verb = event.choice === "denied" ? "denied" : "allowed";
      return event.by && asked && [`${nameOf(event.by)} ${verb} ${oneLine(describeSubject(asked.subject), 200)}`];
    }
    case "person.acted":
      return event.by.id === OWNER ? undefined : [`${nameOf(event.by)} ${event.text}`];
    default:
      return undefined;
  }
}

/** Call with the state just before the event. */
export function projectRoom(event: Event, state: Readonly<State>): Projected[] {
  const [fallbackText, divisiComment] = newsOf(event, state) ?? [];
  if (!fallbackText) return [];
  const divisiBy = "by" in event ? event.by : undefined;
  const fields = { fallbackText, divisiComment, divisiBy, turnId: null };
  return [item(state, LEAD, { itemId: `notice-${event.seq}`, kind: "divisiNotice", ...fields })];
}
