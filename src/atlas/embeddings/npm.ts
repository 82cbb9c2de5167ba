/** Fetches the runtime with the user's npm, for its registry, credentials and proxy. No package's script is run. */

import { mkdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Failure, unlessMissing } from "../../base/errors.ts";
import { namesInFolder } from "../../base/files.ts";
import { digestFile } from "../../base/hash.ts";
import { removeTree } from "../../base/remove.ts";
import { oneLine, printable } from "../../base/text.ts";
import type { Job } from "./install.ts";
import { FETCH_COMMAND, type Runtime } from "./source.ts";

const COMMAND_MS_MAX = 30 * 60_000;
const OUTPUT_BYTES_MAX = 1024 * 1024;
const PROGRESS_MS = 200;
const WHAT = "ONNX runtime";

export async function downloadRuntime({ packages, bytes }: Runtime, draft: string, job: Job): Promise<void> {
  const work = join(draft, "work");
  const cache = join(work, "cache");
  mkdirSync(work);
  // With this, npm looks for no project's .npmrc in the folders above.
  writeFileSync(join(work, "package.json"), "{}");
  // A cache of its own shows how much has arrived, and leaves no second copy behind.
  const flags = ["--ignore-scripts", "--no-update-notifier", "--loglevel=error", `--cache=${cache}`];
  let done = 0;
  const report = (): void => {
    done = Math.min(bytes, Math.max(done, bytesIn(join(cache, "_cacache/tmp"))));
    job.onProgress(WHAT, done, bytes);
  };
  report();
  const timer = setInterval(report, PROGRESS_MS);
  const specs = packages.map(({ name, version }) => `${name}@${version}`);
  await run("npm", ["pack", ...flags, `--pack-destination=${work}`, ...specs], work, job).finally(() =>
    clearInterval(timer),
  );
  for (const { name, version, integrity, keep } of packages) {
    const archive = `${name.replace("@", "").replace("/", "-")}-${version}.tgz`;
    if ((await integrityOf(join(work, archive))) !== integrity)
      throw new Failure(
        "failed",
        `The ${name}@${version} that npm fetched does not have the expected checksum, and was discarded. Check \`npm config get registry\`.`,
      );
    const target = join(draft, "node_modules", name);
    mkdirSync(target, { recursive: true });
    const members = keep.map((path) => `package/${path}`);
    await run("tar", ["-xzf", archive, "--no-same-owner", "--strip-components=1", "-C", target, ...members], work, job);
  }
  await removeTree(work);
  job.onProgress(WHAT, bytes, bytes);
}

function bytesIn(folder: string): number {
  const names = namesInFolder(folder);
  return names.reduce((sum, name) => sum + (unlessMissing(() => statSync(join(folder, name)).size) ?? 0), 0);
}

async function integrityOf(path: string): Promise<string> {
  return `sha512-${(await digestFile(path, "sha512")).toString("base64")}`;
}

async function run(program: string, args: string[], cwd: string, { env, signal }: Job): Promise<void> {
  signal.throwIfAborted();
  const path = Bun.which(program, { PATH: env.PATH ?? "" });
  if (!path)
    throw new Failure(
      "configuration",
      `Fetching the ${WHAT} needs ${program}, which is not on PATH. Install it, or set atlas.embeddings.url.`,
    );
  const child = Bun.spawn([path, ...args], {
    cwd,
    env,
    stdio: ["ignore", "ignore", "pipe"],
    signal,
    timeout: COMMAND_MS_MAX,
    maxBuffer: OUTPUT_BYTES_MAX,
    killSignal: "SIGKILL",
  });
  // A wrapper's own child may hold the pipe open after the wrapper is killed.
  const output = child.stderr.text();
  if ((await child.exited) === 0) return;
  signal.throwIfAborted();
  const cause = child.signalCode ? "it was stopped, or took too long" : oneLine(printable(await output), 300);
  throw new Failure(
    "failed",
    `${program} failed on the ${WHAT}: ${cause}. Put that right, then run \`${FETCH_COMMAND}\`.`,
  );
}
