/** Hands blobs to worker processes. A parser that hangs or crashes there costs one file, and no session. */

import { existsSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { Failure } from "../../base/errors.ts";
import { JOB_VARIABLE, OWNER } from "../../sandbox/reaper.ts";
import { selfCommand } from "../../sandbox/runtime.ts";
import { Corrupt } from "./database.ts";

const BATCH_FILES_MAX = 96;
/** Each takes up to some 300 MB. */
const WORKERS_MAX = 2;
const BATCH_MS_MAX = 180_000;
/** A parser's memory never shrinks after a large file, so its process is replaced. */
const WORKER_BYTES_MAX = 270e6;
const IDLE_MS = 10_000;
const DEATHS_IN_A_ROW_MAX = 12;

export interface BuilderOptions {
  databasePath: string;
  /** Its GIT_DIR has the blobs. */
  gitEnv: Record<string, string>;
}

function workerCommand(databasePath: string): string[] {
  const source = join(import.meta.dir, "worker-main.ts");
  return [...selfCommand(existsSync(source) ? source : Bun.main), "--atlas-worker", databasePath];
}

class Worker {
  isBloated = false;
  readonly #process: Bun.Subprocess<"pipe", "pipe", "ignore">;
  readonly #replies: ReadableStreamDefaultReader<Uint8Array>;

  constructor({ databasePath, gitEnv }: BuilderOptions) {
    this.#process = Bun.spawn(workerCommand(databasePath), {
      cwd: "/",
      // The runtime lets garbage grow with the memory that it thinks the machine has.
      env: { ...gitEnv, [JOB_VARIABLE]: OWNER, BUN_JSC_forceRAMSize: String(WORKER_BYTES_MAX) },
      stdio: ["pipe", "pipe", "ignore"],
      detached: true,
    });
    this.#replies = this.#process.stdout.getReader() as ReadableStreamDefaultReader<Uint8Array>;
  }

  /** False if it died. */
  async index(keys: readonly string[]): Promise<boolean> {
    const timer = setTimeout(() => this.kill(), BATCH_MS_MAX);
    let line = "";
    try {
      this.#process.stdin.write(`${JSON.stringify(keys)}\n`);
      await this.#process.stdin.flush();
      while (!line.endsWith("\n")) {
        const { value } = await this.#replies.read();
        if (!value) return false;
        line += Buffer.from(value).toString();
      }
    } catch {
      return false;
    } finally {
      clearTimeout(timer);
    }
    const {
      problem,
      isCorrupt,
      bytes = 0,
    } = JSON.parse(line) as { problem?: string; isCorrupt?: boolean; bytes?: number };
    this.isBloated = bytes > WORKER_BYTES_MAX;
    if (problem === undefined) return true;
    throw isCorrupt
      ? new Corrupt(problem)
      : new Failure(
          "failed",
          `The index cannot be written (${problem}). Check the disk and the cache folder, then run divisi index.`,
        );
  }

  kill(): Promise<unknown> {
    this.#process.kill("SIGKILL");
    return this.#process.exited;
  }
}

export class Builder {
  /** Blobs that this process will not try again. */
  readonly tried = new Set<string>();
  readonly #options: BuilderOptions;
  readonly #workers = new Set<Worker>();
  readonly #idle = new Map<Worker, Timer>();
  readonly #queued = new Set<string>();
  #batches: string[][] = [];
  #running = 0;
  #deaths = 0;
  #failure: { error: unknown } | undefined;
  #progress = Promise.withResolvers<void>();

  constructor(options: BuilderOptions) {
    this.#options = options;
  }

  /** The latest wish goes first: it is most likely a file that an agent has just edited. */
  want(keys: readonly string[]): void {
    const fresh = keys.filter((key) => !this.#queued.has(key) && !this.tried.has(key));
    for (const key of fresh) this.#queued.add(key);
    const batches: string[][] = [];
    for (let at = 0; at < fresh.length; at += BATCH_FILES_MAX) batches.push(fresh.slice(at, at + BATCH_FILES_MAX));
    this.#batches = [...batches, ...this.#batches];
    this.#dispatch();
  }

  get isBusy(): boolean {
    return this.#running > 0;
  }

  /** Resolves after the next batch. */
  progress(): Promise<void> {
    return this.#progress.promise;
  }

  /** Throws, once, whatever stopped the work. */
  throwIfFailed(): void {
    const failure = this.#failure;
    this.#failure = undefined;
    if (failure) throw failure.error;
  }

  async close(): Promise<void> {
    this.#stop();
    for (const timer of this.#idle.values()) clearTimeout(timer);
    this.#idle.clear();
    const workers = [...this.#workers];
    this.#workers.clear();
    await Promise.all(workers.map((worker) => worker.kill()));
  }

  #stop(): void {
    for (const key of this.#batches.splice(0).flat()) this.#queued.delete(key);
  }

  #dispatch(): void {
    while (this.#running < Math.min(WORKERS_MAX, availableParallelism())) {
      const batch = this.#batches.shift();
      if (!batch) return;
      this.#running++;
      void this.#run(batch).then(() => {
        this.#running--;
        this.#dispatch();
        this.#progress.resolve();
        this.#progress = Promise.withResolvers();
      });
    }
  }

  #take(): Worker {
    const [worker = new Worker(this.#options), timer] = this.#idle.entries().next().value ?? [];
    clearTimeout(timer);
    this.#idle.delete(worker);
    this.#workers.add(worker);
    return worker;
  }

  #rest(worker: Worker): void {
    const retire = (): void => {
      this.#idle.delete(worker);
      this.#workers.delete(worker);
      void worker.kill();
    };
    if (worker.isBloated) retire();
    else if (this.#workers.has(worker)) this.#idle.set(worker, setTimeout(retire, IDLE_MS).unref());
  }

  async #run(batch: string[]): Promise<void> {
    let worker: Worker | undefined;
    try {
      worker = this.#take();
      const isDone = await worker.index(batch);
      this.#deaths = isDone ? 0 : this.#deaths + 1;
      if (isDone) this.#rest(worker);
      else if (this.#workers.delete(worker) && batch.length > 1) {
        if (this.#deaths > DEATHS_IN_A_ROW_MAX)
          throw new Failure(
            "failed",
            "The index's workers keep dying, perhaps for lack of memory. Run divisi index to try again.",
          );
        // Halving finds the one file that was the cause.
        this.#batches.unshift(batch.slice(0, batch.length >> 1), batch.slice(batch.length >> 1));
        return;
      }
      for (const key of batch) this.tried.add(key);
    } catch (error) {
      this.#failure = { error };
      this.#stop();
      if (worker) this.#rest(worker);
    }
    for (const key of batch) this.#queued.delete(key);
  }
}
