/** What the hub's client and the endpoint's client share. */
import { systemClock } from "../../base/clock.ts";
import { Failure, messageOf } from "../../base/errors.ts";
import type { Environment } from "../../base/paths.ts";
import { fetchVia, proxyFor } from "../../base/proxy.ts";

const ATTEMPTS_MAX = 4;
const FIRST_WAIT_MS = 250;
const WAIT_MS_MAX = 60_000;

/** A fault that another attempt may not meet. */
export class Setback extends Error {
  readonly waitMs: number | undefined;

  constructor(cause: string, headers?: Headers) {
    super(cause);
    const value = headers?.get("retry-after") || undefined;
    this.waitMs = [Number(value) * 1000, Date.parse(value ?? "") - Date.now()].find(Number.isFinite);
  }
}

export function isTransient(status: number): boolean {
  return status === 408 || status === 429 || status >= 500;
}

/** Follows no redirect, and leaves the deadline to `init.signal`. */
export function request(url: URL, init: RequestInit, env: Environment): Promise<Response> {
  return fetchVia(proxyFor(url, env), url, init);
}

/** Repeats `attempt` after anything but a Failure. `explain` words the last cause for the user. */
export async function withRetries<T>(
  attempt: () => Promise<T>,
  explain: (cause: string) => string,
  signal: AbortSignal,
): Promise<T> {
  for (let attempts = 1; ; attempts++) {
    try {
      return await attempt();
    } catch (error) {
      signal.throwIfAborted();
      if (error instanceof Failure) throw error;
      const waitMs = (error instanceof Setback ? error.waitMs : undefined) ?? FIRST_WAIT_MS * 3 ** (attempts - 1);
      if (attempts === ATTEMPTS_MAX || waitMs > WAIT_MS_MAX)
        throw new Failure("failed", explain(messageOf(error).replace(/\.$/, "")));
      await systemClock.sleep(Math.max(0, waitMs), signal);
    }
  }
}
