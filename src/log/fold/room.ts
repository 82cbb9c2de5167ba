/** How events record what the people in a shared session do. No agent's rules depend on it, and no rewind takes it back. */
import type { Event, EventType, Person } from "../schema.ts";

const COMMENTS_KEPT = 200;

export interface RoomState {
  /** A guest. Without one, the owner drives. */
  driver?: Person;
  comments: (Event<"comment.added"> & { forwardedTo?: string })[];
  commentCount: number;
}

export function applyRoomEvent(
  room: RoomState,
  event: Event<Extract<EventType, "control.changed" | `comment.${string}`>>,
): void {
  if (event.type === "control.changed") room.driver = event.to;
  else if (event.type === "comment.added") {
    room.comments = [...room.comments.slice(1 - COMMENTS_KEPT), { ...event }];
    room.commentCount++;
  } else {
    const comment = room.comments.find(({ seq }) => seq === event.comment);
    if (comment) comment.forwardedTo = event.to;
  }
}
