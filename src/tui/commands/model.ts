/** /model and /effort. */
import { Failure } from "../../base/errors.ts";
import { formatTokens } from "../../base/text.ts";
import { EFFORTS } from "../../protocol/view.ts";
import { pick } from "../dialogs/dialogs.ts";
import { logIn } from "../dialogs/first-run.ts";
import { dim } from "../draw/style.ts";
import type { CommandContext } from "./context.ts";
import { requireIdle } from "./sessions.ts";

export async function changeModel({ ui }: CommandContext, argument: string): Promise<void> {
  requireIdle(ui);
  const choose = async (): Promise<string | undefined> => {
    const { models } = await ui.client.query("model/list", { sessionId: ui.sessionId });
    const choices = models.map(({ displayLabel, contextLimit, isActive }) => ({
      value: displayLabel,
      label: displayLabel,
      aside: `${isActive ? "in use · " : ""}${formatTokens(contextLimit)}`,
    }));
    const own = { placeholder: "search, or type PROVIDER/ID", toValue: (text: string) => text };
    const chosen = await pick(ui, {
      title: "Model",
      choices: [...choices, { value: "", label: "Set up another provider…" }],
      isSearchable: true,
      own,
    });
    return chosen === "" ? logIn(ui) : chosen;
  };
  const modelId = argument || (await choose());
  if (!modelId) return;
  await ui.client.command("session/setModel", { sessionId: await ui.session(), model: { modelId } });
  ui.conversation.say(`This session now uses ${modelId}.`, dim);
}

export async function changeEffort({ ui }: CommandContext, argument: string): Promise<void> {
  const choices = EFFORTS.map((value) => ({ value, label: value }));
  const reasoningEffort = argument
    ? EFFORTS.find((each) => each === argument)
    : await pick(ui, { title: "Reasoning effort", choices, selected: EFFORTS.indexOf(ui.team?.effort ?? "medium") });
  if (argument && !reasoningEffort)
    throw new Failure("usage", `"${argument}" is not an effort. Choose low, medium or high.`);
  if (!reasoningEffort) return;
  await ui.client.command("session/setReasoningEffort", { sessionId: await ui.session(), reasoningEffort });
  ui.conversation.say(`Reasoning effort is now ${reasoningEffort}.`, dim);
}
