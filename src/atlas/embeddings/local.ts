/** Runs a local model in a child process, so that it can neither block nor crash Divisi. */
import { availableParallelism } from "node:os";
import { Failure, messageOf } from "../../base/errors.ts";
import { head, oneLine, printable } from "../../base/text.ts";
import { RUNTIME_ENV, runtimeCommand } from "../../sandbox/runtime.ts";
import type { Embedder } from "../embedder.ts";
import type { Model } from "./model.ts";
import { FETCH_COMMAND } from "./source.ts";
import { unitVector } from "./vector.ts";
import { type Reply, workerScript } from "./worker.ts";

/** Spares the tokenizer what would be cut anyway. */
const TOKEN_CHARS_MAX = 16;
const THREADS_MAX = 4;
/** Generous, for a large model that loads at low priority on a busy machine. */
const LIMITS = { replyMsMax: 180_000, idleMsMax: 60_000 };

interface Worker {
  process: Bun.Subprocess;
  /** Oldest first, as the replies come. */
  waiting: ((reply: Reply) => void)[];
}

export class LocalEmbedder implements Embedder {
  readonly id: string;
  readonly #model: Model;
  readonly #runtime: string;
  readonly #limits: typeof LIMITS;
  #worker: Worker | undefined;
  #timer: Timer | undefined;
  #isClosed = false;

  constructor(model: Model, runtime: string, limits = LIMITS) {
    this.id = model.id;
    this.#model = model;
    this.#runtime = runtime;
    this.#limits = limits;
  }

  async embed(texts: readonly string[], use: "query" | "code", signal: AbortSignal): Promise<Float32Array[]> {
    const { prefixes, tokensMax, folder } = this.#model;
    const vectors: Float32Array[] = [];
    // One text at a time, so that a query waits for one text of another call and not for all of them.
    for (const text of texts) {
      signal.throwIfAborted();
      if (this.#isClosed) throw new Failure("failed", "The embedding model was closed. Open it again.");
      const reply = await this.#ask(prefixes[use] + head(text, tokensMax * TOKEN_CHARS_MAX), signal);
      const vector = "vector" in reply ? unitVector(reply.vector) : undefined;
      if (!vector) {
        const cause = "error" in reply ? oneLine(printable(reply.error), 300) : "it gave no usable vector";
        throw new Failure(
          "failed",
          `The embedding model in ${folder} failed: ${cause.replace(/\.$/, "")}. If that persists, check its files, or delete ${this.#runtime} and run \`${FETCH_COMMAND}\`.`,
        );
      }
      vectors.push(vector);
    }
    return vectors;
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    const process = this.#worker?.process;
    this.#stop("it was closed");
    process?.ref();
    await process?.exited;
  }

  #ask(text: string, signal: AbortSignal): Promise<Reply> {
    return new Promise((resolve, reject) => {
      const abort = (): void => reject(signal.reason);
      try {
        this.#worker ??= this.#start();
        this.#worker.process.send(text);
      } catch (error) {
        this.#stop(messageOf(error));
        return resolve({ error: messageOf(error) });
      }
      signal.addEventListener("abort", abort, { once: true });
      this.#worker.waiting.push((reply) => {
        signal.removeEventListener("abort", abort);
        resolve(reply);
      });
      if (this.#worker.waiting.length === 1) this.#watch();
    });
  }

  #start(): Worker {
    const threads = Math.min(THREADS_MAX, Math.ceil(availableParallelism() / 2));
    const script = workerScript({ model: this.#model, runtime: this.#runtime, threads });
    const worker: Worker = {
      waiting: [],
      process: Bun.spawn(runtimeCommand(script), {
        cwd: this.#runtime,
        env: { ...RUNTIME_ENV, ORT_DISABLE_TELEMETRY: "1", DO_NOT_TRACK: "1" },
        stdio: ["ignore", "ignore", "ignore"],
        ipc: (reply: Reply) => {
          if (this.#worker !== worker) return;
          worker.waiting.shift()?.(reply);
          this.#watch();
        },
        onExit: (_, code, signal) => {
          if (this.#worker === worker)
            this.#stop(`its process ended with ${signal ? "signal" : "code"} ${signal ?? code}`);
        },
      }),
    };
    worker.process.unref();
    return worker;
  }

  /** Only this timer keeps Divisi alive, and only while a reply is due. */
  #watch(): void {
    clearTimeout(this.#timer);
    const stop = (): void => this.#stop("it stopped answering");
    this.#timer = this.#worker?.waiting.length
      ? setTimeout(stop, this.#limits.replyMsMax)
      : setTimeout(stop, this.#limits.idleMsMax).unref();
  }

  /** The next text starts a new process. */
  #stop(error: string): void {
    const worker = this.#worker;
    this.#worker = undefined;
    clearTimeout(this.#timer);
    worker?.process.kill("SIGKILL");
    for (const settle of worker?.waiting ?? []) settle({ error });
  }
}
