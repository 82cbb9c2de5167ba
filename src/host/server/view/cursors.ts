/** The names of views, and of places in them. */
import { LEAD } from "../../../log/state.ts";
import type { Cursored, ViewEvent } from "../../../protocol/notifications.ts";
import { ProtocolError } from "../../../protocol/rpc.ts";
import { clipEvent } from "./clip.ts";
import type { Projected } from "./projected.ts";
import { childViewId } from "./shapes.ts";

const LOGGED_CURSOR_CHARS = 13;

/** Which view: a session's own, or one child's. */
export interface ViewName {
  session: string;
  agent: string;
}

export function parseViewId(viewId: string): ViewName {
  const [session = "", agent = LEAD] = viewId.split("/");
  return { session, agent };
}

export const viewIdOf = ({ session, agent }: ViewName): string =>
  agent === LEAD ? session : childViewId(session, agent);

/** The record's number, then the notification's among that record's in its view. Cursors sort as text. */
export function cursorAt(seq: number, index = 99): string {
  return `${String(seq).padStart(10, "0")}.${String(index).padStart(2, "0")}`;
}

/** For what happens outside the log. It falls between the cursors of two records. */
export const liveCursor = (seq: number, count: number): string => `${cursorAt(seq)}.${String(count).padStart(9, "0")}`;

export const isLogged = (cursor: string): boolean => cursor.length === LOGGED_CURSOR_CHARS;

/** A cursor from which a page starts with this one, or with the first logged event after it. */
export function cursorBefore(cursor: string): string {
  if (!isLogged(cursor)) return cursor.slice(0, LOGGED_CURSOR_CHARS);
  const [seq = 0, index = 0] = cursor.split(".").map(Number);
  return index > 0 ? cursorAt(seq, index - 1) : cursorAt(seq - 1);
}

export function requireCursor(cursor: string | undefined, lastSeq = Number.POSITIVE_INFINITY): void {
  if (cursor !== undefined && !(/^\d{10}\.\d\d/.test(cursor) && Number.parseInt(cursor, 10) <= lastSeq))
    throw new ProtocolError("notFound", `${cursor} is not a cursor of this session.`, "missingAnchor");
}

export function sourceRangeOf(session: string, seq: number): Cursored["sourceRange"] {
  const record = { id: `${session}#${seq}`, sequence: seq };
  return { stream: { kind: "session", id: session }, first: record, last: record };
}

export function withCursors(session: string, seq: number, projected: Projected[]): ViewEvent[] {
  const sourceRange = sourceRangeOf(session, seq);
  const counts = new Map<string, number>();
  return projected.map(({ agent, method, params }) => {
    const index = counts.get(agent) ?? 0;
    counts.set(agent, index + 1);
    const place = { sessionId: viewIdOf({ session, agent }), viewCursor: cursorAt(seq, index), sourceRange };
    return clipEvent({ method, params: { ...params, ...place } } as ViewEvent);
  });
}
