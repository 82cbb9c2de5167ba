/** One caller's hold on one server, across the server's deaths and restarts. */

import { Failure, messageOf } from "../base/errors.ts";
import type { Environment, Folders } from "../base/paths.ts";
import { unlessAborted, within } from "../base/wait.ts";
import type { Connection } from "./connection.ts";
import { type Listing, readListing, writeListing } from "./listing.ts";
import { type Target, titleOf } from "./target.ts";
import type { Tokens } from "./tokens.ts";
import type { Caller } from "./types.ts";

/** Loading the SDK holds up everything else, so the first model request gets to leave before it. */
const WARM_UP_DELAY_MS = 150;
const RELIST_DELAY_MS = 200;
/** Past this, a changed list is fetched only when a call needs it. */
const RELISTS_MAX = 100;
/** A process that failed this often with no call succeeding in between is given a rest before each new start. */
const STARTS_MAX = 3;
const REST_MS = 30_000;

export interface Surroundings {
  folders: Folders;
  env: Environment;
  baseEnv: Record<string, string>;
  version: string;
  tokens: Tokens;
  warn(text: string): void;
}

export class Link {
  readonly #target: Target;
  readonly #around: Surroundings;
  readonly #ended = new AbortController();
  /** The current one, and broken ones that are finishing their requests. */
  readonly #connections = new Set<Connection>();
  #current: Connection | undefined;
  #starting: Promise<Connection> | undefined;
  #listing: Listing | undefined;
  #timer: Timer | undefined;
  #relists = 0;
  #fruitlessStarts = 0;
  #lastStartAt: number | undefined;
  #lastFailure: string | undefined;

  constructor(target: Target, around: Surroundings) {
    this.#target = target;
    this.#around = around;
    this.#listing = readListing(around.folders, target.key);
  }

  /** The latest listing known. Only a server's first start is worth waiting for. */
  async known(caller: Caller, waitMs: number, signal: AbortSignal): Promise<Listing | undefined> {
    const warmUp = (): Promise<unknown> =>
      this.live(caller, this.#ended.signal).catch((error: unknown) => {
        if (!this.#ended.signal.aborted) this.#around.warn(messageOf(error));
      });
    if (this.#listing) {
      if (this.#lastStartAt === undefined) this.#later(WARM_UP_DELAY_MS, warmUp);
    } else if (this.#lastFailure === undefined) await unlessAborted(within(waitMs, warmUp()), signal);
    else if (this.#hasRested()) void warmUp();
    return this.#listing;
  }

  async live(caller: Caller, signal: AbortSignal): Promise<Listing> {
    return unlessAborted(this.#relist(await this.#connection(caller, signal)), signal);
  }

  async use<Result>(
    caller: Caller,
    signal: AbortSignal,
    request: (connection: Connection) => Promise<Result>,
  ): Promise<Result> {
    const result = await request(await this.#connection(caller, signal));
    this.#fruitlessStarts = 0;
    return result;
  }

  async close(): Promise<void> {
    clearTimeout(this.#timer);
    this.#ended.abort(new Failure("failed", `${titleOf(this.#target.name)} was stopped while starting. Try again.`));
    await this.#starting?.catch(() => {});
    await Promise.all([...this.#connections].map((connection) => connection.close()));
  }

  #hasRested(): boolean {
    return Date.now() - (this.#lastStartAt ?? 0) >= REST_MS;
  }

  #later(ms: number, work: () => void): void {
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      if (!this.#ended.signal.aborted) work();
    }, ms).unref();
  }

  async #relist(connection: Connection): Promise<Listing> {
    const listing = await connection.listing();
    if (listing !== this.#listing) writeListing(this.#around.folders, this.#target.key, listing);
    this.#listing = listing;
    return listing;
  }

  #onListChanged(): void {
    if (this.#relists >= RELISTS_MAX) return;
    this.#later(RELIST_DELAY_MS, async () => {
      this.#relists++;
      await this.#starting?.catch(() => {});
      if (this.#current?.isUsable) await this.#relist(this.#current).catch(() => {});
    });
  }

  async #connection(caller: Caller, signal: AbortSignal): Promise<Connection> {
    signal.throwIfAborted();
    if (this.#current?.isUsable) return this.#current;
    this.#starting ??= this.#start(caller).finally(() => {
      this.#starting = undefined;
    });
    return unlessAborted(this.#starting, signal);
  }

  async #start(caller: Caller): Promise<Connection> {
    const target = this.#target;
    if (target.way.kind === "stdio" && this.#fruitlessStarts >= STARTS_MAX && !this.#hasRested()) {
      const cause = this.#lastFailure ? ` ${this.#lastFailure}` : "";
      const rest = `keeps failing, so it is started at most every ${REST_MS / 1000} seconds. Go on without it, or try later.`;
      throw new Failure("failed", `${titleOf(target.name)} ${rest}${cause}`);
    }
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#fruitlessStarts++;
    this.#lastStartAt = Date.now();
    try {
      for (const old of this.#connections) {
        if (old.isIdle) await old.close().then(() => this.#connections.delete(old));
      }
      const { connect } = await import("./connect.ts");
      const onListChanged = (): void => this.#onListChanged();
      const connection = await connect({ ...this.#around, target, caller, signal: this.#ended.signal, onListChanged });
      this.#connections.add(connection);
      this.#current = connection;
      this.#lastFailure = undefined;
      this.#relist(connection).catch(() => {});
      return connection;
    } catch (error) {
      this.#lastFailure = messageOf(error);
      throw error;
    } finally {
      this.#lastStartAt = Date.now();
    }
  }
}
