/** All that the page knows of the session that a link opens. */
import { messageOf } from "../../base/errors.ts";
import type { Client } from "../../protocol/client.ts";
import { Feed } from "../../protocol/feed.ts";
import type { Commands } from "../../protocol/methods.ts";
import type { Notification } from "../../protocol/notifications.ts";
import { ProtocolError } from "../../protocol/rpc.ts";
import { type Overview, OWNER, type Room } from "../../protocol/sharing.ts";
import type { Team } from "../../protocol/team.ts";
import type { ApprovalRequest, Comment, Person, SessionInfo, TurnEnd, UserInputRequest } from "../../protocol/view.ts";
import { Lost } from "./dial.ts";
import { Line } from "./line.ts";
import { keepLink } from "./links.ts";
import { Refresher } from "./refresher.ts";
import { Store } from "./store.ts";
import { Transcript } from "./transcript.ts";

const OVERVIEW_PAUSE_MS = 1000;
const HELD_MAX = 5000;
/** Someone else answered first. */
const NO_FAULT = ["approvalAlreadyResolved", "userInputAlreadySettled"];

export interface Facts {
  info: SessionInfo;
  you: Person;
  room: Room;
  team: Team;
  approvals: Map<string, ApprovalRequest>;
  questions: Map<string, UserInputRequest>;
  comments: Map<string, Comment>;
  lastTurn?: TurnEnd;
}

export class Session extends Store {
  readonly line: Line;
  facts: Facts | undefined;
  overview: Overview | undefined;
  /** What last went wrong, in the host's words. */
  problem: string | undefined;
  readonly #token: string;
  readonly #transcripts = new Map<string, Transcript>();
  readonly #overviews = new Refresher(() => this.#fetchOverview(), OVERVIEW_PAUSE_MS);
  #client: Client | undefined;
  #id = "";

  constructor(token: string, name: string) {
    super();
    this.#token = token;
    this.line = new Line(token, name, (client, { sessionId }) => this.#open(client, sessionId));
    this.line.watch(() => this.changed());
  }

  close(): void {
    this.line.close();
    this.#overviews.stop();
  }

  /** Resolves with whether it was done. If not, `problem` says why. */
  async act<Method extends keyof Commands>(
    method: Method,
    params: Omit<Commands[Method]["params"], "sessionId">,
  ): Promise<boolean> {
    this.report(undefined);
    try {
      await this.line.command(method, { ...params, sessionId: this.#id } as Commands[Method]["params"]);
      return true;
    } catch (error) {
      if (!(error instanceof ProtocolError && NO_FAULT.includes(error.errorKind))) this.report(messageOf(error));
      return false;
    }
  }

  report(problem: string | undefined): void {
    this.problem = problem;
    this.changed();
  }

  /** The lead's is always followed, and a child's until `unfollow`. */
  follow(viewId: string): Transcript {
    const known = this.#transcripts.get(viewId);
    if (known) return known;
    const transcript = new Transcript(viewId);
    this.#transcripts.set(viewId, transcript);
    if (this.#client) void this.#subscribe(this.#client, transcript);
    return transcript;
  }

  unfollow(viewId: string): void {
    if (viewId === this.#id || !this.#transcripts.delete(viewId)) return;
    // It fails only with the connection, which ends the subscription too.
    this.#client?.query("view/unsubscribe", { sessionId: viewId }).catch(() => {});
  }

  async #subscribe(client: Client, transcript: Transcript): Promise<void> {
    try {
      if (transcript.viewId !== this.#id) await client.query("view/subscribe", { sessionId: transcript.viewId });
      await transcript.load(client);
    } catch (error) {
      if (!(error instanceof Lost)) this.report(messageOf(error));
    }
  }

  /** Each connection starts from the host's present state, so nothing depends on what the last one missed. */
  async #open(client: Client, sessionId: string): Promise<void> {
    this.#id = sessionId;
    this.#client = undefined;
    this.follow(sessionId);
    let held: Notification[] | undefined = [];
    this.#listen(client, (notification) => {
      if (!held) this.#apply(notification);
      else if (notification.method !== "item/delta" && held.push(notification) > HELD_MAX) this.line.redial();
      if (this.#client === client && "sessionId" in notification.params)
        this.#transcripts.get(notification.params.sessionId)?.apply(notification);
    });
    const { session: info, lastTurn } = await client.command("session/resume", { sessionId, excludeItems: true });
    this.#client = client;
    const [{ you, ...room }, team, { approvals, userInputs }, { comments }] = await Promise.all([
      client.query("divisi/room", { sessionId }),
      client.query("divisi/team", { sessionId }),
      client.query("approval/listPending", { sessionId }),
      client.query("divisi/comments", { sessionId }),
      ...[...this.#transcripts.values()].map((transcript) => this.#subscribe(client, transcript)),
    ]);
    this.facts = {
      info,
      lastTurn,
      you,
      room,
      team,
      approvals: new Map(approvals.map((each) => [each.approvalId, each])),
      questions: new Map(userInputs.map((each) => [each.userInputId, each])),
      comments: new Map(comments.map((each) => [each.commentId, each])),
    };
    // Each of these sets a fact outright, so applying one that the replies already reflect does no harm.
    for (const notification of held) this.#apply(notification);
    held = undefined;
    keepLink({ token: this.#token, sessionId, isOwner: you.id === OWNER });
    this.#overviews.poke();
  }

  /** Each view has cursors and gaps of its own. */
  #listen(connection: Client, deliver: (notification: Notification) => void): void {
    const feeds = new Map<string, Feed>();
    const fail = (error: unknown): void => (error instanceof Lost ? undefined : this.line.redial());
    connection.listen((notification) => {
      const sessionId = "sessionId" in notification.params ? notification.params.sessionId : this.#id;
      const feed = feeds.get(sessionId) ?? new Feed({ connection, sessionId }, { deliver, fail });
      feeds.set(sessionId, feed);
      feed.push(notification);
    });
  }

  #apply({ method, params }: Notification): void {
    const { facts } = this;
    if (!facts || method === "item/delta") return;
    if (method === "divisi/team") facts.team = params.team;
    else if (method === "divisi/room") facts.room = params.room;
    else if (method === "approval/requested") facts.approvals.set(params.approvalId, params);
    else if (method === "approval/resolved") facts.approvals.delete(params.approvalId);
    else if (method === "userInput/requested") facts.questions.set(params.userInputId, params);
    else if (method === "userInput/settled") facts.questions.delete(params.userInputId);
    else if (method === "turn/started") facts.lastTurn = undefined;
    else if (method === "turn/completed") facts.lastTurn = params;
    else if (method === "session/nameChanged") facts.info = { ...facts.info, name: params.name };
    else if (method === "session/listChanged") facts.info = params.session;
    else if (method === "session/closed") this.line.redial();
    else if (method === "divisi/warning") this.problem = params.text;
    else if (method === "divisi/idle" && params.failure) this.problem = params.failure.message;
    else if ("item" in params && params.item.divisiComment)
      facts.comments.set(params.item.divisiComment.commentId, params.item.divisiComment);
    if (method === "divisi/team" || "sourceRange" in params) this.#overviews.poke();
    this.changed();
  }

  async #fetchOverview(): Promise<void> {
    try {
      this.overview = (await this.#client?.query("divisi/overview", { sessionId: this.#id })) ?? this.overview;
      this.changed();
    } catch (error) {
      if (!(error instanceof Lost)) this.report(messageOf(error));
    }
  }
}
