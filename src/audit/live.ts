/** When a running session ships: soon after each record, before a call that needs the collector, and at its end. */
import { Failure, messageOf } from "../base/errors.ts";
import { Outage } from "./collector.ts";
import type { Mark } from "./files.ts";
import { backoffMs, Shipper } from "./shipper.ts";
import { isBefore } from "./spool.ts";
import type { TrailOptions } from "./trail.ts";

/** Lets records that come together travel together. */
const GATHER_MS = 200;
const BLOCKAGE_WAIT_MS_MAX = 5000;
const CLOSE_WAIT_MS_MAX = 2000;

function describe(error: unknown): string {
  if (error instanceof Outage || error instanceof Failure) return error.message;
  return `Audit records cannot be shipped: ${messageOf(error).replace(/\.$/, "")}. Try divisi audit ship.`;
}

/** None of its methods rejects. */
export class LiveShipper {
  readonly #options: TrailOptions;
  readonly #closed = new AbortController();
  #shipper: Shipper | undefined;
  #timer: Timer | undefined;
  #isShipping = false;
  #hasNews = false;
  #failures = 0;

  constructor(options: TrailOptions) {
    this.#options = options;
  }

  /** There is a new record. */
  nudge(): void {
    this.#hasNews = true;
    this.#schedule(GATHER_MS);
  }

  /** Tries at once, whatever the back-off, so that calls go on as soon as the collector is back. */
  async blockage(firstSeq: number, last: Mark, signal: AbortSignal): Promise<string | undefined> {
    const blocked = (why: string): string =>
      `No MCP call is made until the audit collector has every record ("audit.requireCollector"). ${why}`;
    try {
      const shipper = this.#open();
      await shipper.shipNow(AbortSignal.any([signal, AbortSignal.timeout(BLOCKAGE_WAIT_MS_MAX)]), last);
      this.#recover();
      const { at, lastRefused, lastMissing } = shipper.spool.cursor();
      if (isBefore(at, last) || lastMissing >= firstSeq)
        return blocked("Some were removed before they were shipped. Run divisi audit verify, and start Divisi again.");
      if (lastRefused < firstSeq) return undefined;
      return blocked(`It refused record ${lastRefused}. Correct the collector, then run divisi audit ship --all.`);
    } catch (error) {
      return blocked(describe(error));
    }
  }

  async close(): Promise<void> {
    if (this.#closed.signal.aborted) return;
    try {
      await this.#open().ship(AbortSignal.timeout(CLOSE_WAIT_MS_MAX));
    } catch (error) {
      this.#fail(error);
    }
    this.#closed.abort();
    clearTimeout(this.#timer);
  }

  #open(): Shipper {
    this.#shipper ??= new Shipper(this.#options);
    return this.#shipper;
  }

  #schedule(ms: number): void {
    if (this.#isShipping || this.#closed.signal.aborted) return;
    this.#timer ??= setTimeout(() => this.#shipInBackground(), ms).unref();
  }

  async #shipInBackground(): Promise<void> {
    this.#timer = undefined;
    this.#isShipping = true;
    this.#hasNews = false;
    let waitMs = GATHER_MS;
    try {
      await this.#open().ship(this.#closed.signal);
      this.#failures = 0;
    } catch (error) {
      this.#fail(error);
      this.#hasNews = true;
      waitMs = backoffMs(this.#failures, error);
    }
    this.#isShipping = false;
    if (this.#hasNews) this.#schedule(waitMs);
  }

  /** Warns once for each outage. */
  #fail(error: unknown): void {
    if (this.#failures++ === 0 && !this.#closed.signal.aborted)
      this.#options.warn(`${describe(error)} Records are kept, and will be shipped later.`);
  }

  /** Ends a back-off that the collector has proved needless. */
  #recover(): void {
    if (this.#failures === 0) return;
    this.#failures = 0;
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.nudge();
  }
}
