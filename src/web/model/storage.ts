/** What the browser keeps. Where its storage is blocked or full, values last until the page is closed. */

class Shelf {
  readonly #open: () => Storage;
  readonly #unsaved = new Map<string, string>();
  /** A proxy may serve several hosts from one origin, and a token must go only to its own. */
  readonly #prefix = `divisi ${location.pathname} `;

  constructor(open: () => Storage) {
    this.#open = open;
  }

  get(key: string): string | undefined {
    return this.#unsaved.get(key) ?? this.#try((storage) => storage.getItem(this.#prefix + key)) ?? undefined;
  }

  set(key: string, value: string): void {
    this.#unsaved.set(key, value);
    this.#try((storage) => {
      storage.setItem(this.#prefix + key, value);
      this.#unsaved.delete(key);
    });
  }

  remove(key: string): void {
    this.#unsaved.delete(key);
    this.#try((storage) => storage.removeItem(this.#prefix + key));
  }

  #try<Result>(use: (storage: Storage) => Result): Result | undefined {
    try {
      return use(this.#open());
    } catch {
      return undefined;
    }
  }
}

export const inBrowser = new Shelf(() => localStorage);
export const inTab = new Shelf(() => sessionStorage);

export function deviceSecret(): string {
  const secret = inBrowser.get("device") ?? crypto.randomUUID();
  inBrowser.set("device", secret);
  return secret;
}
