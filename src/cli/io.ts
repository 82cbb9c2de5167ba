import { fstatSync, writeSync } from "node:fs";
import { errorCode, Failure } from "../base/errors.ts";
import { printable } from "../base/text.ts";

export const STDOUT = 1;
export const STDERR = 2;
const STDIN_BYTES_MAX = 16 * 1024 * 1024;

const gone = new Set<number>();

/** Writes everything before it returns. If the reader has left, as `head` does, the work still goes on to its end. */
export function write(fd: number, text: string): void {
  const bytes = Buffer.from(text);
  for (let offset = 0; offset < bytes.length && !gone.has(fd); ) {
    try {
      offset += writeSync(fd, bytes, offset);
    } catch (error) {
      if (errorCode(error) === "EAGAIN") Bun.sleepSync(2);
      else if (fd === STDERR || errorCode(error) === "EPIPE" || errorCode(error) === "EIO") gone.add(fd);
      else throw error;
    }
  }
}

export function isTerminal(fd: number): boolean {
  return fstatSync(fd).isCharacterDevice() && (require("node:tty") as typeof import("node:tty")).isatty(fd);
}

/** Unlimited where the output is not a terminal. */
export function columnsOf(fd: number): number {
  return isTerminal(fd) ? (fd === STDOUT ? process.stdout : process.stderr).columns || 80 : Infinity;
}

export const print = (text: string): void => write(STDOUT, `${printable(text)}\n`);
export const inform = (text: string): void => write(STDERR, `${printable(text)}\n`);
export const warn = (text: string): void => inform(`Warning: ${text}`);

/** JSON.stringify leaves the C1 control characters as they are, and some terminals act on them. */
function toJson(value: unknown, indent?: number): string {
  return JSON.stringify(value, null, indent).replace(
    /[\x7f-\x9f]/g,
    (char) => `\\u00${char.charCodeAt(0).toString(16)}`,
  );
}

export const printJson = (value: unknown, indent?: number): void => write(STDOUT, `${toJson(value, indent)}\n`);

export async function readStdin(): Promise<string> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of Bun.stdin.stream()) {
    bytes += chunk.length;
    if (bytes > STDIN_BYTES_MAX)
      throw new Failure("usage", "The input is over 16 MB. Put the material in a file and name that in the prompt.");
    chunks.push(chunk);
  }
  return new TextDecoder().decode(Buffer.concat(chunks));
}

/** Whether the terminal interface can run. */
export function hasTerminal(): boolean {
  return isTerminal(0) && isTerminal(STDOUT) && process.env.TERM !== "dumb";
}
