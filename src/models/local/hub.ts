/** A model's repository on the hub. */

import { Failure } from "../../base/errors.ts";
import { askHub, hubAddress } from "../../base/hub.ts";
import { objectOf } from "../../base/json.ts";
import type { Environment } from "../../base/paths.ts";
import { Setback, withRetries } from "../../base/retry.ts";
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

const LISTING_MS_MAX = 30_000;
/** The hub's names become paths on this disk. */
const SAFE_PATH = /^(\w[\w.+ -]*\/)*\w[\w.+ -]*$/;

export async function fromHub(
  repo: string,
  path: string,
  { env, signal }: Pick<Errand, "env" | "signal">,
  headers: Record<string, string> = {},
): Promise<Response> {
  const { response, host } = await askHub({ repo, path, env, signal, headers, token: env.HF_TOKEN?.trim() });
  if (response.ok) return response;
  throw new Failure(
    "configuration",
    `${host} answered ${response.status} for ${repo}. Check the name. A gated or private model needs HF_TOKEN.`,
  );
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
