import type { Effect, EffectContext, Services } from "../agent/effect.ts";
import { applyEvent } from "../log/fold/fold.ts";
import type { Draft, Event } from "../log/schema.ts";
import type { State } from "../log/state.ts";
import type { LogWriter } from "../log/writer.ts";
import { decide } from "../team/schedule.ts";
import { dueEffects } from "./due.ts";

/** Far more than any one event sets off. Reaching it means that the rules contradict each other. */
const DECISIONS_MAX = 100_000;

export interface Observer {
  /** Sees each event with the state just before it. What it returns is called with the state just after. */
  onAppend?(event: Event, state: Readonly<State>): () => void;
  onDurable(events: Event[]): void;
}

interface Running {
  id: Effect["id"];
  controller: AbortController;
  /** The state no longer calls for it, so whatever it reports is ignored. */
  abandoned: boolean;
}

/**
 * Drives a session: an event is appended and folded, the rules append whatever follows from it, and once all that
 * is durable the effects that the state calls for are started. Their outcomes are the next events.
 */
export class Engine {
  readonly state: State;
  readonly #log: LogWriter;
  readonly #services: Services;
  readonly #observer: Observer;
  readonly #running = new Map<string, Running>();
  readonly #watchers = new Set<() => void>();
  #unannounced: Event[] = [];
  #failure: { error: unknown } | undefined;

  constructor(state: State, log: LogWriter, services: Services, observer: Observer) {
    this.state = state;
    this.#log = log;
    this.#services = services;
    this.#observer = observer;
  }

  get hasStopped(): boolean {
    return this.#failure !== undefined;
  }

  /** `earlier` is the state that a rewind goes back to. */
  submit(first: Draft, earlier?: State): void {
    if (this.#failure) return;
    try {
      let decisions = 0;
      for (let draft: Draft | undefined = first; draft; draft = decide(this.state)) {
        if (++decisions > DECISIONS_MAX) throw new Error(`the rules do not settle (${draft.type})`);
        const event = this.#log.append(draft, this.#services.clock.now());
        const afterwards = this.#observer.onAppend?.(event, this.state);
        applyEvent(this.state, event, earlier);
        afterwards?.();
        this.#unannounced.push(event);
      }
      this.#flush().catch((error) => this.stop(error));
      this.#reconcile();
    } catch (error) {
      this.stop(error);
    }
  }

  /** Resolves when nothing is left to do and all is durable. Rejects if the engine had to stop, as on a full disk. */
  async settled(): Promise<void> {
    do {
      await this.#until(() => this.#running.size === 0);
      await this.#flush().catch((error) => this.stop(error));
    } while (this.#running.size > 0);
    if (this.#failure) throw this.#failure.error;
  }

  /** Resolves once all that has been submitted is durable, while the work goes on. */
  async durable(): Promise<void> {
    await this.#flush();
    if (this.#failure) throw this.#failure.error;
  }

  /** Resolves at the next event, or if the engine has to stop. */
  changed(): Promise<void> {
    const { seq } = this.state;
    return this.#until(() => this.state.seq > seq || this.#failure !== undefined);
  }

  async #flush(): Promise<void> {
    const { seq } = this.state;
    await this.#log.flush();
    const durable = this.#unannounced.filter((event) => event.seq <= seq);
    this.#unannounced = this.#unannounced.slice(durable.length);
    if (durable.length > 0) this.#observer.onDurable(durable);
  }

  /** Stops everything and logs nothing more. To the next process that looks like a crash, which it can resume from. */
  stop(error: unknown): void {
    this.#failure ??= { error };
    this.#reconcile();
  }

  #reconcile(): void {
    const due = new Map((this.#failure ? [] : dueEffects(this.state)).map((effect) => [effect.lane, effect]));
    for (const [lane, running] of this.#running) {
      const effect = due.get(lane);
      running.abandoned ||= effect?.id !== running.id;
      if (running.abandoned || effect?.interrupted) running.controller.abort();
    }
    for (const effect of due.values()) if (!this.#running.has(effect.lane)) void this.#run(effect);
    for (const watcher of [...this.#watchers]) watcher();
  }

  async #run(effect: Effect): Promise<void> {
    const running: Running = { id: effect.id, controller: new AbortController(), abandoned: false };
    this.#running.set(effect.lane, running);
    let outcome: Draft | undefined;
    try {
      await this.#flush();
      if (!running.abandoned) outcome = await effect.run(this.#contextOf(running));
    } catch (error) {
      if (!running.abandoned) this.stop(error);
    }
    this.#running.delete(effect.lane);
    if (outcome && !running.abandoned) this.submit(outcome);
    else this.#reconcile();
  }

  #contextOf(running: Running): EffectContext {
    const { signal } = running.controller;
    return {
      state: this.state,
      services: this.#services,
      signal,
      record: async (draft) => {
        if (!running.abandoned) this.submit(draft);
        await this.#flush();
        if (running.abandoned) throw signal.reason;
      },
      until: async (condition) => {
        // The state may move on between the moment that the condition holds and the moment that this resumes.
        while (!condition() && !signal.aborted) await this.#until(() => condition() || signal.aborted);
        signal.throwIfAborted();
      },
    };
  }

  #until(condition: () => boolean): Promise<void> {
    const { promise, resolve } = Promise.withResolvers<void>();
    const watcher = (): void => {
      if (!condition()) return;
      this.#watchers.delete(watcher);
      resolve();
    };
    this.#watchers.add(watcher);
    watcher();
    return promise;
  }
}
