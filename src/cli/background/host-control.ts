/** Looking at the background host, and stopping it or its work. */

import { version } from "../../../package.json";
import { EXIT, Failure } from "../../base/errors.ts";
import { tryLock } from "../../base/lock.ts";
import type { Folders } from "../../base/paths.ts";
import { oneLine, plural } from "../../base/text.ts";
import { hostLockPath, hostLogPath, socketPath } from "../../host/background/places.ts";
import { Tickets } from "../../host/background/tickets.ts";
import { ProtocolError } from "../../protocol/rpc.ts";
import type { SessionInfo } from "../../protocol/view.ts";
import { print, printJson, warn } from "../io.ts";
import { sessionNamed, userFolders } from "../locate.ts";
import { readStored } from "../session/stored.ts";
import { findHost, type Joined } from "./host-client.ts";

const STOP_MS = 40_000;
const NOT_RUNNING = "The background host is not running.";

function describe({ sessionId, status, attention, workspaceRoot, name, title = "" }: SessionInfo): string {
  const waiting = attention?.includes("approvalPending") ? "needs approval" : attention?.length && "has a question";
  return `${sessionId}  ${(waiting || status).padEnd(14)}  ${workspaceRoot}  ${name ?? oneLine(title, 50)}`;
}

/** The host only knows that it did not see the session finish. A rewind may have taken the turn back since. */
function hasWorkLeft(folders: Folders, id: string): boolean {
  try {
    const { turn, queuedTurns } = readStored(folders, id, () => {}).state;
    return (turn !== undefined && turn.status !== "ended") || queuedTurns.length > 0;
  } catch {
    // The host cannot go on with a log that is gone or unreadable.
    return false;
  }
}

export async function showHost({ json }: { json?: boolean }): Promise<number> {
  const folders = userFolders();
  const status = await (await findHost())?.client.query("divisi/host/status", {});
  const paths = { socket: socketPath(folders), log: hostLogPath(folders) };
  const waiting = status ? [] : new Tickets(folders).active().filter((id) => hasWorkLeft(folders, id));
  if (json) printJson({ running: status !== undefined, ...paths, waiting, sessions: [], ...status }, 2);
  else if (!status)
    print(
      `${NOT_RUNNING} It starts when it is needed${waiting.length > 0 ? `, and then goes on with: ${waiting.join(", ")}` : "."}`,
    );
  else {
    const { pid, sessions, problems } = status;
    print(`Divisi ${status.version} is running as process ${pid}, with ${plural(sessions.length, "open session")}.`);
    for (const session of sessions) print(describe(session));
    print(`Socket: ${paths.socket}\nLog: ${paths.log}`);
    for (const problem of problems) warn(problem);
    if (status.version !== version) warn(`This is Divisi ${version}. Restart the host with: divisi host stop`);
  }
  return EXIT.done;
}

export async function stopHost(): Promise<number> {
  const host = await findHost();
  if (!host) {
    print(NOT_RUNNING);
    return EXIT.done;
  }
  const { pid, sessions } = await host.client.query("divisi/host/status", {});
  await host.client.command("divisi/host/stop", {});
  host.close();
  const lock = tryLock(hostLockPath(userFolders()), STOP_MS);
  if (!lock)
    throw new Failure("failed", `The host has not stopped. Its process is ${pid}, and killing it loses nothing.`);
  lock.release();
  const unfinished = sessions.filter(({ status }) => status === "running").length;
  print(`Stopped.${unfinished > 0 ? ` ${plural(unfinished, "turn")} will go on when it next starts.` : ""}`);
  return EXIT.done;
}

async function interrupt({ client, lost }: Joined, sessionId: string): Promise<void> {
  await client.query("view/subscribe", { sessionId });
  for (const { turnId } of (await client.query("divisi/team", { sessionId })).queuedTurns)
    await client.command("turn/unqueue", { sessionId, turnId });
  // Someone else's prompt may follow at once, and then the session does not fall idle.
  const over = new Promise<void>((resolve) =>
    client.listen(({ method }) => (method === "divisi/idle" || method === "turn/started") && resolve()),
  );
  await client.command("turn/interrupt", { sessionId });
  await Promise.race([over, lost]);
  await client.command("divisi/session/close", { sessionId });
}

export async function cancelTurn(wanted: string | undefined): Promise<number> {
  const { id: sessionId } = sessionNamed(wanted);
  const host = await findHost();
  const tickets = new Tickets(userFolders());
  const ticket = host ? undefined : tickets.read(sessionId);
  if (ticket?.isActive) {
    tickets.save(sessionId, { ...ticket, isActive: false });
    print(`The next host will leave session ${sessionId} alone, unless someone attaches to it or opens its link.`);
    return EXIT.done;
  }
  const { sessions = [], problems = [] } = (await host?.client.query("divisi/host/status", {})) ?? {};
  problems.filter((problem) => problem.includes(sessionId)).forEach(warn);
  const notRunning = new Failure(
    "usage",
    `Session ${sessionId} is not running in the background. See divisi host status.`,
  );
  if (!host || !sessions.some((each) => each.sessionId === sessionId && each.status === "running")) throw notRunning;
  await interrupt(host, sessionId).catch((error) => {
    throw error instanceof ProtocolError && error.errorKind === "sessionNotLoaded" ? notRunning : error;
  });
  print(`Interrupted. Go on with: divisi exec --detach --resume ${sessionId}`);
  return EXIT.done;
}
