/** Where embeddings come from: an endpoint, a folder, or a model fetched from the hub. Heavy code loads on use. */

import { existsSync } from "node:fs";
import { Failure } from "../../base/errors.ts";
import { hubAddress } from "../../base/hub.ts";
import { formatBytes } from "../../base/text.ts";
import type { Embedder } from "../embedder.ts";
import { type EmbeddingOptions, FETCH_COMMAND, type OnProgress, RUNTIME, sourceOf } from "./source.ts";

export type { EmbeddingOptions, OnProgress };

/** Never downloads. A string says why there is no embedder, and what to do. */
export async function openEmbedder(options: EmbeddingOptions): Promise<Embedder | string> {
  try {
    const source = sourceOf(options);
    if (source.kind === "endpoint") return new (await import("./endpoint.ts")).EndpointEmbedder(source, options.env);
    if (source.kind === "hub" && !existsSync(source.folder))
      return `The embedding model ${source.name} has not been fetched. Run \`${FETCH_COMMAND}\`.`;
    const model = await (await import("./model.ts")).readModel(source.folder, source.name);
    if (!existsSync(source.runtime)) return `The ONNX runtime has not been fetched. Run \`${FETCH_COMMAND}\`.`;
    return new (await import("./local.ts")).LocalEmbedder(model, source.runtime);
  } catch (error) {
    if (error instanceof Failure) return error.message;
    throw error;
  }
}

/** What `fetchEmbedder` would download, for asking consent. Undefined if nothing is missing, or a setting is wrong. */
export function describeDownload(options: EmbeddingOptions): string | undefined {
  try {
    const source = sourceOf(options);
    if (source.kind === "endpoint") return undefined;
    const parts: string[] = [];
    if (source.kind === "hub" && !existsSync(source.folder)) {
      const bytes = source.pinned?.files.reduce((sum, file) => sum + file.bytes, 0);
      const size = bytes ? formatBytes(bytes) : "size unknown";
      parts.push(`the model ${source.name} (${size}) from ${hubAddress(options.env).host}`);
    }
    if (!existsSync(source.runtime))
      parts.push(`the ONNX runtime (${formatBytes(RUNTIME.bytes)}, under 40 MB of it kept) through npm`);
    return parts.length > 0 ? `${parts.join(" and ")}, into ${source.store}` : undefined;
  } catch (error) {
    if (error instanceof Failure) return undefined;
    throw error;
  }
}

/** Fetches what is missing. Progress is in bytes. Rejects with a Failure, or with the reason of `signal`. */
export async function fetchEmbedder(
  options: EmbeddingOptions,
  onProgress: OnProgress,
  signal: AbortSignal,
): Promise<void> {
  const source = sourceOf(options);
  if (source.kind === "endpoint") return;
  const [{ install }, { downloadModel }, { downloadRuntime }] = await Promise.all([
    import("./install.ts"),
    import("./hub.ts"),
    import("./npm.ts"),
  ]);
  const job = { env: options.env, onProgress, signal };
  // The model comes first, so that a mistyped name or folder costs no download of the runtime.
  if (source.kind === "hub") await install(source.folder, job, (draft) => downloadModel(source, draft, job));
  else await (await import("./model.ts")).readModel(source.folder, source.name);
  await install(source.runtime, job, (draft) => downloadRuntime(RUNTIME, draft, job));
}
