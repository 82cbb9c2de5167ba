import { systemClock } from "../../base/clock.ts";
import { Failure } from "../../base/errors.ts";
import type { Environment } from "../../base/paths.ts";
import { unlessAborted } from "../../base/wait.ts";
import type { State } from "../../log/state.ts";
import { checkChoice, checkWindow } from "../../models/fitness.ts";
import type { Effort, Model } from "../../models/model.ts";
import { providerOf } from "../../models/providers.ts";
import { Route } from "../../models/route.ts";
import type { ModelChoice } from "../../models/select.ts";
import { isSameProvider } from "../../settings/load.ts";
import type { Settings } from "../../settings/schema.ts";
import { chooseModel, connect, type Flags } from "./configure.ts";

export interface SlotHooks {
  warn(text: string): void;
  /** Throws if a model whose prices are unknown may not be used. `isChange` is the user's own change of model. */
  onUnpriced(model: string, isChange: boolean): void;
}

/**
 * An open session's models: its own, which a client may change, its fallbacks and its children's. An address, key or
 * window from the command line or the environment belongs to one provider, and no other gets it.
 */
export class ModelSlot {
  choice: ModelChoice | undefined;
  effort: Effort | undefined;
  #model: Model | undefined;
  #settings: Settings;
  /** A model of the provider that the command line and the environment describe. */
  #owner: string | undefined;
  #fallbacks: string[] = [];
  readonly #hooks: SlotHooks;
  readonly #addresses = new Map<string, string | undefined>();
  /** The latest connection to each model, which all agents share whatever their effort. */
  readonly #connections = new Map<string, Model>();
  readonly #opened: Model[] = [];
  readonly #restsUntil = new Map<string, number>();

  constructor(settings: Settings, hooks: SlotHooks, given?: Model) {
    this.#settings = settings;
    this.#hooks = hooks;
    this.effort = settings.effort;
    if (!given) return;
    this.#model = given;
    this.#connections.set(given.name, given);
  }

  get model(): Model {
    if (!this.#model) throw new Error("this command has no model");
    return this.#model;
  }

  get contextTokens(): number | undefined {
    return this.#model?.contextTokens;
  }

  async open(wanted: string | undefined, flags: Flags, earlier?: Readonly<State>): Promise<void> {
    await this.#use(this.#chooseFirst(wanted, flags, earlier), this.#settings);
    const flagged = flags.fallback === false ? [] : flags.fallback;
    for (const name of new Set((flagged ?? this.#settings.fallback ?? []).map((each) => each.trim()))) {
      try {
        this.#connectionTo(name);
        this.#fallbacks.push(name);
      } catch (error) {
        // The settings are there for every run, also for one without that key or without a network.
        if (flagged || !(error instanceof Failure)) throw error;
        this.#hooks.warn(`The fallback ${name} is left out. ${error.message}`);
      }
    }
  }

  /** If it throws, the session keeps the model that it had. */
  async change(model: string, settings: Settings, signal: AbortSignal): Promise<ModelChoice> {
    // What a login has just saved outranks the address that this provider had before.
    const isSaved = settings.model === model && settings.baseUrl !== undefined;
    const baseUrl = isSaved ? undefined : this.#addresses.get(providerOf(model));
    const choice = chooseModel({ model, baseUrl }, ...this.#sourcesFor(model, settings));
    await this.#use(choice, settings, signal);
    return choice;
  }

  /** For a child with a model or an effort of its own. */
  other(model = this.model.name, effort?: Effort): Model {
    return this.#route(this.#connectionTo(model), effort);
  }

  async close(): Promise<void> {
    await Promise.all(this.#opened.map((model) => model.close?.()));
  }

  #chooseFirst(wanted: string | undefined, flags: Flags, earlier?: Readonly<State>): ModelChoice {
    const inherited = flags.model || process.env.DIVISI_MODEL ? undefined : earlier?.roles.lead?.model;
    if (wanted === undefined && inherited && !isSameProvider(inherited, earlier?.firstModel)) {
      // The session changed provider on the way, and the environment still describes the one that it began with.
      this.#owner = earlier?.firstModel;
      return chooseModel(flags, ...this.#sourcesFor(inherited, this.#settings), earlier);
    }
    if (wanted === undefined) {
      const choice = chooseModel(flags, process.env, this.#settings, earlier);
      this.#owner = choice.name;
      return choice;
    }
    this.#owner = flags.model ?? (process.env.DIVISI_MODEL || this.#settings.model || wanted);
    const baseUrl = isSameProvider(wanted, this.#owner) ? flags.baseUrl : undefined;
    return chooseModel({ model: wanted, baseUrl }, ...this.#sourcesFor(wanted, this.#settings), earlier);
  }

  #sourcesFor(model: string, settings: Settings): [Environment, Settings] {
    const { DIVISI_BASE_URL: _url, DIVISI_API_KEY: _key, DIVISI_CONTEXT_WINDOW: _window, ...general } = process.env;
    const isOwner = isSameProvider(model, this.#owner);
    const isDescribed = settings.model ? isSameProvider(model, settings.model) : isOwner;
    return [isOwner ? process.env : general, isDescribed ? settings : { providers: settings.providers }];
  }

  #connect(choice: ModelChoice, settings: Settings, isChange = false): Model {
    checkChoice(choice, { env: process.env, providers: settings.providers }, this.#hooks.warn);
    if (!choice.prices) this.#hooks.onUnpriced(choice.name, isChange);
    const model = connect(choice, process.env, { ...settings, effort: undefined });
    this.#opened.push(model);
    return model;
  }

  #connectionTo(name: string): Model {
    const known = this.#connections.get(name);
    if (known) return known;
    const flags = { model: name, baseUrl: this.#addresses.get(providerOf(name)) };
    const model = this.#connect(chooseModel(flags, ...this.#sourcesFor(name, this.#settings)), this.#settings);
    this.#connections.set(name, model);
    return model;
  }

  #route(first: Model, effort?: Effort): Model {
    return new Route(first, {
      fallbacks: () => this.#fallbacks.map((name) => this.#connectionTo(name)),
      effort: () => effort ?? this.effort,
      restsUntil: this.#restsUntil,
      clock: systemClock,
    });
  }

  async #use(choice: ModelChoice, settings: Settings, signal = new AbortController().signal): Promise<void> {
    const model = this.#connect(choice, settings, this.#model !== undefined);
    try {
      if (model.prepare) await unlessAborted(model.prepare(this.#hooks.warn), signal);
      checkWindow(model, choice.isWindowGiven, this.#hooks.warn);
    } catch (error) {
      await this.#opened.splice(this.#opened.indexOf(model), 1)[0]?.close?.();
      throw error;
    }
    this.#settings = settings;
    this.#connections.set(choice.name, model);
    this.#addresses.set(providerOf(choice.name), choice.baseUrl);
    this.#restsUntil.delete(choice.name);
    this.#model = this.#route(model);
    this.choice = choice;
  }
}
