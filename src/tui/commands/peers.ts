/** /peers: the user's other sessions, and consent to those outside this repository. */
import { pick } from "../dialogs/dialogs.ts";
import { dim } from "../draw/style.ts";
import type { Ui } from "../ui.ts";

export async function showPeers(ui: Ui): Promise<void> {
  const sessionId = await ui.session();
  const { peers, waiting } = await ui.client.query("divisi/peer/list", { sessionId });
  const lines = peers.map(({ id, name, folder, busy, task }) =>
    [id, name, busy ? "working" : "idle", folder, task].filter(Boolean).join("  "),
  );
  ui.conversation.say(
    [`This is session ${sessionId}.${lines.length > 0 ? " Also open:" : " No other is open."}`, ...lines].join("\n"),
    dim,
  );
  for (const { id: peerId, folder, messages } of waiting) {
    ui.conversation.say(
      [`From ${peerId} in ${folder}:`, ...messages.map((text) => text.replace(/^/gm, "> "))].join("\n"),
      dim,
    );
    const choice = await pick(ui, {
      title: "Let the agent read this sender's messages?",
      choices: [
        { value: "accept", label: "Yes, for the rest of this session" },
        { value: "discard", label: "No, discard them and refuse more" },
      ],
      cancelHint: "decide later",
    });
    if (choice) await ui.client.command("divisi/peer/accept", { sessionId, peerId, accepted: choice === "accept" });
  }
}
