/** The Hugging Face hub, or the mirror that HF_ENDPOINT names. */

import { Failure } from "../../base/errors.ts";
import { hubAddress } from "../../base/hub.ts";
import { objectOf } from "../../base/json.ts";
import { requireReachable } from "../../base/offline.ts";
import type { Environment } from "../../base/paths.ts";
import { isTransient, request, Setback, withRetries } from "../../base/retry.ts";
import { countOf, objectsOf, readJson } from "./api.ts";

export interface Errand {
  env: Environment;
  signal: AbortSignal;
  report(text: string): void;
}

export interface HubFile {
  repo: string;
  path: string;
  bytes: number;
  sha256: string;
}

const REDIRECTS_MAX = 5;
const LISTING_MS_MAX = 30_000;
/** The hub's names become paths on this disk. */
const SAFE_PATH = /^(\w[\w.+ -]*\/)*\w[\w.+ -]*$/;

/** Large files are kept on other hosts, and the token is for the hub alone. */
export async function fromHub(
  repo: string,
  path: string,
  { env, signal }: Pick<Errand, "env" | "signal">,
  headers: Record<string, string> = {},
): Promise<Response> {
  const hub = hubAddress(env);
  const token = env.HF_TOKEN?.trim();
  let url = new URL(path, hub);
  for (let hop = 0; hop <= REDIRECTS_MAX; hop++) {
    requireReachable(url, `${repo}, which is not downloaded yet,`);
    const login = token && url.origin === hub.origin ? { authorization: `Bearer ${token}` } : undefined;
    const response = await request(url, { signal, headers: { ...headers, ...login } }, env);
    if (response.ok) return response;
    await response.body?.cancel();
    const { status } = response;
    const next = status < 400 && URL.parse(response.headers.get("location") ?? "", url.href);
    if (isTransient(status)) throw new Setback(`it answered ${status}`, response.headers);
    if (!next)
      throw new Failure(
        "configuration",
        `${url.host} answered ${status} for ${repo}. Check the name. A gated or private model needs HF_TOKEN.`,
      );
    if (next.protocol !== "https:" && next.origin !== url.origin && hub.protocol === "https:")
      throw new Failure("failed", `${url.host} redirects ${repo} to an address without https. Check HF_ENDPOINT.`);
    url = next;
  }
  throw new Failure("failed", `${hub.host} keeps redirecting the request for ${repo}. Check HF_ENDPOINT.`);
}

/** Those of a repository's files that come with a checksum, as all large ones do. */
export function listHubFiles(repo: string, { env, signal }: Errand): Promise<HubFile[]> {
  const attempt = async (): Promise<HubFile[]> => {
    const limited = { env, signal: AbortSignal.any([signal, AbortSignal.timeout(LISTING_MS_MAX)]) };
    const entries = await readJson(await fromHub(repo, `api/models/${repo}/tree/main?recursive=true`, limited));
    if (!Array.isArray(entries)) throw new Setback("its answer is not a list of files");
    return objectsOf(entries).flatMap(({ path, lfs }) => {
      const [bytes, sha256] = [countOf(objectOf(lfs).size), String(objectOf(lfs).oid)];
      return typeof path === "string" && SAFE_PATH.test(path) && bytes ? [{ repo, path, bytes, sha256 }] : [];
    });
  };
  const explain = (cause: string): string =>
    `Could not list ${repo} at ${hubAddress(env).host}: ${cause}. Check the network, or set HF_ENDPOINT.`;
  return withRetries(attempt, explain, signal);
}
