import { Failure } from "../base/errors.ts";
import { tryLock } from "../base/lock.ts";
import { activeAtOf, lockPathOf, newSessionId, placeOf } from "../host/catalog.ts";
import { eraseSession, markEphemeral } from "../host/ephemeral.ts";
import { appointReviewer } from "../host/jobs.ts";
import type { OpenSession } from "../host/server/platform.ts";
import type { Session } from "../host/session.ts";
import { assemble } from "./assemble.ts";
import { onInterrupt } from "./interrupt.ts";
import { warn as warnOnStderr } from "./io.ts";
import { userFolders } from "./locate.ts";
import type { OpenOptions } from "./open-options.ts";
import { readStored } from "./stored.ts";

/** A process that was just killed may take a moment to let go. */
const LOCK_WAIT_MS = 300;

/** Locks a session and opens it. Closing it releases the lock. */
export async function openSession(options: OpenOptions): Promise<OpenSession> {
  const folders = userFolders();
  const { id = newSessionId(), isNew = options.id === undefined, onWarning = warnOnStderr } = options;
  const isErased = isNew && options.isEphemeral;
  const lock = tryLock(lockPathOf(folders, id), LOCK_WAIT_MS);
  if (!lock)
    throw new Failure(
      "inUse",
      `Session ${id} is in use by another Divisi. Wait for that to finish, or work on a copy: divisi fork ${id}\nTo join it, use divisi attach ${id}. If it is open in a terminal, /detach it there first.`,
    );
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
