import { existsSync, readdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { EXIT, Failure, unlessMissing } from "../../base/errors.ts";
import { plural } from "../../base/text.ts";
import { replay, requestAt } from "../../host/replay.ts";
import { treeAt } from "../../host/timeline.ts";
import { readHeader } from "../../log/reader.ts";
import type { LogPlace } from "../../log/record.ts";
import { LEAD } from "../../log/state.ts";
import { storeFolder } from "../../workspace/project.ts";
import { Store } from "../../workspace/store.ts";
import { extract, filesOf } from "../../workspace/trees.ts";
import { print, printJson, warn } from "../io.ts";
import { sessionNamed, userFolders } from "../locate.ts";

interface ReplayFlags {
  request?: number;
  into?: string;
  at?: number;
  agent?: string;
  json?: boolean;
}

async function rebuild(
  place: LogPlace,
  folder: string,
  { at = Number.POSITIVE_INFINITY, agent = LEAD }: ReplayFlags,
): Promise<void> {
  if (existsSync(folder) && unlessMissing(() => readdirSync(folder))?.length !== 0) {
    throw new Failure("usage", `${folder} is not an empty folder, and nothing is overwritten. Name a new one.`);
  }
  const folders = userFolders();
  const store = new Store(
    storeFolder(folders, readHeader(place).header.project),
    join(folders.state, "scratch"),
    process.env.PATH ?? "",
  );
  if (!existsSync(store.folder))
    throw new Failure(
      "failed",
      `This session's snapshots are not at ${store.folder}. Copy them from the machine that ran it.`,
    );
  const files = await filesOf(store, treeAt(place, at, agent));
  await extract(store, files, folder);
  print(`Rebuilt ${plural(files.length, "file")} in ${folder}`);
}

function verify(id: string, place: LogPlace, json: boolean | undefined): number {
  const result = replay(place);
  const { events, requests, warnings, difference } = result;
  warnings.forEach(warn);
  if (json) printJson({ session: id, ok: !difference, ...result });
  else if (!difference)
    print(`Session ${id} replays exactly: ${plural(events, "event")}, ${plural(requests, "model request")}.`);
  else {
    print(`Session ${id} differs at record ${difference.seq}. ${difference.problem}`);
    if (difference.logged) print(`  in the log: ${JSON.stringify(difference.logged)}`);
    if (difference.replayed) print(`  on replay:  ${JSON.stringify(difference.replayed)}`);
  }
  return difference ? EXIT.failed : EXIT.done;
}

export async function replayCommand(wanted: string | undefined, flags: ReplayFlags): Promise<number> {
  if (flags.into === undefined && (flags.at !== undefined || flags.agent !== undefined)) {
    throw new Failure("usage", "--at and --agent choose what to rebuild. Add --into FOLDER.");
  }
  const { id, place } = sessionNamed(wanted);
  if (flags.request !== undefined) printJson(requestAt(place, flags.request), 2);
  else if (flags.into !== undefined) await rebuild(place, resolve(flags.into), flags);
  else return verify(id, place, flags.json);
  return EXIT.done;
}
