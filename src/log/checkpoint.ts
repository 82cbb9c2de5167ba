/** A cached fold, so that resuming costs what the live context does and not what the history did. Safe to delete. */
import { join } from "node:path";
import { applyEvent } from "./fold/fold.ts";
import { History } from "./history.ts";
import { type Damage, readEvents } from "./reader.ts";
import { type LogPlace, logPath, type Position } from "./record.ts";
import { STATE_EDITION, type State } from "./state.ts";

interface Checkpoint {
  edition: number;
  position: Position;
  /** Set when the session was closed here: a log that was touched since is read and verified whole. */
  logMtimeMs?: number;
  state: State;
}

export interface Loaded {
  state: State;
  position: Position;
  damage: Damage[];
}

const DAMAGE_REPORTS_MAX = 20;
export const WAYPOINT_EVERY_EVENTS = 2000;

/** Each stretch of the log but the first has one waypoint: the earliest checkpoint that was made in it. */
export function waypointPath({ waypoints }: LogPlace, seq: number): string | undefined {
  const stretch = Math.floor(seq / WAYPOINT_EVERY_EVENTS);
  return waypoints && stretch > 0 ? join(waypoints, `${STATE_EDITION}-${stretch}`) : undefined;
}

function missingWaypoint(place: LogPlace, seq: number): string | undefined {
  const path = waypointPath(place, seq);
  return path && !place.disk.stat(path) ? path : undefined;
}

/** For a log whose cache is gone, or was made by another edition. */
export function mendWaypoint(place: LogPlace, fold: Omit<Loaded, "damage">): void {
  const path = fold.position.seq % WAYPOINT_EVERY_EVENTS === 0 && missingWaypoint(place, fold.position.seq);
  if (path) prepareCheckpoint(place, path, fold, false)();
}

/** `state` must be the fold up to `position`. Call the result once that much is durable. */
export function prepareCheckpoint(
  place: LogPlace,
  path: string,
  { state, position }: Omit<Loaded, "damage">,
  closing: boolean,
): () => void {
  const logMtimeMs = closing ? place.disk.stat(logPath(place))?.mtimeMs : undefined;
  const text = JSON.stringify({ edition: STATE_EDITION, position, logMtimeMs, state } satisfies Checkpoint);
  return () => {
    try {
      const bytes = Bun.zstdCompressSync(text, { level: 1 });
      place.disk.write(path, bytes);
      const waypoint = missingWaypoint(place, position.seq);
      if (waypoint) place.disk.write(waypoint, bytes);
    } catch {
      // Without the cache the next resume is slower, and no worse.
    }
  };
}

export function readCheckpoint(place: LogPlace, path: string): Checkpoint | undefined {
  try {
    const bytes = place.disk.read(path);
    const checkpoint: Checkpoint | undefined = bytes && JSON.parse(Bun.zstdDecompressSync(bytes).toString());
    if (checkpoint?.edition !== STATE_EDITION) return undefined;
    const { position, logMtimeMs } = checkpoint;
    const ending = `"hash":"${position.hash}"}\n`;
    if (place.disk.read(logPath(place), position.offset - ending.length, ending.length)?.toString() !== ending)
      return undefined;
    const log = place.disk.stat(logPath(place));
    return log?.size === position.offset && logMtimeMs !== undefined && log.mtimeMs !== logMtimeMs
      ? undefined
      : checkpoint;
  } catch {
    return undefined;
  }
}

export function loadState(place: LogPlace, checkpointPath: string): Loaded {
  const damage: Damage[] = [];
  const onDamage = (found: Damage): void => {
    if (damage.length < DAMAGE_REPORTS_MAX) damage.push(found);
  };
  const checkpoint = readCheckpoint(place, checkpointPath);
  if (checkpoint && catchUp(place, checkpoint, onDamage))
    return { state: checkpoint.state, position: checkpoint.position, damage };
  damage.length = 0;
  const history = new History(place, { onDamage });
  return { state: history.upTo(), position: history.position, damage };
}

/** False at a rewind, which needs a state from before the checkpoint. */
function catchUp(place: LogPlace, { state, position }: Checkpoint, onDamage: (damage: Damage) => void): boolean {
  for (const event of readEvents(place, { position, onDamage })) {
    if (event.type === "rewind.started") return false;
    applyEvent(state, event);
  }
  return true;
}
