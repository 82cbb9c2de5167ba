/** The prompt: a multi-line editor with history, completion, an outside editor and pasted images. */
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type AutocompleteProvider, CURSOR_MARKER, Editor, matchesKey, type TUI } from "@earendil-works/pi-tui";
import { editInEditor } from "../../base/editor.ts";
import { printable } from "../../base/text.ts";
import { pick } from "../dialogs/dialogs.ts";
import { bold, cyan, dim, magenta } from "../draw/style.ts";
import type { Ui } from "../ui.ts";
import { PromptHistory } from "./history.ts";
import { saveClipboardImage } from "./images.ts";

const RECALLED_MAX = 100;
const PADDING_COLUMNS = 2;

export class Composer {
  readonly #ui: Ui;
  readonly #editor: Editor;
  readonly #history: PromptHistory;
  readonly #submit: (text: string, isQueued: boolean) => void;
  #scratch: string | undefined;

  constructor(
    ui: Ui,
    historyPath: string,
    completion: AutocompleteProvider,
    submit: (text: string, isQueued: boolean) => void,
  ) {
    // All that the editor asks of its owner.
    const owner = { terminal: ui.screen, requestRender: () => ui.screen.refresh() } as unknown as TUI;
    const selectList = {
      selectedPrefix: cyan,
      selectedText: (text: string) => cyan(bold(text.replace(/^→/, "❯"))),
      description: dim,
      scrollInfo: dim,
      noMatch: dim,
    };
    this.#ui = ui;
    this.#submit = submit;
    this.#editor = new Editor(
      owner,
      { borderColor: dim, selectList },
      { paddingX: PADDING_COLUMNS, autocompleteMaxVisible: 8 },
    );
    this.#editor.focused = true;
    this.#editor.setAutocompleteProvider(completion);
    this.#editor.onSubmit = (text) => this.#send(text, false);
    this.#history = new PromptHistory(historyPath);
    for (const entry of this.#history.entries.slice(-RECALLED_MAX)) this.#editor.addToHistory(printable(entry));
  }

  get text(): string {
    return this.#editor.getExpandedText();
  }

  get isCompleting(): boolean {
    return this.#editor.isShowingAutocomplete();
  }

  get #placeholder(): string {
    const { team, screen } = this.#ui;
    if (team?.busy) return "Type to steer";
    if (team?.planMode) return "Describe a task to plan";
    return screen.width < 60 ? "Describe a task" : "Describe a task · / commands · @ files · ! shell";
  }

  /** Puts text back in the prompt, ahead of whatever has been typed since. */
  restore(text: string): void {
    this.#editor.setText(printable([text, this.text].filter(Boolean).join("\n")));
    this.#ui.screen.refresh();
  }

  /** The draft goes to the history, so that Up brings it back. */
  clear(): void {
    this.#remember(this.text);
    this.#editor.setText("");
  }

  render(width: number): string[] {
    this.#editor.borderColor = this.#ui.team?.planMode ? magenta : this.#editor.getText().startsWith("!") ? cyan : dim;
    const colour = this.#editor.borderColor;
    const [top = "", first = "", ...rest] = this.#editor.render(width);
    const marker = colour === dim ? cyan("›") : colour("›");
    const placeholder = `${CURSOR_MARKER}${dim(this.#placeholder)}`;
    // The marker takes the place of the editor's padding.
    return [top, `${marker} ${this.#editor.getText() ? first.slice(PADDING_COLUMNS) : placeholder}`, ...rest];
  }

  onKey(key: string): void {
    const ui = this.#ui;
    if (matchesKey(key, "alt+enter")) {
      const text = this.text.trim();
      this.#editor.setText("");
      this.#send(text, true);
    } else if (matchesKey(key, "ctrl+r")) void ui.attempt(() => this.#searchHistory());
    else if (matchesKey(key, "ctrl+g")) void ui.attempt(() => this.editOutside());
    else if (matchesKey(key, "ctrl+v"))
      void ui.attempt(async () =>
        this.#editor.insertTextAtCursor(`"${await saveClipboardImage(this.#scratchFolder())}" `),
      );
    else this.#editor.handleInput(key);
  }

  async editOutside(): Promise<void> {
    this.#editor.setText(printable((await this.edit("prompt.md", this.text)).trimEnd()));
  }

  /** In the user's own editor, as a file called `name`. */
  async edit(name: string, text: string): Promise<string> {
    let edited = text;
    await this.#ui.screen.lend(async () => {
      edited = await editInEditor(join(this.#scratchFolder(), name), text);
    });
    return edited;
  }

  close(): void {
    this.#remember(this.text);
    if (this.#scratch) fs.rmSync(this.#scratch, { recursive: true, force: true });
  }

  #send(text: string, isQueued: boolean): void {
    this.#remember(text);
    this.#submit(text, isQueued);
  }

  #remember(text: string): void {
    this.#history.add(text);
    this.#editor.addToHistory(text);
  }

  async #searchHistory(): Promise<void> {
    const choices = [...new Set(this.#history.entries.toReversed())].map((entry) => ({ value: entry, label: entry }));
    const chosen = await pick(this.#ui, { title: "History", choices, isSearchable: true });
    if (chosen === undefined) return;
    this.clear();
    this.restore(chosen);
  }

  #scratchFolder(): string {
    this.#scratch ??= fs.mkdtempSync(join(tmpdir(), "divisi-prompt-"));
    return this.#scratch;
  }
}
