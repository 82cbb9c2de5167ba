/** The two dialogs that every flow is made of: choose from a list, and type a line. */
import { CURSOR_MARKER, Input, matchesKey } from "@earendil-works/pi-tui";
import { bold, clip, cyan, dim, flat, hints, rule, safe, spread, wrap } from "../draw/style.ts";
import type { Surface, Ui } from "../ui.ts";

const VISIBLE_CHOICES_MAX = 10;

export const isCancel = (key: string): boolean => matchesKey(key, "escape") || matchesKey(key, "ctrl+c");

export interface Choice<Value> {
  value: Value;
  label: string;
  aside?: string;
  /** Shown beneath the list while it is selected. */
  detail?: string;
}

interface Asking {
  title: string;
  text?: string;
  /** Closes the dialog, with an answer of the user's own if they had begun one. */
  signal?: AbortSignal;
}

interface Picking<Value> extends Asking {
  choices: Choice<Value>[];
  /** Typing narrows the list. */
  isSearchable?: boolean;
  /** Typing gives an answer of the user's own. */
  own?: { placeholder: string; toValue(text: string): Value };
  selected?: number;
  cancelHint?: string;
  /** Enter does nothing for this long. */
  deafMs?: number;
}

/** The input would drop a paste's line breaks, and so join the words on either side. */
const onOneLine = (key: string): string => (key.startsWith("\x1b[200~") ? key.replace(/[\r\n]+/g, " ") : key);

function cut(lines: string[], rowsMax: number): string[] {
  if (lines.length <= rowsMax || rowsMax < 2) return lines.slice(0, rowsMax);
  return [...lines.slice(0, rowsMax - 1), dim(` … ${lines.length - rowsMax + 1} more lines`)];
}

function heading({ title, text }: Asking, width: number, rowsMax: number): string[] {
  return [
    "",
    rule(width, bold(flat(title))),
    ...(text ? [...cut(wrap(safe(text), width, " "), Math.max(1, rowsMax - 1)), ""] : []),
  ];
}

function lineInput(placeholder: string): Input {
  return Object.assign(new Input({ prompt: ` ${cyan("›")} `, placeholder, placeholderStyle: dim }), { focused: true });
}

/** Where a window of `size` starts, so that `selected` is in it. */
export function windowStart(selected: number, count: number, size: number): number {
  return Math.max(0, Math.min(selected - Math.floor(size / 2), count - size));
}

class Picker<Value> implements Surface {
  readonly #options: Picking<Value>;
  readonly #close: (value: Value | undefined) => void;
  readonly #input: Input | undefined;
  readonly #shownAt = Date.now();
  #selected: number;

  constructor(options: Picking<Value>, close: (value: Value | undefined) => void) {
    this.#options = options;
    this.#close = close;
    this.#selected = options.selected ?? 0;
    this.#input =
      options.isSearchable || options.own ? lineInput(options.own?.placeholder ?? "type to search") : undefined;
    options.signal?.addEventListener("abort", () =>
      close(this.#isOwnAnswer ? options.own?.toValue(this.#typed) : undefined),
    );
  }

  get #typed(): string {
    return this.#input?.getValue().trim() ?? "";
  }

  get #choices(): Choice<Value>[] {
    const { choices, isSearchable } = this.#options;
    const words = this.#typed.toLowerCase().split(/\s+/);
    if (!isSearchable) return choices;
    return choices.filter(({ label, aside, detail }) =>
      words.every((word) => `${label} ${aside ?? ""} ${detail ?? ""}`.toLowerCase().includes(word)),
    );
  }

  get #isOwnAnswer(): boolean {
    return (
      this.#options.own !== undefined &&
      this.#typed !== "" &&
      (!this.#options.isSearchable || this.#choices.length === 0)
    );
  }

  render(width: number, rows: number): string[] {
    const choices = this.#choices;
    const selected = this.#isOwnAnswer ? -1 : this.#selected;
    const detail = choices[selected]?.detail;
    const input = this.#input?.render(width) ?? [];
    const footer = [
      ...(detail ? ["", ...wrap(safe(detail), width, " ").slice(0, 3)] : []),
      ...input,
      "",
      ...hints(
        [
          ["↑↓", "move"],
          ["enter", "choose"],
          ["esc", this.#options.cancelHint ?? "cancel"],
        ],
        width,
      ),
    ];
    const top = heading(this.#options, width, rows - footer.length - 3 - Math.min(3, choices.length));
    const size = Math.max(1, Math.min(VISIBLE_CHOICES_MAX, rows - top.length - footer.length - 1));
    const start = windowStart(selected, choices.length, size);
    const list = choices.slice(start, start + size).flatMap(({ label, aside = "" }, index) => {
      const isSelected = start + index === selected;
      if (isSelected && !aside) return wrap(cyan(bold(flat(label))), width, cyan(" ❯ ")).slice(0, 3);
      return spread(
        isSelected ? cyan(` ❯ ${bold(flat(label))}`) : `   ${flat(label)}`,
        dim(clip(flat(aside), Math.floor(width / 3))),
        Math.min(width, 100),
      );
    });
    const count = choices.length > size ? [dim(`   ${selected + 1} of ${choices.length}`)] : [];
    const nothing = choices.length === 0 && !this.#options.own ? [dim("   Nothing matches.")] : [];
    return [...top, ...list, ...count, ...nothing, ...footer];
  }

  onKey(key: string): void {
    const choices = this.#choices;
    const move = matchesKey(key, "up") ? -1 : matchesKey(key, "down") || matchesKey(key, "ctrl+r") ? 1 : 0;
    if (matchesKey(key, "enter") && Date.now() - this.#shownAt < (this.#options.deafMs ?? 0)) return;
    if (isCancel(key)) this.#close(undefined);
    else if (move !== 0) this.#selected = (this.#selected + move + choices.length) % Math.max(1, choices.length);
    else if (!matchesKey(key, "enter")) {
      this.#input?.handleInput(onOneLine(key));
      if (this.#options.isSearchable) this.#selected = 0;
    } else if (this.#isOwnAnswer) this.#close(this.#options.own?.toValue(this.#typed));
    else if (choices[this.#selected]) this.#close(choices[this.#selected]?.value);
  }
}

/** Undefined if the user cancels. */
export function pick<Value>(ui: Ui, options: Picking<Value>): Promise<Value | undefined> {
  return ui.show((close) => new Picker(options, close));
}

export function askLine(
  ui: Ui,
  options: Asking & { placeholder?: string; isSecret?: boolean },
): Promise<string | undefined> {
  const input = lineInput(options.placeholder ?? "");
  const masked = (width: number): string[] => [
    ` ${cyan("›")} ${"•".repeat(Math.min(input.getValue().length, width - 5))}${CURSOR_MARKER}`,
  ];
  return ui.show((close) => ({
    render: (width, rows) => [
      ...heading(options, width, rows - 6),
      ...(options.isSecret && input.getValue() ? masked(width) : input.render(width)),
      "",
      ...hints(
        [
          ["enter", "confirm"],
          ["esc", "cancel"],
        ],
        width,
      ),
    ],
    onKey(key: string): void {
      if (isCancel(key)) close(undefined);
      else if (matchesKey(key, "enter")) close(input.getValue().trim());
      else input.handleInput(onOneLine(key));
    },
  }));
}
