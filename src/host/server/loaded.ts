import { expandPrompt } from "../../agent/skills.ts";
import type { Event, Payload } from "../../log/schema.ts";
import { isInProgress, LEAD, type State, USER } from "../../log/state.ts";
import { newCommandId } from "../../protocol/client.ts";
import type { Notification } from "../../protocol/notifications.ts";
import { ProtocolError, toWire, type WireError } from "../../protocol/rpc.ts";
import type { Answers } from "../../protocol/setup.ts";
import type { Outcome, Team } from "../../protocol/team.ts";
import type { Person, SessionInfo } from "../../protocol/view.ts";
import { changesSummary } from "../catalog.ts";
import { captureOutcome } from "../outcome.ts";
import { PeerDesk } from "../peers/desk.ts";
import { retractTurn } from "../rewind.ts";
import type { Session } from "../session.ts";
import { Announcer } from "./announcer.ts";
import { skillEntries } from "./methods/skill.ts";
import type { OpenRequest, OpenSession, Platform } from "./platform.ts";
import { Room } from "./room.ts";
import { cursorAt } from "./view/cursors.ts";
import { attentionOf } from "./view/shapes.ts";
import { teamOf } from "./view/team.ts";

const TEAM_EVERY_MS = 50;
const QUEUED_TURNS_MAX = 64;
const KEPT_OUTCOMES_MAX = 64;

export type Input = Omit<Payload<"turn.queued">, "id">;

export interface Audience {
  publish(notification: Notification): void;
  /** Those who watch it, in the background host. */
  watchers(): Person[];
  canAsk(kind: keyof Answers): boolean;
  onSummaryChanged(): void;
  /** Whether a turn may start that no client has asked for. */
  mayWake(): boolean;
}

/** A turn, from its acceptance for as long as the work on it lasts. */
interface Accepted {
  id: string;
  begun: PromiseWithResolvers<void>;
  /** Clients have been told of its end. */
  hasEnded?: boolean;
  isRetracting?: boolean;
}

/** A session that the host has open. It runs one command at a time, and tells its clients what happens. */
export class LoadedSession {
  readonly id: string;
  readonly request: OpenRequest;
  readonly view: Announcer;
  /** Absent when peer messages are off. */
  peers: PeerDesk | undefined;
  /** Only in the background host. */
  room: Room | undefined;
  /** As clients last had them. Absent until one asks. */
  listedSkills: string | undefined;
  readonly #audience: Audience;
  readonly #isInteractive: boolean;
  readonly #outcomes = new Map<string, () => Promise<Outcome>>();
  /** Turns queued by an earlier process are shown, and not started unasked. */
  #queuedHere: string[] = [];
  #open: OpenSession | undefined;
  #work: Promise<void> | undefined;
  #accepted: Accepted | undefined;
  #teamTimer: Timer | undefined;
  #toldStatus = "idle";
  #branch: string | null = null;
  #isClosing = false;
  #isSuspended = false;

  private constructor(request: OpenRequest, audience: Audience, isInteractive: boolean) {
    this.id = request.id;
    this.request = request;
    this.view = new Announcer(request.id, audience.publish);
    this.#audience = audience;
    this.#isInteractive = isInteractive;
  }

  static async open(platform: Platform, request: OpenRequest, audience: Audience): Promise<LoadedSession> {
    const loaded = new LoadedSession(request, audience, platform.isInteractive);
    const warn = (text: string): void =>
      audience.publish({ method: "divisi/warning", params: { sessionId: request.id, text } });
    loaded.#open = await platform.open(request, {
      onAppend: (event, state) => loaded.#onAppend(event, state),
      onEvent: (event) => loaded.#onDurable(event),
      onProgress: (agent, progress) => loaded.view.onProgress(loaded.state, agent, progress),
      onWarning: warn,
      canAsk: audience.canAsk,
    });
    loaded.#branch = loaded.open.branch();
    if (request.endsLeftovers)
      await loaded.session.endLeftovers().catch((error) => loaded.close().then(() => Promise.reject(error)));
    const { session, peering, branch } = loaded.open;
    loaded.peers =
      peering &&
      new PeerDesk(session, peering, {
        folders: platform.folders,
        branch,
        isBusy: () => loaded.isBusy,
        canConsent: () => audience.canAsk("approvals"),
        wake: () => loaded.#wake(),
        warn,
      });
    await loaded.peers?.open();
    if (!platform.background) return loaded;
    loaded.room = new Room(session, platform.background, audience.watchers, (room) =>
      audience.publish({ method: "divisi/room", params: { sessionId: request.id, room } }),
    );
    await loaded.#carryOn();
    return loaded;
  }

  get open(): OpenSession {
    if (!this.#open) throw new ProtocolError("sessionNotLoaded", `Session ${this.id} is closed. Resume it first.`);
    return this.#open;
  }

  get session(): Session {
    return this.open.session;
  }

  get state(): Readonly<State> {
    return this.session.state;
  }

  get cursor(): string {
    return cursorAt(this.view.seq);
  }

  get isBusy(): boolean {
    return this.#work !== undefined;
  }

  /** The turn that can be steered. */
  get runningTurn(): string | undefined {
    return this.state.turn?.status === "running" ? this.state.turn.id : undefined;
  }

  get status(): Pick<SessionInfo, "status" | "attention"> {
    return { status: this.isBusy ? "running" : "idle", attention: attentionOf(this.state) };
  }

  team(): Team {
    const { effort = null } = this.open;
    const { approvalMode = "onRequest" } = this.state;
    return teamOf(this.state, { busy: this.isBusy, approvalMode, effort, model: this.session.services.model().name });
  }

  /** By default the latest turn's, as things stand now. */
  outcome(turnId?: string): Promise<Outcome> {
    const { turn } = this.state;
    if (turn && (turnId ?? turn.id) === turn.id) return captureOutcome(this.session)();
    const kept = this.#outcomes.get(turnId ?? "");
    if (kept) return kept();
    throw new ProtocolError(
      "notFound",
      `${turnId ? `Turn ${turnId} is not among the latest that ended in this host` : "No turn has run"}.`,
    );
  }

  /** Runs something that needs the session to itself, and resolves with it. */
  exclusively<Result>(what: string, work: () => Promise<Result>): Promise<Result> {
    return this.#occupy(what, work, false);
  }

  /** The same, in the background. A failure is announced when the session falls idle. */
  begin(what: string, work: () => Promise<void>): void {
    this.#occupy(what, work, true).catch(() => {});
  }

  startTurn(id: string, { prompt, effort, ...input }: Input): Promise<void> {
    return this.beginTurn(id, () => this.session.prompt(prompt, { ...input, id }), effort);
  }

  /** Resolves once the turn's start is durable, or it has failed to start. */
  beginTurn(id: string, work: () => Promise<void>, effort?: Input["effort"]): Promise<void> {
    const accepted: Accepted = { id, begun: Promise.withResolvers() };
    this.begin("start a turn", async () => {
      this.#accepted = accepted;
      this.open.setEffort(effort ?? this.state.effort);
      await work();
      if (!accepted.isRetracting) return;
      const outcome = (await retractTurn(this.session, id)) ? "accepted" : "declined";
      this.view.announce({ agent: LEAD, method: "turn/retracted", params: { turnId: id, commandId: id, outcome } });
    });
    return accepted.begun.promise;
  }

  /** `onTaking` is called just before anything of it is logged. */
  async takePrompt(
    id: string,
    input: Input,
    ifBusy: "queue" | "steer" | "replace" = "queue",
    onTaking?: () => void,
  ): Promise<{ turnId: string; disposition: "started" | "queued" | "steered" }> {
    if (ifBusy === "steer" && this.isBusy) await this.turnBegun();
    const { runningTurn } = this;
    onTaking?.();
    if (!this.isBusy) return this.startTurn(id, input).then(() => ({ turnId: id, disposition: "started" }));
    if (ifBusy === "steer" && runningTurn)
      return this.steer(id, input).then(() => ({ turnId: runningTurn, disposition: "steered" }));
    const queued = this.queueTurn(id, input, ifBusy === "replace");
    if (ifBusy === "replace") this.session.interrupt();
    return queued.then(() => ({ turnId: id, disposition: "queued" }));
  }

  noteDeed(deed: Payload<"person.acted">): Promise<void> | undefined {
    // The command has taken effect, and its caller must hear so.
    return this.#open?.session.post({ agent: LEAD, type: "person.acted", ...deed }).catch(() => {});
  }

  /** A command that arrives while a turn is starting has to wait for that. */
  async turnBegun(): Promise<void> {
    await this.#accepted?.begun.promise;
  }

  /** Returns the turn that it stops, if the work is one. `retract` also takes back a prompt that has had no reply. */
  interrupt(retract = false): string | undefined {
    if (this.#accepted && retract) this.#accepted.isRetracting = true;
    this.session.interrupt();
    return this.#accepted?.id;
  }

  isCurrent(turnId: string): boolean {
    return turnId === (this.#accepted?.id ?? this.runningTurn);
  }

  /** False for a turn that has been taken from the queue, even if the log does not say so yet. */
  isQueued(id: string): boolean {
    return id !== this.#accepted?.id && this.state.queuedTurns.some((turn) => turn.id === id);
  }

  queueTurn(id: string, input: Input, isNext: boolean): Promise<void> {
    this.#requireOpen();
    if (this.state.queuedTurns.length >= QUEUED_TURNS_MAX)
      throw new ProtocolError(
        "backpressured",
        `${QUEUED_TURNS_MAX} prompts are already queued. Wait for some to run.`,
      ).with({ capacity: QUEUED_TURNS_MAX });
    this.#queuedHere = isNext ? [id, ...this.#queuedHere] : [...this.#queuedHere, id];
    return this.session.post({ agent: LEAD, type: "turn.queued", id, ...input });
  }

  steer(command: string, { prompt, images, by }: Input): Promise<void> {
    const text = [prompt, expandPrompt(this.session, prompt) ?? []].flat().join("\n\n");
    return this.session.post({ agent: LEAD, type: "message", from: USER, text, images, command, by });
  }

  /** The team is sent again shortly, once for any number of changes. */
  touch(): void {
    this.#teamTimer ??= setTimeout(() => this.#sendTeam(), TEAM_EVERY_MS);
    if (!this.#open) return;
    const { status } = this;
    const summary = [status.status, ...(status.attention ?? [])].join();
    if (summary === this.#toldStatus) return;
    this.#toldStatus = summary;
    this.#audience.publish({
      method: "session/statusChanged",
      params: { sessionId: this.id, ...status, viewCursor: this.cursor },
    });
  }

  /** With `cutoff`, work is not interrupted but left for the next process. */
  async close(cutoff?: Promise<unknown>): Promise<void> {
    this.#isClosing = true;
    this.peers?.close();
    this.room?.close();
    this.#queuedHere = [];
    if (cutoff) await this.turnBegun();
    this.#isSuspended = this.isBusy && cutoff !== undefined;
    if (cutoff && this.#isSuspended) await this.session.suspend(cutoff);
    else if (this.isBusy) this.session.interrupt();
    await this.#work;
    const { open } = this;
    // If the log cannot be written, the next opening does this.
    if (this.request.endsLeftovers) await open.session.endLeftovers().catch(() => {});
    await open.close().finally(() => {
      clearTimeout(this.#teamTimer);
      this.#open = undefined;
    });
  }

  /** With nobody to ask, the background host takes up a turn that was cut off, and the prompts behind it. */
  async #carryOn(): Promise<void> {
    const { turn, queuedTurns } = this.state;
    this.#queuedHere = queuedTurns.map(({ id }) => id);
    if (turn?.status === "crashed") await this.beginTurn(turn.id, () => this.session.resume());
    else this.#startQueued();
  }

  #startQueued(): boolean {
    const { queuedTurns } = this.state;
    const [next, ...later] = this.#queuedHere.flatMap((wanted) => queuedTurns.filter(({ id }) => id === wanted));
    this.#queuedHere = later.map(({ id }) => id);
    if (next) void this.startTurn(next.id, next);
    return next !== undefined;
  }

  #requireOpen(): void {
    if (this.#isClosing) throw new ProtocolError("sessionNotLoaded", `Session ${this.id} is closing. Resume it first.`);
  }

  #occupy<Result>(what: string, work: () => Promise<Result>, announcesFailure: boolean): Promise<Result> {
    this.#requireOpen();
    if (this.#work)
      throw new ProtocolError(
        "commandRejected",
        `The session is busy, so it cannot ${what} now. Wait, or interrupt it first.`,
        "busy",
      );
    const result = work();
    this.#work = result.then(
      () => this.#fallIdle(),
      (error) => this.#fallIdle(announcesFailure ? toWire(error) : undefined),
    );
    this.touch();
    return result;
  }

  #fallIdle(failure?: WireError): void {
    const { turn } = this.state;
    const accepted = this.#accepted;
    this.#work = undefined;
    this.#accepted = undefined;
    accepted?.begun.resolve();
    if (this.#isSuspended) return;
    const turnId = accepted ? !accepted.hasEnded && accepted.id : isInProgress(turn) && turn.id;
    if (failure && turnId) {
      const error = { kind: "logError", message: failure.message, retryable: true } as const;
      this.view.announce({ agent: LEAD, method: "turn/completed", params: { turnId, terminal: "failed", error } });
    }
    this.#noteBranch();
    this.#noteSkills();
    // Prompts behind a turn that failed would most likely fail too. A person can decide; a program would wait for ever.
    const isHeld = this.#isInteractive && (failure || (turn?.id === accepted?.id && turn?.outcome === "failed"));
    if (!isHeld && this.#startQueued()) return;
    this.touch();
    this.#sendTeam();
    this.#audience.publish({ method: "divisi/idle", params: { sessionId: this.id, failure } });
    if (!failure) this.#wake();
  }

  #wake(): boolean {
    if (this.isBusy || this.#isClosing || !this.session.isWakeable || !this.#audience.mayWake()) return false;
    const id = newCommandId();
    void this.beginTurn(id, () => this.session.wake(id));
    return true;
  }

  #noteBranch(): void {
    const branch = this.open.branch();
    if (branch === this.#branch) return;
    this.#branch = branch;
    const params = { branch, workspaceRoot: this.state.setup?.folder ?? "", vcs: "git" } as const;
    this.view.announce({ agent: LEAD, method: "session/branchChanged", params });
  }

  #noteSkills(): void {
    const skills = this.listedSkills && JSON.stringify(skillEntries(this.session.services));
    if (skills === this.listedSkills) return;
    this.listedSkills = skills;
    this.#audience.publish({ method: "skill/changed", params: { sessionId: this.id } });
  }

  #sendTeam(): void {
    clearTimeout(this.#teamTimer);
    this.#teamTimer = undefined;
    if (this.#open)
      this.#audience.publish({ method: "divisi/team", params: { sessionId: this.id, team: this.team() } });
  }

  #onAppend(event: Event, state: Readonly<State>): () => void {
    // Whatever replaces a turn is the last chance to see how it ended.
    if (/^(turn\.(started|resumed)|rewind\.started)$/.test(event.type) && state.turn?.status === "ended") {
      this.#outcomes.set(state.turn.id, captureOutcome(this.session));
      if (this.#outcomes.size > KEPT_OUTCOMES_MAX) this.#outcomes.delete(this.#outcomes.keys().next().value ?? "");
    }
    this.peers?.observe(event, state);
    return this.view.onAppend(event, state);
  }

  #onDurable(event: Event): void {
    const accepted = this.#accepted;
    this.view.onDurable(event);
    if (accepted && (event.type === "turn.started" || event.type === "turn.resumed")) {
      accepted.hasEnded = false;
      accepted.begun.resolve();
    }
    // Until it has begun, an end is that of a crashed turn before it.
    if (accepted?.hasEnded === false && event.type === "turn.ended") accepted.hasEnded = true;
    if (changesSummary(event)) this.#audience.onSummaryChanged();
    this.touch();
  }
}
