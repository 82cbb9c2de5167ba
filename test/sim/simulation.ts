/** One seeded run of the real session, loop, scheduler, merge queue and log, through a series of dying processes. */
// These are loaded on first use, which would look like a stall.
import "../../src/atlas/overlap.ts";
import { compileSchema } from "../../src/base/json-schema.ts";
import "../../src/checks/failures.ts";
import "../../src/checks/narrow.ts";
import "../../src/checks/weakening.ts";
import "../../src/team/json-reply.ts";
import "../../src/team/workflow/plan.ts";
import "../../src/policy/judge-command.ts";
import { Failure, isDiskFull } from "../../src/base/errors.ts";
import { FIXED_LIMITS } from "../../src/cli/session/configure.ts";
import { replay } from "../../src/host/replay.ts";
import { planRewind, rewind } from "../../src/host/rewind.ts";
import { Session } from "../../src/host/session.ts";
import { readTimeline } from "../../src/host/timeline.ts";
import { loadState } from "../../src/log/checkpoint.ts";
import { History } from "../../src/log/history.ts";
import { readHeader } from "../../src/log/reader.ts";
import { type LogPlace, logPath } from "../../src/log/record.ts";
import type { Event } from "../../src/log/schema.ts";
import { hasUnmergedWork, isActive, newState, type State } from "../../src/log/state.ts";
import { LogWriter } from "../../src/log/writer.ts";
import { Chance } from "./chance.ts";
import { SimulatedDisk } from "./disk.ts";
import { checkJobEvent, orderJob } from "./jobs.ts";
import { Machine, Process } from "./machine.ts";
import { SimulatedModel } from "./model.ts";
import { meddle } from "./person.ts";
import { CHECK, SimulatedWorkspaces, USERS_FILE } from "./workspaces.ts";

await compileSchema("{}");

const CHECKPOINT = "/cache/checkpoint";
const STEPS_MAX = 20_000;

const plain = (value: unknown) => JSON.parse(JSON.stringify(value));

export class Simulation {
  readonly machine: Machine;
  readonly disk: SimulatedDisk;
  readonly place: LogPlace;
  readonly #workspaces: SimulatedWorkspaces;
  readonly #model: SimulatedModel;
  readonly #setup;
  readonly #asked = new Map<number, string>();
  /** The events that a process has called durable, by sequence number. */
  readonly #announced = new Map<number, string>();
  /** Once records have been destroyed, all that is asked is that the session still runs to its end. */
  #isDamaged = false;

  constructor(seed: number) {
    const chance = new Chance(seed);
    this.machine = new Machine(chance);
    this.disk = new SimulatedDisk(this.machine);
    this.place = { disk: this.disk, folder: "/sessions/simulated" };
    this.#workspaces = new SimulatedWorkspaces(this.machine);
    this.#model = new SimulatedModel(this.machine);
    const { contextTokens } = this.#model;
    const limits = {
      ...FIXED_LIMITS,
      contextTokens,
      compactAtTokens: contextTokens * 0.8,
      agents: 1 + chance.below(3),
      leadSteps: 200,
      childSteps: 5,
      restingChildren: chance.pick([1, 32]),
      budgets: chance.happens(0.2) ? { session: { steps: 30 }, child: { tokens: 20_000 } } : undefined,
    };
    this.#setup = {
      app: "0",
      folder: "/simulated",
      limits,
      checks: [CHECK],
      sandbox: true,
      worktree: chance.happens(0.2),
      approvalMode: chance.pick(["onRequest", "onRequest", "promptUnmatched"] as const),
    };
  }

  /** Returns the invariants that were broken. */
  async run(): Promise<string[]> {
    const { machine } = this;
    if (this.#setup.approvalMode === "promptUnmatched") this.#workspaces.approved = new Set();
    const mayDamage = machine.chance.happens(0.1);
    for (let processes = 2 + machine.chance.below(8); processes > 0; processes--) {
      await this.#runProcess((session) => this.#command(session));
      if (mayDamage && machine.chance.happens(0.3)) this.#destroyRecords();
    }
    machine.isCalm = true;
    await this.#runProcess((session) => (session.state.turn ? session.resume() : this.#prompt(session)));
    if (this.#isDamaged) return machine.violations.filter((each) => /^crashed|paired|stalled/.test(each));
    this.#checkLog();
    return machine.violations;
  }

  #prompt(session: Session): Promise<void> {
    this.#model.budget = 2 + this.machine.chance.below(8);
    return session.prompt(`prompt ${this.machine.now}`);
  }

  async #command(session: Session): Promise<void> {
    const { chance } = this.machine;
    const { turn, children } = session.state;
    if (chance.happens(turn?.outcome === "completed" || !turn ? 0.45 : 0.1))
      return orderJob(this.machine, session, () => this.#prompt(session));
    if (!turn) return this.#prompt(session);
    if (turn.outcome !== "completed" && chance.happens(0.7)) return session.resume();
    const roll = chance.next();
    if (roll < 0.15 && children.length > 0) return session.merge([chance.pick(children).name], chance.happens(0.3));
    if (roll < 0.25) return session.compact("focus");
    return roll < 0.45 ? this.#rewind(session) : this.#prompt(session);
  }

  async #rewind(session: Session): Promise<void> {
    const { chance } = this.machine;
    const point = chance.pick(readTimeline(this.place).points);
    const scope = chance.pick([
      { conversation: true, files: true },
      { conversation: true, files: false },
      { conversation: false, files: true },
    ]);
    const plan = await planRewind(session, String(point?.seq), scope);
    if (plan.files) this.#workspaces.uncheckedTargets.add(plan.files.to);
    // A hand edit may go only if the plan says so.
    if (plan.changes.some(({ path }) => path === USERS_FILE)) this.#workspaces.usersLatestEdit = "";
    await rewind(session, plan);
  }

  #open(): Session {
    const { machine, place } = this;
    let stored: ReturnType<typeof loadState> | undefined;
    if (this.#hasHeader()) stored = loadState(place, CHECKPOINT);
    else this.disk.files.clear();
    const header = {
      type: "session",
      version: 1,
      id: "simulated",
      time: machine.now,
      folder: "/simulated",
      project: "p",
    } as const;
    const state = stored?.state ?? newState();
    return new Session({
      place,
      checkpointPath: CHECKPOINT,
      state,
      log: stored ? new LogWriter(place, stored.position) : LogWriter.create(place, header),
      setup: this.#setup,
      onEvent: (event) => this.#onDurable(event, state),
      onAppend: (event, before) => {
        checkJobEvent(machine, event, before);
        if (event.type === "merge.validated" && (before.skipChecks || before.merge?.entries[0]?.force))
          this.#workspaces.uncheckedTargets.add(event.to);
        return () => {};
      },
      guard: {
        root: "/simulated",
        home: "/nowhere",
        policy: async () => ({ rules: [], grants: [], enforce: {} }),
        trail: { record: async () => {}, blockage: async () => undefined, close: async () => {} },
        secrets: () => ({}),
        remember: async () => {},
      },
      services: {
        session: "simulated",
        clock: { now: () => machine.now++, sleep: () => machine.step() },
        model: () => this.#model,
        workspaces: this.#workspaces,
        ripgrep: async () => "",
        checkTimeoutMs: 1000,
        shelves: { root: "/simulated", config: "/nowhere", isTrusted: true },
        canAsk: () => true,
        onProgress: () => {},
      },
    });
  }

  #hasHeader(): boolean {
    try {
      return readHeader(this.place).intact;
    } catch {
      return false;
    }
  }

  #onDurable(event: Event, state: State): void {
    const { machine } = this;
    const { latest, paidFor } = this.#model;
    this.#announced.set(event.seq, JSON.stringify(event));
    const { reason, status, outcome } = event as Record<string, unknown>;
    machine.count([event.type, reason ?? status ?? outcome].filter(Boolean).join(" "));
    if (event.type === "merge.started" && event.with) machine.count("merge of several");
    if (event.type === "approval.requested" && event.subject.kind === "shell")
      this.#asked.set(event.seq, event.subject.command);
    if (event.type === "approval.resolved" && event.choice === "once")
      this.#workspaces.approved?.add(this.#asked.get(event.asked) ?? "");
    if (event.type === "model.replied") paidFor.set(event.agent, latest.get(event.agent) ?? "");
    const working = state.children.filter(
      ({ status, reviewer }) => !reviewer && ["preparing", "running"].includes(status),
    );
    machine.require(working.length <= this.#setup.limits.agents, "too many children ran at once");
  }

  /** Requests may stop extending one another only at these events. They count once they are in the log. */
  #forgetRequests(): void {
    const { latest, paidFor } = this.#model;
    const log = this.disk.read(logPath(this.place), this.#scannedBytes)?.toString() ?? "";
    for (const [, agent, type] of log.matchAll(
      /"agent":"([\w-]+)","type":"(context\.pruned|compaction\.ended|child\.retired|rewind\.started)"/g,
    )) {
      for (const map of [latest, paidFor]) type === "rewind.started" ? map.clear() : map.delete(agent!);
    }
    this.#scannedBytes += Buffer.byteLength(log);
  }

  #scannedBytes = 0;

  async #runProcess(command: (session: Session) => Promise<void>): Promise<void> {
    const { machine } = this;
    const process = new Process();
    machine.process = process;
    const session = this.#open();
    let ending: "done" | "stopped" | undefined;
    const work = async () => {
      try {
        await command(session);
        return "done" as const;
      } catch (error) {
        machine.require(error instanceof Failure || isDiskFull(error), `crashed: ${(error as Error).stack}`);
        return "stopped" as const;
      } finally {
        await session.close();
      }
    };
    work().then((result) => {
      ending = result;
    });
    for (let steps = 0; ; steps++) {
      await new Promise(setImmediate);
      this.#forgetRequests();
      if (ending) break;
      if (machine.strikes("crash")) return this.#crash();
      if (steps <= STEPS_MAX && meddle(machine, session, process.parked.length === 0)) continue;
      if (process.parked.length === 0 || steps > STEPS_MAX) return machine.require(false, "stalled");
      if (machine.strikes("interrupt")) session.interrupt();
      else process.parked.splice(machine.chance.below(process.parked.length), 1)[0]?.();
    }
    if (ending === "done" && !this.#isDamaged) this.#checkAtRest(session.state);
    this.#workspaces.editByHand();
  }

  #crash(): void {
    const { chance } = this.machine;
    if (this.#workspaces.halfApplied) this.machine.count("crash in the middle of a merge");
    if (chance.happens(0.5)) this.disk.cutPower();
    this.#scannedBytes = Math.min(this.#scannedBytes, this.disk.stat(logPath(this.place))?.size ?? 0);
    // Someone tidies a child's worktree away.
    const owners = [...this.#workspaces.worktrees.keys()].filter((owner) => owner !== "lead");
    if (chance.happens(0.1)) this.#workspaces.worktrees.delete(chance.pick(owners));
    this.#workspaces.editByHand();
  }

  #destroyRecords(): void {
    const bytes = this.disk.read(logPath(this.place));
    if (!bytes || bytes.length < 1000) return;
    const start = 300 + this.machine.chance.below(bytes.length - 300);
    bytes.fill(0, start, Math.min(bytes.length, start + this.machine.chance.below(1500)));
    this.disk.files.delete(CHECKPOINT);
    this.#isDamaged = true;
    this.machine.count("destroyed records");
  }

  #checkAtRest(state: Readonly<State>): void {
    const { machine } = this;
    const { halfApplied, branches, usersFolder, usersLatestEdit } = this.#workspaces;
    machine.require(!halfApplied, "the workspace was left half merged");
    machine.require(!usersLatestEdit || usersFolder[USERS_FILE] === usersLatestEdit, "the user's edit was lost");
    machine.require(!state.children.some(isActive) || state.turn?.status !== "ended", "a child outlived its turn");
    for (const child of state.children.filter(hasUnmergedWork)) {
      machine.require(branches.get(`simulated/${child.spawned}`) === child.tree, "unmerged work is not on its branch");
    }
    machine.require(
      Bun.deepEquals(plain(state), plain(new History(this.place).upTo())),
      "the state is not the fold of the log",
    );
    machine.require(
      Bun.deepEquals(plain(state), plain(loadState(this.place, CHECKPOINT).state)),
      "the checkpoint disagrees with the log",
    );
  }

  #checkLog(): void {
    const { machine } = this;
    const events = [...new History(this.place)];
    const logged = new Map(events.map((event) => [event.seq, JSON.stringify(event)]));
    machine.require(
      [...this.#announced].every(([seq, event]) => logged.get(seq) === event),
      "a durable event was lost",
    );
    const causes = events.flatMap((event) => ("cause" in event && event.cause ? [event.cause] : []));
    const wasRewound = events.some(({ type }) => type === "rewind.started");
    machine.require(wasRewound || new Set(causes).size === causes.length, "a control tool acted twice");
    const requests = events.filter(({ type }) => type === "model.requested").length;
    machine.require(requests <= (this.#setup.limits.budgets?.session.steps ?? requests), "the budget was passed");
    const { difference } = replay(this.place);
    machine.require(!difference, `replay differs: ${JSON.stringify(difference)}`);
  }
}
