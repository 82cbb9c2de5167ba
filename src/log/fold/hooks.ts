/** How events record what the user's hooks decide. */

import type { Event } from "../schema.ts";
import { type Agent, DIVISI, type State, USER } from "../state.ts";
import { halt } from "./turn.ts";

function onVetted(state: State, agent: Agent, { blocked, text }: Event<"prompt.vetted">): void {
  const { inbox, requests } = agent;
  const at = inbox.findIndex(({ unvetted }) => unvetted);
  const prompt = inbox[at];
  if (!prompt) return;
  prompt.unvetted = undefined;
  if (!blocked) {
    if (text) inbox.splice(at + 1, 0, { from: DIVISI, text });
    return;
  }
  inbox.splice(at, 1);
  if (requests.includes(prompt.text)) requests.splice(requests.lastIndexOf(prompt.text), 1);
  const isAllThereWas = agent.steps === 0 && !agent.asking && !inbox.some(({ from }) => from === USER);
  if (isAllThereWas) halt(state, agent, { reason: "hook", text });
}

export function applyHookEvent(
  state: State,
  agent: Agent,
  event: Event<"prompt.vetted" | "stop.started" | "stop.ended">,
): void {
  if (event.type === "prompt.vetted") onVetted(state, agent, event);
  else if (event.type === "stop.started") agent.stop = event.seq;
  else {
    Object.assign(agent, { stop: event.text ? undefined : "allowed", dirty: "agent" });
    if (!event.text) return;
    agent.stopRounds = (agent.stopRounds ?? 0) + 1;
    agent.inbox.push({ from: DIVISI, text: event.text });
  }
}
