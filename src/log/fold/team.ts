/** How events move children along. */
import { digest } from "../../base/hash.ts";
import { remember, startOver } from "../conversation.ts";
import type { Event, EventType, Payload } from "../schema.ts";
import { type Child, childNamed, DIVISI, hasNews, LEAD, newAgent, type State } from "../state.ts";

export type ChildEvent = Event<Extract<EventType, `child.${string}` | "command.ended" | "overlap.scanned">>;

/** A finished child that has something new to read goes back to work. */
export function wake(state: State, child: Child): void {
  child.verifying = undefined;
  if (child.paused) startOver(child);
  child.paused = undefined;
  if (child.status !== "finished") return;
  startOver(child);
  Object.assign(child, { episode: child.episode + 1, discarded: undefined, landedFrom: undefined });
  Object.assign(child, { status: "queued", behind: true, result: undefined, merge: undefined });
  if (state.turn?.status === "halting") child.halt = { reason: "interrupted", text: "" };
}

/** Puts a child that was cut short back in the queue, to go on where it was. */
export function revive(child: Child): void {
  child.halt = undefined;
  if (child.status === "ending" || child.status === "finished")
    Object.assign(child, { status: "queued", result: undefined, episode: child.episode + 1 });
}

export function addChild(
  state: State,
  name: string,
  { base, ...terms }: Omit<Payload<"child.spawned">, "cause">,
): Child {
  const child: Child = {
    ...newAgent(name),
    ...terms,
    personaHash: terms.persona && digest(JSON.stringify(terms.persona)),
    spawned: state.seq,
    basedAt: state.seq,
    status: "queued",
    base,
    tree: base,
    behind: false,
    episode: 0,
    repairs: 0,
    touched: [],
    conflicts: [],
  };
  if (!child.command) child.inbox.push({ from: LEAD, text: child.task });
  remember(child, child.task);
  // The name is taken only if the record that freed it was lost.
  state.children = [...state.children.filter((each) => each.name !== name), child];
  return child;
}

function onSpawned(state: State, event: Event<"child.spawned">): void {
  const { agent, seq: _seq, time: _time, type: _type, cause: _cause, ...terms } = event;
  addChild(state, agent, terms);
  if (terms.judgesGoal && state.goal) state.goal.judge = agent;
  if (state.turn && !terms.duty) state.turn.spawns++;
}

function onReady(child: Child, { seq, base, tree, conflicts = [], text, pins }: Event<"child.ready">): void {
  if (child.behind) Object.assign(child, { basedAt: seq, readyTree: tree });
  Object.assign(child, { status: "running", base, tree, behind: false, dirty: undefined });
  Object.assign(child.pins, pins);
  child.conflicts = [...new Set([...child.conflicts, ...conflicts])];
  if (text && !child.command) child.inbox.unshift({ from: DIVISI, text });
}

/** The lead hears only of work that it or the user asked for. */
function isQuiet({ discarded, duty, judgesGoal, reviewer }: Child): boolean {
  return !!(discarded || duty || judgesGoal || reviewer?.on);
}

function applyToChild(state: State, child: Child, event: Exclude<ChildEvent, Event<"child.spawned">>): void {
  switch (event.type) {
    case "child.started":
      Object.assign(child, { status: "preparing", startedAt: event.time, finishedAt: undefined });
      break;
    case "child.ready":
      onReady(child, event);
      break;
    case "child.paused":
      Object.assign(child, { paused: true, asking: undefined, verifying: undefined });
      break;
    case "child.discarded":
      // Ending again with no changes deletes its branch.
      Object.assign(child, {
        status: "ending",
        tree: child.base,
        discarded: true,
        merge: undefined,
        result: undefined,
        touched: [],
      });
      break;
    case "child.ending":
      child.status = "ending";
      break;
    case "child.finished":
      Object.assign(child, { status: "finished", finishedAt: child.finishedAt ?? event.time });
      child.result = {
        size: event.size,
        branch: event.branch,
        text: event.text,
        reported: isQuiet(child) || (child.result?.reported ?? false),
      };
      if (!child.halt && hasNews(child)) wake(state, child);
      break;
    case "child.retired":
      state.children = state.children.filter((each) => each !== child);
      // It can be in the merge queue only if the records of its merge were lost, and would block it for good.
      state.mergeQueue = state.mergeQueue.filter(({ name }) => name !== child.name);
      if (state.merge?.entries.some(({ name }) => name === child.name)) state.merge = undefined;
      break;
    case "command.ended":
      Object.assign(child, { ran: true, answer: event.output, dirty: "agent" });
      if (event.problem) child.halt ??= { reason: "command", text: event.problem };
      break;
    case "overlap.scanned":
      child.scannedTree = event.tree;
      break;
    default:
      event satisfies never;
  }
}

export function applyChildEvent(state: State, event: ChildEvent): void {
  const child = childNamed(state, event.agent);
  if (event.type === "child.spawned") onSpawned(state, event);
  else if (child) applyToChild(state, child, event);
}
