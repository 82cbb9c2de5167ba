import { matchesKey } from "@earendil-works/pi-tui";
import { dim, spread } from "../draw/style.ts";

/** A scrolling window on some lines. One that starts at the end follows new lines until the user scrolls up. */
export class Pager {
  #top: number;
  #lastTop = 0;
  #pageRows = 1;

  constructor(startsAtEnd: boolean) {
    this.#top = startsAtEnd ? Number.POSITIVE_INFINITY : 0;
  }

  /** Exactly `rows` lines, with the title on top and the footer at the bottom. */
  frame(title: string, lines: readonly string[], footer: string[], width: number, rows: number): string[] {
    this.#pageRows = Math.max(1, rows - 3 - footer.length);
    this.#lastTop = Math.max(0, lines.length - this.#pageRows);
    const top = Math.min(this.#top, this.#lastTop);
    const place = this.#lastTop > 0 ? dim(`${top + 1}–${top + this.#pageRows} of ${lines.length}`) : "";
    const page = Array.from({ length: this.#pageRows }, (_, row) => lines[top + row] ?? "");
    const line = dim("─".repeat(width));
    return [spread(title, place, width), line, ...page, line, ...footer];
  }

  /** False if the key does not scroll. */
  onKey(key: string): boolean {
    const moves = [
      ["up", -1],
      ["down", 1],
      ["pageUp", -this.#pageRows],
      ["pageDown", this.#pageRows],
      ["space", this.#pageRows],
      ["home", -this.#lastTop],
      ["end", this.#lastTop],
    ] as const;
    const move = moves.find(([name]) => matchesKey(key, name))?.[1];
    if (move === undefined) return false;
    const top = Math.max(0, Math.min(this.#top, this.#lastTop) + move);
    this.#top = top >= this.#lastTop ? Number.POSITIVE_INFINITY : top;
    return true;
  }
}
