import { type Folders, foldersFor } from "../base/paths.ts";
import { findSession, listSessions, placeOf, storedState } from "../host/catalog.ts";
import { hasRecord } from "../log/history.ts";
import type { LogPlace } from "../log/record.ts";

const SEARCHED_SESSIONS_MAX = 20;

export const userFolders = (): Folders => foldersFor(process.env);

/** The session that a command line names; by default this folder's latest. */
export function sessionNamed(wanted: string | undefined): { id: string; place: LogPlace } {
  const id = findSession(userFolders(), process.cwd(), wanted);
  return { id, place: placeOf(userFolders(), id) };
}

/** The same, but by default the latest that ran a workflow, since other work may have come after it. */
export function workflowSessionNamed(wanted: string | undefined): string {
  if (wanted !== undefined) return sessionNamed(wanted).id;
  const folders = userFolders();
  const hasRun = ({ id }: { id: string }): boolean => {
    try {
      // One that was rewound must not yield to an older one, which nobody meant to resume.
      return storedState(folders, id).run !== undefined || hasRecord(placeOf(folders, id), "workflow.started");
    } catch {
      return false;
    }
  };
  const here = listSessions(folders).filter(({ folder }) => folder === process.cwd());
  return here.take(SEARCHED_SESSIONS_MAX).find(hasRun)?.id ?? sessionNamed(undefined).id;
}
