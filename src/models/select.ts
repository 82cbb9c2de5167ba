import { Failure } from "../base/errors.ts";
import type { Environment } from "../base/paths.ts";
import { guardVariables } from "../settings/key-variables.ts";
import type { Endpoint, Endpoints } from "../settings/model-schema.ts";
import { expandVariables } from "../settings/variables.ts";
import { describeModel, type KnownModel, modelNames, type Prices, UNKNOWN_MODEL } from "./catalog.ts";
import { LOCAL_PROVIDERS } from "./local/index.ts";
import type { Traits } from "./model.ts";
import { didYouMean } from "./near.ts";
import { awsRegion, HOSTS, type Host, own, providerOf, type Wire } from "./providers.ts";

export interface ModelChoice {
  /** PROVIDER/ID. */
  name: string;
  /** "compat" for a local server. */
  provider: string;
  id: string;
  /** By default Chat Completions. */
  wire?: Wire;
  /** Given for this run. Absent for the provider's own address. */
  baseUrl?: string;
  /** The provider's own, which may come from its entry in the settings. */
  address?: string;
  apiKey?: string;
  /** The variable that `apiKey` came from, or should have. */
  keyVariable?: string;
  /** Prints a token that expires, where there is no `apiKey`. */
  keyCommand?: string[];
  /** For Bedrock. Without keys in the environment, `command` prints them. */
  aws?: { region: string; command?: string[] };
  headers?: Record<string, string>;
  contextTokens: number;
  outputTokens: number;
  prices?: Prices;
  traits?: Traits;
  reasoning?: boolean;
  /** The catalog or the settings describe it. */
  isKnown?: boolean;
  requestsAtOnceMax?: number;
  /** The user gave `contextTokens`. */
  isWindowGiven?: boolean;
  /** No proxy may see its requests. */
  isDirect?: boolean;
  /** More members for the body of a request. */
  extraBody?: Record<string, unknown>;
}

export interface Wanted {
  model?: string;
  baseUrl?: string;
  contextTokens?: number;
  env: Environment;
  providers?: Endpoints;
}

export class UnknownProvider extends Failure {
  constructor(message: string) {
    super("usage", message);
  }
}

const LOCAL_EXAMPLE = "--model compat/NAME --base-url http://127.0.0.1:8080/v1";
const PATCH_FAMILIES = /(^|[/.])(gpt-([5-9]|4\.1)|codex)/i;
const GCLOUD_TOKEN = ["gcloud", "auth", "application-default", "print-access-token"];
const AWS_EXPORT = ["aws", "configure", "export-credentials", "--format", "process"];
/** Gateways hold back credit, and open models room in the window, for the whole allowance. */
const CHAT_OUTPUT_TOKENS_MAX = 65_536;

/** Every variable that may hold a provider's key. The last two are read by the providers' own tools, not by Divisi. */
export const KEY_VARIABLES = guardVariables([
  "DIVISI_API_KEY",
  ...Object.values(HOSTS).flatMap(({ keyVariables }) => keyVariables),
  "ANTHROPIC_AUTH_TOKEN",
  "MODEL_API_KEY",
]);

export const isLocalModel = (name: string): boolean => LOCAL_PROVIDERS.some((each) => name.startsWith(`${each}/`));
export const baseUrlOf = ({ baseUrl, address }: ModelChoice): string => baseUrl ?? address ?? "";
export const idOf = (name: string): string => name.slice(name.indexOf("/") + 1);

export function keyVariablesOf(provider: string, providers?: Endpoints): readonly string[] {
  const named = own(providers, provider)?.keyVariable;
  return named ? [named] : (own(HOSTS, provider)?.keyVariables ?? []);
}

/** Those in the settings, then those in the catalog. */
export function namesOnOffer({ env, providers = {} }: Pick<Wanted, "env" | "providers">): string[] {
  const described = Object.entries(providers).flatMap(([provider, { models = {} }]) =>
    Object.keys(models).map((id) => `${provider}/${id}`),
  );
  return [...new Set([...described, ...modelNames(env)])];
}

/** A sentence with a space before it, or nothing. */
export function nearModels(name: string, wanted: Pick<Wanted, "env" | "providers">): string {
  const others = namesOnOffer(wanted).filter((each) => each !== name);
  const sameProvider = others.filter((each) => providerOf(each) === providerOf(name));
  return didYouMean(idOf(name), sameProvider, idOf);
}

export function selectModel(wanted: Wanted): ModelChoice {
  const name = wanted.model?.trim() || defaultModel(wanted);
  const [prefix, id, isLocal] = [providerOf(name), idOf(name), isLocalModel(name)];
  const host = hostOf(name, wanted);
  const endpoint = own(wanted.providers, prefix) ?? {};
  const usualWire = typeof host.wire === "function" ? host.wire(id) : host.wire;
  const wire = own(endpoint.models, id)?.api ?? endpoint.api ?? usualWire;
  const [given, configured] = [wanted.baseUrl, endpoint.baseUrl].map((url) => url && normalBaseUrl(url, host, wire));
  const baseUrl = given || (isLocal ? configured : undefined);
  const access = accessTo(name, wire, wanted, !(given || configured || isLocal));
  const usualAddress = (): string | undefined =>
    typeof host.address === "function"
      ? host.address({ wire, env: wanted.env, endpoint, hasKey: !!access.apiKey })
      : host.address;
  const address = baseUrl || isLocal ? undefined : (configured ?? usualAddress());
  if (!baseUrl && !address && !isLocal) {
    const remedy =
      prefix === "compat"
        ? `Pass --base-url or set DIVISI_BASE_URL, as in ${LOCAL_EXAMPLE}.`
        : `Set "providers.${prefix}.baseUrl".`;
    throw misconfigured(`${name} needs the address of its server. ${remedy}`);
  }
  return {
    name,
    provider: isLocal ? "compat" : prefix,
    id,
    wire,
    baseUrl,
    address,
    ...access,
    ...factsOf(name, wanted, wire),
    headers: headersOf(prefix, endpoint, wanted.env),
    extraBody: endpoint.body,
    requestsAtOnceMax: endpoint.maxConcurrent,
  };
}

function misconfigured(message: string): Failure {
  return new Failure("configuration", message);
}

function defaultModel({ env }: Wanted): string {
  const keyOf = ({ keyVariables }: Host): string | undefined => keyVariables.find((each) => env[each]?.trim());
  const hosts = Object.entries(HOSTS);
  const [provider, host] = hosts.find(([, each]) => each.defaultId && keyOf(each)) ?? [];
  if (host) return `${provider}/${host.defaultId}`;
  const set = env.DIVISI_API_KEY?.trim() ? "DIVISI_API_KEY" : hosts.map(([, each]) => keyOf(each)).find(Boolean);
  if (set)
    throw misconfigured(
      `${set} is set, but no model is chosen. Pass --model PROVIDER/ID or set DIVISI_MODEL. divisi models lists them.`,
    );
  const variables = hosts.flatMap(([, { defaultId, keyVariables }]) => (defaultId ? keyVariables[0] : [])).join(", ");
  throw misconfigured(
    `No model is chosen and no API key is set. Run divisi login, set one of ${variables}, or use a local server: ${LOCAL_EXAMPLE}.`,
  );
}

function hostOf(name: string, wanted: Wanted): Host {
  const prefix = providerOf(name);
  const isCustom = isLocalModel(name) || own(wanted.providers, prefix) !== undefined;
  const host = own(HOSTS, prefix) ?? (isCustom ? HOSTS.compat : undefined);
  const id = name.includes("/") ? idOf(name) : "";
  if (host && id) return host;
  const providers = [...new Set([...Object.keys(HOSTS), ...LOCAL_PROVIDERS, ...Object.keys(wanted.providers ?? {})])];
  const nearProvider =
    id &&
    didYouMean(
      prefix,
      providers.map((each) => `${each}/${id}`),
      providerOf,
    );
  const near = nearProvider || didYouMean(name, namesOnOffer(wanted), idOf);
  const cause = id ? `Unknown provider "${prefix}".` : `The model name "${name}" is incomplete.`;
  const example = `anthropic/${HOSTS.anthropic?.defaultId}`;
  throw new UnknownProvider(
    `${cause}${near} Write PROVIDER/ID, such as ${example}. The providers are ${providers.join(", ")}.`,
  );
}

type Access = Pick<ModelChoice, "apiKey" | "keyVariable" | "keyCommand" | "aws">;

/** A cloud's own program is asked for credentials only when they are to go to the cloud's own address. */
function accessTo(name: string, wire: Wire, { env, providers }: Wanted, isOwnAddress: boolean): Access {
  const provider = providerOf(name);
  const endpoint = own(providers, provider) ?? {};
  const variables = keyVariablesOf(provider, providers);
  const { keyCommand, profile } = endpoint;
  // Vertex takes an API key for Gemini alone.
  const takesKey = !keyCommand && !(provider === "vertex" && wire !== "gemini" && isOwnAddress);
  const inOrder = endpoint.keyVariable ? [...variables, "DIVISI_API_KEY"] : ["DIVISI_API_KEY", ...variables];
  const key = takesKey ? findKey(inOrder, env) : undefined;
  if (wire === "converse") {
    const asksProgram = profile || (isOwnAddress && !env.AWS_SECRET_ACCESS_KEY);
    const command = asksProgram ? [...AWS_EXPORT, ...(profile ? ["--profile", profile] : [])] : undefined;
    return { ...key, keyCommand, aws: { region: awsRegion({ env, endpoint }), command } };
  }
  if (key || keyCommand) return key ?? { keyCommand };
  if (provider === "vertex" && isOwnAddress) return { keyCommand: GCLOUD_TOKEN };
  const [keyVariable] = variables;
  if (keyVariable && (isOwnAddress || endpoint.keyVariable))
    throw misconfigured(`${name} needs an API key. Set ${keyVariable} or DIVISI_API_KEY, or run divisi login.`);
  return { keyVariable };
}

function findKey(variables: string[], env: Environment): Access | undefined {
  for (const keyVariable of variables) {
    const apiKey = env[keyVariable]?.trim();
    if (!apiKey) continue;
    if (/^[ -~]+$/.test(apiKey)) return { apiKey, keyVariable };
    throw misconfigured(`${keyVariable} holds a line break or a character that no key has. Copy the key again.`);
  }
  return undefined;
}

function headersOf(provider: string, { headers }: Endpoint, env: Environment): ModelChoice["headers"] {
  if (!headers) return undefined;
  const filled = Object.entries(headers).map(([header, template]) => {
    const where = `"providers.${provider}.headers.${header}"`;
    const value = expandVariables(template, env, where).trim();
    if (/^[\w-]+$/.test(header) && /^[ -~]*$/.test(value)) return [header, value];
    throw misconfigured(`${where} has a character that no header has, in its name or its value. Correct it.`);
  });
  return Object.fromEntries(filled);
}

export type Facts = Pick<
  ModelChoice,
  "contextTokens" | "outputTokens" | "prices" | "traits" | "reasoning" | "isKnown" | "isWindowGiven"
>;

export function factsOf(name: string, wanted: Wanted, wire?: Wire): Facts {
  const [provider, id] = [providerOf(name), idOf(name)];
  const told = own(own(wanted.providers, provider)?.models, id);
  const listed = isLocalModel(name) ? undefined : describeModel(name, wanted.env);
  const known: KnownModel = listed ?? UNKNOWN_MODEL;
  const givenTokens = wanted.contextTokens ?? told?.contextWindow;
  const contextTokens = givenTokens ?? known.contextTokens;
  const usualOutput =
    listed && wire === "chat"
      ? Math.min(known.outputTokens, CHAT_OUTPUT_TOKENS_MAX, Math.ceil(contextTokens / 4))
      : known.outputTokens;
  const traits = Object.entries({
    tools: told?.tools ?? known.tools,
    vision: told?.vision ?? known.vision,
    patches: told?.patches ?? ((!isLocalModel(name) && PATCH_FAMILIES.test(id)) || undefined),
    lean: told?.lean,
  });
  // What a server of the user's own charges is not the maker's price.
  const listPrices = own(HOSTS, provider) && known.prices;
  return {
    contextTokens,
    outputTokens: Math.min(told?.maxOutputTokens ?? usualOutput, Math.ceil(contextTokens / 2)),
    prices: told?.prices ? { cacheRead: told.prices.input, ...told.prices } : listPrices,
    traits: Object.fromEntries(traits.filter(([, value]) => value !== undefined)),
    reasoning: told?.reasoning ?? known.reasoning,
    isKnown: !!(told ?? listed),
    isWindowGiven: givenTokens !== undefined || undefined,
  };
}

function normalBaseUrl(text: string, host: Host, wire: Wire): string {
  const url = URL.parse(text);
  // Checked on the raw text, so that the next message cannot repeat a secret.
  if (/\?/.test(text) || (url?.host ? url.username || url.password : text.includes("@"))) {
    throw misconfigured("The base URL has a login or a query in it. Remove that, and put any key in DIVISI_API_KEY.");
  }
  if (!url || !/^https?:$/.test(url.protocol)) {
    throw misconfigured(`The base URL "${text}" is not an http or https URL. Write it like http://127.0.0.1:8080/v1.`);
  }
  const path = url.pathname.replace(/(\/chat\/completions|\/responses|\/messages)?\/*$/, "");
  const usualPath =
    typeof host.address === "string"
      ? new URL(host.address).pathname.replace(/\/$/, "")
      : (host.path ?? { messages: "/v1", responses: "/v1", gemini: "/v1beta", chat: "", converse: "" }[wire]);
  return url.origin + (path || (wire === "messages" ? usualPath.replace("/openai", "/anthropic") : usualPath));
}
