/**
 * The terminal. Finished lines are written once and left to its own scrollback. Only a live region at the bottom, never
 * taller than the window, is redrawn, so neither memory nor drawing time grows with the conversation.
 */
import { CURSOR_MARKER, isKeyRelease, ProcessTerminal } from "@earendil-works/pi-tui";
import { printable } from "../../base/text.ts";
import { clip } from "./style.ts";

/** The news that a program has died of Ctrl+C can arrive before the signal itself. */
const LATE_SIGNAL_MS = 100;
const FRAME_MS = 33;
const HELD_LINES_MAX = 20_000;
/** The terminal is given back before a crash is reported, or the report would be erased with the live region. */
const ENDINGS = ["exit", "uncaughtException", "unhandledRejection"];
// biome-ignore lint/suspicious/noControlCharactersInRegex: these are the editor's markers for a drawn cursor.
const DRAWN_CURSOR = /\x1b_pi:\/?fc\x07/g;

const [PASTE_START, PASTE_END] = ["\x1b[200~", "\x1b[201~"];

/** Editors draw what they hold, so control characters in a paste become text before any of them sees it. */
function withSafePaste(key: string): string {
  if (!key.startsWith(PASTE_START)) return key;
  const text = key.slice(PASTE_START.length, -PASTE_END.length).replace(/\r\n?/g, "\n");
  return PASTE_START + printable(text) + PASTE_END;
}

export interface Frame {
  lines: string[];
  /** Shown on the alternate screen, which leaves the conversation as it is. */
  isFullScreen: boolean;
}

export class Screen {
  readonly #terminal = new ProcessTerminal();
  readonly #frame: (width: number, rows: number) => Frame;
  readonly #onKey: (key: string) => void;
  #finished: string[] = [];
  /** The live region as drawn, the width that it was drawn for, and the row of it that the cursor is on. */
  #live = { lines: [] as string[], width: 0, row: 0 };
  #alternate: string[] | undefined;
  #timer: Timer | undefined;
  #isStarted = false;

  constructor(frame: (width: number, rows: number) => Frame, onKey: (key: string) => void) {
    this.#frame = frame;
    this.#onKey = onKey;
  }

  /** The last column stays empty, because terminals differ on when a full line wraps. */
  get width(): number {
    return Math.max(10, this.#terminal.columns - 1);
  }

  get rows(): number {
    return Math.max(4, this.#terminal.rows);
  }

  start(): void {
    this.#isStarted = true;
    const onInput = (key: string): void => {
      if (isKeyRelease(key)) return;
      this.#onKey(withSafePaste(key));
      this.#draw();
    };
    this.#terminal.start(onInput, () => {
      if (this.#alternate) this.#alternate = [];
      this.#draw();
    });
    for (const ending of ENDINGS) process.prependListener(ending as "exit", this.stop);
    this.#draw();
  }

  /** Removes the live region and gives the terminal back as it was. */
  stop = (): void => {
    if (!this.#isStarted) return;
    this.#isStarted = false;
    for (const ending of ENDINGS) process.off(ending, this.stop);
    clearTimeout(this.#timer);
    this.#timer = undefined;
    try {
      this.#terminal.write(`${this.#leaveAlternate()}${this.#drawLive([], { row: 0, column: 0 })}\x1b[?25h`);
      this.#terminal.stop();
    } catch {
      // The terminal has been closed, so there is nothing to restore.
    }
  };

  /** Lends the terminal to another program. A Ctrl+C meanwhile is meant for that program alone. */
  async lend(use: () => Promise<unknown>): Promise<void> {
    const listeners = process.listeners("SIGINT");
    const ignore = (): void => {};
    process.on("SIGINT", ignore);
    for (const listener of listeners) process.off("SIGINT", listener);
    this.stop();
    await use().finally(async () => {
      await Bun.sleep(LATE_SIGNAL_MS);
      this.start();
      for (const listener of listeners) process.on("SIGINT", listener);
      process.off("SIGINT", ignore);
    });
  }

  print(lines: readonly string[]): void {
    for (const line of lines) this.#finished.push(line);
    if (this.#finished.length > HELD_LINES_MAX && this.#alternate)
      this.#finished = this.#finished.slice(-HELD_LINES_MAX / 2);
    this.refresh();
  }

  refresh(): void {
    this.#timer ??= setTimeout(() => this.#draw(), FRAME_MS);
  }

  bell(): void {
    this.#terminal.write("\x07");
  }

  #draw(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    if (!this.#isStarted) return;
    const { width, rows } = this;
    const { lines: wanted, isFullScreen } = this.#frame(width, rows);
    let cursor: { row: number; column: number } | undefined;
    const lines = wanted.slice(isFullScreen ? -rows : 1 - rows).map((marked, row) => {
      const [before = "", after] = marked.replace(DRAWN_CURSOR, "").split(CURSOR_MARKER);
      if (after !== undefined) cursor = { row, column: Bun.stringWidth(before) };
      return clip((before + (after ?? "")).trimEnd(), width);
    });
    const place = cursor ?? { row: Math.max(0, lines.length - 1), column: 0 };
    const body = isFullScreen
      ? this.#drawAlternate(lines, place)
      : this.#leaveAlternate() + this.#drawLive(lines, place);
    // The outer pair asks the terminal to show the frame whole, without flicker.
    this.#terminal.write(`\x1b[?2026h\x1b[?25l${body}${cursor ? "\x1b[?25h" : ""}\x1b[?2026l`);
  }

  #drawLive(lines: string[], cursor: { row: number; column: number }): string {
    const { width } = this;
    const old = this.#live;
    const finished = this.#finished.splice(0);
    const up = (rows: number): string => (rows > 0 ? `\x1b[${rows}A` : "");
    // When the window narrows the terminal re-wraps what was drawn, which moves the region's top further up.
    const rowsAbove = old.lines
      .slice(0, old.row)
      .reduce((sum, line) => sum + Math.max(1, Math.ceil(Bun.stringWidth(line) / (width + 1))), 0);
    const isSameShape = finished.length === 0 && old.width === width && old.lines.length === lines.length;
    // Erasing from the second column keeps terminals that save a cleared screen to their scrollback from doing so.
    const body = isSameShape
      ? lines.map((line, row) => (line === old.lines[row] ? "" : `${line}\x1b[0m\x1b[K`)).join("\r\n")
      : `\x1b[2K\x1b[C\x1b[J\r${finished.map((line) => `${line}\x1b[0m\r\n`).join("")}${lines.join("\x1b[0m\r\n")}`;
    this.#live = { lines, width, row: cursor.row };
    return `\r${up(rowsAbove)}${body}\x1b[0m${up(lines.length - 1 - cursor.row)}\x1b[${cursor.column + 1}G`;
  }

  #drawAlternate(lines: string[], cursor: { row: number; column: number }): string {
    const old = this.#alternate ?? [];
    const opening = (this.#alternate ? "" : "\x1b[?1049h") + (old.length === 0 ? "\x1b[2J" : "");
    const changed = lines.map((line, row) => (line === old[row] ? "" : `\x1b[${row + 1};1H${line}\x1b[0m\x1b[K`));
    this.#alternate = lines;
    return `${opening}${changed.join("")}\x1b[${cursor.row + 1};${cursor.column + 1}H`;
  }

  #leaveAlternate(): string {
    const leaving = this.#alternate ? "\x1b[?1049l" : "";
    this.#alternate = undefined;
    return leaving;
  }
}
