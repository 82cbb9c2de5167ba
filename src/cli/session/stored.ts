/** Reads an earlier session, and finds the folder in which it goes on. */
import * as fs from "node:fs";
import { Failure } from "../../base/errors.ts";
import type { Folders } from "../../base/paths.ts";
import { checkpointPathOf, placeOf } from "../../host/catalog.ts";
import { loadState } from "../../log/checkpoint.ts";
import { readHeader } from "../../log/reader.ts";
import type { Header, Position } from "../../log/record.ts";
import type { State } from "../../log/state.ts";
import type { GitWorkspaces } from "../../workspace/workspaces.ts";

export interface Stored {
  header: Header;
  state: State;
  position: Position;
}

export function readStored(folders: Folders, id: string, warn: (text: string) => void): Stored {
  const place = placeOf(folders, id);
  const { header } = readHeader(place);
  const { state, position, damage } = loadState(place, checkpointPathOf(folders, id));
  for (const { text } of damage) warn(text);
  return { header, state, position };
}

/** A session goes on in its own folder. If that is gone, the project is taken to have moved to the current one. */
export function folderOf({ state, header }: Stored, here: string | undefined, warn: (text: string) => void): string {
  const own = state.setup?.folder ?? header.folder;
  if (own === here) return own;
  const isThere = fs.existsSync(own);
  if (here === undefined) {
    if (isThere) return fs.realpathSync(own);
    throw new Failure(
      "usage",
      `${own} is gone. Run divisi resume once in the project's new place. A program can give that as divisiFolder.`,
    );
  }
  warn(isThere ? `Working in the session's folder, ${own}` : `${own} is gone, so the session goes on in ${here}`);
  return isThere ? fs.realpathSync(own) : here;
}

/** Resuming from the wrong place must not carry one project's work into another. */
export async function requireSameProject(workspaces: GitWorkspaces, { lead }: State, folder: string): Promise<void> {
  if (!lead.tree) return;
  const [then, now] = await Promise.all([
    workspaces.trees.list(lead.tree),
    workspaces
      .home()
      .snapshot()
      .then(({ tree }) => workspaces.trees.list(tree)),
  ]);
  const present = new Set(now);
  if (then.filter((path) => present.has(path)).length * 2 >= then.length) return;
  throw new Failure(
    "usage",
    `${folder} has fewer than half of this session's files, so it is not the same project. Change to the folder that the project moved to.`,
  );
}
