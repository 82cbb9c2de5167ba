import { formatDuration, printable } from "../../base/text.ts";
import { columnsOf, inform, isTerminal, STDERR, write } from "../io.ts";

const CELLS_MAX = 30;
/** Work that is over sooner than this shows nothing. */
const QUIET_MS = 300;
const REDRAW_MS = 100;
const PLAIN_LINE_MS = 10_000;

/** One line on stderr, redrawn in place on a terminal and printed now and then elsewhere. */
export class ProgressBar {
  readonly #isLive = isTerminal(STDERR) && process.env.TERM !== "dumb";
  #task: { label: string; at: number; done: number } | undefined;
  #dueAt = 0;
  #isDrawn = false;

  show(label: string, done: number, total: number | undefined, unit: string): void {
    const now = Date.now();
    if (this.#task?.label !== label) {
      this.#task = { label, at: now, done };
      this.#dueAt = now + (this.#isLive ? QUIET_MS : PLAIN_LINE_MS);
    }
    if (now < this.#dueAt) return;
    this.#dueAt = now + (this.#isLive ? REDRAW_MS : PLAIN_LINE_MS);
    const rate = (done - this.#task.done) / (now - this.#task.at);
    const left =
      total && rate > 0 && now - this.#task.at > 2000 ? `, ${formatDuration((total - done) / rate)} left` : "";
    const counts = `${done}${total ? ` of ${total}` : ""} ${unit}${left}`;
    if (!this.#isLive) {
      inform(`${label}: ${counts}`);
      return;
    }
    const columns = columnsOf(STDERR) - 1;
    const cells = total ? Math.max(0, Math.min(CELLS_MAX, columns - label.length - counts.length - 2)) : 0;
    const bar = "█".repeat(Math.round(cells * Math.min(1, done / (total || 1)))).padEnd(cells, "░");
    write(STDERR, `\r${printable(`${label} ${bar} ${counts}`).slice(0, columns)}\x1b[K`);
    this.#isDrawn = true;
  }

  clear(): void {
    if (this.#isDrawn) write(STDERR, "\r\x1b[K");
    this.#isDrawn = false;
  }
}
