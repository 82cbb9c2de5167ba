/** Which models there are, and which of them could be used now. */
import { Failure } from "../../base/errors.ts";
import type { Environment } from "../../base/paths.ts";
import { listLocalModels } from "../../models/local/discover.ts";
import { providerOf } from "../../models/providers.ts";
import { type Facts, factsOf, namesOnOffer } from "../../models/select.ts";
import type { Settings } from "../../settings/schema.ts";
import { chooseModel } from "../session/configure.ts";

export interface Offer extends Facts {
  name: string;
  /** Why it cannot be used now. */
  problem?: string;
}

/** Nothing is sent anywhere, so a key counts if it is there. */
function problemWith(name: string, env: Environment, settings: Settings, active?: string): string | undefined {
  const { DIVISI_BASE_URL: _url, DIVISI_API_KEY: _key, ...general } = env;
  const { providers } = settings;
  const provider = providerOf(name);
  if (provider === providerOf(active)) return undefined;
  try {
    const isDescribed = provider === providerOf(settings.model);
    const { apiKey, aws } = chooseModel({ model: name }, general, isDescribed ? settings : { providers });
    // Any machine may have an AWS profile, which only running the aws program would show.
    const isGuess = aws?.command && !apiKey && !env.AWS_PROFILE && !providers?.bedrock;
    return isGuess ? `${name} needs AWS credentials. Set AWS_BEARER_TOKEN_BEDROCK or AWS_PROFILE.` : undefined;
  } catch (error) {
    if (error instanceof Failure) return error.message;
    throw error;
  }
}

/** `active` is the model that a run would get. It comes first. With `probes`, local servers are asked for theirs. */
export async function modelsOnOffer(
  env: Environment,
  settings: Settings,
  active: string | undefined,
  probes: boolean,
): Promise<Offer[]> {
  const local = new Map(
    (probes ? await listLocalModels(env) : []).map(({ name, contextTokens }) => [name, contextTokens]),
  );
  const wanted = { env, providers: settings.providers };
  const names = new Set([
    ...(active ? [active] : []),
    ...(settings.fallback ?? []),
    ...local.keys(),
    ...namesOnOffer(wanted),
  ]);
  const problems = new Map<string, string | undefined>();
  return [...names].map((name) => {
    const provider = providerOf(name);
    // On Vertex the kind of credentials depends on the model.
    if (provider === "vertex" || !problems.has(provider))
      problems.set(provider, problemWith(name, env, settings, active)?.replace(name, provider));
    const contextTokens = local.get(name);
    const facts = { ...factsOf(name, { ...wanted, contextTokens }), ...(contextTokens && { isKnown: true }) };
    return { name, ...facts, problem: facts.traits?.tools === false ? "It calls no tools." : problems.get(provider) };
  });
}
