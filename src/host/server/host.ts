import { within } from "../../base/wait.ts";
import { type LogPlace, logPath } from "../../log/record.ts";
import { type Notification, viewOf } from "../../protocol/notifications.ts";
import { type Connect, ProtocolError } from "../../protocol/rpc.ts";
import type { Person, SessionInfo } from "../../protocol/view.ts";
import { newSessionId, placeOf, SESSION_ID, sessionIdFor, summarise } from "../catalog.ts";
import { Connection, type Sink } from "./connection.ts";
import { sessionInfo } from "./describe.ts";
import { Dispatcher } from "./dispatch.ts";
import { type CommandStore, Ledger } from "./ledger.ts";
import { type Audience, LoadedSession } from "./loaded.ts";
import { Pacer } from "./pacer.ts";
import type { OpenRequest, Platform } from "./platform.ts";

const OPENING_MS = 3_000;
/** How long the background host keeps an idle session for a client that vanished, as a page does when it reloads. */
const LINGER_MS = 3_000;

/** Serves the protocol to any number of clients, over whatever carries their messages. */
export class Host {
  readonly pacer = new Pacer();
  readonly platform: Platform;
  readonly ledger: Ledger;
  readonly #connections = new Set<Connection>();
  readonly #sessions = new Map<string, LoadedSession>();
  readonly #opening = new Map<string, Promise<LoadedSession>>();
  readonly #closing = new Map<string, Promise<void>>();
  readonly #releases = new Map<string, Timer>();
  #isClosing = false;

  constructor(platform: Platform, commands?: CommandStore) {
    this.platform = platform;
    this.ledger = new Ledger(commands);
  }

  /** For a client in this process. Its messages are delivered later than they are sent, so that it never runs inside the engine. */
  connect: Connect = (receive) => {
    const { dispatcher } = this.attach({ send: (message) => queueMicrotask(() => receive(message)) });
    return (message) => dispatcher.receive(message);
  };

  /** Sessions outlast the client that opened them. */
  attach(sink: Sink): { connection: Connection; dispatcher: Dispatcher; detach(): void } {
    const connection = new Connection(sink, (id) => {
      this.find(id)?.room?.touch();
      this.#releaseLater(id, LINGER_MS);
    });
    this.#connections.add(connection);
    return {
      connection,
      dispatcher: new Dispatcher(this, connection),
      detach: () => {
        this.#connections.delete(connection);
        connection.leave();
      },
    };
  }

  get hasClients(): boolean {
    return this.#connections.size > 0;
  }

  personOf({ visitor }: Connection): Person | undefined {
    return visitor?.person ?? this.platform.background?.owner;
  }

  /** For a session that this command makes. The background host has to know it before the command runs. */
  idFor(commandId: string): string {
    return this.platform.background ? sessionIdFor(commandId) : newSessionId();
  }

  async describeLoaded(): Promise<SessionInfo[]> {
    if (this.platform.supervision) return this.platform.supervision.sessions();
    await Promise.allSettled([...this.#opening.values(), ...this.#closing.values()]);
    const open = [...this.#sessions].filter(([id]) => !this.#closing.has(id));
    return open.map(([id, { state }]) => sessionInfo(this, id, summarise(state)));
  }

  find(id: string): LoadedSession | undefined {
    return this.#sessions.get(id);
  }

  loaded(id: string): LoadedSession {
    const loaded = this.#sessions.get(id);
    if (loaded) return loaded;
    this.stored(id);
    throw new ProtocolError("sessionNotLoaded", `Session ${id} is not loaded. Resume it first.`);
  }

  exists(id: string): boolean {
    if (this.#sessions.has(id) || this.#opening.has(id)) return true;
    const place = placeOf(this.platform.folders, id);
    return SESSION_ID.test(id) && !!place.disk.stat(logPath(place))?.size;
  }

  stored(id: string): LogPlace {
    if (!this.exists(id))
      throw new ProtocolError("sessionNotFound", `There is no session "${id}". See divisi sessions.`);
    return placeOf(this.platform.folders, id);
  }

  /** Clients that ask at the same moment share one opening. */
  async load(request: OpenRequest): Promise<LoadedSession> {
    const { id } = request;
    if (this.#closing.has(id)) await this.closed(id);
    if (this.#isClosing) throw new ProtocolError("overloaded", "The host is shutting down. Start another.");
    const known = this.#sessions.get(id) ?? this.#opening.get(id);
    if (known) return known;
    const opening = LoadedSession.open(this.platform, request, this.#audienceOf(id))
      .then((loaded) => {
        this.#sessions.set(id, loaded);
        this.#releaseLater(id, LINGER_MS);
        return loaded;
      })
      .finally(() => this.#opening.delete(id));
    this.#opening.set(id, opening);
    return opening;
  }

  /** Resolves at once unless the session is being closed. */
  async closed(id: string): Promise<void> {
    await this.#closing.get(id)?.catch(() => {});
  }

  /** In the background host, one client's leaving must not end a session for the others, or stop its work. */
  async leave(connection: Connection, id: string): Promise<void> {
    connection.forgetSession(id);
    if (this.#isUnused(id) || this.find(id)?.session.hasStopped) await this.unload(id, "idle");
  }

  /** With `cutoff` its turn is left for another process, and running commands have until then to end. */
  unload(id: string, reason: "idle" | "hostShutdown", cutoff?: Promise<unknown>): Promise<void> {
    const closing =
      this.#closing.get(id) ??
      this.loaded(id)
        .close(cutoff)
        .finally(() => {
          for (const map of [this.#sessions, this.#closing]) map.delete(id);
          this.publish({ method: "session/closed", params: { sessionId: id, reason, viewCursor: null } });
          for (const connection of this.#connections) connection.forgetSession(id);
        });
    this.#closing.set(id, closing);
    return closing;
  }

  /** Interrupts or suspends what is running, saves its work and releases every lock. */
  async close(cutoff?: Promise<unknown>): Promise<void> {
    this.#isClosing = true;
    // One that is still downloading or loading its model has logged nothing, and the process may simply end.
    await within(OPENING_MS, Promise.allSettled(this.#opening.values()));
    const ends = await Promise.allSettled(
      [...this.#sessions.keys()].map((id) => this.unload(id, "hostShutdown", cutoff)),
    );
    for (const end of ends) if (end.status === "rejected") throw end.reason;
  }

  publish(notification: Notification): void {
    for (const connection of this.#connections) connection.offer(notification);
    if (notification.method === "divisi/idle") this.#releaseLater(notification.params.sessionId, 0);
  }

  /** For news from a session's process. Clients that are connected to it have that already. */
  publishToLists(notification: Notification): void {
    const id = viewOf(notification);
    for (const connection of this.#connections) if (!connection.isRelayedTo?.(id)) connection.offer(notification);
  }

  #isUnused(id: string): boolean {
    return this.find(id)?.isBusy === false && !this.#connections.values().some((each) => each.watches(id));
  }

  /** So that other commands can have it, and its process can end. */
  #releaseLater(id: string, ms: number): void {
    if (!this.platform.background || !this.find(id)) return;
    clearTimeout(this.#releases.get(id));
    const release = (): void => {
      this.#releases.delete(id);
      if (this.#isUnused(id)) this.unload(id, "idle").catch(() => {});
    };
    this.#releases.set(id, setTimeout(release, ms).unref());
  }

  #audienceOf(id: string): Audience {
    const some = (test: (connection: Connection) => boolean): boolean => this.#connections.values().some(test);
    return {
      publish: (notification) => this.publish(notification),
      watchers: () => [...this.#connections].flatMap((each) => (each.watches(id) && this.personOf(each)) || []),
      // In the background, a question waits for whoever comes.
      canAsk: (kind) => !!this.platform.background || some((connection) => connection.answers(id, kind)),
      mayWake: () =>
        !!this.platform.background || !some((connection) => connection.watches(id) && connection.has("divisiNoWake")),
      onSummaryChanged: () => {
        const loaded = this.find(id);
        if (loaded && some((connection) => connection.has("sessionListStream")))
          this.publish({
            method: "session/listChanged",
            params: { session: sessionInfo(this, id, summarise(loaded.state)) },
          });
      },
    };
  }
}
