/** The Hugging Face hub, or the mirror that HF_ENDPOINT names. */
import { Failure } from "./errors.ts";
import { requireReachable } from "./offline.ts";
import type { Environment } from "./paths.ts";
import { isTransient, request, Setback } from "./retry.ts";
import { webUrl } from "./url.ts";

const REDIRECTS_MAX = 5;
const SILENCE_MS_MAX = 60_000;

export interface HubRequest {
  repo: string;
  /** From the hub's address. */
  path: string;
  env: Environment;
  signal: AbortSignal;
  headers?: Record<string, string>;
  token?: string;
}

export function hubAddress(env: Environment): URL {
  const url = webUrl(`${(env.HF_ENDPOINT?.trim() || "https://huggingface.co").replace(/\/+$/, "")}/`);
  if (url) return url;
  throw new Failure("configuration", "HF_ENDPOINT is not an http or https URL. Correct it or unset it.");
}

/**
 * Large files are kept on other hosts, each of which may need another proxy, and the token is for the hub alone.
 * An answer that is worth asking again for is a Setback, and any other is returned, with the host that gave it.
 */
export async function askHub({
  repo,
  path,
  env,
  signal,
  headers,
  token,
}: HubRequest): Promise<{ response: Response; host: string }> {
  const hub = hubAddress(env);
  let url = new URL(path, hub);
  for (let hop = 0; hop <= REDIRECTS_MAX; hop++) {
    requireReachable(url, `${repo}, which is not downloaded yet,`);
    const login = token && url.origin === hub.origin ? { authorization: `Bearer ${token}` } : undefined;
    const response = await request(url, { signal, headers: { ...headers, ...login } }, env);
    if (response.ok) return { response, host: url.host };
    await response.body?.cancel();
    if (isTransient(response.status)) throw new Setback(`it answered ${response.status}`, response.headers);
    const location = response.status < 400 && response.headers.get("location");
    const next = location && URL.parse(location, url.href);
    if (!next) return { response, host: url.host };
    if (next.protocol !== "https:" && next.protocol !== url.protocol)
      throw new Failure("failed", `${url.host} redirects ${repo} to an address without https. Check HF_ENDPOINT.`);
    url = next;
  }
  throw new Failure("failed", `${hub.host} keeps redirecting the request for ${repo}. Check HF_ENDPOINT.`);
}

/** A download has no deadline. It is given up once `transfer` has not called `onHeard` for a long time. */
export async function unlessSilent<Result>(
  signal: AbortSignal,
  transfer: (signal: AbortSignal, onHeard: () => void) => Promise<Result>,
): Promise<Result> {
  const stop = new AbortController();
  const silence = setTimeout(() => stop.abort(new Setback("it stopped sending")), SILENCE_MS_MAX);
  try {
    return await transfer(AbortSignal.any([signal, stop.signal]), () => silence.refresh());
  } finally {
    clearTimeout(silence);
    stop.abort();
  }
}
