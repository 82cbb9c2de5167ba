import { LEAD } from "../log/state.ts";
import type { Services } from "./effect.ts";

const warned = new WeakMap<Services, Set<string>>();

/** Files are read again at every turn, and the user need hear of each fault only once in a session. */
export function warnOnce(services: Services, texts: readonly string[]): void {
  const known = warned.get(services) ?? new Set<string>();
  warned.set(services, known);
  for (const text of texts) {
    if (!known.has(text)) services.onProgress(LEAD, { type: "warning", text });
    known.add(text);
  }
}
