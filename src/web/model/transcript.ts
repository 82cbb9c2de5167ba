/** One agent's latest items, kept up to date. */
import { messageOf } from "../../base/errors.ts";
import type { Client } from "../../protocol/client.ts";
import { isViewEvent, type Notification, type ViewEvent } from "../../protocol/notifications.ts";
import type { Item } from "../../protocol/view.ts";
import { Lost } from "./dial.ts";
import { Store } from "./store.ts";

export const ITEMS = { first: 125, max: 1000 };
const HELD_MAX = 5000;

export class Transcript extends Store {
  readonly viewId: string;
  limit = ITEMS.first;
  hasEarlier = false;
  isLoaded = false;
  problem: string | undefined;
  #items = new Map<string, Item>();
  #client: Client | undefined;
  /** All up to here was in what the host last gave. */
  #cursor = "";
  /** What is pushed while the host reads the log. */
  #held: ViewEvent[] | undefined;

  constructor(viewId: string) {
    super();
    this.viewId = viewId;
  }

  get items(): Item[] {
    return [...this.#items.values()];
  }

  /** The client must be subscribed already, so that nothing falls between the reply and the first event. */
  async load(client = this.#client): Promise<void> {
    if (!client) return;
    const held: ViewEvent[] = [];
    this.#client = client;
    this.#held = held;
    try {
      const params = { sessionId: this.viewId, limit: this.limit, at: "latest" } as const;
      const { items, omitted, viewCursor } = await client.query("divisi/transcript", params);
      if (this.#held !== held) return;
      this.#items = new Map(items.map((item) => [item.itemId, item]));
      this.#cursor = viewCursor;
      this.hasEarlier = omitted > 0;
      this.isLoaded = true;
      this.problem = undefined;
    } catch (error) {
      if (this.#held !== held) return;
      if (!(error instanceof Lost)) this.problem = messageOf(error);
    }
    this.#held = undefined;
    for (const event of held) this.apply(event);
    this.changed();
  }

  showEarlier(): void {
    this.limit = Math.min(2 * this.limit, ITEMS.max);
    void this.load();
  }

  apply(event: Notification): void {
    if (!isViewEvent(event)) return;
    if (this.#held) {
      if (this.#held.push(event) > HELD_MAX) void this.load();
      return;
    }
    const { method, params } = event;
    if (params.viewCursor <= this.#cursor) return;
    if (method === "divisi/rewound") void this.load();
    else if (method === "item/delta") this.#grow(params.itemId, params.delta);
    else if ("item" in params) this.#put(params.item);
    this.changed();
  }

  #grow(itemId: string, delta: string): void {
    const item = this.#items.get(itemId);
    if (item?.status !== "inProgress") return;
    const grown =
      item.kind === "reasoning"
        ? { summary: [(item.summary?.[0] ?? "") + delta] }
        : { text: (item.text ?? "") + delta };
    this.#items.set(itemId, { ...item, ...grown });
  }

  #put(item: Item): void {
    if (item.revision < (this.#items.get(item.itemId)?.revision ?? 0)) return;
    // The host orders items by their latest change, and a reload must not shuffle them.
    this.#items.delete(item.itemId);
    this.#items.set(item.itemId, item);
    if (this.#items.size <= this.limit) return;
    this.#items.delete(this.#items.keys().next().value ?? "");
    this.hasEarlier = true;
  }
}
