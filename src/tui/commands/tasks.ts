/** /jobs, /background and /hooks. */
import { Failure } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import { pick } from "../dialogs/dialogs.ts";
import { dim } from "../draw/style.ts";
import type { Ui } from "../ui.ts";

const SHOWN_LINES_MAX = 20;

export async function showJobs(ui: Ui): Promise<void> {
  const { client, sessionId, conversation } = ui;
  const tasks = sessionId ? (await client.query("task/list", { sessionId })).tasks : [];
  if (!sessionId || tasks.length === 0) throw new Failure("usage", "No command is running in the background.");
  const choices = tasks.map(({ taskId, divisiCommand, divisiAgent }) => ({
    value: taskId,
    label: oneLine(divisiCommand, 200),
    aside: divisiAgent,
  }));
  const taskId = await pick(ui, { title: "Background commands", choices });
  if (!taskId) return;
  const { text } = await client.query("divisi/task/output", { sessionId, taskId });
  conversation.say(text.trimEnd().split("\n").slice(-SHOWN_LINES_MAX).join("\n") || "It has printed nothing.", dim);
  const choice = await pick(ui, {
    title: "This command",
    choices: [
      { value: "leave", label: "Leave it running" },
      { value: "stop", label: "Stop it" },
    ],
  });
  if (choice !== "stop") return;
  await client.command("task/stop", { sessionId, taskId });
  conversation.say("Stopped.", dim);
}

export async function sendToBackground(ui: Ui): Promise<void> {
  const taskId = ui.conversation.runningCommand;
  if (!taskId || !ui.sessionId) throw new Failure("usage", "The lead is not waiting for a command.");
  await ui.client.command("task/background", { sessionId: ui.sessionId, taskId });
}

export async function showHooks(ui: Ui): Promise<void> {
  const { hooks } = await ui.client.query("hook/list", { sessionId: await ui.session() });
  const lines = hooks.map(({ key, handlerKind, enabled, divisiMatcher, divisiCommand }) =>
    [
      key.split(":")[0],
      divisiMatcher?.replace(/^\^\((.*)\)\$$/, "$1"),
      oneLine(divisiCommand, 200),
      `(${handlerKind}${enabled ? "" : ", broken"})`,
    ]
      .filter(Boolean)
      .join("  "),
  );
  ui.conversation.say(lines.join("\n") || 'No hooks are set. They go under "hooks" in the settings.', dim);
}
