/** Downloads a model from the Hugging Face hub, or the mirror that HF_ENDPOINT names. */

import { mkdirSync } from "node:fs";
import { open } from "node:fs/promises";
import { dirname, join } from "node:path";
import { Failure, isDiskFull } from "../../base/errors.ts";
import { hubAddress } from "../../base/hub.ts";
import { isTransient, request, Setback, withRetries } from "../../base/retry.ts";
import { formatBytes } from "../../base/text.ts";
import type { Job } from "./install.ts";
import { OPTIONAL_FILES, TOKENIZER_FILE, WEIGHT_FILES } from "./model.ts";
import { FETCH_COMMAND, type LocalSource } from "./source.ts";

/** ONNX allows no larger file. */
const FILE_BYTES_MAX = 2 * 1024 ** 3;
const SILENCE_MS_MAX = 60_000;
const REDIRECTS_MAX = 5;

interface Download {
  url: URL;
  target: string;
  what: string;
  bytes?: number;
  sha256?: string;
}

export async function downloadModel({ name, pinned }: LocalSource, draft: string, job: Job): Promise<void> {
  const hub = hubAddress(job.env);
  const get = (path: string, pin = {}): Promise<boolean> => {
    const url = new URL(`${name}/resolve/${pinned?.revision ?? "main"}/${path}`, hub);
    const file = { url, target: join(draft, path), what: `${name}/${path}`, ...pin };
    const explain = (cause: string): string =>
      `Could not fetch ${file.what} from ${hub.host}: ${cause}. Check the network or set HF_ENDPOINT, then run \`${FETCH_COMMAND}\`.`;
    mkdirSync(dirname(file.target), { recursive: true });
    return withRetries(() => download(file, job), explain, job.signal);
  };
  const getOneOf = async (paths: string[], pin?: object): Promise<void> => {
    for (const path of paths) if (await get(path, pin)) return;
    throw new Failure(
      "configuration",
      `${hub.host} has no public ${paths.join(" or ")} for ${name}. Set atlas.embeddings.model to a model in ONNX form, or set atlas.embeddings.folder.`,
    );
  };
  if (pinned) {
    for (const file of pinned.files) await getOneOf([file.path], file);
    return;
  }
  await getOneOf([TOKENIZER_FILE]);
  await getOneOf(WEIGHT_FILES);
  for (const path of OPTIONAL_FILES) await get(path);
}

/** False if the hub does not offer the file. */
async function download(file: Download, job: Job): Promise<boolean> {
  const stop = new AbortController();
  const silence = setTimeout(() => stop.abort(new Setback("it stopped answering")), SILENCE_MS_MAX);
  try {
    const response = await follow(file.url, { ...job, signal: AbortSignal.any([job.signal, stop.signal]) });
    if (isTransient(response.status)) throw new Setback(`it answered ${response.status}`, response.headers);
    if (response.status !== 200) return false;
    const total = file.bytes ?? (Number(response.headers.get("content-length")) || undefined);
    await save(response, file, (done) => {
      silence.refresh();
      job.onProgress(file.what, done, total);
    });
    return true;
  } catch (error) {
    if (!isDiskFull(error)) throw error;
    throw new Failure("failed", `The disk has no room for ${file.what}. Free some, then run \`${FETCH_COMMAND}\`.`);
  } finally {
    clearTimeout(silence);
    stop.abort();
  }
}

/** The hub keeps large files on other hosts, each of which may need another proxy. */
async function follow(start: URL, { env, signal }: Job): Promise<Response> {
  let url = start;
  for (let redirects = 0; redirects <= REDIRECTS_MAX; redirects++) {
    const response = await request(url, { signal, headers: { "accept-encoding": "identity" } }, env);
    const location = response.headers.get("location");
    if (!location || response.status < 300 || response.status >= 400) return response;
    await response.body?.cancel();
    const next = new URL(location, url);
    if (next.protocol !== "https:" && next.protocol !== url.protocol)
      throw new Failure("failed", `${url.host} redirects to an address that is not https. Check HF_ENDPOINT.`);
    url = next;
  }
  throw new Failure("failed", `${start.host} redirects more than ${REDIRECTS_MAX} times. Check HF_ENDPOINT.`);
}

async function save({ body }: Response, file: Download, onBytes: (done: number) => void): Promise<void> {
  const bytesMax = file.bytes ?? FILE_BYTES_MAX;
  const hasher = new Bun.CryptoHasher("sha256");
  const refuse = (fault: string): Failure =>
    new Failure("failed", `${file.what} ${fault}, and was discarded. Check HF_ENDPOINT and your proxy.`);
  await using handle = await open(file.target, "w");
  let done = 0;
  for await (const chunk of body ?? []) {
    done += chunk.length;
    if (done > bytesMax) throw refuse(`is larger than ${formatBytes(bytesMax)}`);
    hasher.update(chunk);
    await handle.writeFile(chunk);
    onBytes(done);
  }
  if (file.sha256 && hasher.digest("hex") !== file.sha256) throw refuse("does not have the expected checksum");
}
