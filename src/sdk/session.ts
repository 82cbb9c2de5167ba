/** One open session: the caller's methods, and the turns that its notifications go to. */

import { Feed } from "../protocol/feed.ts";
import type { Equipment, Opened } from "../protocol/methods.ts";
import type { Notification } from "../protocol/notifications.ts";
import type { ApprovalMode, Child, ChildStatus, ForkOptions, Handlers, RewindPoint, Session, Turn } from "./api.ts";
import type { Connection } from "./connection.ts";
import { Dialogs } from "./dialogs.ts";
import { DivisiError } from "./error.ts";
import { continuation, promptJob, workflowJob } from "./jobs.ts";
import { describeTools, ToolRunner } from "./tools.ts";
import { FollowedTurn, type Job, type Scope } from "./turn.ts";

const WARNINGS_MAX = 20;

/** Sends a command that opens a session, and attaches `handlers` to it. */
export type Opener = (
  handlers: Handlers,
  request: (equipment: Equipment) => Promise<Pick<Opened, "session">>,
  approvalMode?: ApprovalMode,
) => Promise<Session>;

interface Owner {
  connection: Connection;
  open: Opener;
  forget(): void;
}

export function equipmentOf({ tools, onApproval, onQuestion }: Handlers): Equipment {
  return {
    // An empty list would take away the tools that another client has lent to the session.
    divisiTools: tools && describeTools(tools),
    divisiAnswers: { approvals: !!onApproval, questions: !!onQuestion },
  };
}

export class OpenSession {
  readonly api: Session;
  readonly tools: ToolRunner;
  readonly dialogs: Dialogs;
  readonly #owner: Owner;
  readonly #id: string;
  readonly #feed: Feed;
  readonly #turns = new Set<FollowedTurn<unknown>>();
  /** Those that came between turns, for the next one. */
  #warnings: Notification[] = [];
  #lastBegun = Promise.resolve();
  #ending: DivisiError | undefined;
  #closing: Promise<void> | undefined;

  constructor(id: string, handlers: Handlers, owner: Owner) {
    this.#id = id;
    this.#owner = owner;
    const scope = this.#scope();
    this.tools = new ToolRunner(handlers.tools ?? {});
    this.dialogs = new Dialogs(scope, handlers, (turnId, error) => {
      const turn = [...this.#turns].find(({ id }) => id === turnId);
      turn?.stop(error);
      return turn !== undefined;
    });
    this.#feed = new Feed(scope, {
      deliver: (notification) => this.#deliver(notification),
      fail: (error) => this.#failTurns(error),
    });
    this.api = {
      id,
      run: (prompt, { schema, signal } = {}) => this.#follow(promptJob(prompt, schema), signal),
      runWorkflow: (workflow, { inputs, signal } = {}) => this.#follow(workflowJob(workflow, inputs), signal),
      continue: ({ signal } = {}) => this.#follow(continuation, signal),
      children: () => this.#children(),
      child: (name) => this.#child(name),
      fork: (options) => this.#fork({ ...handlers, ...options }),
      rewindPoints: () => this.#rewindPoints(),
      rewind: (point, { only } = {}) => this.#rewind(point, only),
      close: () => this.#close(),
      [Symbol.asyncDispose]: () => this.#close(),
    };
  }

  receive(notification: Notification): void {
    const { method, params } = notification;
    if (method === "divisi/tool/cancelled") this.tools.cancel(params.callId);
    else if (method === "approval/resolved") this.dialogs.settle("approval", params.approvalId);
    else if (method === "userInput/settled") this.dialogs.settle("question", params.userInputId);
    else if (method === "session/closed") this.end(this.#closed());
    else this.#feed.push(notification);
  }

  /** Nothing more will come from the host. */
  end(reason: DivisiError): void {
    if (this.#ending) return;
    this.#ending = reason;
    this.#owner.forget();
    this.#failTurns(reason);
    this.tools.cancelAll();
    this.dialogs.settleAll();
  }

  /** Throws once the session is closed, as its id may have been resumed since, with other handlers. */
  #scope(): Scope {
    if (this.#ending) throw this.#ending;
    return { connection: this.#owner.connection, sessionId: this.#id };
  }

  #closed(): DivisiError {
    return new DivisiError("closed", `Session ${this.#id} was closed. Resume it to go on.`);
  }

  #failTurns(error: unknown): void {
    for (const turn of this.#turns) turn.fail(error);
  }

  #deliver(notification: Notification): void {
    if (notification.method === "turn/completed") this.dialogs.settleTurn(notification.params.turnId);
    if (notification.method === "divisi/warning" && ![...this.#turns].some(({ isRunning }) => isRunning))
      this.#warnings = [...this.#warnings, notification].slice(-WARNINGS_MAX);
    for (const turn of this.#turns) {
      turn.receive(notification);
      if (turn.isRunning) for (const warning of this.#warnings.splice(0)) turn.receive(warning);
    }
  }

  #follow<Output>(job: Job<Output>, signal: AbortSignal | undefined): Turn<Output> {
    const turn = new FollowedTurn({ connection: this.#owner.connection, sessionId: this.#id }, job);
    this.#turns.add(turn);
    void turn.settled.then(() => this.#turns.delete(turn));
    if (this.#ending) turn.fail(this.#ending);
    else this.#lastBegun = turn.begin(signal, this.#lastBegun);
    return turn.api;
  }

  async #children(): Promise<ChildStatus[]> {
    const { connection, sessionId } = this.#scope();
    const { members } = await connection.query("divisi/team", { sessionId });
    return members.slice(1).map(({ name, task, active, state, files }) => ({ name, task, active, state, files }));
  }

  #child(subagentId: string): Child {
    const direct = async (verb: "sendMessage" | "interrupt" | "stop", body?: string): Promise<void> => {
      const { connection, sessionId } = this.#scope();
      await connection.command(`subagent/${verb}`, { sessionId, subagentId, body });
    };
    return {
      send: (text) => direct("sendMessage", text),
      pause: () => direct("interrupt"),
      stop: () => direct("stop"),
    };
  }

  async #fork({ afterTurn: lastTurnId, approvalMode, ...handlers }: ForkOptions): Promise<Session> {
    const { connection, sessionId } = this.#scope();
    const cutPoint = lastTurnId === undefined ? undefined : { lastTurnId };
    // By itself the host passes on only a strict mode.
    const mode = approvalMode ?? (await connection.query("divisi/team", { sessionId })).approvalMode;
    return this.#owner.open(
      handlers,
      (equipment) => connection.command("session/fork", { ...equipment, sessionId, cutPoint, excludeItems: true }),
      mode,
    );
  }

  async #rewindPoints(): Promise<RewindPoint[]> {
    const { connection, sessionId } = this.#scope();
    const { points } = await connection.command("divisi/rewind/points", { sessionId });
    return points.map(({ id, timeMs, label, prompt, files }) => ({ id, time: new Date(timeMs), label, prompt, files }));
  }

  async #rewind(point: string, only: string | undefined): Promise<{ changed: string[] }> {
    const { connection, sessionId } = this.#scope();
    // A misspelt word must not take back the files of someone who wanted them kept.
    if (only !== undefined && only !== "conversation" && only !== "files")
      throw new DivisiError("usage", `only is "${only}". It must be "conversation" or "files".`);
    const wanted = { conversation: only !== "files", files: only !== "conversation" };
    const { changed } = await connection.command("divisi/rewind", { sessionId, point, ...wanted });
    return { changed };
  }

  async #close(): Promise<void> {
    if (!this.#ending) {
      const { connection, sessionId } = this.#scope();
      this.#failTurns(this.#closed());
      this.#closing ??= connection
        .command("divisi/session/close", { sessionId })
        .then(
          () => {},
          (error: DivisiError) => {
            // Without its host a session is closed already, and an error here would hide the one that said so.
            if (error.code !== "closed" && error.code !== "hostUnavailable") throw error;
          },
        )
        .finally(() => this.end(this.#closed()));
    }
    await this.#closing;
  }
}
