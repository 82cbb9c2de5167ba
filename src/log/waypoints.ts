/** Folds from the middle of a long log, by way of states that were cached as it grew. */
import { readCheckpoint, WAYPOINT_EVERY_EVENTS, waypointPath } from "./checkpoint.ts";
import { History, type HistoryOptions } from "./history.ts";
import type { LogPlace } from "./record.ts";
import type { State } from "./state.ts";

/** It yields every record after `after`, and usually some before. */
export function historyAfter(place: LogPlace, after: number, options: HistoryOptions = {}): History {
  for (let seq = after; seq >= WAYPOINT_EVERY_EVENTS; seq -= WAYPOINT_EVERY_EVENTS) {
    const path = waypointPath(place, seq);
    const found = path ? readCheckpoint(place, path) : undefined;
    if (found && found.position.seq <= after)
      return new History(place, { ...options, start: { ...found, stateAt: (point) => stateAt(place, point) } });
  }
  return new History(place, options);
}

/** The state just after record `seq`. */
export function stateAt(place: LogPlace, seq: number): State {
  return historyAfter(place, seq - 1, { last: seq }).upTo(seq);
}
