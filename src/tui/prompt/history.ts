import * as fs from "node:fs";
import { dirname } from "node:path";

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
    try {
      fs.mkdirSync(dirname(this.#path), { recursive: true, mode: 0o700 });
      fs.appendFileSync(this.#path, `${JSON.stringify(text)}\n`, { mode: 0o600 });
      if (fs.statSync(this.#path).size > FILE_BYTES_MAX)
        fs.writeFileSync(this.#path, fs.readFileSync(this.#path).subarray(-FILE_BYTES_MAX / 2));
    } catch {
      // This run still has the entry.
    }
  }

  #read(): string[] {
    const parse = (line: string): string[] => {
      try {
        return [JSON.parse(line)].filter((entry) => typeof entry === "string");
      } catch {
        return [];
      }
    };
    try {
      return fs
        .readFileSync(this.#path, "utf8")
        .split("\n")
        .slice(-ENTRIES_MAX - 1)
        .flatMap(parse);
    } catch {
      return [];
    }
  }
}
