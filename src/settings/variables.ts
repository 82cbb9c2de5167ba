import { Failure } from "../base/errors.ts";
import type { Environment } from "../base/paths.ts";

const REFERENCE = /\$\{(?:env:)?([A-Za-z_]\w*)(?::-([^}]*))?\}/g;

/** Fills in `${NAME}` and `${NAME:-default}`, so that a settings file need not hold a secret. `where` names the setting. */
export function expandVariables(text: string, env: Environment, where: string): string {
  return text.replace(REFERENCE, (_, name: string, fallback: string | undefined) => {
    const value = env[name] || fallback;
    if (value !== undefined) return value;
    throw new Failure(
      "configuration",
      `${where} needs the environment variable ${name}. Set it and start Divisi again.`,
    );
  });
}

export function variablesIn(text: string): string[] {
  return [...text.matchAll(REFERENCE)].map(([, name = ""]) => name);
}
