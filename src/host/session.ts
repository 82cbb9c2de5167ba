import { modePin, unread } from "../agent/briefing.ts";
import type { Services, ToolContext } from "../agent/effect.ts";
import { EXTENSION_TOOLS, hasUse } from "../agent/extensions.ts";
import { profileFor } from "../agent/profile.ts";
import { expandPrompt } from "../agent/skills.ts";
import { Failure } from "../base/errors.ts";
import { prepareCheckpoint } from "../log/checkpoint.ts";
import { callsAwaitingApproval } from "../log/fold/access.ts";
import { type LogPlace, logPath } from "../log/record.ts";
import type { Draft, Event, Payload } from "../log/schema.ts";
import { type Call, DIVISI, hasUnmergedWork, isActive, keepsNothing, LEAD, type State } from "../log/state.ts";
import type { LogWriter } from "../log/writer.ts";
import { Gate, type Guard } from "../policy/gate.ts";
import { type Connections, McpAccess } from "../policy/mcp-access.ts";
import type { ApprovalMode } from "../protocol/view.ts";
import type { Hook } from "../settings/hooks.ts";
import { requireMode } from "../settings/policy.ts";
import { answerNote } from "../team/answers.ts";
import { rolesPin } from "../team/personas.ts";
import { RULES } from "../team/schedule.ts";
import { requireChild } from "../team/tools.ts";
import type { Tool } from "../tools/tool.ts";
import { Engine, type Observer } from "./engine.ts";
import { SessionHooks } from "./session-hooks.ts";
import { toolsOf } from "./toolset.ts";

const CHECKPOINT_EVERY_EVENTS = 2000;
/** A shorter log is folded, and so verified, whole each time. */
const CHECKPOINT_EVENTS_MIN = 200;

export type Setup = Omit<Draft<"session.opened">, "agent" | "type" | "rules">;

export interface SessionParts {
  place: LogPlace;
  checkpointPath: string;
  /** The fold of all that `log` holds so far. */
  state: State;
  log: LogWriter;
  services: Omit<Services, "tools" | "gate" | "mcp" | "hooks">;
  hooks?: readonly Hook[];
  guard: Guard;
  connections?: Connections;
  setup: Setup;
  /** Sees each event once it is durable. */
  onEvent(event: Event): void;
  onAppend?: Observer["onAppend"];
}

/** Whether `resume` has anything to do. A child that the user has sent a message counts. */
export function isUnfinished({ turn, lead, children }: Readonly<State>): boolean {
  if (!turn || (turn.status === "ended" && lead.halt?.reason === "crash-loop")) return false;
  return turn.outcome !== "completed" || children.some(isActive);
}

function hasUnrepeatableWork(state: Readonly<State>): boolean {
  const { lead, children, shell, rewind, merge } = state;
  const unapproved = callsAwaitingApproval(state).map(({ call }) => call);
  const isRunning = (call: Call): boolean =>
    call.started !== undefined && !call.result && call.kind !== "control" && !unapproved.includes(call);
  return (
    !!(shell || rewind || merge?.validated) ||
    [lead, ...children].some(({ calls }) => calls.some(isRunning)) ||
    children.some(({ status, command, ran }) => status === "running" && command && !ran)
  );
}

/** An open session, and the commands that a person can give it. Each resolves when its work is over and durable. */
export class Session {
  readonly place: LogPlace;
  readonly services: Services;
  readonly #parts: SessionParts;
  readonly #engine: Engine;
  readonly #hooks: SessionHooks | undefined;
  readonly #ownTools: Services["tools"];
  readonly #lent = new Map<string, readonly Tool<ToolContext>[]>();
  #checkpointSeq: number;
  #isInterrupted = false;
  #waits = new AbortController();

  constructor(parts: SessionParts) {
    this.place = parts.place;
    const { state, services, guard, connections } = parts;
    const post = (draft: Draft): { seq: number; durable: Promise<void> } => ({
      seq: state.seq + 1,
      durable: this.post(draft),
    });
    const gate = new Gate(
      services.session,
      guard,
      { state, post },
      {
        canAsk: () => services.canAsk?.("approvals") ?? false,
        warn: (agent, text) => services.onProgress(agent, { type: "warning", text }),
      },
    );
    const around = { gate, state, now: services.clock.now, post: (draft: Draft) => this.#engine.submit(draft) };
    this.#ownTools = toolsOf({ ...parts.setup, atlas: !!services.atlas });
    this.#hooks = parts.hooks?.length
      ? new SessionHooks(parts.hooks, logPath(parts.place), (draft) => this.post(draft))
      : undefined;
    this.services = {
      ...services,
      hooks: this.#hooks,
      tools: { lead: this.#leadTools(), child: [...this.#ownTools.child, ...EXTENSION_TOOLS.child] },
      briefing: rolesPin,
      gate,
      mcp: connections && new McpAccess(connections, around),
    };
    this.#parts = parts;
    this.#checkpointSeq = parts.state.seq;
    this.#engine = new Engine(parts.state, parts.log, this.services, {
      onAppend: parts.onAppend,
      onDurable: (events) => {
        for (const event of events) {
          parts.onEvent(event);
          this.#hooks?.onEvent({ state, services: this.services }, event);
        }
        if (this.state.seq - this.#checkpointSeq >= CHECKPOINT_EVERY_EVENTS) this.#checkpoint(false).catch(() => {});
      },
    });
    this.#engine.submit({ agent: LEAD, type: "session.opened", ...parts.setup, rules: RULES });
  }

  get connections(): Connections | undefined {
    return this.#parts.connections;
  }

  get state(): Readonly<State> {
    return this.#engine.state;
  }

  /** Gives the lead more tools, in place of those that `lender` gave before. It is offered them from its next turn. */
  lend(lender: string, tools: readonly Tool<ToolContext>[]): void {
    this.#lent.set(lender, tools);
    this.services.tools.lead = this.#leadTools();
  }

  #leadTools(): Tool<ToolContext>[] {
    return [this.#ownTools.lead, EXTENSION_TOOLS.lead, ...this.#lent.values()].flat();
  }

  /** `expects` is a JSON Schema for the answer. */
  prompt(
    prompt: string,
    options: Pick<Payload<"turn.started">, "id" | "images" | "expects" | "display" | "by"> = {},
  ): Promise<void> {
    const { id, images, expects, display, by } = options;
    const note = [expandPrompt(this, prompt), expects && answerNote(expects)].filter(Boolean).join("\n\n");
    return this.#startTurn({ id, prompt, images, expects, display, by, note: note || undefined });
  }

  /** Whether a peer's message waits, and a turn for it would cut across nothing of the user's. */
  get isWakeable(): boolean {
    const { lead, planMode, setup, queuedTurns } = this.state;
    const isPlanning = planMode && !setup?.readOnly;
    const hasStopped = this.state.turn !== undefined && this.state.turn.outcome !== "completed";
    return lead.inbox.some(({ wakes }) => wakes) && !hasStopped && !isPlanning && queuedTurns.length === 0;
  }

  wake(id: string): Promise<void> {
    return this.#startTurn({ id, prompt: "A message from a peer", woken: true });
  }

  /** A turn in which the lead's model has no part. `orders` say what is to be done. */
  runJob(turn: Required<Pick<Payload<"turn.started">, "id" | "prompt" | "job">>, orders: Draft[]): Promise<void> {
    return this.#startTurn(turn, orders);
  }

  /** Finishes a turn that crashed, failed or was interrupted. A completed one is left as it is. */
  async resume(id?: string, orders: Draft[] = []): Promise<void> {
    this.#isInterrupted = false;
    await this.#engine.settled();
    const { turn } = this.state;
    if (!turn) throw new Failure("usage", "This session has no turn to finish. Give a prompt.");
    if (!isUnfinished(this.state)) return;
    this.#configure();
    await this.#runTurn(...orders, { agent: LEAD, type: "turn.resumed", id });
  }

  /** Aborts at the next interruption. It is for waits that no effect owns, as for a model to load. */
  get signal(): AbortSignal {
    return this.#waits.signal;
  }

  /** Stops every agent and saves their work. The command in progress then resolves. */
  interrupt(): void {
    this.#isInterrupted = true;
    this.#waits.abort(new Failure("failed", "Interrupted before the model was ready, so nothing has changed."));
    this.#waits = new AbortController();
    if (this.state.turn?.status !== "crashed") this.#halt("interrupted");
  }

  /** It logs nothing more, as after a full disk, and must be opened again. */
  get hasStopped(): boolean {
    return this.#engine.hasStopped;
  }

  /** Leaves the turn as a crash would, for the next process to finish. Commands have until `cutoff` to end. */
  async suspend(cutoff: Promise<unknown>): Promise<void> {
    const drain = async (): Promise<void> => {
      // The next process would take a stop that the user asked for to be a crash.
      await this.until(() => this.state.turn?.status !== "halting");
      await this.post({ agent: LEAD, type: "session.suspended" });
      await this.until(() => !hasUnrepeatableWork(this.state));
    };
    await Promise.race([cutoff, drain().catch(() => {})]);
    if (!this.state.suspended) this.#engine.submit({ agent: LEAD, type: "session.suspended" });
    this.#engine.stop(new Failure("failed", "The session has moved to another process."));
  }

  /** Sends children's work through the merge queue, without the lead. */
  async merge(names: string[], force?: boolean): Promise<void> {
    for (const name of names) requireChild(this.state, name);
    await this.quiesce();
    await this.apply({ agent: LEAD, type: "merge.queued", names, force: force || undefined });
    const outcomes = this.state.children.filter(({ name, merge }) => names.includes(name) && merge?.landed);
    if (outcomes.length > 0)
      await this.tellLead(`The user merged the work of: ${outcomes.map(({ name }) => name).join(", ")}.`);
  }

  async compact(focus: string): Promise<void> {
    await this.quiesce();
    if (this.state.lead.messages.length < 2) throw new Failure("usage", "The conversation is too short to compact.");
    this.#configure();
    await this.apply({ agent: LEAD, type: "compaction.asked", focus });
  }

  /** The lead reads this with its next request. */
  tellLead(text: string): Promise<void> {
    return this.apply({ agent: LEAD, type: "message", from: DIVISI, text });
  }

  /** Takes effect at once, for every agent. Those at work hear of it with their next request. */
  setPlanMode(plan: boolean): Promise<void> {
    if (!plan && this.state.setup?.readOnly)
      throw new Failure(
        "usage",
        "This session is a side chat, or its host was started with --disable-write, so it stays read-only.",
      );
    this.#engine.submit({ agent: LEAD, type: "mode.changed", plan });
    const { lead, children, turn } = this.state;
    for (const agent of turn?.status === "running"
      ? [lead, ...children.filter(({ status }) => status === "running")]
      : []) {
      const news = unread(modePin(this.state, agent.pins), agent.pins);
      if (news) this.#engine.submit({ agent: agent.name, type: "message", from: DIVISI, ...news });
    }
    return this.#engine.durable();
  }

  async setApprovalMode(approvalMode: ApprovalMode): Promise<void> {
    const { gate } = this.services;
    requireMode((await gate.guard.policy()).enforce, approvalMode);
    await gate.record({
      agent: LEAD,
      kind: "session",
      subject: `approval mode ${approvalMode}`,
      decision: "allow",
      rule: "the user chose it",
    });
    await this.post({ agent: LEAD, type: "mode.changed", plan: this.state.planMode, approvalMode });
    await gate.approvals.review();
  }

  /** For a change of model, between turns. */
  async reopen(setup: Setup): Promise<void> {
    await this.quiesce();
    await this.apply({
      agent: LEAD,
      type: "session.opened",
      ...setup,
      approvalMode: this.state.approvalMode,
      skipChecks: this.state.skipChecks,
      rules: RULES,
    });
    this.#configure();
    await this.#engine.durable();
  }

  /** Logs one event, even in the middle of a turn, and resolves once it is durable. */
  post(draft: Draft): Promise<void> {
    this.#engine.submit(draft);
    return this.#engine.durable();
  }

  durable(): Promise<void> {
    return this.#engine.durable();
  }

  async until(condition: () => boolean): Promise<void> {
    while (!condition()) await this.#engine.changed().then(() => this.#engine.durable());
  }

  /** Logs one event and waits for all that follows from it. */
  apply(draft: Draft, earlier?: State): Promise<void> {
    this.#engine.submit(draft, earlier);
    return this.#engine.settled();
  }

  /** Closes a crashed turn without carrying it on: calls get their results, and children's work its branches. */
  async quiesce(): Promise<void> {
    await this.#engine.settled();
    if (this.state.turn?.status === "crashed") this.#halt("crashed");
    await this.#engine.settled();
  }

  /** For a client that cannot carry on what an earlier process left: its crashed turn fails, and its queue is dropped. */
  async endLeftovers(): Promise<void> {
    await this.quiesce();
    for (const { id } of this.state.queuedTurns) await this.post({ agent: LEAD, type: "turn.unqueued", id });
  }

  async close(): Promise<void> {
    await this.#hooks?.close({ state: this.state, services: this.services });
    const isIntact = await this.#engine.settled().then(
      () => true,
      () => false,
    );
    const { lead, children, turn } = this.state;
    const holders = children
      .filter((child) => !isIntact || isActive(child) || child.uncovered.length > 0)
      .map(({ name }) => name);
    if (!isIntact || turn?.status !== "ended" || lead.uncovered.length > 0) holders.push(LEAD);
    await this.#parts.connections?.client.close();
    await this.services.workspaces.close(holders);
    await this.#parts.guard.trail.close();
    if (isIntact && this.state.seq >= CHECKPOINT_EVENTS_MIN) await this.#checkpoint(true);
  }

  async #startTurn(turn: Payload<"turn.started">, orders: Draft[] = []): Promise<void> {
    this.#isInterrupted = false;
    if (this.state.turn || this.state.rewind || this.state.shell) await this.quiesce();
    this.#configure();
    await this.#runTurn({ agent: LEAD, type: "turn.started", ...turn }, ...orders);
  }

  async #runTurn(...drafts: Draft[]): Promise<void> {
    for (const draft of drafts) this.#engine.submit(draft);
    if (this.#isInterrupted) this.#halt("interrupted");
    await this.#engine.settled();
    // Nothing is under way while the lead waits, idle, for a child that the user has paused.
    while (this.state.children.some(({ paused }) => paused))
      await this.#engine.changed().then(() => this.#engine.settled());
    if (this.state.turn?.status !== "ended") throw new Error("the turn stalled with nothing left to do");
  }

  #halt(reason: "interrupted" | "crashed"): void {
    this.#engine.submit({ agent: LEAD, type: "agent.halted", reason, text: "" });
  }

  #configure(): void {
    const model = this.services.model();
    const hasChildren = this.state.children.some(
      (child) => !child.duty && !keepsNothing(child) && (isActive(child) || hasUnmergedWork(child)),
    );
    for (const role of ["lead", "child"] as const) {
      const available = this.services.tools[role].map(({ spec }) => spec).filter((spec) => hasUse(this.services, spec));
      const { system, tools } = profileFor(role, available, model.traits, role === "lead" && hasChildren);
      const spare = role === "child" ? available.filter(({ name }) => !tools.some((each) => each.name === name)) : [];
      const wanted = {
        model: model.name,
        system,
        tools,
        spare: spare.length > 0 ? spare : undefined,
      };
      const { hash: _hash, chars: _chars, ...logged } = this.state.roles[role] ?? {};
      if (JSON.stringify(logged) !== JSON.stringify(wanted))
        this.#engine.submit({ agent: LEAD, type: "role.configured", role, ...wanted });
    }
  }

  async #checkpoint(closing: boolean): Promise<void> {
    const { log, checkpointPath } = this.#parts;
    this.#checkpointSeq = this.state.seq;
    const save = prepareCheckpoint(
      this.place,
      checkpointPath,
      { state: this.#engine.state, position: log.end },
      closing,
    );
    await log.flush();
    save();
  }
}
