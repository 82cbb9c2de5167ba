/** Runs a script with the runtime that runs Divisi. With this variable, the compiled binary acts as that runtime. */
export const RUNTIME_ENV = { BUN_BE_BUN: "1" };

export const RUNTIME_COMMAND = [process.execPath, "--no-env-file", "--no-install", "--config=/dev/null"];

export function runtimeCommand(script: string): string[] {
  return [...RUNTIME_COMMAND, "-e", script];
}
