import { afterEach, beforeEach, expect, test } from "bun:test";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { install } from "../../src/atlas/embeddings/install.ts";
import { readModel } from "../../src/atlas/embeddings/model.ts";
import { downloadRuntime } from "../../src/atlas/embeddings/npm.ts";
import {
  describeDownload,
  type EmbeddingOptions,
  fetchEmbedder,
  openEmbedder,
} from "../../src/atlas/embeddings/open.ts";
import { type LocalSource, sourceOf } from "../../src/atlas/embeddings/source.ts";
import { foldersFor } from "../../src/base/paths.ts";

const { signal } = new AbortController();
const quiet = (): void => {};
let home: string;
let server: Bun.Server<undefined>;
let asked: string[];
let answer: (path: string) => Response;

beforeEach(() => {
  home = fs.mkdtempSync(join(tmpdir(), "divisi-test-"));
  asked = [];
  answer = (path) => {
    if (path.endsWith("/onnx/model.onnx")) return Response.redirect("/storage");
    return /storage|tokenizer/.test(path) ? new Response(path) : new Response("", { status: 404 });
  };
  server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch: ({ url }) => {
      asked.push(new URL(url).pathname);
      return answer(new URL(url).pathname);
    },
  });
});
afterEach(async () => {
  await server.stop(true);
  fs.rmSync(home, { recursive: true });
});

/** With an empty stand-in for the runtime. */
function setUp(settings: EmbeddingOptions["settings"]): EmbeddingOptions & LocalSource {
  const options = { settings, folders: foldersFor({ HOME: home }), env: { HF_ENDPOINT: server.url.href } };
  const source = sourceOf(options) as LocalSource;
  fs.mkdirSync(source.runtime, { recursive: true });
  return { ...options, ...source };
}

test("a model is fetched only when asked for, and once by two at a time", async () => {
  const options = setUp({ model: "some/bge-small-en" });
  expect(await openEmbedder(options)).toContain("Run `divisi index --embeddings`");
  expect(describeDownload(options)).toContain(`some/bge-small-en (size unknown) from ${server.url.host}`);
  expect(asked).toEqual([]);
  await Promise.all([fetchEmbedder(options, quiet, signal), fetchEmbedder(options, quiet, signal)]);
  expect(asked.filter((path) => path === "/storage")).toHaveLength(1);
  expect(describeDownload(options)).toBeUndefined();
  expect(await readModel(options.folder, options.name)).toMatchObject({ pooling: "first", prefixes: { code: "" } });
});

test("an interrupted fetch leaves no model, and the next one works", async () => {
  const options = setUp({ model: "some/model" });
  const stop = new AbortController();
  await expect(fetchEmbedder(options, () => stop.abort(new Error("stop")), stop.signal)).rejects.toThrow(/^stop$/);
  expect(fs.readdirSync(join(options.folder, ".."))).toEqual(["model+lock"]);
  await fetchEmbedder(options, quiet, signal);
  expect(await openEmbedder(options)).toHaveProperty("id");
});

test("the default model is refused if its files differ", async () => {
  const options = setUp(undefined);
  await expect(fetchEmbedder(options, quiet, signal)).rejects.toThrow("expected checksum");
  expect(fs.existsSync(options.folder)).toBe(false);
});

test.each([
  [{ model: "../up" }, "is not a name"],
  [{ folder: "models" }, "relative path"],
  [{ folder: "~/missing" }, "it has no model.onnx"],
])("%j is explained", async (settings, cause) => {
  expect(await openEmbedder({ settings, folders: foldersFor({ HOME: home }), env: {} })).toContain(cause);
});

test("the runtime comes from the user's registry, checked and trimmed", async () => {
  const manifest = { name: "tiny", version: "1.0.0" };
  const files = { "package/package.json": JSON.stringify(manifest), "package/other-platform": "" };
  const archive = Bun.gzipSync(await new Bun.Archive(files).bytes());
  const versions = { "1.0.0": { ...manifest, dist: { tarball: `${server.url.href}tiny.tgz` } } };
  answer = (path) => (path.endsWith(".tgz") ? new Response(archive) : Response.json({ name: "tiny", versions }));
  fs.writeFileSync(join(home, ".npmrc"), `registry=${server.url.href}\n`);
  const job = { env: { HOME: home, PATH: process.env.PATH }, onProgress: quiet, signal };
  const folder = join(home, "runtime");
  const fetchWith = (integrity: string): Promise<void> =>
    install(folder, job, (draft) =>
      downloadRuntime({ bytes: 1, packages: [{ ...manifest, integrity, keep: ["package.json"] }] }, draft, job),
    );
  await expect(fetchWith("sha512-other")).rejects.toThrow("expected checksum");
  await fetchWith(`sha512-${Bun.CryptoHasher.hash("sha512", archive, "base64")}`);
  expect([...new Bun.Glob("**").scanSync(folder)]).toEqual(["node_modules/tiny/package.json"]);
});
