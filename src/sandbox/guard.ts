import * as fs from "node:fs";
import { basename, join } from "node:path";
import { messageOf } from "../base/errors.ts";
import { type Mount, statOf } from "./view.ts";

const SWEEP_MS = 200;
const NOTES_MAX = 8;

export interface GuardOptions {
  paths: readonly string[];
  temp: { at: string; from: string };
  /** A folder that is made while absent, so that it can be mounted read-only, and what to show there. */
  placeholder?: { path: string; shown: string };
}

/** A link's target, or null for a missing path. Undefined for anything else, which a mount protects. */
function stateOf(path: string): string | null | undefined {
  const stat = statOf(path);
  if (!stat) return null;
  return stat.isSymbolicLink() ? fs.readlinkSync(path) : undefined;
}

/** A mount protects only what exists and is no link. This moves aside what confined commands put at other paths. */
export class Guard {
  readonly #options: GuardOptions;
  readonly #expected = new Map<string, string | null>();
  readonly #notes = new Set<string>();
  #confined = 0;
  #trusted = 0;
  #timer: Timer | undefined;
  #madePlaceholder = false;

  constructor(options: GuardOptions) {
    this.#options = options;
  }

  /** Call before anything confined starts. */
  mounts(): Mount[] {
    if (!this.#options.placeholder) return [];
    const { path, shown } = this.#options.placeholder;
    try {
      if (!statOf(path)) {
        fs.mkdirSync(path);
        this.#madePlaceholder = true;
      }
      const isEmpty = statOf(path)?.isDirectory() && fs.readdirSync(path).length === 0;
      return isEmpty ? [{ at: path, from: shown, writable: false }] : [];
    } catch {
      // A project that cannot be written to needs no protection.
      return [];
    }
  }

  /** Watches for as long as a confined command or its job lives. Returns the function that ends this. */
  watch(): () => void {
    if (this.#confined++ === 0) {
      this.#remember();
      this.#timer = setInterval(() => this.#sweep(), SWEEP_MS).unref();
    }
    return () => {
      this.#sweep();
      if (--this.#confined === 0) clearInterval(this.#timer);
    };
  }

  /** Accepts what appears until the returned function is called. */
  trust(): () => void {
    this.#sweep();
    this.#trusted++;
    return () => {
      this.#trusted--;
      this.#remember();
    };
  }

  /** What has been moved since the last call. */
  takeNotes(): string[] {
    this.#sweep();
    const notes = [...this.#notes];
    this.#notes.clear();
    return notes;
  }

  close(): void {
    try {
      if (this.#madePlaceholder && this.#options.placeholder) fs.rmdirSync(this.#options.placeholder.path);
    } catch {
      // The user has put something there.
    }
  }

  #remember(): void {
    this.#expected.clear();
    for (const path of this.#options.paths) {
      const state = stateOf(path);
      if (state !== undefined) this.#expected.set(path, state);
    }
  }

  #sweep(): void {
    if (this.#confined === 0 || this.#trusted > 0) return;
    for (const [path, expected] of this.#expected) {
      try {
        const state = stateOf(path);
        if (state === expected) continue;
        const moved = state === null ? "its link was put back" : `it was moved to ${this.#moveAside(path)}`;
        if (expected !== null) fs.symlinkSync(expected, path);
        this.#note(`Sandboxed commands may not create or replace ${path}, so ${moved}. Ask the user if it is needed.`);
      } catch (error) {
        this.#note(`${path} changed and could not be moved aside (${messageOf(error)}). Tell the user to check it.`);
      }
    }
  }

  #note(text: string): void {
    if (this.#notes.size < NOTES_MAX) this.#notes.add(text);
  }

  #moveAside(path: string): string {
    const { temp } = this.#options;
    // First within its folder, which needs no space and no right to the temp folder.
    const near = `${path}.blocked-${crypto.randomUUID().slice(0, 8)}`;
    fs.renameSync(path, near);
    try {
      const folder = fs.mkdtempSync(join(temp.from, "blocked-"));
      fs.cpSync(near, join(folder, basename(path)), { recursive: true, verbatimSymlinks: true });
      fs.rmSync(near, { recursive: true });
      return join(temp.at, basename(folder), basename(path));
    } catch {
      return near;
    }
  }
}
