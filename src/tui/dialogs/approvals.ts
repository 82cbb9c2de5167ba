/** The dialog for an agent's request to go beyond what it has. */

import { guestMayChoose } from "../../protocol/sharing.ts";
import { LEAD } from "../../protocol/team.ts";
import type { ApprovalMode, ApprovalRequest } from "../../protocol/view.ts";
import { describeApproval, unhidden } from "../../protocol/wording.ts";
import { dim, safe, wrap } from "../draw/style.ts";
import type { Ui } from "../ui.ts";
import { pick } from "./dialogs.ts";

/** What the dialog needs besides its text and choices. */
const DIALOG_ROWS = 10;
/** An Enter that was meant for something else must not approve what has just appeared. */
const DEAF_MS = 400;

const MODES: Record<ApprovalMode, string> = {
  onRequest: "ask to leave the sandbox or destroy work",
  promptUnmatched: "ask for every command with no rule",
  denyUnmatched: "deny every command with no rule",
  allowAll: "never ask; deny rules still hold",
};

export const askerOf = ({ subagentOrigin }: ApprovalRequest): string => subagentOrigin?.subagentId ?? LEAD;

/** Resolves with what the user had typed, if the request was withdrawn meanwhile. */
export async function askApproval(
  ui: Ui,
  sessionId: string,
  request: ApprovalRequest,
  signal: AbortSignal,
): Promise<string | undefined> {
  const { approvalId, currentRequirementId: requirementId, divisiWhy, divisiReason } = request;
  const availableChoices = request.availableChoices.filter(
    ({ choiceId }) => ui.isOwner || guestMayChoose(request, choiceId),
  );
  const [wish, detail] = describeApproval(request);
  const asker = askerOf(request);
  const grounds = [`Asked because ${divisiWhy}.`, ...(divisiReason ? [`Its reason: ${divisiReason}`] : [])].join("\n");
  const whole = unhidden(`${detail}\n\n${grounds}`);
  const fits = wrap(safe(whole), ui.screen.width, " ").length + availableChoices.length + DIALOG_ROWS <= ui.screen.rows;
  if (!fits) ui.conversation.say(whole);
  const answer = await pick<{ choiceId: string; feedback?: string }>(ui, {
    title: `${asker === LEAD ? "The lead" : asker} wants to ${wish}`,
    text: fits ? whole : `Too long to show here. Read all of it above.\n${unhidden(grounds)}`,
    choices: availableChoices.map(({ choiceId, label, rulePreview }) => ({
      value: { choiceId },
      label: rulePreview ? `${label}: ${rulePreview}` : label,
    })),
    own: {
      placeholder: "or deny, and say what to do instead",
      toValue: (feedback) => ({ choiceId: "abort", feedback }),
    },
    cancelHint: "deny",
    deafMs: DEAF_MS,
    signal,
  });
  if (signal.aborted) return answer?.feedback;
  await ui.client.command("approval/decide", { sessionId, approvalId, requirementId, choiceId: "abort", ...answer });
  return undefined;
}

export async function changeApprovalMode(ui: Ui): Promise<void> {
  const modes = Object.keys(MODES) as ApprovalMode[];
  const mode = await pick(ui, {
    title: "When should agents ask?",
    choices: modes.map((value) => ({ value, label: `${value.padEnd(16)} ${MODES[value]}` })),
    selected: modes.indexOf((ui.team ?? ui.environment)?.approvalMode ?? "onRequest"),
  });
  if (!mode) return;
  await ui.client.command("session/setApprovalMode", { sessionId: await ui.session(), mode });
  ui.conversation.say(`The approval mode is now ${mode}.`, dim);
}
