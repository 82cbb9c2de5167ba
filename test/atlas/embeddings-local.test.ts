/** Fetches and runs the real default model. */

import { afterAll, expect, test } from "bun:test";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fetchEmbedder, openEmbedder } from "../../src/atlas/embeddings/open.ts";
import { type LocalSource, sourceOf } from "../../src/atlas/embeddings/source.ts";
import { hubAddress } from "../../src/base/hub.ts";
import { foldersFor } from "../../src/base/paths.ts";
import { request } from "../../src/base/retry.ts";

const PASSED = /^(PATH|HOME|HF_ENDPOINT|NODE_EXTRA_CA_CERTS|SSL_CERT_\w+|npm_config_\w+|\w+_proxy)$/i;
const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => PASSED.test(name)));
const probe = new URL("Xenova/all-MiniLM-L6-v2/resolve/main/config.json", hubAddress(env));
const hasHub = await request(probe, { method: "HEAD", signal: AbortSignal.timeout(15_000) }, env).then(
  ({ status }) => status < 400,
  () => false,
);
if (!hasHub) console.warn(`Skipping the real embedding model: ${probe.host} cannot be reached.`);

const home = fs.mkdtempSync(join(tmpdir(), "divisi-test-"));
afterAll(() => fs.rmSync(home, { recursive: true }));

test.skipIf(!hasHub)("the default model finds code by its meaning, and a broken one is explained", async () => {
  const { signal } = new AbortController();
  const options = { settings: undefined, folders: foldersFor({ HOME: home }), env };
  await fetchEmbedder(options, () => {}, signal);
  const embedder = await openEmbedder(options);
  if (typeof embedder === "string") throw new Error(embedder);
  const texts = [
    "def connect(host): return socket(host)",
    "def remove_file(path): os.unlink(path)",
    "",
    "a ".repeat(1e6),
  ];
  const [[query], vectors] = await Promise.all([
    embedder.embed(["erase a document from disk"], "query", signal),
    embedder.embed(texts, "code", signal),
  ]);
  const scores = vectors.map((vector) => vector.reduce((sum, value, at) => sum + value * (query?.[at] ?? 0), 0));
  expect(scores.indexOf(Math.max(...scores))).toBe(1);
  expect(Math.hypot(...(query ?? []))).toBeCloseTo(1);

  const stop = new AbortController();
  const abandoned = embedder.embed(texts, "code", stop.signal);
  stop.abort(new Error("stop"));
  await expect(abandoned).rejects.toThrow("stop");
  expect(await embedder.embed(texts.slice(1, 2), "code", signal)).toEqual(vectors.slice(1, 2));
  await embedder.close();

  const { folder } = sourceOf(options) as LocalSource;
  fs.truncateSync(join(folder, "onnx/model_quantized.onnx"), 1000);
  const broken = await openEmbedder({ ...options, settings: { folder } });
  if (typeof broken === "string") throw new Error(broken);
  await expect(broken.embed(["a"], "code", signal)).rejects.toThrow(/failed: .*Protobuf/i);
  await broken.close();
});
