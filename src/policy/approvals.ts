/** Questions of permission that are waiting for a person. */
import type { ApprovalChoice, Draft, Event, Person } from "../log/schema.ts";
import type { State } from "../log/state.ts";
import type { Rule } from "../settings/access-schema.ts";

export type Question = Omit<Draft<"approval.requested">, "type">;

/** `policy` is a question that another answer has settled. */
export type Answer = { choice: ApprovalChoice | "withdrawn" | "policy"; feedback?: string; by?: Person };

export interface Desk {
  state: Readonly<State>;
  /** Logs an event at once, with the number that it got, and says when that is durable. */
  post(draft: Draft): { seq: Event["seq"]; durable: Promise<void> };
  /** Keeps rules for the project. */
  remember(rules: Rule[]): Promise<void>;
}

interface Waiting {
  question: Question;
  isStillNeeded(): Promise<boolean>;
  answer: PromiseWithResolvers<Answer>;
}

const SETTLED_IDS_MAX = 1000;

export class Approvals {
  readonly #desk: Desk;
  readonly #waiting = new Map<number, Waiting>();
  #settled: number[] = [];

  constructor(desk: Desk) {
    this.#desk = desk;
  }

  /** Resolves once the answer is durable, so that nothing runs on one that a crash could lose. */
  async ask(question: Question, signal: AbortSignal, isStillNeeded: () => Promise<boolean>): Promise<Answer> {
    if (signal.aborted) return { choice: "withdrawn" };
    const answer = Promise.withResolvers<Answer>();
    const { seq, durable } = this.#desk.post({ ...question, type: "approval.requested" });
    this.#waiting.set(seq, { question, isStillNeeded, answer });
    durable.catch(answer.reject);
    // An abort comes from inside the engine, which must finish its own step first.
    const withdraw = (): void => queueMicrotask(() => void this.#settle(seq, { choice: "withdrawn" }));
    signal.addEventListener("abort", withdraw);
    if (signal.aborted) withdraw();
    try {
      return await answer.promise;
    } finally {
      signal.removeEventListener("abort", withdraw);
    }
  }

  statusOf(id: number): "waiting" | "settled" | "unknown" {
    return this.#waiting.has(id) ? "waiting" : this.#settled.includes(id) ? "settled" : "unknown";
  }

  /** False if someone else answered first. */
  async decide(id: number, answer: Answer): Promise<boolean> {
    const rules = this.#waiting.get(id)?.question.rules ?? [];
    const isFirst = await this.#settle(
      id,
      answer,
      answer.choice === "project" ? () => this.#desk.remember(rules) : undefined,
    );
    await this.review();
    return isFirst;
  }

  /** Closes the questions that the rules now answer, as when sixteen children have asked for one host. */
  async review(): Promise<void> {
    for (const [id, { isStillNeeded }] of [...this.#waiting])
      if (!(await isStillNeeded().catch(() => true))) await this.#settle(id, { choice: "policy" });
  }

  async #settle(id: number, answer: Answer, keep?: () => Promise<void>): Promise<boolean> {
    const waiting = this.#waiting.get(id);
    if (!waiting) return false;
    this.#waiting.delete(id);
    this.#settled = [...this.#settled.slice(1 - SETTLED_IDS_MAX), id];
    const { agent, rules } = waiting.question;
    // An answer that cannot be kept for the project still holds for the session.
    const failure = await keep?.().catch((error: unknown) => ({ error }));
    const choice = failure ? "session" : answer.choice;
    const kept = choice === "session" || choice === "project" ? rules : undefined;
    const { durable } = this.#desk.post({
      agent,
      type: "approval.resolved",
      asked: id,
      choice,
      feedback: answer.feedback,
      rules: kept,
      by: answer.by,
    });
    await durable.then(() => waiting.answer.resolve(answer), waiting.answer.reject);
    if (failure) throw failure.error;
    return true;
  }
}
