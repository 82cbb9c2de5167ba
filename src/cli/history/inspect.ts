/** Commands that only read. They take no lock, so they work on a session that is running. */
import { EXIT } from "../../base/errors.ts";
import { oneLine } from "../../base/text.ts";
import { listSessions, placeOf, type SessionEntry } from "../../host/catalog.ts";
import { textOf } from "../../log/messages.ts";
import { type Damage, readEvents, startOfRecords } from "../../log/reader.ts";
import type { LogPlace } from "../../log/record.ts";
import type { Event } from "../../log/schema.ts";
import { inform, print, printJson, warn } from "../io.ts";
import { sessionNamed, userFolders } from "../locate.ts";
import { describeEvent, localTime } from "../view/events.ts";

const LINE_CHARS_MAX = 160;

export function eventsOf(place: LogPlace, onDamage?: (damage: Damage) => void): Generator<Event> {
  return readEvents(place, { position: startOfRecords(place, onDamage), onDamage });
}

function mentions({ id, name = "", title }: SessionEntry, wanted: string): boolean {
  const has = (text: string): boolean => text.toLowerCase().includes(wanted.toLowerCase());
  if (has(name) || has(title)) return true;
  try {
    return eventsOf(placeOf(userFolders(), id)).some((event) =>
      event.type === "turn.started" ? has(event.prompt) : event.type === "model.replied" && has(textOf(event.parts)),
    );
  } catch {
    warn(`Session ${id} could not be searched. See divisi log ${id}.`);
    return false;
  }
}

export function sessions({ here, search, json }: { here?: boolean; search?: string; json?: boolean }): number {
  const entries = [...listSessions(userFolders())].filter(
    (entry) => (!here || entry.folder === process.cwd()) && (search === undefined || mentions(entry, search)),
  );
  if (json) printJson(entries, 2);
  else if (entries.length === 0)
    inform(here || search ? "No session matches." : "No sessions yet. Start one with divisi exec PROMPT.");
  else {
    for (const { id, updatedAt, name, title, folder } of entries) {
      print(
        `${id}  ${localTime(Date.parse(updatedAt)).slice(0, 16)}  ${here ? "" : `${folder}  `}${name ? `[${name}] ` : ""}${oneLine(title, 60)}`,
      );
    }
  }
  return EXIT.done;
}

export function log(wanted: string | undefined, flags: { agent?: string; full?: boolean; json?: boolean }): number {
  let isTampered = false;
  const onDamage = ({ kind, text }: Damage): void => {
    isTampered ||= kind === "changed";
    warn(text);
  };
  for (const event of eventsOf(sessionNamed(wanted).place, onDamage)) {
    if (flags.agent !== undefined && event.agent !== flags.agent) continue;
    if (flags.json) printJson(event);
    else {
      const detail = flags.full
        ? describeEvent(event).replaceAll("\n", "\n        ")
        : oneLine(describeEvent(event), LINE_CHARS_MAX);
      print(
        `${String(event.seq).padStart(5)}  ${localTime(event.time).slice(11)}  ${event.agent.padEnd(10)} ${event.type.padEnd(17)} ${detail}`.trimEnd(),
      );
    }
  }
  return isTampered ? EXIT.failed : EXIT.done;
}
