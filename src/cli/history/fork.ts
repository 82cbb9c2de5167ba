import { EXIT } from "../../base/errors.ts";
import { tryLock } from "../../base/lock.ts";
import { lockPathOf, newSessionId, placeOf, saveSummary } from "../../host/catalog.ts";
import { fork } from "../../host/fork.ts";
import { pointNamed, readTimeline } from "../../host/timeline.ts";
import { inform, print } from "../io.ts";
import { sessionNamed, userFolders } from "../locate.ts";

export async function forkCommand(
  wanted: string | undefined,
  { at, worktree = false }: { at?: string; worktree?: boolean },
): Promise<number> {
  const source = sessionNamed(wanted);
  const point = at === undefined ? undefined : pointNamed(readTimeline(source.place), at);
  const id = newSessionId();
  const target = placeOf(userFolders(), id);
  const lock = tryLock(lockPathOf(userFolders(), id));
  try {
    const state = await fork(source.place, target, { id, time: Date.now(), point, worktree });
    saveSummary(target, state);
    print(id);
    const files =
      worktree || state.setup?.worktree
        ? "It has a worktree with the files of that moment."
        : "It shares your folder, whose files stay as they are.";
    inform(`Forked from ${source.id} at record ${state.seq}. ${files} Go on with: divisi exec --resume ${id} PROMPT`);
    return EXIT.done;
  } finally {
    lock?.release();
  }
}
