import { messageOf } from "../../base/errors.ts";
import type { Folders } from "../../base/paths.ts";
import { oneLine } from "../../base/text.ts";
import type { Event } from "../../log/schema.ts";
import { agentNamed, childNamed, DIVISI, keepsNothing, LEAD, type State } from "../../log/state.ts";
import type { PeerInfo } from "../../protocol/setup.ts";
import type { Session } from "../session.ts";
import { compareChanges, listPeers, neighboursOf } from "./calls.ts";
import { Footprint, type Step } from "./footprint.ts";
import type { Clash, Description, Receipt, Sender } from "./shapes.ts";
import { listen } from "./sockets.ts";
import { freedomOf, peerTools } from "./tools.ts";
import { clashWarning, framed } from "./wording.ts";

const PER_MINUTE_MAX = 10;
/** Two agents that answer each other for ever are stopped by this. */
const UNTIL_THE_USER_SPEAKS_MAX = 30;
const HELD_MAX = 20;
const WARNINGS_A_TURN_MAX = 5;

export interface Peering {
  /** Whose messages need no consent. */
  accepts: "repository" | "all";
  project: string;
}

/** What the desk needs of its session's host. */
export interface Office {
  folders: Folders;
  branch(): string | null;
  isBusy(): boolean;
  canConsent(): boolean;
  /** Starts a turn for unread messages, if it may. Returns whether it did. */
  wake(): boolean;
  warn(text: string): void;
}

const refused = (why: string): Receipt => ({ status: "refused", text: `Not delivered: ${why}` });

/** One session's dealings with the user's others. */
export class PeerDesk {
  readonly #session: Session;
  readonly #peering: Peering;
  readonly #office: Office;
  readonly #footprint: Footprint;
  /** Each is a session's id and a path. */
  readonly #warnedOf = new Set<string>();
  #warnings = 0;
  #arrivals: number[] = [];
  #comparing: Promise<void> = Promise.resolve();
  #listener: { close(): void } | undefined;

  constructor(session: Session, peering: Peering, office: Office) {
    this.#session = session;
    this.#peering = peering;
    this.#office = office;
    this.#footprint = new Footprint(session.services.workspaces.trees);
  }

  /** A session works without peers, so a failure is only a warning. */
  async open(): Promise<void> {
    const { folders } = this.#office;
    const { id: session, project } = this.#self();
    try {
      this.#listener = await listen(folders, { project, session }, (request) => this.#answer(request));
      this.#session.lend(
        "peers",
        peerTools(folders, () => this.#self()),
      );
    } catch (error) {
      this.#office.warn(`This session cannot exchange messages with others. ${messageOf(error)}`);
    }
  }

  close(): void {
    this.#listener?.close();
    this.#listener = undefined;
  }

  list(): Promise<PeerInfo[]> {
    return listPeers(this.#office.folders, this.#self());
  }

  /** Passes on what that sender has sent, and takes more from it for the rest of the session; or discards it and refuses more. */
  async settle(peer: string, accepted: boolean): Promise<void> {
    const { state, services } = this.#session;
    const held = accepted ? state.heldMessages.filter(({ from }) => from.id === peer) : [];
    const decision = accepted ? "allow" : "deny";
    await Promise.all([
      ...held.map(({ from, text }) => this.#post(from, text)),
      this.#session.post({ agent: LEAD, type: "peer.settled", peer, accepted }),
      services.gate.record({
        agent: LEAD,
        kind: "session",
        subject: `messages from ${peer}`,
        decision,
        rule: "the user chose it",
      }),
    ]);
    this.#office.wake();
  }

  /** Call with the state just before each event. */
  observe(event: Event, state: Readonly<State>): void {
    if (event.type === "turn.started") this.#warnings = 0;
    if (event.type !== "snapshot" || event.outside || !event.paths) return;
    const { agent, tree: to, time } = event;
    const child = childNamed(state, agent);
    const from = agentNamed(state, agent)?.tree;
    if (!from || (child && keepsNothing(child))) return;
    const step = { agent, from, to, time };
    this.#footprint.add(step);
    // A missed warning is no reason to disturb the session.
    this.#comparing = this.#comparing.then(() => this.#compare(step)).catch(() => {});
  }

  #self(): Sender {
    const { state, services } = this.#session;
    return {
      id: services.session,
      name: state.name,
      folder: state.setup?.folder ?? "",
      project: this.#peering.project,
    };
  }

  async #answer(given: unknown): Promise<Description | Receipt | Clash> {
    const request = (await import("./shapes.ts")).REQUEST.safeParse(given).data;
    if (!request) return refused("the session could not read it. It may run another version of Divisi.");
    if (request.op === "deliver") return this.#receive(request.from, request.text, request.freedom);
    const { state, services } = this.#session;
    if (request.op === "describe") {
      const task = oneLine(services.gate.mask(state.lead.requests.at(-1) ?? ""), 200);
      return { ...this.#self(), branch: this.#office.branch(), task, busy: this.#office.isBusy() };
    }
    const isNeighbour = request.from.project === this.#peering.project;
    const shared = isNeighbour ? await this.#footprint.shared(request.files, services.clock.now()) : [];
    for (const [agent, files] of Map.groupBy(shared, (each) => each.agent))
      await this.#warn(
        agent,
        request.from,
        files.map(({ path }) => path),
      );
    return { with: this.#self(), paths: shared.map(({ path }) => path) };
  }

  async #receive({ project, ...from }: Sender, given: string, freedom = Number.POSITIVE_INFINITY): Promise<Receipt> {
    const { state, services } = this.#session;
    const now = services.clock.now();
    const text = services.gate.mask(given);
    const consent = state.peerConsent.find(({ peer }) => peer === from.id)?.accepted;
    if (consent === false) return refused("the session's user has declined messages from this sender.");
    const isWelcome = consent || project === this.#peering.project || this.#peering.accepts === "all";
    this.#arrivals = this.#arrivals.filter((time) => now - time < 60_000);
    if (!this.#listener) return refused("the session is closing.");
    if (!isWelcome && !this.#office.canConsent())
      return refused(
        "the session is in another repository, and nobody is there to consent. It would have to be started with --peers all.",
      );
    if (!isWelcome) {
      if (state.heldMessages.length >= HELD_MAX)
        return refused("too many messages are waiting for its user's consent.");
      await this.#session.post({ agent: LEAD, type: "peer.held", from, text });
      return {
        status: "held",
        text: "The session is in another repository, so the message waits for its user's consent.",
      };
    }
    if (state.peerMessages >= UNTIL_THE_USER_SPEAKS_MAX)
      return refused(
        `the session has had ${UNTIL_THE_USER_SPEAKS_MAX} messages since its user last spoke, and takes no more until they do.`,
      );
    if (this.#arrivals.length >= PER_MINUTE_MAX)
      return refused(`the session takes ${PER_MINUTE_MAX} messages a minute, and has had them.`);
    this.#arrivals.push(now);
    const isAtWork = state.turn?.status === "running" && !state.turn.job;
    // An agent must not get what it was refused by setting a freer one to work.
    const isConfined = !consent && freedom < freedomOf(state);
    await this.#post(from, text, isConfined);
    const when = isAtWork ? "at its next step" : this.#office.wake() ? "now, having been idle" : "in its next turn";
    return { status: "delivered", text: `Delivered. Its agent reads it ${when}.` };
  }

  #post(from: Omit<Sender, "project">, given: string, isConfined = false): Promise<void> {
    const text = framed(from, given, isConfined);
    return this.#session.post({
      agent: LEAD,
      type: "message",
      from: DIVISI,
      peer: from.id,
      wakes: !isConfined || undefined,
      text,
    });
  }

  async #compare(step: Step): Promise<void> {
    const neighbours = this.#listener ? neighboursOf(this.#office.folders, this.#self()) : [];
    if (neighbours.length === 0) return;
    const files = await this.#footprint.filesOf(step, this.#session.services.clock.now());
    for (const clash of await compareChanges(neighbours, this.#self(), files))
      await this.#warn(
        step.agent,
        clash.with,
        clash.paths.filter((path) => files.some((file) => file.path === path)),
      );
  }

  /** Once for each file and session. It wakes nobody: a child that has finished is told through the lead. */
  async #warn(toucher: string, other: Sender, paths: string[]): Promise<void> {
    const { state } = this.#session;
    const fresh = paths.filter((path) => !this.#warnedOf.has(`${other.id} ${path}`));
    if (!this.#listener || fresh.length === 0 || this.#warnings >= WARNINGS_A_TURN_MAX) return;
    this.#warnings++;
    for (const path of fresh) this.#warnedOf.add(`${other.id} ${path}`);
    const child = childNamed(state, toucher);
    const isAtWork =
      state.turn?.status === "running" && child?.status === "running" && !child.halt && !child.paused && !child.command;
    const text = clashWarning(other, fresh, { folder: this.#self().folder, isLead: !isAtWork });
    await this.#session.post({
      agent: isAtWork ? toucher : LEAD,
      type: "message",
      from: DIVISI,
      about: "overlap",
      peer: other.id,
      text,
    });
  }
}
