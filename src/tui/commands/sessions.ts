/** Moving between sessions. */
import { Failure } from "../../base/errors.ts";
import type { SessionInfo } from "../../protocol/view.ts";
import { type Choice, pick } from "../dialogs/dialogs.ts";
import { dim, rule } from "../draw/style.ts";
import type { Composer } from "../prompt/composer.ts";
import type { Ui } from "../ui.ts";
import type { CommandContext } from "./context.ts";

const LISTED_MAX = 300;
const AGES: [unit: string, ms: number][] = [
  ["d", 86_400_000],
  ["h", 3_600_000],
  ["m", 60_000],
];

function toChoice(
  { sessionId, name, title, updatedAt, workspaceRoot }: SessionInfo,
  folder: string | undefined,
): Choice<string> {
  const ageMs = Date.now() - Date.parse(updatedAt);
  const [unit, ms] = AGES.find(([, ms]) => ageMs >= ms) ?? [];
  const age = ms ? `${Math.floor(ageMs / ms)}${unit} ago` : "just now";
  const place = workspaceRoot === folder ? "" : `${workspaceRoot?.split("/").at(-1) ?? ""} · `;
  return {
    value: sessionId,
    label: [name && `[${name}]`, title || "(no prompt)"].filter(Boolean).join(" "),
    aside: place + age,
    detail: `${sessionId} in ${workspaceRoot}`,
  };
}

export function requireIdle(ui: Ui): void {
  if (ui.team?.busy) throw new Failure("usage", "A turn is running. Press esc to stop it first.");
}

/** This folder's sessions come first. */
export async function pickSession(ui: Ui): Promise<string | undefined> {
  const folder = ui.environment?.folder;
  const lists = await Promise.all(
    [folder, undefined].map((workspaceRoot) => ui.client.query("session/list", { workspaceRoot, limit: LISTED_MAX })),
  );
  const sessions = new Map(lists.flatMap((list) => list.sessions).map((session) => [session.sessionId, session]));
  sessions.delete(ui.sessionId ?? "");
  if (sessions.size === 0) throw new Failure("usage", "There is no earlier session to resume.");
  return pick(ui, {
    title: "Resume a session",
    choices: Array.from(sessions.values(), (session) => toChoice(session, folder)),
    isSearchable: true,
  });
}

/** Takes queued prompts out of the queue and back into the draft. */
export async function withdrawQueued(ui: Ui, composer: Composer): Promise<void> {
  const { sessionId, client } = ui;
  if (!sessionId) return;
  for (const { turnId, text } of (await client.query("divisi/team", { sessionId })).queuedTurns.toReversed()) {
    await client.command("turn/unqueue", { sessionId, turnId });
    composer.restore(text);
  }
}

export async function resume(ui: Ui, composer: Composer, sessionId: string): Promise<void> {
  await ui.join(sessionId);
  if (ui.isAttached) return;
  await withdrawQueued(ui, composer);
  if (ui.team?.unfinished !== "crashed") return;
  ui.conversation.say("This session was cut off in the middle of a turn. Carrying on.", dim);
  await ui.client.command("divisi/turn/resume", { sessionId });
}

export async function fork({ ui }: CommandContext): Promise<void> {
  requireIdle(ui);
  const source = ui.requireSession("fork");
  const { session } = await ui.client.command("session/fork", { sessionId: source, excludeItems: true });
  await ui.switchTo(session.sessionId);
  ui.conversation.say(`This is now a fork, ${session.sessionId}. The original, ${source}, stays as it was.`, dim);
}

export async function startAnew({ ui }: CommandContext): Promise<void> {
  requireIdle(ui);
  const { team, environment } = ui;
  // The background host knows a folder only through a session.
  await ui.switchTo(ui.isAttached ? (await ui.client.command("session/start", {})).session.sessionId : undefined);
  ui.conversation.print([rule(ui.screen.width, "New session")]);
  if (team && (team.planMode || team.model !== environment?.model || team.effort !== environment.effort)) {
    ui.conversation.say("It starts in edit mode, with your default model and effort.", dim);
  }
}
