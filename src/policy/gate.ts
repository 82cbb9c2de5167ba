/** Every decision passes through here: it is judged by the rules as they are now, asked about if need be, and recorded. */

import type { AuditEntry, Trail } from "../audit/entry.ts";
import { Failure, messageOf } from "../base/errors.ts";
import type { ApprovalSubject } from "../log/schema.ts";
import { childNamed } from "../log/state.ts";
import type { Policy } from "../settings/policy.ts";
import { type Answer, Approvals, type Desk } from "./approvals.ts";
import { closedPaths } from "./judge-path.ts";
import { type Ruling, type Standing, standingOf } from "./ruling.ts";
import { mask, type Secrets, secretsInFiles } from "./secrets.ts";

/** What the machine supplies. */
export interface Guard extends Pick<Desk, "remember"> {
  policy(): Promise<Policy>;
  trail: Trail;
  secrets(): Secrets;
  /** Of the grants as they are now. */
  secretsOf?(policy: Policy): Secrets;
  /** What to lay over a command's environment. */
  envFor?(policy: Policy, isOutside: boolean): Record<string, string>;
  home: string;
  /** The user's own folder. */
  root: string;
}

export interface Audience {
  canAsk(): boolean;
  /** For someone who reads a headless run's progress. */
  warn(agent: string, text: string): void;
}

export interface Asker {
  agent: string;
  signal: AbortSignal;
  /** The number of the record that started the call, if a call is asking. */
  call?: number;
  /** The agent's own words on why. */
  reason?: string;
}

export interface Matter<Judged extends Ruling> {
  judge(standing: Standing): Judged;
  subject(ruling: Judged): ApprovalSubject;
  /** Undefined leaves it out of the audit trail, for a file that no rule speaks of. */
  entry(ruling: Judged): Pick<AuditEntry, "kind" | "subject" | "grant" | "detail"> | undefined;
  /** The call is already running, so a crash does not leave it unstarted. */
  isMidway?: boolean;
  /** A person may answer for every host of this command at once. */
  offersCommand?: boolean;
  /** False when it is too late to ask. */
  mayAsk?: boolean;
  /** Runs with nothing between it and the last judgement, so that parallel calls cannot both take a grant's last call. */
  onAllowed?(answer: Answer | undefined): void;
}

export interface Decision<Judged> {
  ruling: Judged;
  standing: Standing;
  answer?: Answer;
  /** For the model: why not, and what to do. It reads on from "because". */
  refusal?: string;
}

const ALLOWING = { once: "once", command: "for this command", session: "for the session", project: "for the project" };
const STAY_WITHIN = "Do not try to get the same effect another way.";

function refusalOf({ decision, why, offer, advice }: Ruling, answer: Answer | undefined): string {
  if (advice && !answer) return `${why}. ${advice}`;
  const remedy = offer?.length
    ? `can allow it with ${JSON.stringify({ rules: { allow: offer } })} in Divisi's settings`
    : "can do it themselves, or approve it in the terminal interface";
  if (decision === "deny")
    return offer
      ? `${why}. Go on without it, and say that the user ${remedy}.`
      : `${why}. ${STAY_WITHIN} Go on without it, and say so in your reply.`;
  if (answer?.choice === "withdrawn") return "it was interrupted while it waited for the user's approval.";
  if (answer)
    return answer.feedback ? `the user declined, and said: ${answer.feedback}` : `the user declined. ${STAY_WITHIN}`;
  return `it needs the user's approval (${why}), and nobody is here to give it. ${STAY_WITHIN} Go on without it, and say that the user ${remedy}.`;
}

function noticeOf(subject: string, { decision, why, offer }: Ruling): string {
  const remedy = offer?.length
    ? ` To allow it, add to the settings: ${JSON.stringify({ rules: { allow: offer } })}`
    : "";
  return `refused ${subject}${decision === "ask" ? ", with nobody to ask" : ""}: ${why}.${remedy}`;
}

export class Gate {
  readonly approvals: Approvals;
  readonly guard: Guard;
  readonly #desk: Omit<Desk, "remember">;
  readonly #session: string;
  readonly #user: Audience;
  #privateSecrets: Secrets = {};
  #latestNotice = "";

  constructor(session: string, guard: Guard, desk: Omit<Desk, "remember">, user: Audience) {
    this.approvals = new Approvals({ ...desk, remember: guard.remember });
    this.guard = guard;
    this.#desk = desk;
    this.#session = session;
    this.#user = user;
  }

  async standing(): Promise<Standing> {
    const policy = await this.guard.policy().catch((error) => {
      throw new Failure(
        "configuration",
        `Nothing ran, because the user's settings are broken, and only they can repair them. Stop and tell them: ${messageOf(error)}`,
      );
    });
    const { approvalMode: mode = "onRequest", answers, setup } = this.#desk.state;
    const standing = standingOf({ policy, mode, answers, sandboxed: setup?.sandbox ?? false, home: this.guard.home });
    this.#privateSecrets = {
      ...secretsInFiles(this.guard.root, closedPaths(standing).hidden),
      ...this.guard.secretsOf?.(policy),
    };
    return standing;
  }

  requireShell(): void {
    if (this.#desk.state.setup?.noShell)
      throw new Failure("failed", "No command can run, because the host was started with --disable-shell.");
  }

  secrets(): Secrets {
    return { ...this.#privateSecrets, ...this.guard.secrets() };
  }

  mask(text: string): string {
    return mask(text, this.secrets());
  }

  record(entry: Omit<AuditEntry, "session">, durable = false): Promise<void> {
    const { subject, rule } = entry;
    const { state } = this.#desk;
    const isInRun = state.run && childNamed(state, entry.agent)?.duty?.run === state.run.seq;
    const workflow = isInRun || state.turn?.job === "workflow" ? state.run?.name : undefined;
    return this.guard.trail.record(
      { workflow, ...entry, session: this.#session, subject: this.mask(subject), rule: this.mask(rule) },
      { durable },
    );
  }

  async settle<Judged extends Ruling>(asker: Asker, matter: Matter<Judged>): Promise<Decision<Judged>> {
    let standing = await this.standing();
    let ruling = matter.judge(standing);
    let answer: Answer | undefined;
    while (
      ruling.decision === "ask" &&
      (!answer || answer.choice === "policy") &&
      matter.mayAsk !== false &&
      this.#user.canAsk()
    ) {
      await this.#audit(asker, matter, ruling, "ask", ruling.why);
      answer = await this.#ask(asker, matter, ruling, standing);
      // A grant may have been revoked, or a rule added, while the question waited.
      standing = await this.standing();
      ruling = matter.judge(standing);
    }
    const scope = answer && ALLOWING[answer.choice as keyof typeof ALLOWING];
    const isDeclined = answer?.choice === "denied" || answer?.choice === "withdrawn";
    const isAllowed =
      !isDeclined && (ruling.decision === "allow" || (ruling.decision === "ask" && scope !== undefined));
    if (isAllowed) matter.onAllowed?.(answer);
    const who = answer?.by && `${answer.by.name} (${answer.by.id})`;
    const outcome = scope
      ? `${who ?? "the user"} allowed it ${scope}`
      : isDeclined
        ? `the question was ${answer?.choice === "denied" ? "declined" : "withdrawn"}${who ? ` by ${who}` : ""}`
        : ruling.decision === "ask"
          ? "nobody could be asked"
          : "";
    await this.#audit(
      asker,
      matter,
      ruling,
      isAllowed ? "allow" : "deny",
      ruling.decision === "deny" ? ruling.why : [outcome, ruling.why].filter(Boolean).join(": "),
    );
    if (!isAllowed && !this.#user.canAsk()) {
      const notice = this.mask(noticeOf(matter.entry(ruling)?.subject || "a call", ruling));
      // A package manager asks for the same host again and again.
      if (notice !== this.#latestNotice) this.#user.warn(asker.agent, notice);
      this.#latestNotice = notice;
    }
    return {
      ruling,
      standing,
      answer,
      refusal: isAllowed ? undefined : refusalOf(ruling, answer?.choice === "policy" ? undefined : answer),
    };
  }

  #ask<Judged extends Ruling>(
    { agent, signal, call, reason }: Asker,
    matter: Matter<Judged>,
    ruling: Judged,
    { policy }: Standing,
  ): Promise<Answer> {
    const mayLast = !policy.enforce.only?.includes("allowRules");
    const question = {
      agent,
      subject: matter.subject(ruling),
      why: ruling.why,
      reason,
      rules: mayLast && ruling.offer?.length ? ruling.offer : undefined,
      wholeCommand: matter.offersCommand && ruling.by === undefined ? true : undefined,
      call,
      midway: matter.isMidway,
    };
    return this.approvals.ask(question, signal, async () => matter.judge(await this.standing()).decision === "ask");
  }

  async #audit<Judged extends Ruling>(
    { agent, call }: Asker,
    matter: Matter<Judged>,
    ruling: Judged,
    decision: AuditEntry["decision"],
    rule: string,
  ): Promise<void> {
    const entry = matter.entry(ruling);
    if (entry)
      await this.record({ ...entry, agent, call, decision, rule }, entry.kind === "mcp" && decision === "allow");
  }
}
