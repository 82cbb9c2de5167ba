/** Moving a session to the background, and being in it with others. */

import { Failure } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import { describeLinks, nameOf, OWNER, type Room } from "../../protocol/sharing.ts";
import { LEAD } from "../../protocol/team.ts";
import { unhidden } from "../../protocol/wording.ts";
import { pick } from "../dialogs/dialogs.ts";
import { dim, magenta } from "../draw/style.ts";
import type { Ui } from "../ui.ts";
import type { CommandContext } from "./context.ts";

export async function detach({ ui, leave }: CommandContext): Promise<void> {
  ui.requireSession("detach");
  await leave("detach");
}

export async function share({ ui, leave }: CommandContext): Promise<void> {
  const sessionId = ui.requireSession("share");
  if (!ui.isAttached) return leave("share");
  ui.conversation.say(describeLinks(sessionId, await ui.client.command("divisi/share/create", { sessionId })));
}

function requireRoom(ui: Ui): { sessionId: string; room: NonNullable<Ui["room"]> } {
  if (ui.sessionId && ui.room) return { sessionId: ui.sessionId, room: ui.room };
  throw new Failure("usage", "Nobody else can be in this session. Use /share first.");
}

/** Says who has just begun to ask for control. */
export function onRoomChanged(ui: Ui, room: Room): void {
  const before = ui.room;
  if (!before) return;
  ui.room = { ...room, you: before.you };
  const wasAsking = (id: string): boolean => before.present.some((each) => each.id === id && each.wantsControl);
  for (const person of before.you.id === OWNER ? room.present : []) {
    if (!person.wantsControl || wasAsking(person.id)) continue;
    ui.conversation.say(`${nameOf(person)} asks for control. Answer with /control.`, magenta);
    ui.screen.bell();
  }
}

export async function control({ ui }: CommandContext): Promise<unknown> {
  const { sessionId, room } = requireRoom(ui);
  const { you, driver, present } = room;
  const giveBack = (): Promise<unknown> => ui.client.command("divisi/control/return", { sessionId });
  if (you.id !== OWNER && driver.id === you.id) return giveBack();
  if (you.id !== OWNER) {
    const wanted = !present.some(({ id, wantsControl }) => id === you.id && wantsControl);
    await ui.client.command("divisi/control/request", { sessionId, wanted });
    return ui.conversation.say(
      wanted ? "You have asked the owner for control." : "You no longer ask for control.",
      dim,
    );
  }
  const answers = present
    .filter(({ wantsControl }) => wantsControl)
    .flatMap((person) =>
      [true, false].map((granted) => ({
        label: `${granted ? "Give control to" : "Decline"} ${nameOf(person)}`,
        value: () => ui.client.command("divisi/control/grant", { sessionId, personId: person.id, granted }),
      })),
    );
  const takeBack = driver.id === OWNER ? [] : [{ label: `Take control back from ${nameOf(driver)}`, value: giveBack }];
  if (answers.length > 0) return (await pick(ui, { title: "Control", choices: [...answers, ...takeBack] }))?.();
  return takeBack[0]?.value() ?? ui.conversation.say(`You are driving. Here: ${present.map(nameOf).join(", ")}.`, dim);
}

export async function comment({ ui }: CommandContext, text: string): Promise<unknown> {
  const { sessionId } = requireRoom(ui);
  if (text) return ui.client.command("divisi/comment/add", { sessionId, text });
  const { comments } = await ui.client.query("divisi/comments", { sessionId });
  if (comments.length === 0) throw new Failure("usage", "There is no comment to forward. Make one with /comment TEXT.");
  const chosen = await pick(ui, {
    title: "Forward a comment",
    choices: comments.toReversed().map((value) => ({
      value,
      label: `${nameOf(value.by)}: ${oneLine(value.text, 200)}`,
      aside: value.forwardedTo ? "forwarded" : `to ${value.anchor?.subagentId ?? LEAD}`,
    })),
  });
  if (!chosen) return undefined;
  const { commentId, anchor } = chosen;
  // It will carry the driver's authority, so they see every word first.
  const quotation = anchor ? `${anchor.path}:${anchor.line}\n${anchor.code}\n` : "";
  ui.conversation.say(unhidden(quotation + chosen.text));
  if (!(await pick(ui, { title: "Forward the comment above?", choices: [{ label: "Forward it", value: true }] })))
    return undefined;
  return ui.client.command("divisi/comment/forward", { sessionId, commentId, subagentId: anchor?.subagentId });
}
