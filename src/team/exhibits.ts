/** Diffs as a model is shown them, without the files that are private. */
import { join } from "node:path";
import type { EffectContext } from "../agent/effect.ts";
import { windowShare } from "../agent/window-share.ts";
import { exclusionOf } from "../atlas/kinds.ts";
import { head, listOf } from "../base/text.ts";
import type { Exhibit } from "../log/schema.ts";
import type { Child } from "../log/state.ts";
import { privateIn } from "../policy/files.ts";
import type { View } from "../sandbox/view.ts";

const SHOWN_CHARS_MAX = 60_000;
/** Of the context window. */
const SHOWN_SHARE = 0.25;

export async function visiblePatch(
  { services }: Pick<EffectContext, "services">,
  view: View,
  { base, tree }: Pick<Exhibit, "base" | "tree">,
  path?: string,
): Promise<string> {
  const { trees } = services.workspaces;
  const isPrivate = await privateIn(services.gate, view);
  const undone = (await trees.diff(tree, base)).filter(
    (change) => exclusionOf(change.path) === "private" || isPrivate(join(view.root, change.path)),
  );
  const withheld = undone.map((change) => change.path).filter((each) => each.startsWith(path ?? ""));
  const note = withheld.length > 0 ? `[Changed, but not shown, as they may hold secrets: ${listOf(withheld)}]\n` : "";
  return services.gate.mask(note + (await trees.patch(base, await trees.edit(tree, undone), path)));
}

/** For a reviewer, the diff in hand; for a judge, the attempts. */
export async function showExhibits(context: EffectContext, child: Child, view: View): Promise<string> {
  const on = child.reviewer?.on;
  const exhibits = on ? [on] : child.messages.length === 0 ? (child.exhibits ?? []) : [];
  const room = windowShare(context.state, child, SHOWN_SHARE, SHOWN_CHARS_MAX);
  const share = Math.floor(room / exhibits.length);
  const shown = exhibits.map(async (exhibit) => {
    if (exhibit.base === exhibit.tree) return on ? "" : `${exhibit.title} changes no file.`;
    const patch = await visiblePatch(context, view, exhibit);
    const unseen = [...patch.matchAll(/^diff --git .* "?b\/(.*?)"?$/gm)].map(({ index, 1: path = "" }) => ({
      index,
      path,
    }));
    const first = unseen.findLastIndex(({ index }) => index < share);
    const paths = unseen.slice(first).map(({ path }) => path);
    const rest = `\n[Cut short. Not shown in full: ${listOf(paths, 200)}.${on ? " Read those too." : ""}]`;
    const heading = `The diff of ${exhibit.title}${on ? ". Your copy now has these changes" : ""}:`;
    return `${heading}\n<diff>\n${head(patch, share)}\n</diff>${patch.length > share ? rest : ""}`;
  });
  return (await Promise.all(shown)).join("\n\n");
}
