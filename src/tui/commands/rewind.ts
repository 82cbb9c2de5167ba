import { listOf, oneLine, plural } from "../../base/text.ts";
import type { RewindPoint } from "../../protocol/team.ts";
import { stepOf } from "../../protocol/wording.ts";
import { type Choice, pick } from "../dialogs/dialogs.ts";
import { dim, red } from "../draw/style.ts";
import type { Composer } from "../prompt/composer.ts";
import type { Ui } from "../ui.ts";

const changesOf = ({ files }: RewindPoint): string =>
  files.length > 0 ? `Going back changes ${listOf(files, 8)}` : "Going back changes no file.";

function toChoice(point: RewindPoint): Choice<RewindPoint> {
  const { kind, prompt = "", label, files } = point;
  const title =
    kind === "prompt"
      ? `Before "${oneLine(prompt, 200)}"`
      : kind === "step"
        ? `↳ ${stepOf(label)}`
        : "Before a rewind, to undo it";
  return {
    value: point,
    label: title,
    aside: files.length > 0 ? plural(files.length, "file") : "no files",
    detail: changesOf(point),
  };
}

export async function rewind(ui: Ui, composer: Composer): Promise<void> {
  const sessionId = ui.requireSession("rewind");
  const { points } = await ui.client.command("divisi/rewind/points", { sessionId });
  if (points.length === 0) return ui.conversation.say("There is nothing to rewind yet.", dim);
  const selected = points.findLastIndex(({ kind }) => kind !== "step");
  const point = await pick(ui, { title: "Rewind to", choices: points.map(toChoice), selected: Math.max(0, selected) });
  if (!point) return;
  const scope = await pick(ui, {
    title: "What should go back?",
    text: changesOf(point),
    choices: [
      { value: { conversation: true, files: true }, label: "Conversation and files" },
      { value: { conversation: true, files: false }, label: "Conversation only" },
      { value: { conversation: false, files: true }, label: "Files only" },
    ],
  });
  if (!scope) return;
  const { changed, kept, overwritten } = await ui.client.command("divisi/rewind", {
    sessionId,
    point: point.id,
    ...scope,
  });
  if (scope.conversation) await ui.printHistory("Rewound");
  const files = changed.length > 0 ? `Took back ${listOf(changed)}.` : "No file was changed.";
  ui.conversation.say(
    `${files}${kept.length > 0 ? ` Your own edits are kept in ${listOf(kept)}.` : ""} To undo this, press esc twice.`,
    dim,
  );
  if (overwritten.length > 0)
    ui.conversation.say(
      `Your own edits clashed and were replaced in ${listOf(overwritten)}. Undoing brings them back.`,
      red,
    );
  if (scope.conversation && point.prompt) composer.restore(point.prompt);
}
