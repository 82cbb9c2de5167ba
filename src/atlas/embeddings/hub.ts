/** Downloads a model from the Hugging Face hub, or the mirror that HF_ENDPOINT names. */

import { mkdirSync } from "node:fs";
import { open } from "node:fs/promises";
import { dirname, join } from "node:path";
import { Failure, isDiskFull } from "../../base/errors.ts";
import { askHub, hubAddress, unlessSilent } from "../../base/hub.ts";
import { withRetries } from "../../base/retry.ts";
import { formatBytes } from "../../base/text.ts";
import type { Job } from "./install.ts";
import { OPTIONAL_FILES, TOKENIZER_FILE, WEIGHT_FILES } from "./model.ts";
import { FETCH_COMMAND, type LocalSource } from "./source.ts";

/** ONNX allows no larger file. */
const FILE_BYTES_MAX = 2 * 1024 ** 3;

interface Download {
  repo: string;
  /** From the hub's address. */
  source: string;
  target: string;
  what: string;
  bytes?: number;
  sha256?: string;
}

export async function downloadModel({ name, pinned }: LocalSource, draft: string, job: Job): Promise<void> {
  const hub = hubAddress(job.env);
  const get = (path: string, pin = {}): Promise<boolean> => {
    const source = `${name}/resolve/${pinned?.revision ?? "main"}/${path}`;
    const file = { repo: name, source, target: join(draft, path), what: `${name}/${path}`, ...pin };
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
async function download(file: Download, { env, signal, onProgress }: Job): Promise<boolean> {
  const { repo, source: path, what } = file;
  try {
    return await unlessSilent(signal, async (signal, onHeard) => {
      const { response } = await askHub({ repo, path, env, signal, headers: { "accept-encoding": "identity" } });
      if (response.status !== 200) return false;
      const total = file.bytes ?? (Number(response.headers.get("content-length")) || undefined);
      await save(response, file, (done) => {
        onHeard();
        onProgress(what, done, total);
      });
      return true;
    });
  } catch (error) {
    if (!isDiskFull(error)) throw error;
    throw new Failure("failed", `The disk has no room for ${what}. Free some, then run \`${FETCH_COMMAND}\`.`);
  }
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
