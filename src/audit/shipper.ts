/** Moves records from the spool to the collector, in order and at least once. */
import { systemClock } from "../base/clock.ts";
import type { Lock } from "../base/lock.ts";
import { readAnchor } from "./anchor.ts";
import { Collector, Outage } from "./collector.ts";
import { auditFolder, type Mark, syncFile } from "./files.ts";
import { logRecord, standIn } from "./otlp.ts";
import { isBefore, Spool, type Spooled } from "./spool.ts";
import type { TrailOptions } from "./trail.ts";

/** Whoever holds the lock for longer may be stopped, or stuck on a dead connection. */
const TURN_WAIT_MS_MAX = 1000;
const TURN_POLL_MS = 5;
const ATTEMPTS_MAX = 3;
const BACKOFF_MS_MIN = 250;
const BACKOFF_MS_MAX = 30_000;
const RETRY_WAIT_MS_MAX = 3000;

/** How long to wait after this many failures in a row. */
export function backoffMs(failures: number, error: unknown): number {
  const isTransient = error instanceof Outage && error.isTransient;
  const ms = isTransient ? Math.min(BACKOFF_MS_MAX, BACKOFF_MS_MIN * 2 ** (failures - 1)) : BACKOFF_MS_MAX;
  return Math.max(isTransient ? error.retryAfterMs : 0, ms * (0.5 + Math.random() / 2));
}

export class Shipper {
  readonly collector: Collector;
  readonly spool: Spool;
  /** How many records the collector has taken from this shipper. */
  shipped = 0;
  readonly #warn: (text: string) => void;
  readonly #warned = new Set<string>();

  constructor({ folders, settings = {}, env, version, warn }: TrailOptions) {
    this.collector = new Collector(settings, env, version);
    this.spool = new Spool(auditFolder(folders), this.collector.url);
    this.#warn = warn;
  }

  /** Ships up to `target`, by default the trail's present end, so that busy writers cannot keep it going. */
  async ship(signal: AbortSignal, target = readAnchor(this.spool.folder)?.last): Promise<void> {
    const isDone = (): boolean => target !== undefined && !isBefore(this.spool.cursor().at, target);
    if (isDone() || this.spool.pending().next().done) return;
    const lock = await this.#awaitTurn(isDone, signal);
    try {
      while (!isDone()) {
        const batch = this.spool.nextBatch();
        const last = batch.at(-1);
        if (!last) return;
        // Otherwise a power cut could take back a record that the collector has, and its number be used again.
        await syncFile(this.spool.folder, last.mark.file);
        await this.#deliver(batch, signal);
      }
    } finally {
      lock?.release();
    }
  }

  /** For a caller who is waiting: rides out a hiccup, and no more. */
  async shipNow(signal: AbortSignal, target?: Mark): Promise<void> {
    for (let attempt = 1; ; attempt++) {
      try {
        return await this.ship(signal, target);
      } catch (error) {
        const waitMs = backoffMs(attempt, error);
        if (attempt === ATTEMPTS_MAX || waitMs > RETRY_WAIT_MS_MAX) throw error;
        await systemClock.sleep(waitMs, signal).catch(() => Promise.reject(error));
      }
    }
  }

  async #awaitTurn(isDone: () => boolean, signal: AbortSignal): Promise<Lock | undefined> {
    for (const deadline = performance.now() + TURN_WAIT_MS_MAX; ; await Bun.sleep(TURN_POLL_MS)) {
      const lock = this.spool.tryLock();
      if (lock || isDone() || signal.aborted || performance.now() > deadline) return lock;
    }
  }

  /** OTLP does not say which record of a batch was refused, so the batch is halved until one is left. */
  async #deliver(batch: Spooled[], signal: AbortSignal): Promise<void> {
    const last = batch.at(-1);
    if (!last) return;
    const refusal = await this.collector.send(batch.map(logRecord), signal);
    if (refusal === undefined) {
      this.spool.acknowledge(batch);
      if (batch.some(({ followsGap }) => followsGap))
        this.#warnOnce(
          "gap",
          "Some audit records are gone or unreadable, and were not shipped. Run divisi audit verify.",
        );
      this.shipped += batch.length;
    } else if (batch.length > 1) {
      await this.#deliver(batch.slice(0, batch.length >> 1), signal);
      await this.#deliver(batch.slice(batch.length >> 1), signal);
    } else await this.#passOver(last, refusal, signal);
  }

  /** If even the stand-in is refused the fault is not the record's, and passing over it would skip the whole trail. */
  async #passOver(spooled: Spooled, refusal: string, signal: AbortSignal): Promise<void> {
    if ((await this.collector.send([standIn(spooled)], signal)) !== undefined)
      throw this.collector.outage(`refuses every record (${refusal}). Check that it takes OTLP logs as JSON.`, false);
    this.spool.acknowledge([spooled], true);
    this.#warnOnce(
      "refusal",
      `The audit collector at ${this.collector.name} refused record ${spooled.mark.seq} (${refusal}), and was sent ` +
        "its number and hashes in its place. Correct the collector, then run divisi audit ship --all.",
    );
  }

  #warnOnce(topic: "gap" | "refusal", text: string): void {
    if (!this.#warned.has(topic)) this.#warn(text);
    this.#warned.add(topic);
  }
}
