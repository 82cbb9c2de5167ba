import { EXIT, Failure } from "../../base/errors.ts";
import { listOf } from "../../base/text.ts";
import { planRewind, type RewindPlan, rewind } from "../../host/rewind.ts";
import { readTimeline } from "../../host/timeline.ts";
import type { LogPlace } from "../../log/record.ts";
import type { Event } from "../../log/schema.ts";
import type { Change } from "../../workspace/workspace.ts";
import { print, printJson } from "../io.ts";
import { sessionNamed } from "../locate.ts";
import { withSession } from "../session/open.ts";
import { localTime } from "../view/events.ts";

interface RewindFlags {
  to?: string;
  only?: "conversation" | "files";
  dryRun?: boolean;
  json?: boolean;
}

function list(place: LogPlace, json: boolean | undefined): void {
  const { points } = readTimeline(place);
  if (json)
    printJson(
      points.map(({ seq, time, kind, label, prompt }) => ({
        id: String(seq),
        time: new Date(time).toISOString(),
        kind,
        label,
        prompt,
      })),
      2,
    );
  else for (const { seq, time, label } of points) print(`${String(seq).padStart(6)}  ${localTime(time)}  ${label}`);
}

const actionOf = ({ before, after }: Change): string => (!after ? "remove" : before ? "restore" : "bring back");

function describePlan({ point, scope, changes, kept, overwritten, unsure, uncovered, branches }: RewindPlan): string {
  const what = scope.conversation && scope.files ? "conversation and files" : scope.files ? "files" : "conversation";
  const remark = (title: string, items: string[]): string[] =>
    items.length > 0 ? [`${title}: ${listOf(items, Number.POSITIVE_INFINITY)}`] : [];
  return [
    `Rewinding the ${what} to ${point.seq}, ${point.label}.`,
    ...changes.map((change) => `  ${actionOf(change).padEnd(10)} ${change.path}`),
    ...(scope.files && changes.length === 0 ? ["  No file changes."] : []),
    ...remark("Your own edits since then are kept in", kept),
    ...remark(
      "Your own edits since then clash with going back, and are replaced (undoing brings them back) in",
      overwritten,
    ),
    ...remark("Changed around a crash, so these may hold edits of yours (undoing brings them back)", unsure),
    ...remark("Not covered by snapshots, and left alone", uncovered),
    ...remark("Unmerged work stays on", branches),
  ].join("\n");
}

export async function rewindCommand(
  wanted: string | undefined,
  { to, only, dryRun, json }: RewindFlags,
): Promise<number> {
  const { id, place } = sessionNamed(wanted);
  if (to === undefined) {
    if (only || dryRun)
      throw new Failure("usage", "Say where to go back to with --to POINT. See divisi rewind --list.");
    list(place, json);
    return EXIT.done;
  }
  let skipped: string[] = [];
  const onEvent = (event: Event): void => {
    if (event.type === "rewind.ended") skipped = event.skipped ?? [];
  };
  return withSession({ id, flags: {}, needs: {}, isFinishing: true, onEvent }, async (session) => {
    const plan = await planRewind(session, to, { conversation: only !== "files", files: only !== "conversation" });
    if (!json) print(describePlan(plan));
    const undo = dryRun ? undefined : String(await rewind(session, plan));
    const { changes, kept, overwritten, unsure, uncovered, branches } = plan;
    if (json)
      printJson({
        point: to,
        undo,
        changes: changes.map((change) => ({ path: change.path, action: actionOf(change) })),
        kept,
        overwritten,
        unsure,
        uncovered,
        branches,
        skipped,
      });
    else if (!undo) print("Nothing was changed. Run this without --dry-run to go back.");
    else {
      if (skipped.length > 0)
        print(`Left as they are, because something else is in the way: ${listOf(skipped, Number.POSITIVE_INFINITY)}`);
      print(`Done. To undo: divisi rewind ${id} --to ${undo}`);
    }
    return EXIT.done;
  });
}
