/** The dialog for an agent's request to go beyond what it has. */
import { argumentsOf } from "../protocol/calls.ts";
import type { ApprovalMode, ApprovalRequest } from "../protocol/view.ts";
import { pick } from "./dialogs.ts";
import { dim, safe, wrap } from "./style.ts";
import type { Ui } from "./ui.ts";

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

export const askerOf = ({ subagentOrigin }: ApprovalRequest): string => subagentOrigin?.subagentId ?? "lead";

function describe({ subject, rawArgs, toolName }: ApprovalRequest): [wish: string, detail: string] {
  const { kind, command = "", host, port, path, access } = subject;
  if (kind === "network") return [`reach ${host}${port === 443 || port === 80 ? "" : `:${port}`}`, `$ ${command}`];
  if (kind === "fileAccess") return [access === "read" ? "read a file" : "change a file", path ?? ""];
  if (kind === "tool") return [`call ${subject.toolName}`, JSON.stringify(argumentsOf(rawArgs), null, 1)];
  return [
    `run a ${toolName === "check" ? "check" : "command"}${subject.divisiOutsideSandbox ? " OUTSIDE the sandbox" : ""}`,
    `$ ${command}`,
  ];
}

/** Characters that show as nothing, or reorder the line, could make a command look like another. */
const unhidden = (text: string): string =>
  text.replace(/\p{Cf}/gu, (char) => `\\u{${char.codePointAt(0)?.toString(16)}}`);

/** Resolves with what the user had typed, if the request was withdrawn meanwhile. */
export async function askApproval(
  ui: Ui,
  sessionId: string,
  request: ApprovalRequest,
  signal: AbortSignal,
): Promise<string | undefined> {
  const { approvalId, currentRequirementId: requirementId, availableChoices, divisiWhy, divisiReason } = request;
  const [wish, detail] = describe(request);
  const asker = askerOf(request);
  const grounds = [`Asked because ${divisiWhy}.`, ...(divisiReason ? [`Its reason: ${divisiReason}`] : [])].join("\n");
  const whole = unhidden(`${detail}\n\n${grounds}`);
  const fits = wrap(safe(whole), ui.screen.width, " ").length + availableChoices.length + DIALOG_ROWS <= ui.screen.rows;
  if (!fits) ui.conversation.say(whole);
  const answer = await pick<{ choiceId: string; feedback?: string }>(ui, {
    title: `${asker === "lead" ? "The lead" : asker} wants to ${wish}`,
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
