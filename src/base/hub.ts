import { Failure } from "./errors.ts";
import type { Environment } from "./paths.ts";
import { webUrl } from "./url.ts";

export function hubAddress(env: Environment): URL {
  const url = webUrl(`${(env.HF_ENDPOINT?.trim() || "https://huggingface.co").replace(/\/+$/, "")}/`);
  if (url) return url;
  throw new Failure("configuration", "HF_ENDPOINT is not an http or https URL. Correct it or unset it.");
}
