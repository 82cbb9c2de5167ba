/** Puts approvals and questions to the caller's handlers, and their answers to the host. */

import { argumentsOf } from "../protocol/calls.ts";
import { LEAD } from "../protocol/team.ts";
import type { ApprovalRequest, UserInputRequest } from "../protocol/view.ts";
import type { Approval, Decision, Handlers } from "./api.ts";
import type { DivisiError } from "./error.ts";
import type { Scope } from "./turn.ts";

const FEEDBACK_CHARS_MAX = 10_000;
const LASTING_CHOICES = { session: "allow_session", project: "allow_project" };

type Kind = "approval" | "question";

function approvalOf({ subject, subagentOrigin, rawArgs, divisiWhy }: ApprovalRequest, signal: AbortSignal): Approval {
  return {
    agent: subagentOrigin?.subagentId ?? LEAD,
    kind: subject.kind,
    subject:
      { shell: subject.command, network: subject.host, fileAccess: subject.path, tool: subject.toolName }[
        subject.kind
      ] ?? "",
    input: argumentsOf(rawArgs),
    outsideSandbox: subject.divisiOutsideSandbox ?? false,
    why: divisiWhy,
    signal,
  };
}

/** Only a plain yes allows: a handler in JavaScript may return anything, and "deny" is truthy. */
function choiceOf(decision: Decision, { availableChoices }: ApprovalRequest): { choiceId: string; feedback?: string } {
  const given = typeof decision === "boolean" ? ({ allow: decision } as Exclude<Decision, boolean>) : decision;
  if (given?.allow !== true) return { choiceId: "abort", feedback: given?.feedback?.slice(0, FEEDBACK_CHARS_MAX) };
  const wanted = given.remember && LASTING_CHOICES[given.remember];
  return { choiceId: availableChoices.find(({ choiceId }) => choiceId === wanted)?.choiceId ?? "allow_once" };
}

/** Another client, or a lasting answer to another request, may have been quicker. */
function unlessSettled(error: DivisiError): void {
  if (error.code !== "refused") throw error;
}

export class Dialogs {
  readonly #scope: Scope;
  readonly #handlers: Handlers;
  readonly #stopTurn: (turnId: string, error: unknown) => boolean;
  readonly #open = new Map<string, { controller: AbortController; turnId: string }>();

  /** `stopTurn` returns false if the caller is not following that turn. */
  constructor(scope: Scope, handlers: Handlers, stopTurn: (turnId: string, error: unknown) => boolean) {
    this.#scope = scope;
    this.#handlers = handlers;
    this.#stopTurn = stopTurn;
  }

  approve(request: ApprovalRequest): void {
    const { connection, sessionId } = this.#scope;
    const { onApproval } = this.#handlers;
    if (!onApproval) return;
    const { approvalId, currentRequirementId: requirementId, turnId } = request;
    void this.#consult(`approval ${approvalId}`, turnId, {
      ask: (signal) => onApproval(approvalOf(request, signal)),
      tell: (decision = false) =>
        connection.command("approval/decide", { sessionId, approvalId, requirementId, ...choiceOf(decision, request) }),
    });
  }

  ask({ userInputId, turnId, questions: [question] }: UserInputRequest): void {
    const { connection, sessionId } = this.#scope;
    const { onQuestion } = this.#handlers;
    if (!onQuestion || !question) return;
    const options = question.options.map(({ label }) => label);
    void this.#consult(`question ${userInputId}`, turnId, {
      ask: (signal) => onQuestion({ agent: question.header, text: question.question, options: [...options], signal }),
      tell(answer) {
        if (!answer?.trim()) return connection.command("userInput/cancel", { sessionId, userInputId });
        const answers = [
          { questionId: question.id, [options.includes(answer) ? "selectedLabel" : "freeText"]: answer },
        ];
        return connection.command("userInput/answer", { sessionId, userInputId, answers });
      },
    });
  }

  settle(kind: Kind, id: string): void {
    this.#settle(`${kind} ${id}`);
  }

  /** The news that settles one may be lost in a gap, and `continue` asks a question again under the same id. */
  settleTurn(ended: string): void {
    for (const [key, { turnId }] of this.#open) if (turnId === ended) this.#settle(key);
  }

  settleAll(): void {
    for (const key of this.#open.keys()) this.#settle(key);
  }

  #settle(key: string): void {
    this.#open.get(key)?.controller.abort();
    this.#open.delete(key);
  }

  /** Told nothing, `tell` declines. */
  async #consult<Answer>(
    key: string,
    turnId: string,
    { ask, tell }: { ask(signal: AbortSignal): Answer | Promise<Answer>; tell(answer?: Answer): Promise<unknown> },
  ): Promise<void> {
    if (this.#open.has(key)) return;
    const controller = new AbortController();
    this.#open.set(key, { controller, turnId });
    try {
      const answer = await ask(controller.signal);
      if (!controller.signal.aborted) await tell(answer).catch(unlessSettled);
    } catch (error) {
      if (!controller.signal.aborted && !this.#stopTurn(turnId, error)) await tell().catch(() => {});
    }
  }
}
