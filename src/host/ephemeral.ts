/** Sessions of `serve --no-session-log`. They have a log while they are open, since all runs on one, and none afterwards. */
import * as fs from "node:fs";
import { join } from "node:path";
import { tryLock } from "../base/lock.ts";
import type { Folders } from "../base/paths.ts";
import { removeTree } from "../base/remove.ts";
import { isActive } from "../log/state.ts";
import {
  activeAtOf,
  checkpointPathOf,
  ephemeralMarks,
  ephemeralSessions,
  lockPathOf,
  placeOf,
  storedState,
  waypointsOf,
} from "./catalog.ts";

export function markEphemeral(folders: Folders, id: string): void {
  fs.mkdirSync(ephemeralMarks(folders), { recursive: true, mode: 0o700 });
  fs.writeFileSync(join(ephemeralMarks(folders), id), "");
}

const unmark = (folders: Folders, id: string): void => fs.rmSync(join(ephemeralMarks(folders), id), { force: true });

/** The caller holds its lock. */
export async function eraseSession(folders: Folders, id: string): Promise<void> {
  for (const path of [placeOf(folders, id).folder, checkpointPathOf(folders, id), waypointsOf(folders, id)])
    await removeTree(path);
  unmark(folders, id);
}

/** Whether some agent's work is only in a worktree. One that cannot be read may hold some. */
function holdsWork(folders: Folders, id: string): boolean {
  try {
    const { children, setup, turn } = storedState(folders, id);
    return children.some(isActive) || (setup?.worktree === true && turn !== undefined && turn.status !== "ended");
  } catch {
    return activeAtOf(placeOf(folders, id)) !== undefined;
  }
}

/** Erases those whose host died. One that is the only way to some work becomes an ordinary session. */
export async function sweepEphemeral(folders: Folders): Promise<void> {
  for (const id of ephemeralSessions(folders)) {
    const lock = tryLock(lockPathOf(folders, id));
    if (!lock) continue;
    try {
      if (holdsWork(folders, id)) unmark(folders, id);
      else await eraseSession(folders, id);
    } finally {
      lock.release();
    }
  }
}
