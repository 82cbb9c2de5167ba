import type { Agent } from "../../../log/state.ts";
import type { ModelProgress } from "../../../models/model.ts";
import type { Item } from "../../../protocol/view.ts";
import { FINAL_REVISION, type Projected } from "./projected.ts";

interface Stream {
  /** The model call that it belongs to. */
  asked: number;
  item: Item;
  text: string;
}

const withText = ({ item, text }: Stream): Item =>
  item.kind === "reasoning" ? { ...item, summary: [text] } : { ...item, text };

/** The replies that are arriving. They are not in the log, so this opens their items, and closes those that never complete. */
export class Streams {
  readonly #open = new Map<string, Stream[]>();

  onProgress({ name: agent, asking }: Agent, turnId: string | null, progress: ModelProgress): Projected[] {
    if (!asking || asking.summary || progress.type === "warning") return [];
    const streams = this.#open.get(agent) ?? [];
    if (progress.type === "retry") {
      for (const stream of streams) stream.text = "";
      return this.restate(agent);
    }
    const itemId = `${progress.type}-${asking.seq}`;
    const known = streams.find(({ item }) => item.itemId === itemId);
    const kind = progress.type === "text" ? "agentMessage" : "reasoning";
    const stream = known ?? {
      asked: asking.seq,
      text: "",
      item: { itemId, kind, revision: 1, status: "inProgress", turnId },
    };
    const opening: Projected[] = known ? [] : [{ agent, method: "item/started", params: { item: withText(stream) } }];
    if (!known) this.#open.set(agent, [...streams, stream]);
    stream.text += progress.text;
    return [
      ...opening,
      {
        agent,
        method: "item/delta",
        params: { itemId, field: kind === "reasoning" ? "summary.0" : "text", delta: progress.text },
      },
    ];
  }

  /** Each open item again, with all of its text so far. */
  restate(agent: string): Projected[] {
    return (this.#open.get(agent) ?? []).map((stream) => {
      stream.item = { ...stream.item, revision: Math.min(stream.item.revision + 1, FINAL_REVISION - 1) };
      return { agent, method: "item/updated", params: { item: withText(stream) } };
    });
  }

  /** Call after each event, with what it completed. */
  closeFinished(agents: readonly Agent[], completed: readonly Projected[]): Projected[] {
    const closed: Projected[] = [];
    for (const [agent, streams] of this.#open) {
      if (agents.some(({ name, asking }) => name === agent && asking?.seq === streams[0]?.asked)) continue;
      this.#open.delete(agent);
      for (const stream of streams) {
        if (completed.some(({ params }) => "item" in params && params.item.itemId === stream.item.itemId)) continue;
        closed.push({
          agent,
          method: "item/completed",
          params: { item: { ...withText(stream), revision: FINAL_REVISION, status: "cancelled" } },
        });
      }
    }
    return closed;
  }

  /** For a client that starts to watch in the middle of a reply. */
  itemsOf(agent: string): Item[] {
    return (this.#open.get(agent) ?? []).map(withText);
  }
}
