import { Failure } from "../base/errors.ts";
import type { Environment } from "../base/paths.ts";
import { printable } from "../base/text.ts";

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

export function expandHeaders(given: Record<string, string>, env: Environment, setting: string): Headers {
  const headers = new Headers();
  for (const [name, text] of Object.entries(given)) {
    const where = `"${setting}.${printable(name)}"`;
    const value = expandVariables(text, env, where);
    try {
      headers.set(name, value);
    } catch {
      // The runtime's own message quotes the value.
      throw new Failure("configuration", `${where} is not a valid HTTP header. Correct its name or its value.`);
    }
  }
  return headers;
}
