/** What an editor lets the user choose: the mode, the model and the effort. */
import type { SessionConfigOption, SessionMode, SessionModeState } from "@agentclientprotocol/sdk";
import { Failure } from "../base/errors.ts";
import { listOf, oneLine } from "../base/text.ts";
import type { Client } from "../protocol/client.ts";
import { type ApprovalMode, EFFORTS } from "../protocol/view.ts";

/** ACP has one mode at a time, so plan mode is listed beside the approval modes. */
const MODES: (SessionMode & { id: ApprovalMode | "plan" })[] = [
  { id: "onRequest", name: "Default", description: "Asks before leaving the sandbox or destroying work" },
  { id: "plan", name: "Plan", description: "Reads and proposes, and changes no file" },
  { id: "promptUnmatched", name: "Ask for commands", description: "Asks before any command that no rule allows" },
  { id: "denyUnmatched", name: "Deny commands", description: "Refuses any command that no rule allows" },
  { id: "allowAll", name: "Allow all", description: "Never asks. Deny rules and the sandbox still hold" },
];
/** Offered only until an effort is chosen, as the host cannot go back to none. */
const NO_EFFORT = "default";

export interface Options {
  modes: SessionModeState;
  configOptions: SessionConfigOption[];
}

export async function readOptions(client: Client, sessionId: string): Promise<Options> {
  const { models } = await client.query("model/list", { sessionId });
  const { planMode, approvalMode, model, effort } = await client.query("divisi/team", { sessionId });
  const currentModeId = planMode ? "plan" : approvalMode;
  const select = (id: string, name: string, category: string, current: string, all: string[]): SessionConfigOption => ({
    type: "select",
    id,
    name,
    category,
    currentValue: current,
    options: (all.includes(current) ? all : [current, ...all]).map((value) => ({ value, name: value })),
  });
  const names = models.map(({ providerId, modelId }) => `${providerId}/${modelId}`);
  return {
    modes: { currentModeId, availableModes: MODES },
    configOptions: [
      {
        type: "select",
        id: "mode",
        name: "Mode",
        category: "mode",
        currentValue: currentModeId,
        options: MODES.map(({ id, ...rest }) => ({ value: id, ...rest })),
      },
      select("model", "Model", "model", model ?? "", names),
      select("effort", "Effort", "thought_level", effort ?? NO_EFFORT, EFFORTS),
    ],
  };
}

function oneOf<Value extends string>(what: string, given: string | boolean, values: Value[]): Value {
  const found = values.find((value) => value === given);
  if (found) return found;
  throw new Failure("usage", `There is no ${what} "${oneLine(String(given), 80)}". Choose from: ${listOf(values)}.`);
}

async function setMode(client: Client, sessionId: string, given: string | boolean): Promise<void> {
  const mode = oneOf(
    "mode",
    given,
    MODES.map(({ id }) => id),
  );
  // First, so that a mode which the administrator rules out does not end plan mode.
  if (mode !== "plan") await client.command("session/setApprovalMode", { sessionId, mode });
  await client.command("divisi/setPlanMode", { sessionId, enabled: mode === "plan" });
}

export async function setOption(client: Client, sessionId: string, id: string, value: string | boolean): Promise<void> {
  const option = oneOf("option", id, ["mode", "model", "effort"]);
  const { model, effort } = await client.query("divisi/team", { sessionId });
  if (option === "mode") await setMode(client, sessionId, value);
  else if (option === "model" && value !== model)
    await client.command("session/setModel", { sessionId, model: { modelId: String(value) } });
  else if (option === "effort" && value !== (effort ?? NO_EFFORT))
    await client.command("session/setReasoningEffort", { sessionId, reasoningEffort: oneOf("effort", value, EFFORTS) });
}
