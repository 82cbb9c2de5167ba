/** Reads a model's folder, and works out how the model is to be used. */

import { basename, join } from "node:path";
import * as z from "zod/mini";
import { Failure, messageOf } from "../../base/errors.ts";
import { isFile, namesInFolder } from "../../base/files.ts";
import { digest, digestFile } from "../../base/hash.ts";
import { type Prefixes, prefixesFor } from "./prefixes.ts";

export const TOKENIZER_FILE = "tokenizer.json";
/** In order of preference. */
export const WEIGHT_FILES = ["onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx"];
const CONFIG_FILE = "config.json";
const POOLING_FILE = "1_Pooling/config.json";
export const OPTIONAL_FILES = [CONFIG_FILE, POOLING_FILE];

/** What MiniLM is meant for. Other models take more, but at a cost that grows faster than the length. */
const TOKENS_MAX = 256;
const CONFIG_BYTES_MAX = 1024 * 1024;
const CONFIG = z.object({ _name_or_path: z.optional(z.string()) });
const POOLING = z.object({ pooling_mode_cls_token: z.boolean(), pooling_mode_lasttoken: z.optional(z.boolean()) });

export interface Model {
  id: string;
  folder: string;
  weights: string;
  tokenizer: string;
  tokensMax: number;
  pooling: "mean" | "first" | "last";
  prefixes: Prefixes;
}

/** `name` may be empty. */
export async function readModel(folder: string, name: string): Promise<Model> {
  try {
    const weights = findWeights(folder);
    const tokenizer = join(folder, TOKENIZER_FILE);
    if (!weights || !isFile(tokenizer)) throw new Error(`it has no ${weights ? TOKENIZER_FILE : "model.onnx"}`);
    const config = await readConfig(join(folder, CONFIG_FILE), CONFIG);
    const family = name || `${config?._name_or_path ?? ""} ${basename(folder)}`;
    const recipe = { tokensMax: TOKENS_MAX, pooling: await poolingOf(folder, family), prefixes: prefixesFor(family) };
    const hashes = await Promise.all([hashOf(weights), hashOf(tokenizer)]);
    const id = `${name || basename(folder)}@${digest(JSON.stringify([hashes, recipe]), 12)}`;
    return { id, folder, weights, tokenizer, ...recipe };
  } catch (error) {
    throw new Failure(
      "configuration",
      `No embedding model can be read from ${folder}: ${messageOf(error)}. Put an ONNX model and its ${TOKENIZER_FILE} there, or change atlas.embeddings.`,
    );
  }
}

function findWeights(folder: string): string | undefined {
  const others = namesInFolder(folder).filter((name) => name.endsWith(".onnx"));
  return [...WEIGHT_FILES, ...(others.length === 1 ? others : [])].map((name) => join(folder, name)).find(isFile);
}

async function poolingOf(folder: string, family: string): Promise<Model["pooling"]> {
  const stated = await readConfig(join(folder, POOLING_FILE), POOLING);
  if (!stated) return /\bbge\b|arctic-embed|mxbai-embed|granite-embedding/i.test(family) ? "first" : "mean";
  if (stated.pooling_mode_lasttoken) return "last";
  return stated.pooling_mode_cls_token ? "first" : "mean";
}

async function readConfig<T>(path: string, schema: z.ZodMiniType<T>): Promise<T | undefined> {
  if (!isFile(path)) return undefined;
  try {
    return schema.parse(await Bun.file(path).slice(0, CONFIG_BYTES_MAX).json());
  } catch {
    throw new Error(`${path} is malformed`);
  }
}

async function hashOf(path: string): Promise<string> {
  return (await digestFile(path, "sha256")).toString("hex");
}
