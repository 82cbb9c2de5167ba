/** How events appoint reviewers and record what they find. */

import type { Event, EventType } from "../schema.ts";
import { agentNamed, type Child, childNamed, DIVISI, type State, USER } from "../state.ts";
import { addChild, wake } from "./team.ts";
import { endJob } from "./workflow.ts";

type ReviewEvent = Event<Extract<EventType, `review${string}`>>;

/** It stands by, with its task unread, until there is something to review. */
function onAppointed(state: State, event: Event<"reviewer.appointed">): void {
  const { agent, task, persona, grants, budget, duty, watches, rounds } = event;
  const child = addChild(state, agent, { task, persona, grants, budget, duty, base: "", standing: !duty });
  Object.assign(child, { status: "finished", tree: undefined, reviewer: { watches, rounds } });
}

function onStarted(
  state: State,
  child: Child,
  { of, title, base, tree, expects, text }: Event<"review.started">,
): void {
  if (child.result?.reported === false) state.lead.inbox.push({ from: DIVISI, text: child.result.text });
  child.inbox.push({ from: DIVISI, text });
  wake(state, child);
  child.expects = expects;
  if (child.reviewer) child.reviewer.on = { of, title, base, tree };
}

function onEnded(state: State, child: Child, { status, findings, text }: Event<"review.ended">): void {
  const on = child.reviewer?.on;
  if (!child.reviewer || !on) return;
  child.reviewer.on = undefined;
  child.expects = undefined;
  if (on.of === USER && state.turn?.review?.tree === on.tree && child.halt?.reason !== "stopped") {
    state.turn.review.ended = { status, findings, text };
    if (status !== "failed") endJob(state, text);
  }
  const author = agentNamed(state, on.of);
  if (!author) return;
  const earlier = author.reviews.find(({ by, tree }) => by === child.name && tree === on.tree);
  const tries = status === "failed" ? (earlier?.tries ?? 0) + 1 : 0;
  const others = author.reviews.filter(({ by }) => by !== child.name);
  author.reviews = [...others, { by: child.name, tree: on.tree, status, findings, text, tries }];
}

export function applyReviewEvent(state: State, event: ReviewEvent): void {
  const child = childNamed(state, event.agent);
  if (event.type === "reviewer.appointed") onAppointed(state, event);
  else if (!child) return;
  else if (event.type === "review.started") onStarted(state, child, event);
  else if (event.type === "review.ended") onEnded(state, child, event);
  else if (state.turn) {
    const { title, base, tree, focus } = event;
    state.turn.review = { reviewer: child.name, title, base, tree, focus };
  }
}
