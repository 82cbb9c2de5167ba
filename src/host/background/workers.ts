/** Keeps a process running for each session that is wanted or has work left, and for no other. */

import { Failure, messageOf } from "../../base/errors.ts";
import type { Folders } from "../../base/paths.ts";
import { oneLine } from "../../base/text.ts";
import type { Notification } from "../../protocol/notifications.ts";
import type { Launch } from "../../protocol/sharing.ts";
import type { SessionInfo } from "../../protocol/view.ts";
import { activeAtOf, placeOf, storedState } from "../catalog.ts";
import { socketPath } from "./places.ts";
import { surprises } from "./terms.ts";
import { type Ticket, Tickets } from "./tickets.ts";
import { Worker } from "./worker.ts";

const WORKERS_MAX = 128;
const RESTARTS_MAX = 3;
const RESTARTS_FORGOTTEN_MS = 10 * 60_000;
const RESTART_PAUSE_MS = 500;
const TICKET_KEPT_MS = 24 * 3_600_000;

export interface WorkersOptions {
  folders: Folders;
  /** `isFresh` says that its flags were just given, and so override the modes in the log. */
  commandFor(session: string, isFresh: boolean): string[];
  /** For a session that comes with no environment. */
  env: Record<string, string>;
  onNotification(notification: Notification): void;
  log(text: string): void;
}

export interface Lease {
  socket: string;
  /** The process will hold this fork too. */
  addFork(id: string): void;
  release(): void;
}

interface Running {
  worker: Worker;
  leases: number;
  leasesEver: number;
  isSilent?: boolean;
  /** Until a session is seen to have opened, the ticket that it had before. A launch that fails must not stay. */
  unproven: Map<string, Ticket | undefined>;
}

const yieldsTo = (launch: Launch, ticket: Ticket | undefined): boolean =>
  launch.use === "ifNew" && ticket !== undefined && !ticket.isOutdated && surprises(launch, ticket).length === 0;

export class Workers {
  /** Why sessions could not be taken up again. */
  readonly #unresumed = new Map<string, string>();
  readonly #options: WorkersOptions;
  readonly #tickets: Tickets;
  readonly #running = new Map<string, Running>();
  readonly #alive = new Set<Worker>();
  #deaths: { id: string; at: number }[] = [];
  #isStopping = false;

  constructor(options: WorkersOptions) {
    this.#options = options;
    this.#tickets = new Tickets(options.folders);
  }

  get count(): number {
    return this.#alive.size;
  }

  has(id: string): boolean {
    return this.#running.has(id);
  }

  /** Starts the session's process if need be. It stays at least until the lease is released. */
  async lease(id: string, folder: string, launch?: Launch): Promise<Lease> {
    if (launch && !yieldsTo(launch, this.#tickets.read(id))) await this.#makeWay(id, launch);
    const running = this.#running.get(id) ?? this.#start(id, folder, launch);
    running.leases++;
    running.leasesEver++;
    const release = (): void => {
      running.leases--;
      this.#review(running);
    };
    await running.worker.ready.catch((error) => {
      release();
      throw error;
    });
    return { socket: running.worker.socket, release, addFork: (fork) => this.#enlist(fork, running) };
  }

  /** Takes up what an earlier host left. */
  async resumeAll(): Promise<void> {
    const resumed = this.#tickets.ids().map(async (id) => {
      const ticket = this.#tickets.read(id);
      if (ticket?.isActive && this.#exists(id)) return this.#resume(id, ticket.folder);
      if (ticket) return;
      this.#tickets.forget(id);
      this.#note(id, "its stored environment cannot be read, as host.key has changed");
    });
    await Promise.all(resumed);
  }

  /** An environment is not kept long after its last use. */
  prune(isShared: (id: string) => boolean): void {
    for (const id of this.#tickets.ids()) {
      const ticket = this.#tickets.read(id);
      const isStale = ticket && !ticket.isActive && Date.now() - ticket.usedAtMs > TICKET_KEPT_MS && !isShared(id);
      if (!this.has(id) && (isStale || !this.#exists(id))) this.#tickets.forget(id);
    }
  }

  async sessions(): Promise<SessionInfo[]> {
    const asked = Array.from(new Set(this.#running.values()), async (running) => {
      const sessions = await running.worker.sessions();
      running.isSilent = sessions === undefined;
      return sessions ?? [];
    });
    return (await Promise.all(asked)).flat();
  }

  /** As of the last time that their sessions were asked for. */
  problems(): string[] {
    const silent = [...this.#running].filter(([, { isSilent }]) => isSilent);
    return [
      ...this.#unresumed.values(),
      ...silent.map(
        ([id, { worker }]) =>
          `Session ${id} is open, but its process, ${worker.pid}, does not answer. If that lasts, kill it: another takes its place, and nothing is lost.`,
      ),
    ];
  }

  /** Their tickets stay active, so the next host goes on with them. */
  async stop(): Promise<void> {
    this.#isStopping = true;
    await Promise.all(Array.from(this.#alive, (worker) => worker.stop()));
  }

  #exists(id: string): boolean {
    return activeAtOf(placeOf(this.#options.folders, id)) !== undefined;
  }

  /** An idle session moves to a new process, and its viewers reconnect. One at work keeps its own, and says so. */
  async #makeWay(id: string, launch: Launch): Promise<void> {
    await this.#retireIfUnused(this.#running.get(id));
    const known = this.#running.get(id);
    const differences = known ? surprises(launch, known.worker.ticket) : [];
    if (!known || differences.length === 0) return;
    const sessions = await known.worker.sessions();
    if (!sessions || sessions.some(({ status }) => status === "running"))
      throw new Failure(
        "inUse",
        `Session ${id} is at work in the background with other flags or variables (${oneLine(differences.join(" "), 200)}). Give the same, wait for its turn to end, or type into divisi attach ${id}.`,
      );
    for (const each of this.#dismiss(known)) this.#settleTicket(each, known);
    void known.worker.stop();
  }

  /** Those of the command that last ran it. Joining a session, or opening a link, must not lift them. */
  #restrictionsOf(id: string): string[] {
    const { folders } = this.#options;
    if (!this.#exists(id)) return [];
    return storedState(folders, id).setup?.restrictions ?? [];
  }

  #start(id: string, folder: string, launch: Launch | undefined): Running {
    const { folders, commandFor, env, onNotification, log } = this.#options;
    if (this.#isStopping) throw new Failure("inUse", "The background host is stopping. Try again in a moment.");
    if (this.count >= WORKERS_MAX)
      throw new Failure("inUse", `The background host has ${WORKERS_MAX} sessions open. Wait for some to finish.`);
    const stored = this.#tickets.read(id);
    const kept = !launch || yieldsTo(launch, stored) ? stored : undefined;
    const source = kept ?? launch ?? { env, args: [] };
    const isFresh = kept ? kept.isOutdated === true : launch?.use !== "continue";
    const inherited = isFresh && (!launch || launch.use === "ifNew") ? this.#restrictionsOf(id) : [];
    const worker = new Worker({
      command: commandFor(id, isFresh),
      ticket: { folder, env: source.env, args: [...inherited, ...source.args] },
      socket: socketPath(folders, crypto.randomUUID().slice(0, 8)),
      log: (text) => log(`${id}: ${text}`),
      onNotification: (notification) => {
        const { method, params } = notification;
        if (method === "session/statusChanged" || method === "session/closed") this.#prove(running, params.sessionId);
        if (method === "session/closed") this.#review(running);
        onNotification(notification);
      },
    });
    const running: Running = { worker, leases: 0, leasesEver: 0, unproven: new Map() };
    this.#alive.add(worker);
    void worker.exited.then(() => this.#onExit(running));
    this.#enlist(id, running);
    return running;
  }

  #enlist(id: string, running: Running): void {
    if (this.has(id)) return;
    running.unproven.set(id, this.#tickets.read(id));
    this.#running.set(id, running);
    this.#tickets.save(id, { ...running.worker.ticket, isActive: true });
  }

  #prove(running: Running, id: string): void {
    running.unproven.delete(id);
    this.#unresumed.delete(id);
  }

  /** Returns the sessions that were its. */
  #dismiss(running: Running): string[] {
    const ids = [...this.#running].flatMap(([id, each]) => (each === running ? id : []));
    for (const id of ids) this.#running.delete(id);
    return ids;
  }

  #settleTicket(id: string, { unproven, worker }: Running): void {
    const ticket = unproven.has(id) ? unproven.get(id) : { ...worker.ticket, isActive: false };
    if (ticket) this.#tickets.save(id, ticket);
    else this.#tickets.forget(id);
  }

  #review(running: Running): void {
    this.#retireIfUnused(running).catch((error) => this.#options.log(messageOf(error)));
  }

  /** The host decides, and not the process, so that none leaves just as a client is sent to it. */
  async #retireIfUnused(running: Running | undefined): Promise<void> {
    if (!running || running.leases > 0) return;
    const { leasesEver, worker } = running;
    const sessions = await worker.sessions();
    for (const { sessionId } of sessions ?? []) this.#prove(running, sessionId);
    if (sessions?.length !== 0 || running.leasesEver !== leasesEver || this.#isStopping) return;
    const ids = this.#dismiss(running);
    if (ids.length > 0) void worker.stop();
    for (const id of ids) this.#settleTicket(id, running);
  }

  async #onExit(running: Running): Promise<void> {
    const { worker } = running;
    this.#alive.delete(worker);
    const ids = this.#dismiss(running);
    if (this.#isStopping) return;
    const hadStarted = await worker.ready.then(Boolean, () => false);
    if (hadStarted) await Bun.sleep(RESTART_PAUSE_MS);
    for (const id of ids) {
      const at = Date.now();
      this.#deaths = [...this.#deaths.filter((each) => at - each.at < RESTARTS_FORGOTTEN_MS), { id, at }];
      if (!hadStarted) this.#settleTicket(id, running);
      else if (this.#deaths.filter((each) => each.id === id).length > RESTARTS_MAX)
        this.#note(id, `its process keeps dying. ${oneLine(worker.complaint, 300)}`);
      else if (this.#exists(id)) await this.#resume(id, worker.ticket.folder);
    }
  }

  /** Opening a session is what makes it carry on. */
  async #resume(sessionId: string, folder: string): Promise<void> {
    let lease: Lease | undefined;
    try {
      lease = await this.lease(sessionId, folder);
      const client = await this.#running.get(sessionId)?.worker.ready;
      await client?.command("session/resume", { sessionId, excludeItems: true });
      await client?.command("divisi/session/close", { sessionId });
    } catch (error) {
      if (!this.#isStopping) this.#note(sessionId, messageOf(error));
    } finally {
      lease?.release();
    }
  }

  #note(id: string, problem: string): void {
    const text = `Session ${id} was not resumed: ${problem}\nGo on with: divisi exec --detach --resume ${id}`;
    this.#unresumed.set(id, text);
    this.#options.log(text);
  }
}
