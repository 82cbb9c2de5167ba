/** What a rewind must spare: the user's own edits, and files that old snapshots left out. */
import { isWithin } from "../base/paths.ts";
import type { Change, Trees } from "../workspace/workspace.ts";
import type { Timeline } from "./timeline.ts";

async function undoIfIgnored(
  trees: Trees,
  tree: string,
  removals: readonly Change[],
): Promise<Pick<Change, "path" | "after">[]> {
  const ignored = new Set(
    await trees.ignoredIn(
      tree,
      removals.map(({ path }) => path),
    ),
  );
  return removals.filter(({ path }) => ignored.has(path)).map(({ path, before }) => ({ path, after: before }));
}

/** The files outside snapshots that have at some time differed from what Divisi last wrote to them. */
export function editedSinceWritten(
  saved: readonly Pick<Timeline["saved"][number], "path" | "version" | "written">[],
): string[] {
  const latest = new Map<string, string | undefined>();
  const edited = new Set<string>();
  for (const { path, version, written } of saved) {
    if (written) latest.set(path, version?.blob);
    else if (latest.has(path) && latest.get(path) !== version?.blob) edited.add(path);
  }
  return [...edited];
}

/** Makes each later hand edit again on top of `tree`, wherever that can be done without a conflict. */
export async function keepHandEdits(
  trees: Trees,
  tree: string,
  edits: Timeline["handEdits"],
): Promise<{ tree: string; kept: string[]; overwritten: string[] }> {
  const edited = new Set<string>();
  const overwritten = new Set<string>();
  for (const edit of edits) {
    const { from } = edit;
    // A file also leaves the snapshots when it becomes ignored, which is not the user deleting it.
    const removals = (await trees.diff(from, edit.to)).filter(({ after }) => !after);
    const to = await trees.edit(edit.to, await undoIfIgnored(trees, edit.to, removals));
    const merged = await trees.merge(from, tree, to);
    const clashes = (await trees.diff(merged.tree, tree)).filter(({ path }) => merged.conflicts.includes(path));
    for (const { path } of await trees.diff(from, to)) edited.add(path);
    for (const path of merged.conflicts) overwritten.add(path);
    tree = await trees.edit(merged.tree, clashes);
  }
  return { tree, kept: [...edited].filter((path) => !overwritten.has(path)), overwritten: [...overwritten] };
}

/** A file may be missing from an old snapshot only because snapshots left it out then. Such a file is not removed. */
export async function spareUnseen(
  trees: Trees,
  from: string,
  to: string,
  uncoveredThen: readonly string[],
): Promise<string> {
  const changes = await trees.diff(from, to);
  const removals = changes.filter(({ after }) => !after);
  const haveRulesChanged = changes.some(({ path }) => path.split("/").at(-1) === ".gitignore");
  const ignored = new Set(
    haveRulesChanged
      ? await trees.ignoredIn(
          to,
          removals.map(({ path }) => path),
        )
      : [],
  );
  const spared = removals.filter(({ path }) => ignored.has(path) || uncoveredThen.some((each) => isWithin(each, path)));
  return trees.edit(
    to,
    spared.map(({ path, before }) => ({ path, after: before })),
  );
}
