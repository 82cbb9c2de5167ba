/** What `divisi gc` does to worktrees and snapshot stores. */

import * as fs from "node:fs";
import { join } from "node:path";
import { namesInFolder } from "../base/files.ts";
import { originsFolder } from "./origins.ts";
import type { Slot } from "./pool.ts";
import { Snapshotter } from "./snapshot/snapshotter.ts";
import type { Store } from "./store.ts";
import { CHECKER, type Snapshot } from "./workspace.ts";

/** An object this young may belong to a session that started a moment ago. */
const GRACE = "1.hour.ago";

/** For a worktree that no agent has open. */
export function snapshotOfSlot(slot: Slot, store: Store): Promise<Snapshot> {
  const excludes = async (): Promise<string> => slot.path("excludes");
  return new Snapshotter(store, {
    root: slot.path("tree"),
    index: slot.path("index"),
    excludes,
    foreign: slot.record.foreign,
  }).take();
}

/** Why a worktree that no process is using must stay; undefined if all that it holds is saved elsewhere. */
export async function reasonToKeep(slot: Slot, store: Store): Promise<string | undefined> {
  const { owner, held, tree } = slot.record;
  if (owner?.includes(`/${CHECKER}`) || !fs.existsSync(slot.path("tree"))) return undefined;
  if (held) return `holds unfinished work of ${owner}`;
  if (!tree) return owner ? undefined : "has no record of what it holds";
  if (!fs.existsSync(store.folder)) return "cannot be compared with its snapshot, which is gone";
  const now = await snapshotOfSlot(slot, store);
  return now.tree === tree && now.uncovered.length === 0 ? undefined : "has files that are in no snapshot";
}

/** Pins the objects that each session's log names, and drops the pins of sessions that are gone. */
export async function pin(store: Store, objectsBySession: ReadonlyMap<string, ReadonlySet<string>>): Promise<void> {
  const { git } = store;
  for (const session of namesInFolder(originsFolder(store))) {
    if (!objectsBySession.has(session)) fs.rmSync(join(originsFolder(store), session), { force: true });
  }
  const updates = new Map(
    (await git.text(["for-each-ref", "--format=%(refname)"]))
      .split("\n")
      .filter(Boolean)
      .map((ref) => [ref, `delete ${ref}\n`]),
  );
  for (const [session, ids] of objectsBySession) {
    const found = await git.text(["cat-file", "--batch-check=%(objecttype) %(objectname)"], {
      input: [...ids].join("\n"),
    });
    const entries = Array.from(
      found.matchAll(/^(tree|blob) (\w+)$/gm),
      ([, type, id]) => `${type === "tree" ? "040000" : "100644"} ${type} ${id}\t${id}\n`,
    );
    const ref = `refs/sessions/${session}`;
    updates.set(ref, `update ${ref} ${await git.text(["mktree"], { input: entries.join("") })}\n`);
  }
  await git.run(["update-ref", "--stdin"], { input: [...updates.values()].join("") });
}

/** Packs what is pinned and deletes the rest. A pack still shared with the user's repository costs nothing, and stays. */
export async function compactStore({ git, objects }: Store): Promise<void> {
  const folder = join(objects, "pack");
  const shared = fs
    .readdirSync(folder)
    .filter((name) => name.endsWith(".pack") && fs.statSync(join(folder, name)).nlink > 1);
  const flags = ["-A", "-d", "-q", "-n", "--no-write-bitmap-index", `--unpack-unreachable=${GRACE}`];
  await git.run(["repack", ...flags, ...shared.map((name) => `--keep-pack=${name}`)]);
  await git.run(["prune", `--expire=${GRACE}`]);
}
