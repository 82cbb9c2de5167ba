/** Decides what a client that reads slowly is still sent of each view, and tells it what it has to page. */
import type { Notification, ViewEvent } from "../../protocol/notifications.ts";
import { cursorBefore, isLogged } from "../server/view/cursors.ts";

/** Work waits for the client to see these. */
const URGENT = /^(approval|userInput)\//;
/** When one of these is not from the log, no page can make up for it. */
const FINAL = /^(item\/completed|turn\/(completed|retracted))$/;

interface Progress {
  /** The cursor of the last event that was sent. */
  sent?: string;
  /** Events after this cursor were dropped. `latest` is the last of them that a page has. */
  hole?: { after: string; latest?: ViewEvent };
  /** Streamed items that have lost a part. Their remaining deltas would be misleading. */
  broken: Set<string>;
}

export class Holes {
  readonly #views = new Map<string, Progress>();

  /** What to send for this event. A gap always ends at a logged event, since clients page until they meet it. */
  pass(event: ViewEvent, isCongested: boolean): Notification[] {
    const { method, params } = event;
    const view = this.#views.get(params.sessionId) ?? { broken: new Set() };
    this.#views.set(params.sessionId, view);
    const itemId = "item" in params ? params.item.itemId : method === "item/delta" ? params.itemId : undefined;
    if (method === "item/completed") view.broken.delete(params.item.itemId);
    if (isLogged(params.viewCursor)) {
      if (!isCongested || URGENT.test(method)) return this.#send(view, event);
      view.hole = { after: view.hole?.after ?? view.sent ?? cursorBefore(params.viewCursor), latest: event };
      return [];
    }
    if (FINAL.test(method) || (!isCongested && itemId === undefined))
      return [...this.#close(view), ...this.#sendLive(view, event)];
    if (!isCongested && !view.hole && !view.broken.has(itemId ?? "")) return this.#sendLive(view, event);
    view.hole ??= { after: view.sent ?? cursorBefore(params.viewCursor) };
    if (itemId !== undefined) view.broken.add(itemId);
    return [];
  }

  /** For when the client has caught up. */
  closeAll(): Notification[] {
    return [...this.#views.values()].flatMap((view) => this.#close(view));
  }

  /** Ends the views of a session that has closed, or one view that starts afresh. */
  forget(isGone: (viewId: string) => boolean): Notification[] {
    const gone = [...this.#views].filter(([viewId]) => isGone(viewId));
    for (const [viewId] of gone) this.#views.delete(viewId);
    return gone.flatMap(([, view]) => this.#close(view));
  }

  #close(view: Progress): Notification[] {
    return view.hole?.latest ? this.#send(view, view.hole.latest) : [];
  }

  #send(view: Progress, event: ViewEvent): Notification[] {
    const { sessionId, viewCursor: next } = event.params;
    const { hole } = view;
    Object.assign(view, { hole: undefined, sent: next });
    return hole ? [{ method: "view/gap", params: { sessionId, after: hole.after, next } }, event] : [event];
  }

  #sendLive(view: Progress, event: ViewEvent): Notification[] {
    view.sent = event.params.viewCursor;
    return [event];
  }
}
