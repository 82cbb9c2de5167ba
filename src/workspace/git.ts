import { Failure } from "../base/errors.ts";
import { oneLine } from "../base/text.ts";
import { JOB_VARIABLE, OWNER } from "../sandbox/reaper.ts";

const TIMEOUT_MS = 30 * 60_000;
const OUTPUT_BYTES_MAX = 512 * 1024 * 1024;

export interface GitOptions {
  cwd?: string;
  env?: Record<string, string>;
  input?: Uint8Array | string;
  /** Exit codes other than 0 that are answers and not failures. */
  allow?: readonly number[];
  /** Left to finish if Divisi dies, because killing it would leave a lock in the user's repository. */
  outlives?: boolean;
}

/** Runs git with a fixed folder and environment, which each call may add to. */
export class Git {
  readonly #cwd: string;
  readonly #env: Record<string, string>;
  readonly #flags: readonly string[];
  readonly #prepare: (() => void) | undefined;

  /** `prepare` is called before each run. */
  constructor(cwd: string, env: Record<string, string>, flags: readonly string[] = [], prepare?: () => void) {
    this.#prepare = prepare;
    this.#cwd = cwd;
    this.#env = env;
    this.#flags = flags;
  }

  get env(): Record<string, string> {
    return this.#env;
  }

  with(env: Record<string, string>, cwd = this.#cwd): Git {
    return new Git(cwd, { ...this.#env, ...env }, this.#flags, this.#prepare);
  }

  async run(
    args: readonly string[],
    options: GitOptions = {},
  ): Promise<{ code: number; stdout: Buffer; stderr: string }> {
    this.#prepare?.();
    const executable = Bun.which("git", { PATH: this.#env.PATH ?? "" });
    if (!executable) throw new Failure("configuration", "git is not on the PATH. Install git 2.38 or later.");
    const child = Bun.spawn([executable, ...this.#flags, ...args], {
      cwd: options.cwd ?? this.#cwd,
      env: { ...this.#env, ...options.env, LC_ALL: "C", [JOB_VARIABLE]: options.outlives ? "" : OWNER },
      stdin: options.input?.length ? Buffer.from(options.input) : "ignore",
      stdout: "pipe",
      stderr: "pipe",
      timeout: TIMEOUT_MS,
      maxBuffer: OUTPUT_BYTES_MAX,
      // Ctrl-C goes to the whole foreground group, and git is still needed to save the work.
      detached: true,
    });
    const [stdout, stderr, code] = await Promise.all([
      new Response(child.stdout).arrayBuffer(),
      child.stderr.text(),
      child.exited,
    ]);
    if (code === 0 || options.allow?.includes(code)) return { code, stdout: Buffer.from(stdout), stderr };
    throw new Failure(
      "failed",
      `git ${args[0]} failed: ${oneLine(stderr, 600) || child.signalCode || `exit code ${code}`}`,
    );
  }

  async text(args: readonly string[], options?: GitOptions): Promise<string> {
    return (await this.run(args, options)).stdout.toString().replace(/\n$/, "");
  }

  /** The fields of `-z` output. */
  async fields(args: readonly string[], options?: GitOptions): Promise<string[]> {
    return splitFields((await this.run(args, options)).stdout);
  }
}

/**
 * A file name need not be UTF-8. Each byte of one that is not is carried as a private-use character, so that it
 * survives as a string and turns back into the same bytes.
 */
const RAW_BYTE_BASE = 0x10ff00;
const RAW_BYTE = /[\u{10ff80}-\u{10ffff}]/u;

export function decodeName(bytes: Buffer): string {
  const text = bytes.toString();
  if (!text.includes("\ufffd")) return text;
  return Array.from(bytes, (byte) => String.fromCodePoint(byte < 0x80 ? byte : RAW_BYTE_BASE + byte)).join("");
}

export function nameBytes(name: string): Buffer {
  if (!RAW_BYTE.test(name)) return Buffer.from(name);
  const bytesOf = (char: string): Buffer =>
    RAW_BYTE.test(char) ? Buffer.of((char.codePointAt(0) ?? 0) - RAW_BYTE_BASE) : Buffer.from(char);
  return Buffer.concat(Array.from(name, bytesOf));
}

export function splitFields(output: Buffer): string[] {
  const fields: string[] = [];
  for (let start = 0, end = output.indexOf(0); end >= 0; start = end + 1, end = output.indexOf(0, start)) {
    fields.push(decodeName(output.subarray(start, end)));
  }
  return fields;
}

export function joinFields(fields: readonly string[]): Buffer {
  return Buffer.concat(fields.map((field) => nameBytes(`${field}\0`)));
}
