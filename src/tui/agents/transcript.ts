import type { Client } from "../../protocol/client.ts";
import type { Notification } from "../../protocol/notifications.ts";
import type { Item } from "../../protocol/view.ts";
import { isSpacious, renderItem } from "../draw/items.ts";
import { dim } from "../draw/style.ts";

const ITEMS_MAX = 300;

/** One agent's latest items, kept up to date while it is on screen. */
export class Transcript {
  #items = new Map<string, Item>();
  #omitted: number | undefined;
  /** An item is replaced whenever it changes, so its lines can be kept with it. */
  readonly #drawn = new WeakMap<Item, { key: string; lines: string[] }>();

  /** Resolves, once the history is in, with how to stop following. */
  async follow(client: Client, sessionId: string): Promise<() => void> {
    const stop = client.listen((notification) => {
      if ("sessionId" in notification.params && notification.params.sessionId === sessionId) this.#apply(notification);
    });
    try {
      await client.query("view/subscribe", { sessionId });
      const { items, omitted } = await client.query("divisi/transcript", { sessionId, limit: ITEMS_MAX, at: "latest" });
      const live = this.#items;
      this.#items = new Map(items.map((item) => [item.itemId, item]));
      for (const item of live.values())
        if (item.revision > (this.#items.get(item.itemId)?.revision ?? 0)) this.#put(item);
      this.#omitted = omitted;
      return stop;
    } catch (error) {
      stop();
      throw error;
    }
  }

  lines(width: number, isExpanded: boolean): string[] {
    if (this.#omitted === undefined) return [dim("Reading the log…")];
    const key = `${width} ${isExpanded}`;
    const all = this.#omitted > 0 ? [dim("Earlier entries are left out. /export has all.")] : [];
    let wasSpacious = false;
    for (const item of this.#items.values()) {
      const known = this.#drawn.get(item);
      const isSpinning = item.status === "inProgress" && item.kind === "toolCall";
      const lines = known?.key === key && !isSpinning ? known.lines : renderItem(item, width, isExpanded);
      this.#drawn.set(item, { key, lines });
      if (lines.length === 0) continue;
      if (all.length > 0 && (isExpanded || wasSpacious || isSpacious(item))) all.push("");
      for (const line of lines) all.push(line);
      wasSpacious = isSpacious(item);
    }
    return all;
  }

  #apply({ method, params }: Notification): void {
    if ("item" in params) this.#put(params.item);
    const item = method === "item/delta" ? this.#items.get(params.itemId) : undefined;
    if (!item || method !== "item/delta") return;
    const grown =
      item.kind === "reasoning"
        ? { summary: [(item.summary?.[0] ?? "") + params.delta] }
        : { text: (item.text ?? "") + params.delta };
    this.#items.set(item.itemId, { ...item, ...grown });
  }

  #put(item: Item): void {
    this.#items.delete(item.itemId);
    this.#items.set(item.itemId, item);
    if (this.#items.size <= ITEMS_MAX) return;
    this.#items.delete(this.#items.keys().next().value ?? "");
    if (this.#omitted !== undefined) this.#omitted++;
  }
}
