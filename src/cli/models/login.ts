/** Setting up a model: what there is to choose from, and storing the choice. */
import * as z from "zod/mini";
import { EXIT, Failure } from "../../base/errors.ts";
import { isOffline, requireReachable } from "../../base/offline.ts";
import { describeModel, modelNames } from "../../models/catalog.ts";
import { HOSTS, providerOf } from "../../models/providers.ts";
import { idOf, selectModel } from "../../models/select.ts";
import type { ProviderChoice } from "../../protocol/setup.ts";
import { readKeys, storeKey } from "../../settings/credentials.ts";
import { editSettings } from "../../settings/edit.ts";
import { isSameProvider, loadSettings } from "../../settings/load.ts";
import { isTerminal, print, readStdin } from "../io.ts";
import { userFolders } from "../locate.ts";
import { accountFor, chooseModel, type Flags } from "../session/configure.ts";

/** Where Ollama, llama.cpp and LM Studio listen unless told otherwise. */
const LOCAL_SERVERS = [11434, 8080, 1234].map((port) => `http://127.0.0.1:${port}/v1`);
const PROBE_TIMEOUT_MS = 500;
const LOCAL_MODELS_MAX = 50;

async function probe(baseUrl: string): Promise<ProviderChoice[]> {
  try {
    requireReachable(baseUrl, "A local server");
    const reply = await fetch(`${baseUrl}/models`, {
      proxy: isOffline() ? false : undefined,
      signal: AbortSignal.timeout(PROBE_TIMEOUT_MS),
      redirect: "error",
    });
    const { data } = z.object({ data: z.array(z.object({ id: z.string() })) }).parse(await reply.json());
    return [{ provider: "compat", baseUrl, models: data.slice(0, LOCAL_MODELS_MAX).map(({ id }) => id) }];
  } catch {
    return [];
  }
}

export async function listProviders(): Promise<ProviderChoice[]> {
  const addresses = process.env.DIVISI_LOCAL_SERVERS?.split(",").filter(Boolean) ?? LOCAL_SERVERS;
  const names = modelNames(process.env).filter((name) => describeModel(name, process.env)?.tools);
  // A cloud needs more than a key, so it is set up through its variables or the settings.
  const hosted = Object.entries(HOSTS)
    .filter(([, { address }]) => typeof address !== "function")
    .map(([provider, { defaultId }]) => {
      const ids = names.filter((name) => providerOf(name) === provider).map(idOf);
      return { provider, models: [...new Set([...(defaultId ? [defaultId] : []), ...ids])] };
    });
  return [...(await Promise.all(addresses.map(probe))).flat(), ...hosted];
}

/** The choice is checked before anything is written. An address that was given for this provider is the key's too. */
export async function saveLogin(
  { model, apiKey, baseUrl }: { model: string; apiKey?: string; baseUrl?: string },
  flags: Flags,
): Promise<void> {
  const { DIVISI_MODEL, DIVISI_BASE_URL } = process.env;
  const ifOwn = (url: string | undefined, owner: string | undefined): string | undefined =>
    (!owner || isSameProvider(owner, model) ? url : undefined) || undefined;
  const address = baseUrl ?? ifOwn(flags.baseUrl, flags.model ?? DIVISI_MODEL) ?? ifOwn(DIVISI_BASE_URL, DIVISI_MODEL);
  if (apiKey !== undefined && !/^[!-~]+$/.test(apiKey.trim()))
    throw new Failure("usage", "That key holds a space or a character that no key has. Copy it again.");
  const { providers } = (await loadSettings(userFolders(), undefined, false)).settings;
  const { DIVISI_API_KEY: _key, DIVISI_BASE_URL: _url, ...env } = process.env;
  const wanted = { model, baseUrl: address, providers, env };
  const { name } = selectModel({ ...wanted, env: { ...env, DIVISI_API_KEY: "not-sent" } });
  try {
    if (!apiKey) chooseModel({ model, baseUrl: address }, env, { providers });
  } catch (error) {
    throw error instanceof Failure ? new Failure("usage", `No key was given. ${error.message}`) : error;
  }
  if (apiKey) readKeys(userFolders());
  editSettings(userFolders(), { model: name, baseUrl: address });
  if (apiKey) storeKey(userFolders(), accountFor(wanted), apiKey.trim());
}

/** With --model it asks nothing, and takes the key from stdin. */
export async function login(flags: Flags): Promise<number> {
  if (flags.model === undefined) return (await import("../interactive.ts")).interactiveLogin(flags);
  const apiKey = isTerminal(0) ? undefined : (await readStdin()).trim() || undefined;
  await saveLogin({ model: flags.model, apiKey }, flags);
  print(`Saved. ${flags.model} is now your default model. divisi doctor tries it.`);
  return EXIT.done;
}
