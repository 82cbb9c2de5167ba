/** How events move children through the merge queue. */

import type { Event, EventType } from "../schema.ts";
import { type Child, childNamed, DIVISI, isBeingMerged, type QueueEntry, type State } from "../state.ts";
import { wake } from "./team.ts";

type MergeEvent = Event<Extract<EventType, `merge.${string}`>>;

const union = (known: readonly string[] = [], more: readonly string[] = []): string[] => [
  ...new Set([...known, ...more]),
];

/** Undoes a merge that has yet to be validated. What the user asked for is dropped, unless `keepsUsers`. */
export function requeueMerge(state: State, keepsUsers = false): void {
  if (!state.merge || state.merge.validated) return;
  state.mergeQueue.unshift(...state.merge.entries.filter(({ byUser }) => keepsUsers || !byUser));
  state.merge = undefined;
}

/** Takes a child out of the merge that is under way, or out of the queue. */
function settle(state: State, name: string): QueueEntry {
  const { merge, mergeQueue } = state;
  const entry = [...(merge?.entries ?? []), ...mergeQueue].find((each) => each.name === name);
  state.mergeQueue = mergeQueue.filter((each) => each !== entry);
  if (merge) merge.entries = merge.entries.filter((each) => each !== entry);
  if (merge?.entries.length === 0) state.merge = undefined;
  return entry ?? { name, attempt: 1, byUser: false };
}

function onQueued(state: State, { names, force, byWorkflow, cause }: Event<"merge.queued">): void {
  const byUser = cause === undefined && !byWorkflow;
  if (force && names.some((name) => isBeingMerged(state, name))) requeueMerge(state, true);
  for (const name of names) {
    const child = childNamed(state, name);
    if (!child || isBeingMerged(state, name)) continue;
    child.reviews = child.reviews.filter(({ status }) => status !== "failed");
    const queued = state.mergeQueue.find((entry) => entry.name === name);
    if (queued) queued.force ||= force;
    else state.mergeQueue.push({ name, attempt: 1, byUser, force, loose: byWorkflow });
  }
}

function onLanded(state: State, child: Child, { seq, text }: Event<"merge.landed">): void {
  const { merge, turn, lead } = state;
  if (merge) merge.applied = true;
  settle(state, child.name);
  if (!merge?.validated) {
    state.merge = undefined;
    return;
  }
  const { to, checked, manifests, status = "passed", remarks = "", steps } = merge.validated;
  child.merge = { landed: true, checked, text };
  Object.assign(child, { landedFrom: child.base, landedAt: seq, base: child.tree ?? child.base });
  if (child.result) child.result.branch = undefined;
  lead.tree = to;
  // What was failing before this merge may still be the lead's own doing.
  const isJudged = (checked || remarks !== "") && (status === "passed" || !turn?.edited);
  lead.verdict = isJudged ? { tree: to, status, text: remarks, told: false } : undefined;
  state.changedManifests = union(state.changedManifests, manifests);
  if (!turn) return;
  turn.manifests = union(turn.manifests, manifests);
  turn.resolved = union(turn.resolved, child.conflicts.splice(0));
  turn.flags = union(turn.flags, steps?.find(({ name }) => name === child.name)?.flags);
}

function applyToChild(state: State, child: Child, event: Exclude<MergeEvent, Event<"merge.queued">>): void {
  switch (event.type) {
    case "merge.started": {
      const names = [child.name, ...(event.with ?? [])];
      state.merge = { seq: event.seq, names, entries: names.map((name) => settle(state, name)) };
      break;
    }
    case "merge.validated": {
      const { seq: _seq, time: _time, agent: _agent, type: _type, ...validated } = event;
      if (state.merge) state.merge.validated = validated;
      break;
    }
    case "merge.stale": {
      const entries = state.merge?.entries ?? [settle(state, child.name)];
      state.mergeQueue.unshift(...entries.map((entry) => ({ ...entry, attempt: entry.attempt + 1 })));
      state.merge = undefined;
      break;
    }
    case "merge.landed":
      onLanded(state, child, event);
      break;
    case "merge.returned": {
      const entry = settle(state, child.name);
      state.mergeQueue.push({ ...entry, attempt: 1, loose: true });
      child.repairs++;
      child.inbox.push({ from: DIVISI, text: event.text });
      wake(state, child);
      break;
    }
    case "merge.refused":
      child.merge = { landed: false, checked: event.reason === "checks", text: event.text };
      if (state.turn && (event.reason === "checks" || event.reason === "review" || event.reason === "setup"))
        state.turn.refusal = event.reason;
      // Children that were checked together do not land without each other.
      if (state.merge?.validated && isBeingMerged(state, child.name)) {
        state.merge.validated = undefined;
        settle(state, child.name);
        requeueMerge(state, true);
      } else settle(state, child.name);
      break;
    default:
      event satisfies never;
  }
}

export function applyMergeEvent(state: State, event: MergeEvent): void {
  const child = childNamed(state, event.agent);
  if (event.type === "merge.queued") onQueued(state, event);
  else if (child) applyToChild(state, child, event);
}
