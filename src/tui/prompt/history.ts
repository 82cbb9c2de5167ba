import * as fs from "node:fs";
import { appendBounded } from "../../base/files.ts";
import { tryJson } from "../../base/json.ts";

const ENTRIES_MAX = 500;
const ENTRY_CHARS_MAX = 100_000;
const FILE_BYTES_MAX = 4 * 1024 * 1024;

/** What the user has typed before, oldest first. It is a convenience, so a file that fails is no error. */
export class PromptHistory {
  readonly entries: string[];
  readonly #path: string;

  constructor(path: string) {
    this.#path = path;
    this.entries = this.#read().slice(-ENTRIES_MAX);
  }

  add(text: string): void {
    if (!text.trim() || text === this.entries.at(-1) || text.length > ENTRY_CHARS_MAX) return;
    if (this.entries.push(text) > ENTRIES_MAX) this.entries.shift();
    appendBounded(this.#path, `${JSON.stringify(text)}\n`, FILE_BYTES_MAX);
  }

  #read(): string[] {
    try {
      return fs
        .readFileSync(this.#path, "utf8")
        .split("\n")
        .slice(-ENTRIES_MAX - 1)
        .map(tryJson)
        .filter((entry) => typeof entry === "string");
    } catch {
      return [];
    }
  }
}
