import { applyEvent } from "./fold/fold.ts";
import { type Damage, readEvents, readLines, startOfRecords } from "./reader.ts";
import type { LogPlace, Position } from "./record.ts";
import type { Event } from "./schema.ts";
import { newState, type State } from "./state.ts";

export interface HistoryOptions {
  /** Sees each event with the state as it was just before. */
  before?(event: Event, state: State): void;
  onDamage?(damage: Damage): void;
  /** The caller will stop at this record, so nothing after it need be looked at. */
  last?: number;
  /** A fold to go on from, and how to get the state for a rewind that goes back past it. */
  start?: { state: State; position: Position; stateAt(seq: number): State };
}

/** Every rewind from `offset` on, found without parsing the other records. */
export function* rewindsIn(
  place: LogPlace,
  offset: number,
  last = Number.POSITIVE_INFINITY,
): Generator<{ seq: number; point: number; conversation: boolean }> {
  for (const [line] of readLines(place, offset)) {
    const seq = Number(/"seq":(\d+)/.exec(line)?.[1]);
    if (seq > last) return;
    const found = /"type":"rewind\.started","point":(\d+)(,"conversation":true)?/.exec(line);
    if (found) yield { seq, point: Number(found[1]), conversation: found[2] !== undefined };
  }
}

/** Whether or not a rewind has since gone back past it. */
export function hasRecord(place: LogPlace, type: Event["type"]): boolean {
  return readLines(place, 0).some(([line]) => line.includes(`"type":"${type}"`));
}

/** Folds a log, by default from its start. Iterating yields each event once `state` includes it. */
export class History {
  readonly state: State;
  readonly position: Position;
  readonly #place: LogPlace;
  readonly #options: HistoryOptions;

  constructor(place: LogPlace, options: HistoryOptions = {}) {
    this.state = options.start?.state ?? newState();
    this.position = options.start?.position ?? startOfRecords(place, options.onDamage);
    this.#place = place;
    this.#options = options;
  }

  *[Symbol.iterator](): Generator<Event> {
    const { before, onDamage, last, start } = this.#options;
    const startSeq = this.position.seq;
    // Knowing first how many rewinds go back to each point, one pass can keep just the states that they need.
    const wanted = new Map<number, number>();
    for (const { point } of rewindsIn(this.#place, this.position.offset, last))
      wanted.set(point, (wanted.get(point) ?? 0) + 1);
    const kept = new Map<number, State>();
    for (const event of readEvents(this.#place, { position: this.position, onDamage })) {
      before?.(event, this.state);
      const point = event.type === "rewind.started" ? event.point : -1;
      applyEvent(this.state, event, point > 0 && point <= startSeq ? start?.stateAt(point) : kept.get(point));
      if (wanted.has(point)) wanted.set(point, (wanted.get(point) ?? 0) - 1);
      if (wanted.get(point) === 0) kept.delete(point);
      if (wanted.has(event.seq)) kept.set(event.seq, structuredClone(this.state));
      yield event;
    }
  }

  /** The state just after record `seq`; by default, after the last. */
  upTo(seq = Number.POSITIVE_INFINITY): State {
    for (const event of this) if (event.seq >= seq) break;
    return this.state;
  }
}
