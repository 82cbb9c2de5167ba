/** A session's view as it was, read from the log. */

import { letOthersRun } from "../../../base/wait.ts";
import { mendWaypoint } from "../../../log/checkpoint.ts";
import { rewindsIn } from "../../../log/history.ts";
import { readEvents } from "../../../log/reader.ts";
import type { LogPlace } from "../../../log/record.ts";
import type { Event } from "../../../log/schema.ts";
import { historyAfter } from "../../../log/waypoints.ts";
import type { ViewEvent } from "../../../protocol/notifications.ts";
import type { Item } from "../../../protocol/view.ts";
import { bytesOf, VIEW_BYTES_MAX } from "./clip.ts";
import { requireCursor, type ViewName, withCursors } from "./cursors.ts";
import { project } from "./project.ts";
import type { Projected } from "./projected.ts";

/** Reading a long log gives way this often, so that a front end in the same process stays responsive. */
const SLICE_MS = 4;

export const PAGE_MAX = 1000;

/** How many records a search from the end looks at first. */
const TAIL_EVENTS = 500;

/** The records that matter. Some before `after` may be read too. */
interface Stretch {
  after?: number;
  upTo?: number;
}

type Each = (projected: Projected[], event: Event) => boolean;

/** `each` returns false to stop. `onStart` learns the offset from which it reads. Returns the last record read. */
async function readView(
  place: LogPlace,
  session: string,
  { after = 0, upTo = Number.POSITIVE_INFINITY }: Stretch,
  each: Each,
  onStart?: (offset: number) => void,
): Promise<number> {
  let projected: () => Projected[] = () => [];
  const history = historyAfter(place, after, {
    last: upTo,
    before(event, state): void {
      projected = project(event, state, session);
    },
  });
  onStart?.(history.position.offset);
  let sliceEnd = performance.now() + SLICE_MS;
  for (const event of history) {
    if (event.seq > upTo || !each(projected(), event) || event.seq === upTo) return event.seq;
    mendWaypoint(place, history);
    if (performance.now() < sliceEnd) continue;
    await letOthersRun();
    sliceEnd = performance.now() + SLICE_MS;
  }
  return history.state.seq;
}

/** The records themselves, from the one after `after` to `upTo`. */
export function* readRecords(place: LogPlace, after: number, upTo: number): Generator<Event> {
  if (after >= upTo) return;
  for (const event of readEvents(place, { position: historyAfter(place, after).position })) {
    if (event.seq > upTo) return;
    if (event.seq > after) yield event;
  }
}

/** Reads ever longer stretches before `end`, back to `floor` at most, until one has enough. */
async function fromEnd<Result>(
  end: number,
  floor: number,
  read: (after: number) => Promise<Result>,
  isEnough: (result: Result) => boolean,
): Promise<Result> {
  for (let length = TAIL_EVENTS; ; length *= 4) {
    const after = Math.max(floor, end - length);
    const result = await read(after);
    if (after === floor || isEnough(result)) return result;
  }
}

interface PageRequest {
  cursor?: string;
  direction?: string;
  limit: number;
  /** The last record that clients may know of. */
  upTo?: number;
}

type Page = { events: ViewEvent[]; nextCursor: string | null };

/** It may be shorter than `limit`, to fit a frame. */
export function readPage(place: LogPlace, view: ViewName, request: PageRequest): Promise<Page> {
  const { cursor, direction, upTo } = request;
  requireCursor(cursor, upTo);
  const at = cursor === undefined ? undefined : Number.parseInt(cursor, 10);
  const read = (after: number): Promise<Page> => readPageAfter(place, view, request, after);
  if (direction !== "backward") return read(Math.max(0, (at ?? 0) - 1));
  return fromEnd(at ?? upTo ?? 0, 0, read, ({ nextCursor }) => nextCursor !== null);
}

async function readPageAfter(
  place: LogPlace,
  view: ViewName,
  { cursor, direction, limit, upTo }: PageRequest,
  after: number,
): Promise<Page> {
  const isBackward = direction === "backward";
  const page: { event: ViewEvent; bytes: number }[] = [];
  let bytes = 0;
  let hasMore = false;
  const take = (event: ViewEvent): boolean => {
    const { viewCursor } = event.params;
    if (isBackward && cursor !== undefined && viewCursor >= cursor) return false;
    if (!isBackward && viewCursor <= (cursor ?? "")) return true;
    page.push({ event, bytes: bytesOf(event) });
    bytes += page.at(-1)?.bytes ?? 0;
    while (page.length > limit || (bytes > VIEW_BYTES_MAX && page.length > 1)) {
      bytes -= (isBackward ? page.shift() : page.pop())?.bytes ?? 0;
      hasMore = true;
    }
    return isBackward || !hasMore;
  };
  const own = (projected: Projected[]): Projected[] => projected.filter(({ agent }) => agent === view.agent);
  const lastSeq = await readView(place, view.session, { after, upTo }, (projected, { seq }) =>
    withCursors(view.session, seq, own(projected)).every(take),
  );
  requireCursor(cursor, lastSeq);
  const events = page.map(({ event }) => event);
  return { events, nextCursor: (hasMore && events.at(isBackward ? 0 : -1)?.params.viewCursor) || null };
}

/** The last that matches, with its texts whole. */
export async function findInView(
  place: LogPlace,
  session: string,
  matches: (each: Projected) => boolean,
): Promise<Projected | undefined> {
  let found: Projected | undefined;
  await readView(place, session, {}, (projected) => {
    found = projected.findLast(matches) ?? found;
    return true;
  });
  return found;
}

/** Whether a record is part of the conversation as it now stands, and not of one that a rewind left behind. */
function standingRecords(place: LogPlace, offset: number, upTo?: number): (seq: number) => boolean {
  const rewinds = [...rewindsIn(place, offset, upTo)].filter(({ conversation }) => conversation).reverse();
  const abandoned: typeof rewinds = [];
  for (const rewind of rewinds) if (rewind.seq <= (abandoned.at(-1)?.point ?? rewind.seq)) abandoned.push(rewind);
  return (seq) => !abandoned.some((rewind) => rewind.point < seq && seq <= rewind.seq);
}

type Transcript = { items: Item[]; omitted: number };

/** The latest `limit` items, each in its latest revision, in the order in which they last changed. */
export async function readTranscript(
  place: LogPlace,
  view: ViewName,
  limit: number,
  stretch: Stretch = {},
): Promise<Transcript> {
  let isStanding = (_seq: number): boolean => true;
  const items = new Map<string, Item>();
  let omitted = 0;
  const trim = (): void => {
    for (const id of [...items.keys()].slice(0, -limit)) omitted += Number(items.delete(id));
  };
  const take: Each = (projected, { seq }) => {
    for (const { agent, params } of projected) {
      if (agent !== view.agent || !("item" in params) || !isStanding(seq)) continue;
      items.delete(params.item.itemId);
      items.set(params.item.itemId, params.item);
    }
    if (items.size > 2 * limit) trim();
    return true;
  };
  await readView(place, view.session, stretch, take, (offset) => {
    isStanding = standingRecords(place, offset, stretch.upTo);
  });
  trim();
  return { items: [...items.values()], omitted };
}

/** The same, from as little of the log as it takes. Nothing of the view precedes `after`. */
export function readLatest(
  place: LogPlace,
  view: ViewName,
  limit: number,
  { after = 0, upTo }: Stretch & { upTo: number },
): Promise<Transcript> {
  const read = (from: number): Promise<Transcript> => readTranscript(place, view, limit, { after: from, upTo });
  return fromEnd(upTo, after, read, ({ omitted }) => omitted > 0);
}
