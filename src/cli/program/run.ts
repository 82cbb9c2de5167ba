/** Loads a command's code and runs it. What it resolves with is the exit code. */
export type Run = (load: () => Promise<number>) => Promise<void>;
