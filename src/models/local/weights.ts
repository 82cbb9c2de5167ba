/** From what follows local/ to a whole GGUF file on this disk. */
import { realpathSync } from "node:fs";
import { join, resolve } from "node:path";
import { Failure } from "../../base/errors.ts";
import { isFile } from "../../base/files.ts";
import { foldersFor } from "../../base/paths.ts";
import { listOf } from "../../base/text.ts";
import { expandHome } from "../../settings/load.ts";
import { download } from "./download.ts";
import { checkGguf } from "./gguf.ts";
import { type Errand, listHubFiles } from "./hub.ts";
import { chooseVariant, downloadedVariants, partsOf, storeOf, variantsIn } from "./store.ts";

export interface Weights {
  /** Of the first part. */
  path: string;
  /** The same by whatever path it is reached. */
  identity: string;
  trainedTokens?: number;
}

const REPOSITORY = /^(\w[\w.-]*\/\w[\w.-]*)(?::(.+))?$/;

async function fromRepository(repo: string, tag: string | undefined, errand: Errand): Promise<string> {
  const folder = join(storeOf(errand.env), repo);
  const downloaded = downloadedVariants(folder);
  const present = chooseVariant(downloaded, tag) ?? (tag ? undefined : downloaded[0]);
  if (present) return join(folder, present.parts[0]);
  const files = await listHubFiles(repo, errand);
  const variants = variantsIn(files.map(({ path }) => path));
  if (variants.length === 0)
    throw new Failure("configuration", `${repo} has no GGUF model. Name a repository that does: most end in -GGUF.`);
  const chosen = chooseVariant(variants, tag);
  if (!chosen)
    throw new Failure(
      "configuration",
      `${repo} has ${tag ? `no ${tag}` : "several models"}. Write local/${repo}:TAG, with one of ${listOf(variants.map((each) => each.tag))}.`,
    );
  for (const file of files.filter(({ path }) => chosen.parts.includes(path)))
    await download(file, join(folder, file.path), errand);
  return join(folder, chosen.parts[0]);
}

function fromDisk(id: string, { env }: Errand): string {
  const path = resolve(expandHome(id, foldersFor(env)));
  const missing = partsOf(path).find((part) => !isFile(part));
  if (!missing) return path;
  const remedy = isFile(`/${id}`)
    ? `An absolute path keeps its own slash: local//${id}.`
    : "Write local/PATH.gguf for a file, or local/OWNER/REPO for a model on the hub.";
  throw new Failure("configuration", `There is no file ${missing}. ${remedy}`);
}

export async function findWeights(id: string, errand: Errand): Promise<Weights> {
  const [, repo, tag] = REPOSITORY.exec(id) ?? [];
  const isRepository = repo && (tag || !/\.gguf$/i.test(repo));
  const parts = partsOf(isRepository ? await fromRepository(repo, tag, errand) : fromDisk(id, errand));
  const [trainedTokens] = parts.map(checkGguf);
  return { path: parts[0], identity: realpathSync(parts[0]), trainedTokens };
}
