/** Keeps the runtime from using more memory than an agent needs. */

/**
 * The binary starts out reluctant to compile its code. An agent's loop spends its time waiting, and the compiler would
 * cost it 40 MB for nothing. Call this before work that is long and busy.
 */
export const expectHeavyWork = (): void => Bun.unsafe.setJITPolicy(1);

const FIRST_COLLECTION_MS = 500;
/** So that collecting takes a fiftieth of the time at most, however large the heap. */
const REST_PER_WORK = 50;
let dueAt = FIRST_COLLECTION_MS;

function collect(): void {
  const began = performance.now();
  Bun.gc(true);
  dueAt = began + (performance.now() - began) * REST_PER_WORK;
}

/** Call as a long wait begins. Left to itself, the collector lets 30 MB of garbage gather. */
export function collectNowAndThen(): void {
  if (performance.now() < dueAt) return;
  dueAt = Number.POSITIVE_INFINITY;
  setImmediate(collect);
}
