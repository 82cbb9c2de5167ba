/** How events record what passes between a session and the person at the keyboard, besides prompts. */

import type { Event, EventType } from "../schema.ts";
import { type Agent, DIVISI, type State } from "../state.ts";
import { skipChecks } from "./checks.ts";

type UserEvent = Event<
  Extract<EventType, "mode.changed" | "turn.queued" | "turn.unqueued" | `${"question" | "shell" | "peer"}.${string}`>
>;

export function applyUserEvent(state: State, agent: Agent, event: UserEvent): void {
  switch (event.type) {
    case "mode.changed":
      state.planMode = event.plan;
      state.effort = event.effort ?? state.effort;
      state.approvalMode = event.approvalMode ?? state.approvalMode;
      if (event.skipChecks !== undefined) skipChecks(state, event.skipChecks);
      break;
    case "turn.queued": {
      const { id, prompt, images, expects, display, effort, by } = event;
      state.queuedTurns.push({ id, prompt, images, expects, display, effort, by });
      break;
    }
    case "turn.unqueued":
      state.queuedTurns = state.queuedTurns.filter(({ id }) => id !== event.id);
      break;
    case "question.asked": {
      const call = agent.calls.find(({ started }) => started === event.cause);
      if (call) call.question = { question: event.question, options: event.options };
      break;
    }
    case "question.answered": {
      const question = agent.calls.find(({ started }) => started === event.asked)?.question;
      if (question) question.settled = { answer: event.answer, clarifies: event.clarifies };
      break;
    }
    case "peer.held":
      state.heldMessages.push({ from: event.from, text: event.text });
      break;
    case "peer.settled":
      state.heldMessages = state.heldMessages.filter(({ from }) => from.id !== event.peer);
      state.peerConsent = state.peerConsent.filter(({ peer }) => peer !== event.peer);
      if (event.accepted !== undefined) state.peerConsent.push({ peer: event.peer, accepted: event.accepted });
      break;
    case "shell.started":
      state.shell = { seq: event.seq, command: event.command };
      break;
    case "shell.ended":
      state.shell = undefined;
      agent.inbox.push({ from: DIVISI, text: event.text });
      break;
    default:
      event satisfies never;
  }
}
