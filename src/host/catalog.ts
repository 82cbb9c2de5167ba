/** Finds sessions. Each has a small summary file beside its log, so that listing reads no log. */

import * as fs from "node:fs";
import { join } from "node:path";
import { Failure } from "../base/errors.ts";
import { namesInFolder } from "../base/files.ts";
import { digest } from "../base/hash.ts";
import type { Folders } from "../base/paths.ts";
import { listOf, oneLine } from "../base/text.ts";
import { loadState } from "../log/checkpoint.ts";
import { realDisk } from "../log/disk.ts";
import { readEvents, readHeader } from "../log/reader.ts";
import { type LogPlace, logPath } from "../log/record.ts";
import type { Event } from "../log/schema.ts";
import type { State } from "../log/state.ts";

const TITLE_CHARS_MAX = 100;
const NAME_CHARS_MAX = 80;
/** Without a summary file, the first prompt is looked for among this many records. */
const TITLE_EVENTS_MAX = 10;

export interface Summary {
  folder: string;
  title: string;
  name?: string;
  model?: string;
  turns?: number;
}

export interface SessionEntry extends Summary {
  id: string;
  path: string;
  updatedAt: string;
}

export function placeOf(folders: Folders, id: string): LogPlace {
  return { disk: realDisk, folder: join(folders.data, "sessions", id), waypoints: waypointsOf(folders, id) };
}

export const lockPathOf = (folders: Folders, id: string): string => join(folders.state, "locks", id);
export const checkpointPathOf = (folders: Folders, id: string): string => join(folders.cache, "checkpoints", id);
export const waypointsOf = (folders: Folders, id: string): string => join(folders.cache, "waypoints", id);

export const ephemeralMarks = (folders: Folders): string => join(folders.data, "ephemeral");
export const ephemeralSessions = (folders: Folders): string[] => namesInFolder(ephemeralMarks(folders));

/** An id names files, so no other shape is ever looked for. */
export const SESSION_ID = /^[\w-]{1,128}$/;

export function newSessionId(): string {
  return crypto.randomUUID().replaceAll("-", "").slice(0, 12);
}

export const sessionIdFor = (commandId: string): string => digest(commandId, 12);

/** Returns the name as it is to be stored. */
export function requireName(name: string): string {
  if (name.trim() && name.length <= NAME_CHARS_MAX && !/\p{Cc}/u.test(name)) return name.trim();
  throw new Failure("usage", `A session's name is one line of 1 to ${NAME_CHARS_MAX} characters. Choose another.`);
}

export function summarise({ setup, lead, name, roles, turnCount }: Readonly<State>): Summary {
  const title = oneLine(lead.requests[0] ?? "", TITLE_CHARS_MAX);
  return { folder: setup?.folder ?? "", title, name, model: roles.lead?.model, turns: turnCount };
}

const summaryPath = ({ folder }: LogPlace): string => join(folder, "summary.json");

export function changesSummary({ type }: Event): boolean {
  return /^(session\.|turn\.(started|resumed|ended)|rewind\.started)/.test(type);
}

/** The file's time is that of the latest turn or rewind, so that naming or previewing a session does not make it the latest. */
export function saveSummary(place: LogPlace, state: Readonly<State>): void {
  try {
    place.disk.write(summaryPath(place), Buffer.from(JSON.stringify(summarise(state))));
    const activeAt = new Date(Math.max(state.activeAt ?? 0, readHeader(place).header.time));
    fs.utimesSync(summaryPath(place), activeAt, activeAt);
  } catch {
    // The list falls back on the start of the log.
  }
}

function summaryFromLog(place: LogPlace): Summary {
  const { header, position } = readHeader(place);
  for (const event of readEvents(place, { position })) {
    if (event.type === "turn.started") return { folder: header.folder, title: oneLine(event.prompt, TITLE_CHARS_MAX) };
    if (event.seq > TITLE_EVENTS_MAX) break;
  }
  return { folder: header.folder, title: "" };
}

/** Of a session that this process may not have open. It takes no lock, and passes over damage. */
export function storedState(folders: Folders, id: string): State {
  return loadState(placeOf(folders, id), checkpointPathOf(folders, id)).state;
}

export function summaryOf(place: LogPlace): Summary {
  const fromFile = (): Summary => {
    const { folder, title, name, model, turns } = JSON.parse(fs.readFileSync(summaryPath(place), "utf8"));
    if (typeof folder !== "string" || typeof title !== "string") throw new Error("not a summary");
    const textOr = (value: unknown): string | undefined => (typeof value === "string" ? value : undefined);
    return { folder, title, name: textOr(name), model: textOr(model), turns: Number(turns) || undefined };
  };
  for (const read of [fromFile, (): Summary => summaryFromLog(place)]) {
    try {
      return read();
    } catch {
      // A session that cannot be read is still listed. Opening it says what is wrong.
    }
  }
  return { folder: "", title: "(unreadable)" };
}

/** Undefined if it has no log. */
export function activeAtOf(place: LogPlace): number | undefined {
  const stat = place.disk.stat(logPath(place));
  return stat?.size ? (place.disk.stat(summaryPath(place)) ?? stat).mtimeMs : undefined;
}

/** Newest first. Lazy, so that a search for the latest stops early. */
export function* listSessions(folders: Folders): Generator<SessionEntry> {
  const ids = namesInFolder(join(folders.data, "sessions"));
  const hidden = ephemeralSessions(folders);
  const logs = ids.flatMap((id) => {
    const place = placeOf(folders, id);
    const updatedMs = hidden.includes(id) ? undefined : activeAtOf(place);
    return updatedMs === undefined ? [] : [{ id, place, updatedMs }];
  });
  for (const { id, place, updatedMs } of logs.sort((a, b) => b.updatedMs - a.updatedMs)) {
    yield { id, path: logPath(place), updatedAt: new Date(updatedMs).toISOString(), ...summaryOf(place) };
  }
}

/** `wanted` is an id, a name, or the start of an id. Without it, the latest session of `folder`. */
export function findSession(folders: Folders, folder: string, wanted: string | undefined): string {
  if (wanted === undefined) {
    const here = (): IteratorObject<SessionEntry> => listSessions(folders).filter((entry) => entry.folder === folder);
    // An editor starts a session whenever its panel opens.
    const latest = here().find(({ turns, title }) => turns || title) ?? here().find(() => true);
    if (latest) return latest.id;
    throw new Failure(
      "usage",
      `There is no session for ${folder}. Start one with divisi exec PROMPT, or name one from divisi sessions.`,
    );
  }
  if (/^[\w-]+$/.test(wanted) && realDisk.stat(logPath(placeOf(folders, wanted)))?.size) return wanted;
  const all = [...listSessions(folders)];
  const named = all.filter(({ name }) => name === wanted);
  const [match, ...others] = named.length > 0 ? named : all.filter(({ id }) => wanted && id.startsWith(wanted));
  if (match && others.length === 0) return match.id;
  if (!match) throw new Failure("usage", `There is no session "${wanted}". See divisi sessions.`);
  throw new Failure(
    "usage",
    `"${wanted}" could mean ${listOf([match, ...others].map(({ id }) => id))}. Give the whole id.`,
  );
}
