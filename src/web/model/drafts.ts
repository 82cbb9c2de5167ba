import { inTab } from "./storage.ts";
import { Store } from "./store.ts";

/** Kept apart from their fields, so that leaving a view while a reply is awaited cannot lead to sending twice. */
class Drafts extends Store {
  readonly #sending = new Set<string>();

  text(key: string): string {
    return inTab.get(key) ?? "";
  }

  isSending(key: string): boolean {
    return this.#sending.has(key);
  }

  write(key: string, text: string): void {
    if (text) inTab.set(key, text);
    else inTab.remove(key);
  }

  async send(key: string, deliver: (text: string) => Promise<boolean>): Promise<void> {
    const text = this.text(key).trim();
    if (!text || this.#sending.has(key)) return;
    this.#sending.add(key);
    this.changed();
    if (await deliver(text)) this.write(key, "");
    this.#sending.delete(key);
    this.changed();
  }
}

export const drafts = new Drafts();
