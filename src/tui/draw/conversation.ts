import { head, tail } from "../../base/text.ts";
import type { Notification } from "../../protocol/notifications.ts";
import type { Item } from "../../protocol/view.ts";
import { isSpacious, renderItem, renderProse, renderThought } from "./items.ts";
import { wholeBlocks } from "./markdown.ts";
import type { Screen } from "./screen.ts";
import { dim, flat, plain, type Style, safe, wrap } from "./style.ts";

const THOUGHT_CHARS_MAX = 300;
const LIVE_CHARS_MAX = 6000;
const NO_THOUGHT = { opening: "", latest: "" };

interface Streaming {
  itemId: string;
  /** How much of the text is in the scrollback already, and the rest. */
  printed: number;
  pending: string;
  drawn?: { key: string; lines: string[] };
}

/** The lead's conversation. It prints what is finished and holds only what is still under way. */
export class Conversation {
  readonly #screen: Screen;
  readonly #running = new Map<string, Item>();
  #streaming: Streaming | undefined;
  /** The two ends of the reasoning under way: one for the record, one to watch. */
  #thought = NO_THOUGHT;
  #wasSpacious = false;

  constructor(screen: Screen) {
    this.#screen = screen;
  }

  /** Adds lines that are already styled and fitted. */
  print(lines: readonly string[], spacious = true): void {
    if (lines.length === 0) return;
    this.#screen.print(spacious || this.#wasSpacious ? ["", ...lines] : lines);
    this.#wasSpacious = spacious;
  }

  say(text: string, style: Style = plain): void {
    this.print(wrap(safe(text), this.#screen.width, "  ").map(style));
  }

  /** Forgets what was under way, for a change of session. */
  reset(): void {
    this.#running.clear();
    this.#streaming = undefined;
    this.#thought = NO_THOUGHT;
  }

  /** The item of the command that the lead is waiting for. */
  get runningCommand(): string | undefined {
    return this.#running.values().find(({ tool }) => tool === "bash")?.itemId;
  }

  add(item: Item): void {
    // The team's panel shows a workflow's progress, and its report is a message. A hook speaks by a notice.
    if (item.kind === "workflow" || item.kind === "hookRun") return;
    if (item.status !== "inProgress") this.#finish(item);
    else if (item.kind === "agentMessage") this.#startStreaming(item);
    else if (item.kind === "reasoning") this.#think(NO_THOUGHT, item.summary?.join("") ?? "");
    else if (item.kind !== "subagent") this.#running.set(item.itemId, item);
  }

  apply({ method, params }: Notification): void {
    if ("item" in params) this.add(params.item);
    else if (method !== "item/delta") return;
    else if (params.itemId === this.#streaming?.itemId) this.#extend(this.#streaming, params.delta);
    else this.#think(this.#thought, params.delta);
  }

  /** What is under way, in at most `rows` lines. */
  live(width: number, rows: number): string[] {
    const { latest } = this.#thought;
    const thought = latest && !this.#streaming ? [renderThought(tail(flat(latest), width - 3), width)] : [];
    const steps = [...this.#running.values()].flatMap((item) => renderItem(item, width, false));
    const lines = [
      ...(this.#streaming ? ["", ...this.#drawPending(this.#streaming, width, rows)] : []),
      ...thought,
      ...steps,
    ];
    const gap = this.#wasSpacious && !this.#streaming && lines.length > 0 ? [""] : [];
    return rows > 0 ? [...gap, ...lines].slice(-rows) : [];
  }

  #think({ opening, latest }: typeof NO_THOUGHT, delta: string): void {
    this.#thought = {
      opening: head(opening + delta, THOUGHT_CHARS_MAX),
      latest: tail(latest + delta, THOUGHT_CHARS_MAX),
    };
  }

  #startStreaming({ itemId, text = "" }: Item): void {
    if (this.#streaming?.printed) this.say("The reply above broke off, and starts again.", dim);
    this.#streaming = { itemId, printed: 0, pending: text };
  }

  #extend(streaming: Streaming, delta: string): void {
    const mayEndBlock = (streaming.pending.slice(-1) + delta).includes("\n");
    streaming.pending += delta;
    const length = mayEndBlock ? wholeBlocks(streaming.pending).length : 0;
    if (length === 0) return;
    const { opening } = this.#thought;
    if (opening && streaming.printed === 0) this.print([renderThought(opening, this.#screen.width)], false);
    this.print(renderProse(streaming.pending.slice(0, length).trimEnd(), this.#screen.width));
    Object.assign(streaming, { printed: streaming.printed + length, pending: streaming.pending.slice(length) });
  }

  #drawPending(streaming: Streaming, width: number, rows: number): string[] {
    const key = `${streaming.printed} ${streaming.pending.length} ${width} ${rows}`;
    if (streaming.drawn?.key === key) return streaming.drawn.lines;
    const visible = tail(streaming.pending, LIVE_CHARS_MAX).split("\n").slice(-Math.max(1, rows)).join("\n");
    const { openFence } = wholeBlocks(streaming.pending.slice(0, streaming.pending.length - visible.length));
    streaming.drawn = { key, lines: renderProse(openFence ? `${openFence}\n${visible}` : visible, width) };
    return streaming.drawn.lines;
  }

  #finish(item: Item): void {
    this.#running.delete(item.itemId);
    if (item.kind === "reasoning") this.#thought = NO_THOUGHT;
    const printed = item.itemId === this.#streaming?.itemId ? this.#streaming.printed : undefined;
    if (printed !== undefined) this.#streaming = undefined;
    // Reasoning is logged with its reply, by when both may have begun to be printed.
    if (item.kind === "reasoning" && this.#streaming?.printed) return;
    this.print(
      renderItem(printed ? { ...item, text: item.text?.slice(printed) } : item, this.#screen.width, false),
      isSpacious(item),
    );
  }
}
