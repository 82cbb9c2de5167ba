/** Runs a script with the runtime that runs Divisi. With this variable, the compiled binary acts as that runtime. */
export const RUNTIME_ENV = { BUN_BE_BUN: "1" };

const RUNTIME_COMMAND = [process.execPath, "--no-env-file", "--no-install", "--config=/dev/null"];

/** How to start another Divisi like this one. */
export const selfCommand = (entry = Bun.main): string[] =>
  Bun.main.startsWith("/$bunfs/") ? [process.execPath] : [...RUNTIME_COMMAND, entry];

export function runtimeCommand(script: string): string[] {
  return [...RUNTIME_COMMAND, "-e", script];
}
