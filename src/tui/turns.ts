/** Sending prompts, stopping turns, and what is offered when one ends. */

import { listOf } from "../base/text.ts";
import type { Notification } from "../protocol/notifications.ts";
import { ProtocolError } from "../protocol/rpc.ts";
import type { Outcome } from "../protocol/team.ts";
import type { TurnEnd } from "../protocol/view.ts";
import { withdrawQueued } from "./commands/sessions.ts";
import { pick } from "./dialogs/dialogs.ts";
import { logIn } from "./dialogs/first-run.ts";
import { dim, red } from "./draw/style.ts";
import type { Composer } from "./prompt/composer.ts";
import { imagesIn } from "./prompt/images.ts";
import type { Ui } from "./ui.ts";

/** After this long the user has probably looked away. */
const LONG_TURN_MS = 10_000;
const REMARK_LINES_MAX = 4;
const CARRY_OUT = "Carry out this plan:\n\n";
const SUPERSEDES = "(My last message got no answer. Where this one differs, follow this one.)\n\n";

function describeChecks({ status, partial, asBefore }: Outcome["checks"]): string {
  if (status === "unchecked") return status;
  return `checks ${asBefore ? "fail as before" : status}${partial ? " (affected tests only)" : ""}`;
}

export class Turns {
  readonly #ui: Ui;
  readonly #composer: Composer;
  /** The latest prompt, until the model has answered it. */
  #unanswered: string | undefined;
  #ending: (TurnEnd & { durationMs?: number }) | undefined;
  #isEditingPlan = false;
  /** A plan that has yet to be offered, because the user was busy with something else. */
  #proposal: { sessionId: string; plan: string } | undefined;

  constructor(ui: Ui, composer: Composer) {
    this.#ui = ui;
    this.#composer = composer;
  }

  /** What Enter would do, where that is not simply to send the prompt. */
  get hint(): string | undefined {
    const { team } = this.#ui;
    const draft = this.#composer.text;
    if (!this.#ui.isDriver)
      return `/control ${this.#ui.isOwner ? "takes control back" : "asks to drive"} · /comment TEXT talks to the others`;
    if (this.#isEditingPlan && draft) return "enter accepts this plan · ctrl+g opens it in your editor";
    if (team?.busy && draft && !/^[/!]/.test(draft)) return "enter steers now · alt+enter queues";
    if (!this.#isRetry(draft)) return undefined;
    return draft ? "enter tries again · /model changes the model" : "enter carries on with the unfinished turn";
  }

  async send(text: string, isQueued: boolean, acceptsPlan = false): Promise<void> {
    const ui = this.#ui;
    if (this.#isRetry(text)) {
      await ui.client.command("divisi/turn/resume", { sessionId: await ui.session() });
      return;
    }
    if (!text) return;
    const images = imagesIn(text, ui.environment?.folder ?? ".");
    if (!ui.sessionId && !(await ui.loadEnvironment()).model && !ui.environment?.problem) await logIn(ui);
    const sessionId = await ui.session();
    this.#proposal = undefined;
    if (acceptsPlan) await this.setPlanMode(false);
    const preface = acceptsPlan ? CARRY_OUT : this.#unanswered && ui.team?.unfinished ? SUPERSEDES : "";
    const input = [{ type: "text" as const, text: preface + text }, ...images];
    const { startedNewTurn } = await ui.client.command("turn/start", {
      sessionId,
      input,
      ifBusy: isQueued ? "queue" : "steer",
    });
    if (startedNewTurn) this.#unanswered = text;
    if (ui.team) ui.team.busy = true;
  }

  async interrupt(): Promise<void> {
    const { client, sessionId } = this.#ui;
    await withdrawQueued(this.#ui, this.#composer);
    // The turn may have ended by itself meanwhile.
    if (sessionId)
      await client.command("turn/interrupt", { sessionId }).catch((error) => {
        if (error instanceof ProtocolError && error.errorKind === "divisiForbidden") throw error;
      });
  }

  async setPlanMode(enabled: boolean): Promise<void> {
    const ui = this.#ui;
    this.#isEditingPlan = false;
    await ui.client.command("divisi/setPlanMode", { sessionId: await ui.session(), enabled });
    if (ui.team) ui.team.planMode = enabled;
  }

  /** Call when the draft is sent or emptied. Returns whether it was a plan being edited. */
  endDraft(): boolean {
    const wasPlan = this.#isEditingPlan;
    this.#isEditingPlan = false;
    return wasPlan;
  }

  /** Call when the user is neither typing nor in another screen. */
  offerPendingPlan(): void {
    const ui = this.#ui;
    const proposal = this.#proposal;
    this.#proposal = undefined;
    if (!proposal || proposal.sessionId !== ui.sessionId || !ui.team?.planMode || ui.team.busy) return;
    void ui.attempt(() => this.#offerPlan(proposal.plan));
  }

  apply({ method, params }: Notification): void {
    const ui = this.#ui;
    if (method === "session/tokenUsage") this.#unanswered = undefined;
    if (method === "turn/completed") this.#onEnded(params);
    if (method === "divisi/progress" && params.progress.type === "warning")
      ui.conversation.say(params.progress.text, red);
    if (method === "divisi/progress" && params.progress.type === "retry") {
      ui.conversation.say(
        `${params.agent}: ${params.progress.reason} Trying again in ${Math.ceil(params.progress.waitMs / 1000)}s.`,
        dim,
      );
    }
    if (method !== "divisi/idle") return;
    if (params.failure) ui.conversation.say(params.failure.message, red);
    ui.isBroken ||= params.failure !== undefined;
    void ui.attempt(() => this.#onIdle());
  }

  #isRetry(text: string): boolean {
    const { team } = this.#ui;
    return !!team?.unfinished && !team.busy && (text === "" || text === this.#unanswered);
  }

  #onEnded(ending: TurnEnd & { durationMs?: number }): void {
    const { conversation, screen, team } = this.#ui;
    this.#ending = ending;
    if ((ending.durationMs ?? 0) >= LONG_TURN_MS && ending.terminal !== "cancelled") screen.bell();
    // A workflow's report has said that it is paused.
    const isPause = team?.workflow?.status === "pausing" || team?.workflow?.status === "paused";
    if (ending.terminal === "cancelled" && !isPause) conversation.say("Interrupted.", dim);
    if (ending.error && ending.error.kind !== "logError") conversation.say(ending.error.message, red);
  }

  async #onIdle(): Promise<void> {
    const { client, sessionId, conversation, team, isBroken } = this.#ui;
    const ending = this.#ending;
    this.#ending = undefined;
    const isDraftEmpty = !this.#composer.text;
    if (ending?.terminal === "failed" && !isBroken && team?.queuedTurns.length)
      await withdrawQueued(this.#ui, this.#composer);
    if ((ending?.terminal === "failed" || isBroken) && this.#unanswered && isDraftEmpty)
      this.#composer.restore(this.#unanswered);
    if (!ending || !sessionId || isBroken) return;
    const { changes, checks, flags, unmerged, reinstall, review, branch, answer } = await client.query(
      "divisi/outcome",
      {
        sessionId,
      },
    );
    const lines = [
      changes.files > 0 &&
        `${changes.files === 1 ? changes.paths[0] : `${changes.files} files`} changed (+${changes.added} -${changes.removed}) · ${describeChecks(checks)}${branch ? ` · on ${branch}` : ""}`,
      checks.remarks?.split("\n").slice(0, REMARK_LINES_MAX).join("\n"),
      flags && `Flagged: the work ${flags.join("; ")}.`,
      unmerged.length > 0 && `Not merged: ${listOf(unmerged.map(({ name }) => name))}. ctrl+t to merge or discard.`,
      review.length > 0 && `Review ${listOf(review)}: a child settled conflicts there.`,
      reinstall.length > 0 && `Reinstall your dependencies: ${listOf(reinstall)} changed.`,
    ].filter(Boolean);
    if (lines.length > 0) conversation.say(lines.join("\n"), dim);
    if (team?.planMode && this.#ui.isOwner && this.#ui.isDriver && ending.terminal === "completed" && answer)
      this.#proposal = { sessionId, plan: answer };
  }

  async #offerPlan(plan: string): Promise<void> {
    const choice = await pick<"accept" | "edit" | "more" | { reply: string }>(this.#ui, {
      title: "The plan is ready",
      choices: [
        { value: "accept", label: "Accept it, and start" },
        { value: "edit", label: "Edit it first" },
        { value: "more", label: "Keep planning" },
      ],
      own: { placeholder: "or say what to change", toValue: (reply) => ({ reply }) },
      cancelHint: "keep planning",
    });
    if (choice === "accept") await this.send(plan, true, true);
    else if (typeof choice === "object") await this.send(choice.reply, true);
    if (choice !== "edit") return;
    this.#composer.restore(plan);
    this.#isEditingPlan = true;
  }
}
