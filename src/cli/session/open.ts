import { existsSync } from "node:fs";
import { Failure } from "../../base/errors.ts";
import { tryLock } from "../../base/lock.ts";
import type { Folders } from "../../base/paths.ts";
import { hostPath } from "../../host/background/places.ts";
import type { Tickets } from "../../host/background/tickets.ts";
import { activeAtOf, lockPathOf, newSessionId, placeOf } from "../../host/catalog.ts";
import { eraseSession, markEphemeral } from "../../host/ephemeral.ts";
import { appointReviewer } from "../../host/jobs.ts";
import type { OpenSession } from "../../host/server/platform.ts";
import type { Session } from "../../host/session.ts";
import { onInterrupt } from "../interrupt.ts";
import { warn as warnOnStderr } from "../io.ts";
import { userFolders } from "../locate.ts";
import { assemble } from "./assemble.ts";
import type { OpenOptions } from "./open-options.ts";
import { readStored } from "./stored.ts";

/** A process that was just killed may take a moment to let go. */
const LOCK_WAIT_MS = 300;

/** Undefined unless the background host has had the session. */
async function ticketsFor(folders: Folders, id: string): Promise<Tickets | undefined> {
  if (!existsSync(hostPath(folders, "sessions", id))) return undefined;
  return new (await import("../../host/background/tickets.ts")).Tickets(folders);
}

/** Of a session that is in use: whether it is the background host that has it. */
export async function isInBackground(folders: Folders, id: string): Promise<boolean> {
  return (await ticketsFor(folders, id))?.read(id)?.isActive === true;
}

async function inUse(folders: Folders, id: string, isForHost: boolean): Promise<Failure> {
  const isInHost = !isForHost && (await isInBackground(folders, id));
  return new Failure(
    "inUse",
    isInHost
      ? `Session ${id} is in use in the background host: it is at work, or someone has it open. Join it with divisi attach ${id}, or prompt it with exec --detach --resume ${id}.\nTo free it, end its turn with divisi host cancel ${id}, and put any viewers out with divisi share ${id} --revoke. divisi host status says whether it is at work. It comes free a few seconds after the last viewer has left.`
      : `Session ${id} is in use by another Divisi. Wait for that to finish, or work on a copy: divisi fork ${id}\nIf it is open in a terminal, /detach or /share it there for others to join.`,
  );
}

/** Locks a session and opens it. Closing it releases the lock. */
export async function openSession(options: OpenOptions): Promise<OpenSession> {
  const folders = userFolders();
  const { id = newSessionId(), isNew = options.id === undefined, onWarning = warnOnStderr } = options;
  const isErased = isNew && options.isEphemeral;
  const isForHost = options.keepsTerms !== undefined;
  const lock = tryLock(lockPathOf(folders, id), LOCK_WAIT_MS);
  if (!lock) throw await inUse(folders, id, isForHost);
  const release = async (): Promise<void> => {
    try {
      if (isErased) await eraseSession(folders, id);
    } finally {
      lock.release();
    }
  };
  // Another host may have made it while this one waited for the lock.
  if (isNew && activeAtOf(placeOf(folders, id)) !== undefined) {
    lock.release();
    throw new Failure("usage", `Session ${id} exists. Resume it, or choose another id.`);
  }
  try {
    if (isErased) markEphemeral(folders, id);
    if (!isNew && !isForHost && options.needs.model) (await ticketsFor(folders, id))?.outdate(id);
    const open = await assemble(id, isNew ? undefined : readStored(folders, id, onWarning), options);
    const { close } = open;
    const { review, reviewer = [] } = options.flags;
    for (const role of [...(review ? ["reviewer"] : []), ...reviewer])
      await appointReviewer(open.session, role).catch((error) => close().then(() => Promise.reject(error)));
    return Object.assign(open, { close: () => close().finally(release) });
  } catch (error) {
    await release();
    throw error;
  }
}

/** Opens a session, lets `use` work with it, and closes it. Ctrl-C interrupts that work; a second one exits at once. */
export async function withSession<Result>(
  options: OpenOptions,
  use: (session: Session) => Promise<Result>,
): Promise<Result> {
  const { session, close } = await openSession(options);
  const stopListening = onInterrupt(() => session.interrupt());
  try {
    return await use(session);
  } finally {
    await close();
    stopListening();
  }
}
