/** Delivers a session's notifications once and in order, paging in those that the host dropped for a slow reader. */
import type { Client } from "./client.ts";
import type { Notification } from "./notifications.ts";

const PAGE_EVENTS = 200;
const HELD_MAX = 1000;

interface Scope {
  connection: Pick<Client, "query">;
  sessionId: string;
}

interface Sink {
  deliver(notification: Notification): void;
  fail(error: unknown): void;
}

function cursorOf({ params }: Notification): string | undefined {
  return "sourceRange" in params ? params.viewCursor : undefined;
}

export class Feed {
  readonly #scope: Scope;
  readonly #sink: Sink;
  /** What arrives while a gap is being filled. */
  #held: Notification[] | undefined;
  /** Of the latest event from the log that was delivered. */
  #cursor = "";

  constructor(scope: Scope, sink: Sink) {
    this.#scope = scope;
    this.#sink = sink;
  }

  push(notification: Notification): void {
    if (this.#held) this.#hold(this.#held, notification);
    else {
      this.#deliver(notification);
      if (notification.method === "view/gap") void this.#fill(notification.params);
    }
  }

  #deliver(notification: Notification): void {
    const cursor = cursorOf(notification);
    if (cursor !== undefined && cursor <= this.#cursor) return;
    this.#cursor = cursor ?? this.#cursor;
    this.#sink.deliver(notification);
  }

  /** If too much piles up, it becomes one more gap, as the log has it all. */
  #hold(held: Notification[], notification: Notification): void {
    if (held.push(notification) <= HELD_MAX) return;
    const ends = held.map((each) => (each.method === "view/gap" ? each.params.next : (cursorOf(each) ?? "")));
    const gap = { sessionId: this.#scope.sessionId, after: "", next: ends.sort().at(-1) ?? "" };
    const idle = held.findLast(({ method }) => method === "divisi/idle");
    this.#held = [{ method: "view/gap", params: gap }, ...(idle ? [idle] : [])];
  }

  async #fill({ after, next }: { after: string; next: string }): Promise<void> {
    const { connection, sessionId } = this.#scope;
    this.#held = [];
    this.#cursor = after > this.#cursor ? after : this.#cursor;
    try {
      for (let cursor = this.#cursor; cursor < next; ) {
        const page = await connection.query("view/page", {
          sessionId,
          cursor: cursor || undefined,
          limit: PAGE_EVENTS,
        });
        for (const event of page.events) if (event.params.viewCursor <= next) this.#deliver(event);
        if (page.nextCursor === null || page.nextCursor <= cursor) break;
        cursor = page.nextCursor;
      }
    } catch (error) {
      // The end of a turn may have been in the gap.
      this.#sink.fail(error);
    }
    const held = this.#held;
    this.#held = undefined;
    for (const notification of held) this.push(notification);
  }
}
