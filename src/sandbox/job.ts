import { within } from "../base/wait.ts";
import { Output } from "./output.ts";
import { JOB_VARIABLE, killStrays, OWNER, signalProcess, startReaper, tellReaper } from "./reaper.ts";

/**
 * The pipe through `cat` gives the command a real pipe, on which /dev/stdout can be opened. The marker follows its
 * output down that pipe, so the shell's exit is seen in order even while something it started keeps printing.
 */
const run = (redirection: string): string => `{ "$1" -c "$2" ${redirection}; printf '%s%3d' "$3" $?; } | cat`;
/** A process namespace dies with its first process, so that one stays while anything else in there lives. */
const LINGER = "; while kill -0 -1 2>/dev/null; do sleep 0.2; done";
const STATUS_BYTES = 3;
const TERM_GRACE_MS = 500;

export interface JobOptions {
  prefix: string[];
  ownsNamespace: boolean;
  shell: string;
  cwd: string;
  env: Record<string, string>;
  spillPath: string;
  keptBytes?: number;
  splitsErrors?: boolean;
  hasStdin?: boolean;
}

/** One command and everything that it starts. */
export class Job {
  readonly output: Output;
  /** The same as `output`, unless stderr is kept apart. */
  readonly errors: Output;
  /** The shell's exit code; undefined if it was killed or never started. */
  readonly status: Promise<number | undefined>;
  /** Settles when nothing holds the output any more. */
  readonly closed: Promise<unknown>;
  readonly #id = `${OWNER}/${crypto.randomUUID()}`;
  readonly #process: Bun.Subprocess<"ignore" | "pipe", "pipe", "pipe">;
  readonly #ownsNamespace: boolean;
  #isClosed = false;
  #stdin: Bun.FileSink | undefined;
  #exitCode: number | undefined;

  constructor(command: string, options: JobOptions) {
    const { prefix, ownsNamespace, shell, cwd, env, spillPath, keptBytes, splitsErrors, hasStdin } = options;
    startReaper();
    const marker = `\x1e${crypto.randomUUID()}`;
    const script = run(splitsErrors ? "" : "2>&1") + (ownsNamespace ? LINGER : "");
    this.#process = Bun.spawn([...prefix, "/bin/sh", "-c", script, "divisi", shell, command, marker], {
      stdio: [hasStdin ? "pipe" : "ignore", "pipe", "pipe"],
      cwd,
      env: { ...env, [JOB_VARIABLE]: this.#id },
      detached: true,
    });
    tellReaper("+", this.#process.pid);
    this.#stdin = this.#process.stdin;
    this.#ownsNamespace = ownsNamespace;
    this.output = new Output(spillPath, keptBytes);
    this.errors = splitsErrors ? new Output(`${spillPath}.errors`) : this.output;
    const { promise, resolve } = Promise.withResolvers<number | undefined>();
    this.status = promise;
    promise.then((code) => {
      this.#exitCode = code;
      this.write("", true);
    });
    this.closed = Promise.all([this.#read(Buffer.from(marker), resolve), this.#readComplaints(), this.#process.exited]);
    this.closed.then(() => {
      this.#isClosed = true;
      resolve(undefined);
    });
  }

  get isAlive(): boolean {
    // A namespace is empty once it closes, though its first process may wait a moment to be reaped.
    return !this.#isClosed || (!this.#ownsNamespace && signalProcess(-this.#process.pid, 0));
  }

  /** What `status` has resolved with. */
  get exitCode(): number | undefined {
    return this.#exitCode;
  }

  get takesInput(): boolean {
    return this.#stdin !== undefined;
  }

  /** Does not wait, since the command may never read it. `isLast` closes stdin. */
  write(text: string, isLast: boolean): void {
    const stdin = this.#stdin;
    if (isLast) this.#stdin = undefined;
    const send = async (): Promise<unknown> =>
      Promise.all([stdin?.write(text), isLast ? stdin?.end() : stdin?.flush()]);
    send().catch(() => {
      this.#stdin = undefined;
    });
  }

  async kill(): Promise<void> {
    if (signalProcess(-this.#process.pid, "SIGTERM")) await within(TERM_GRACE_MS, this.closed);
    signalProcess(-this.#process.pid, "SIGKILL");
    if (!this.#ownsNamespace) killStrays(this.#id);
    await within(TERM_GRACE_MS, this.closed);
    this.forget();
  }

  /** Call once it is dead: the system may give its id to someone else's process. */
  forget(): void {
    tellReaper("-", this.#process.pid);
  }

  async #read(marker: Buffer, onStatus: (code: number) => void): Promise<void> {
    let held: Buffer = Buffer.alloc(0);
    let exited = false;
    for await (const chunk of this.#process.stdout) {
      const bytes = Buffer.concat([held, chunk]);
      const at = exited ? -1 : bytes.indexOf(marker);
      const end = at + marker.length + STATUS_BYTES;
      if (at >= 0 && end <= bytes.length) {
        this.output.add(Buffer.concat([bytes.subarray(0, at), bytes.subarray(end)]));
        held = Buffer.alloc(0);
        exited = true;
        onStatus(Number(bytes.toString("latin1", end - STATUS_BYTES, end)));
        continue;
      }
      // The marker may have been split between two chunks.
      const start = exited ? -1 : bytes.indexOf(marker.subarray(0, 1), -(marker.length + STATUS_BYTES));
      held = bytes.subarray(start < 0 ? bytes.length : start);
      this.output.add(bytes.subarray(0, bytes.length - held.length));
    }
    this.output.add(held);
  }

  /** The sandbox and the outer shell write here too, when they cannot start the command. */
  async #readComplaints(): Promise<void> {
    for await (const chunk of this.#process.stderr) this.errors.add(Buffer.from(chunk));
  }
}
