/**
 * The binary starts out reluctant to compile its code. An agent's loop spends its time waiting, and the compiler would
 * cost it 40 MB for nothing. Call this before work that is long and busy.
 */
export const expectHeavyWork = (): void => Bun.unsafe.setJITPolicy(1);
