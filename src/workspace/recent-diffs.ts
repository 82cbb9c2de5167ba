/** A snapshot often knows what has changed, which is asked next. This spares starting git for it. */
import type { Change } from "./workspace.ts";

const STEPS_MAX = 1024;
const STEPS_JOINED_MAX = 64;

/** The order in which git lists changes. */
const byPath = (a: Change, b: Change): number => Buffer.from(a.path).compare(Buffer.from(b.path));

export class RecentDiffs {
  /** By the tree that each led to. */
  readonly #steps = new Map<string, { from: string; changes: Change[] }>();

  add(from: string, to: string, changes: Change[]): void {
    this.#steps.set(to, { from, changes });
    if (this.#steps.size > STEPS_MAX) this.#steps.delete(this.#steps.keys().next().value ?? "");
  }

  /** Undefined unless known steps lead from one to the other. */
  between(from: string, to: string): Change[] | undefined {
    const joined = new Map<string, Change>();
    for (let at = to, count = 0; at !== from; count++) {
      const step = count < STEPS_JOINED_MAX ? this.#steps.get(at) : undefined;
      if (!step) return undefined;
      for (const change of step.changes)
        joined.set(change.path, { ...(joined.get(change.path) ?? change), before: change.before });
      at = step.from;
    }
    return [...joined.values()].filter(({ before, after }) => !Bun.deepEquals(before, after)).sort(byPath);
  }
}
