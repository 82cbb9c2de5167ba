/** Requests that are worth making again. */
import { systemClock } from "./clock.ts";
import { Failure, messageOf } from "./errors.ts";
import type { Environment } from "./paths.ts";
import { fetchVia, proxyFor } from "./proxy.ts";

const ATTEMPTS_MAX = 4;
const FIRST_WAIT_MS = 250;
const WAIT_MS_MAX = 60_000;

/** The header gives seconds, or a date. */
export function retryAfterMs(headers: Headers, nowMs: number): number | undefined {
  const value = headers.get("retry-after") || undefined;
  return [Number(value) * 1000, Date.parse(value ?? "") - nowMs].find(Number.isFinite);
}

/** A fault that another attempt may not meet. */
export class Setback extends Error {
  readonly waitMs: number | undefined;

  constructor(cause: string, headers?: Headers) {
    super(cause);
    this.waitMs = headers && retryAfterMs(headers, Date.now());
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
