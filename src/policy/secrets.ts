/** Values that neither a model nor the log may see. */
import * as fs from "node:fs";
import { dirname, resolve } from "node:path";
import type { Environment } from "../base/paths.ts";

/** By a name that can be shown. */
export type Secrets = Record<string, string>;

const SECRET_NAME =
  /(^|[_-])(PASS|PAT|CREDENTIALS?|KEY|AUTH|AUTHORIZATION|COOKIE)([_-]|$)|(TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|(API|ACCESS|PRIVATE|SECRET)KEY|[_-]PWD)([_-]|$)/i;
/** The least of a secret that is masked where a tool has cut it short. Less would be a prefix that many keys share. */
const PIECE_CHARS = 20;
const PRIVATE_FILE_BYTES_MAX = 64 * 1024;

/** A path or a common word would be masked all over the output of commands that never saw the secret. */
function isMaskable(value: string): boolean {
  return (
    !/^(~|\.\.?)\/|^\$\{/.test(value) &&
    !(value.startsWith("/") && fs.existsSync(dirname(value)) && (dirname(value) !== "/" || fs.existsSync(value))) &&
    (value.length >= 12 || (value.length >= 8 && /\d/.test(value) && /\D/.test(value)))
  );
}

export const isSecretName = (name: string): boolean => SECRET_NAME.test(name);

/** Those of these variables or headers that are named like a secret, or with `all` every one; and any password in a URL. */
export function secretsIn(values: Environment, all = false): Secrets {
  const found = Object.entries(values).flatMap(([name, value = ""]) => {
    const password = /^\w[\w+.-]*:\/\/[^/:@\s]*:([^/@\s]+)@/.exec(value)?.[1];
    const secret = password ?? (all || isSecretName(name) ? value.trim().replace(/^(Bearer|Basic|token) +/i, "") : "");
    return isMaskable(secret) ? [[name, secret]] : [];
  });
  return Object.fromEntries(found);
}

/** What a private file such as .env sets, since git's history or a running program may repeat it. */
export function secretsInFiles(root: string, patterns: readonly string[]): Secrets {
  const assignments = patterns.flatMap((pattern) => {
    try {
      const path = resolve(root, pattern.replace(/^\*\*\/|\*$/g, ""));
      const stat = fs.statSync(path, { throwIfNoEntry: false });
      const text = stat?.isFile() && stat.size <= PRIVATE_FILE_BYTES_MAX ? fs.readFileSync(path, "utf8") : "";
      return [...text.matchAll(/^[ \t]*(?:export )?"?([\w.-]+)"?[ \t]*[=:][ \t]*["']?([^\s"']+)/gm)].map(
        ([, name, value]) => [name, value],
      );
    } catch {
      // What Divisi cannot read, its commands cannot either.
      return [];
    }
  });
  return secretsIn(Object.fromEntries(assignments));
}

export const markerOf = (name: string): string => `[secret:${name}]`;

function maskPieces(text: string, secret: string, marker: string): string {
  const size = Math.min(PIECE_CHARS, Math.max(10, secret.length >> 1));
  if (secret.length <= size) return text;
  const optional = (chars: string[], wrap: (inner: string, char: string) => string): string =>
    chars.reduce((inner, char) => wrap(inner, RegExp.escape(char)), "");
  const [start, end] = [secret.slice(0, size), secret.slice(-size)];
  if (secret.length > 400 || !(text.includes(start) || text.includes(end))) return text;
  const fromStart =
    RegExp.escape(start) + optional([...secret.slice(size)].reverse(), (inner, char) => `(?:${char}${inner})?`);
  const toEnd = optional([...secret.slice(0, -size)], (inner, char) => `(?:${inner}${char})?`) + RegExp.escape(end);
  return text.replace(new RegExp(`${fromStart}|${toEnd}`, "g"), () => marker);
}

export function mask(text: string, secrets: Secrets): string {
  let masked = text;
  for (const [name, secret] of Object.entries(secrets).sort(([, a], [, b]) => b.length - a.length)) {
    for (const spelling of new Set([
      secret,
      JSON.stringify(secret).slice(1, -1),
      encodeURIComponent(secret.toWellFormed()),
    ]))
      masked = masked.replaceAll(spelling, () => markerOf(name));
  }
  return Object.entries(secrets).reduce((rest, [name, secret]) => maskPieces(rest, secret, markerOf(name)), masked);
}
