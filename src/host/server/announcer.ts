import type { Event } from "../../log/schema.ts";
import { agentNamed, type State } from "../../log/state.ts";
import type { ModelProgress } from "../../models/model.ts";
import type { Notification, ViewEvent } from "../../protocol/notifications.ts";
import { clipEvent } from "./view/clip.ts";
import { liveCursor, sourceRangeOf, viewIdOf, withCursors } from "./view/cursors.ts";
import { project } from "./view/project.ts";
import type { Projected } from "./view/projected.ts";
import { Streams } from "./view/streams.ts";

/** Turns what happens in an open session into notifications, in the order of their cursors. */
export class Announcer {
  readonly streams = new Streams();
  readonly #session: string;
  readonly #publish: (notification: Notification) => void;
  /** Notifications wait here until their record is durable. */
  readonly #held = new Map<number, { live: Projected[]; logged: Projected[] }>();
  #durableSeq: number | undefined;
  #liveCount = 0;

  constructor(session: string, publish: (notification: Notification) => void) {
    this.#session = session;
    this.#publish = publish;
  }

  /** The last record that clients may know of. */
  get seq(): number {
    return this.#durableSeq ?? 0;
  }

  /** It follows all that has been announced, and precedes all that will be. */
  get cursor(): string {
    return liveCursor(this.seq, this.#liveCount);
  }

  /** For what happens outside the log. */
  announce({ agent, method, params }: Projected): void {
    const isStreamed = method === "item/started" || method === "item/delta";
    const place = {
      sessionId: viewIdOf({ session: this.#session, agent }),
      viewCursor: liveCursor(this.seq, ++this.#liveCount),
      sourceRange: isStreamed ? undefined : sourceRangeOf(this.#session, this.seq),
    };
    this.#publish(clipEvent({ method, params: { ...params, ...place } } as ViewEvent));
  }

  onAppend(event: Event, state: Readonly<State>): () => void {
    this.#durableSeq ??= event.seq - 1;
    const projected = project(event, state, this.#session);
    return () => {
      const logged = projected();
      this.#held.set(event.seq, { logged, live: this.streams.closeFinished([state.lead, ...state.children], logged) });
    };
  }

  onDurable(event: Event): void {
    const { live = [], logged = [] } = this.#held.get(event.seq) ?? {};
    this.#held.delete(event.seq);
    for (const each of live) this.announce(each);
    this.#durableSeq = event.seq;
    this.#publish({ method: "divisi/event", params: { sessionId: this.#session, event } });
    for (const each of withCursors(this.#session, event.seq, logged)) this.#publish(each);
  }

  onProgress(state: Readonly<State>, name: string, progress: ModelProgress): void {
    const agent = agentNamed(state, name);
    const turnId = state.turn?.id ?? null;
    for (const each of agent ? this.streams.onProgress(agent, turnId, progress) : []) this.announce(each);
    if (progress.type === "retry" && turnId && agent) {
      const { attempt, attemptsMax: maxAttempts, waitMs: retryDelayMs, reason } = progress;
      const params = { turnId, attempt, nextAttempt: attempt + 1, maxAttempts, retryDelayMs, reason };
      this.announce({ agent: name, method: "turn/retryScheduled", params });
    }
    this.#publish({ method: "divisi/progress", params: { sessionId: this.#session, agent: name, progress } });
  }
}
