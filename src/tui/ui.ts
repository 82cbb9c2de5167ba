import { Failure, messageOf } from "../base/errors.ts";
import type { Client } from "../protocol/client.ts";
import { Feed } from "../protocol/feed.ts";
import { isViewEvent, type Notification } from "../protocol/notifications.ts";
import type { Environment } from "../protocol/setup.ts";
import { OWNER, type Room } from "../protocol/sharing.ts";
import type { Team } from "../protocol/team.ts";
import type { Person } from "../protocol/view.ts";
import { Conversation } from "./draw/conversation.ts";
import type { Screen } from "./draw/screen.ts";
import { dim, red, rule } from "./draw/style.ts";

const HISTORY_ITEMS_MAX = 100;

/** Something that takes over the keyboard: a dialog in place of the prompt, or a whole screen. */
export interface Surface {
  isFullScreen?: boolean;
  render(width: number, rows: number): string[];
  onKey(key: string): void;
}

/** What every part of the interface shares: the connection, the open session, and the stack of surfaces. */
export class Ui {
  readonly client: Client;
  readonly screen: Screen;
  readonly conversation: Conversation;
  readonly surfaces: Surface[] = [];
  environment: Environment | undefined;
  sessionId: string | undefined;
  team: Team | undefined;
  /** The session had to stop, as on a full disk, and must be opened again before it can go on. */
  isBroken = false;
  readonly isAttached: boolean;
  /** Only in the background host. */
  room: (Room & { you: Person }) | undefined;
  readonly #deliver: (notification: Notification) => void;
  #opening: Promise<string> | undefined;
  #feed: Feed | undefined;
  /** What arrives while a session's history is being read. */
  #held: Notification[] | undefined;

  constructor(client: Client, screen: Screen, deliver: (notification: Notification) => void, isAttached = false) {
    this.#deliver = deliver;
    this.isAttached = isAttached;
    this.client = client;
    this.screen = screen;
    this.conversation = new Conversation(screen);
  }

  get isOwner(): boolean {
    return (this.room?.you.id ?? OWNER) === OWNER;
  }

  get isDriver(): boolean {
    return this.room?.you.id === this.room?.driver.id;
  }

  receive(notification: Notification): void {
    const { method, params } = notification;
    const isOwn = "sessionId" in params && params.sessionId === this.sessionId;
    if (this.#held && method !== "divisi/warning") this.#held.push(notification);
    else if (isOwn && this.#feed) this.#feed.push(notification);
    else this.#deliver(notification);
  }

  /** Opens an earlier session, which may be at work, and shows each thing in it once. */
  async join(sessionId: string): Promise<void> {
    const held: Notification[] = [];
    let shown = "";
    this.#held = held;
    try {
      await this.client.command("session/resume", { sessionId, excludeItems: true });
      await this.switchTo(sessionId);
      shown = await this.printHistory(`Session ${sessionId}`);
      const { approvals, userInputs } = await this.client.query("approval/listPending", { sessionId });
      for (const params of approvals) this.#deliver({ method: "approval/requested", params });
      for (const params of userInputs) this.#deliver({ method: "userInput/requested", params });
    } finally {
      this.#held = undefined;
      const isShown = (each: Notification): boolean =>
        isViewEvent(each) && each.method.startsWith("item/") && each.params.viewCursor <= shown;
      for (const each of held) if (!isShown(each)) this.receive(each);
    }
  }

  /** Shows a surface until it calls `close`. */
  async show<Result>(make: (close: (result: Result) => void) => Surface): Promise<Result> {
    const { promise, resolve } = Promise.withResolvers<Result>();
    const surface = make((result) => {
      if (this.surfaces.includes(surface)) this.surfaces.splice(this.surfaces.indexOf(surface), 1);
      this.screen.refresh();
      resolve(result);
    });
    this.surfaces.push(surface);
    this.screen.refresh();
    return promise;
  }

  /** Runs something that the user asked for, and tells them if it fails. */
  attempt(work: () => Promise<unknown>): Promise<void> {
    return work().then(
      () => this.screen.refresh(),
      (error) => this.conversation.say(messageOf(error), red),
    );
  }

  async loadEnvironment(): Promise<Environment> {
    this.environment = await this.client.query("divisi/environment", {});
    this.screen.refresh();
    return this.environment;
  }

  /** The open session. One is started when it is first needed, so that merely looking around leaves none behind. */
  session(): Promise<string> {
    this.#opening ??= this.#ensureSession().finally(() => {
      this.#opening = undefined;
    });
    return this.#opening;
  }

  /** For what makes no sense before the first prompt. */
  requireSession(what: string): string {
    if (this.sessionId) return this.sessionId;
    throw new Failure("usage", `There is nothing to ${what} yet.`);
  }

  /** Makes `sessionId`, which the host has loaded, the open session; or has none. The one before is closed. */
  async switchTo(sessionId: string | undefined): Promise<void> {
    const previous = this.sessionId;
    Object.assign(this, { sessionId, team: undefined, room: undefined, isBroken: false });
    const fail = (error: unknown): void => this.conversation.say(messageOf(error), red);
    this.#feed = sessionId
      ? new Feed({ connection: this.client, sessionId }, { deliver: this.#deliver, fail })
      : undefined;
    this.conversation.reset();
    if (previous && previous !== sessionId) await this.client.command("divisi/session/close", { sessionId: previous });
    if (sessionId) this.team = await this.client.query("divisi/team", { sessionId });
    if (sessionId && this.isAttached) this.room = await this.client.query("divisi/room", { sessionId });
  }

  /** The scrollback cannot be rewritten, so after a resume or rewind it is printed afresh. Returns how far that goes. */
  async printHistory(title: string): Promise<string> {
    const wanted = { sessionId: this.requireSession("show"), limit: HISTORY_ITEMS_MAX, at: "latest" } as const;
    const { items, omitted, viewCursor } = await this.client.query("divisi/transcript", wanted);
    this.conversation.print([rule(this.screen.width, title)]);
    if (omitted > 0) this.conversation.say("Earlier entries are not shown. ctrl+o has more, and /export has all.", dim);
    for (const item of items) if (item.status !== "inProgress" || this.team?.busy) this.conversation.add(item);
    return viewCursor;
  }

  async #ensureSession(): Promise<string> {
    const { client, sessionId } = this;
    if (sessionId && !this.isBroken) return sessionId;
    if (sessionId) await client.command("divisi/session/close", { sessionId }).catch(() => {});
    const { session } = sessionId
      ? await client.command("session/resume", { sessionId, excludeItems: true })
      : await client.command("session/start", {});
    await this.switchTo(session.sessionId);
    return session.sessionId;
  }
}
