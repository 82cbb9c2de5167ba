import { existsSync, mkdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { Failure } from "../base/errors.ts";
import type { Access } from "./access.ts";
import { Job, within } from "./job.ts";
import type { Sandbox } from "./sandbox.ts";
import { locate, type Mount, type View } from "./view.ts";

/** Linux refuses a longer single argument. */
const COMMAND_BYTES_MAX = 128 * 1024 - 1;
const BACKGROUND_JOBS_MAX = 16;
/** How long after the shell's exit its last processes may take to go, before they count as a background job. */
const WIND_DOWN_MS = 300;

export interface RunOptions {
  signal: AbortSignal;
  timeoutMs: number;
  /** Leave what the command put in the background running, as a job. Otherwise that is killed. */
  keepBackground?: boolean;
  /** Output longer than this is also kept in a file. */
  spillOverChars?: number;
  /** Relative to the workspace's top; by default the view's own starting folder. */
  folder?: string;
  env?: Record<string, string>;
  /** Only the temp folder can be written. It takes a sandbox to hold a command to this. */
  readOnly?: boolean;
  access?: Access;
}

export interface CommandResult {
  ending: number | "timeout" | "cancelled" | "killed";
  output: string;
  /** Where the agent can read more of the output, and whether that is all of it. */
  spill?: { path: string; whole: boolean };
  /** The job that the command left running. */
  job?: number;
}

export interface BackgroundJob {
  id: number;
  command: string;
  outputPath: string;
}

type Kept = BackgroundJob & { job: Job; lane: number };

/** Runs one agent's commands. */
export interface Shell {
  run(command: string, options: RunOptions): Promise<CommandResult>;
  jobs(): BackgroundJob[];
  /** Stops one background job, or all. */
  stop(id?: number): Promise<void>;
}

/** An earlier command may have removed the folder that commands start in, or put something else in its place. */
function canStartIn(view: View, folder: string): boolean {
  try {
    const { hostPath, writable } = locate(view, folder);
    // A workspace that has vanished must not come back empty, which would read as every file deleted.
    if (writable && existsSync(locate(view, view.root).hostPath)) mkdirSync(hostPath, { recursive: true });
    return statSync(hostPath).isDirectory();
  } catch {
    return false;
  }
}

export class ProcessShell implements Shell {
  readonly #sandbox: Sandbox;
  readonly #view: View;
  readonly #env: Record<string, string>;
  readonly #temp: { at: string; from: string };
  readonly #background = new Map<number, Kept>();
  #commands = 0;

  constructor(sandbox: Sandbox, view: View, env: Record<string, string>, temp: { at: string; from: string }) {
    this.#sandbox = sandbox;
    this.#view = view;
    this.#env = { ...env, TMPDIR: temp.at };
    this.#temp = temp;
  }

  async run(command: string, options: RunOptions): Promise<CommandResult> {
    if (command.includes("\0") || Buffer.byteLength(command) > COMMAND_BYTES_MAX) {
      throw new Failure(
        "usage",
        "Nothing ran: the command is over 128 KB or holds a NUL. Put it in a file and run that.",
      );
    }
    if (options.signal.aborted) return { ending: "cancelled", output: "" };
    const id = ++this.#commands;
    const spillName = `output-${process.pid}-${id}.txt`;
    const outputPath = join(this.#temp.at, spillName);
    const lane = this.#freeLane();
    const job = this.#start(command, lane, join(this.#temp.from, spillName), options);
    const ending = await this.#waitFor(job, options);
    const lingers = typeof ending === "number" && (!(await within(WIND_DOWN_MS, job.closed)) || job.isAlive);
    const kept = lingers && options.keepBackground;
    if (kept) await this.#keep({ id, command, outputPath, job, lane });
    else if (lingers || typeof ending !== "number") await job.kill();
    else job.forget();
    const output = job.output.text();
    const spills = kept || output.length > (options.spillOverChars ?? Number.POSITIVE_INFINITY);
    if (spills) job.output.spill();
    const spill = spills ? { path: outputPath, whole: job.output.isSpilledWhole } : undefined;
    return { ending, output, spill, job: kept ? id : undefined };
  }

  jobs(): BackgroundJob[] {
    for (const { id, job } of this.#background.values()) {
      if (job.isAlive) continue;
      job.forget();
      this.#background.delete(id);
    }
    return [...this.#background.values()].map(({ id, command, outputPath }) => ({ id, command, outputPath }));
  }

  async stop(id?: number): Promise<void> {
    this.jobs();
    const chosen = [...this.#background.values()].filter((entry) => id === undefined || entry.id === id);
    for (const entry of chosen) this.#background.delete(entry.id);
    await Promise.all(chosen.map(({ job }) => job.kill()));
  }

  #freeLane(): number {
    const taken = new Set([...this.#background.values()].map(({ lane }) => lane));
    let lane = 0;
    while (taken.has(lane)) lane++;
    return lane;
  }

  #start(command: string, lane: number, spillPath: string, { folder, env, readOnly }: RunOptions): Job {
    const sealed = ({ at, from }: Mount): Mount => ({ at, from, writable: at === this.#temp.at });
    const base = readOnly ? { ...this.#view, mounts: this.#view.mounts.map(sealed) } : this.#view;
    const wanted = folder === undefined ? base.cwd : join(base.root, folder);
    const view = { ...base, cwd: canStartIn(base, wanted) ? wanted : base.root };
    const cwd = locate(view, view.cwd).hostPath;
    return new Job(command, {
      prefix: this.#sandbox.wrap(view, lane),
      ownsNamespace: this.#sandbox.remaps,
      shell: Bun.which("bash", { PATH: this.#env.PATH ?? "" }) ?? "/bin/sh",
      cwd,
      env: { ...this.#env, ...env, PWD: view.cwd },
      spillPath,
    });
  }

  async #waitFor(job: Job, { signal, timeoutMs }: RunOptions): Promise<CommandResult["ending"]> {
    const { promise, resolve } = Promise.withResolvers<CommandResult["ending"]>();
    const cancel = (): void => resolve("cancelled");
    const timer = setTimeout(resolve, timeoutMs, "timeout");
    signal.addEventListener("abort", cancel);
    job.status.then((code) => resolve(code ?? "killed"));
    const ending = await promise;
    clearTimeout(timer);
    signal.removeEventListener("abort", cancel);
    return ending;
  }

  async #keep(entry: Kept): Promise<void> {
    const [oldest, ...others] = this.jobs();
    if (oldest && others.length + 1 >= BACKGROUND_JOBS_MAX) await this.stop(oldest.id);
    this.#background.set(entry.id, entry);
  }
}
