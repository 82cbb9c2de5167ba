/** What the settings ask for, where its files lie, and the versions that are pinned. */
import { isAbsolute, join } from "node:path";
import { Failure } from "../../base/errors.ts";
import type { Environment, Folders } from "../../base/paths.ts";
import { oneLine } from "../../base/text.ts";
import type { Settings } from "../../settings/schema.ts";

export const FETCH_COMMAND = "divisi index --embeddings";

export interface EmbeddingOptions {
  settings: NonNullable<Settings["atlas"]>["embeddings"];
  folders: Folders;
  env: Environment;
}

export type OnProgress = (what: string, done: number, total: number | undefined) => void;

interface PinnedModel {
  revision: string;
  files: { path: string; bytes: number; sha256: string }[];
}

export interface Runtime {
  /** Of all the archives together. */
  bytes: number;
  packages: { name: string; version: string; integrity: string; keep: string[] }[];
}

export interface EndpointSource {
  kind: "endpoint";
  url: string;
  model: string | undefined;
  key: string | undefined;
}

export interface LocalSource {
  kind: "hub" | "folder";
  name: string;
  folder: string;
  pinned?: PinnedModel;
  runtime: string;
  /** Holds all that is fetched. */
  store: string;
}

const DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2";
const DEFAULT_PIN: PinnedModel = {
  revision: "751bff37182d3f1213fa05d7196b954e230abad9",
  files: [
    {
      path: "tokenizer.json",
      bytes: 711_661,
      sha256: "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
    },
    {
      path: "onnx/model_quantized.onnx",
      bytes: 22_972_370,
      sha256: "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
    },
  ],
};

const PLATFORM = `${process.platform}/${process.arch}`;

/** Look before raising the version: 1.31 has no build for Intel Macs, and has telemetry on Linux and macOS. */
export const RUNTIME: Runtime = {
  bytes: 97_287_192,
  packages: [
    {
      name: "onnxruntime-node",
      version: "1.23.2",
      integrity: "sha512-OBTsG0W8ddBVOeVVVychpVBS87A9YV5sa2hJ6lc025T97Le+J4v++PwSC4XFs1C62SWyNdof0Mh4KvnZgtt4aw==",
      keep: ["package.json", "dist", `bin/napi-v6/${PLATFORM}`],
    },
    {
      name: "onnxruntime-common",
      version: "1.23.2",
      integrity: "sha512-5LFsC9Dukzp2WV6kNHYLNzp8sT6V02IubLCbzw2Xd6X5GOlr65gAX6xiJwyi2URJol/s71gaQLC5F2C25AAR2w==",
      keep: ["package.json", "dist"],
    },
    {
      name: "@huggingface/tokenizers",
      version: "0.2.0",
      integrity: "sha512-LidMHe1FpcSYH4vcSjXooda34pC0M8m1gmDOv7SQi6Iv+ib1zX7J3sHBCC9/3FPCkn2k1b55FneVqMRxrr99pg==",
      keep: ["package.json", "dist", "LICENSE"],
    },
  ],
};

export function sourceOf({ settings = {}, folders }: EmbeddingOptions): EndpointSource | LocalSource {
  const { url, model, key, folder } = settings;
  if (url && folder) throw new Failure("configuration", "atlas.embeddings has both url and folder. Remove one.");
  if (url) return { kind: "endpoint", url, model, key };
  const store = join(folders.cache, "embeddings");
  const versions = RUNTIME.packages.map(({ version }) => version).join("-");
  const places = { store, runtime: join(store, `runtime-${versions}-${PLATFORM.replace("/", "-")}`) };
  if (folder) {
    const path = folder.startsWith("~/") ? join(folders.home, folder.slice(2)) : folder;
    if (isAbsolute(path)) return { kind: "folder", name: model ?? "", folder: path, ...places };
    throw new Failure("configuration", "atlas.embeddings.folder is a relative path. Start it with / or ~/.");
  }
  const name = model ?? DEFAULT_MODEL;
  if (!/^\w[\w.-]{0,95}\/\w[\w.-]{0,95}$/.test(name))
    throw new Failure(
      "configuration",
      `atlas.embeddings.model "${oneLine(name, 80)}" is not a name such as ${DEFAULT_MODEL}. Correct it, or set url or folder too.`,
    );
  const pinned = name === DEFAULT_MODEL ? DEFAULT_PIN : undefined;
  const leaf = pinned ? `${name}@${pinned.revision.slice(0, 12)}` : name;
  return { kind: "hub", name, folder: join(store, "models", leaf), pinned, ...places };
}
