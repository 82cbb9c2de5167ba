/** The background host. It runs no session itself: each has a process with its own folder, environment and flags. */
import { messageOf } from "../../base/errors.ts";
import { Host } from "../server/host.ts";
import type { Platform } from "../server/platform.ts";
import type { PageFiles } from "../share/gateway.ts";
import { Sharing } from "../share/sharing.ts";
import { serveSocket } from "../transport/socket.ts";
import { socketPath } from "./places.ts";
import { relay } from "./relay.ts";
import { Workers, type WorkersOptions } from "./workers.ts";

const UPKEEP_EVERY_MS = 60_000;
const IDLE_UPKEEPS_MAX = 10;

export interface SupervisorOptions extends Pick<WorkersOptions, "commandFor" | "env" | "log"> {
  platform: Platform;
  page(): Promise<PageFiles>;
  /** It was started on demand, and leaves when it has had nothing to do for a while. */
  mayLeave: boolean;
  stopped: Promise<unknown>;
}

/** Resolves once it has stopped. The caller holds the host's lock. */
export async function supervise({ platform, page, mayLeave, stopped, ...options }: SupervisorOptions): Promise<void> {
  const { folders } = platform;
  const ending = Promise.withResolvers<void>();
  const workers = new Workers({ ...options, folders, onNotification: (each) => host.publishToLists(each) });
  const sharing = new Sharing(folders, page, (stream, visitor) => relay(host, workers, stream, stream, visitor));
  const host: Host = new Host({
    ...platform,
    open: () => Promise.reject(new Error("the background host loads no session itself")),
    supervision: {
      sessions: () => workers.sessions(),
      problems: () => [...workers.problems(), ...sharing.problems],
      stop: ending.resolve,
      share: (session, site, expiresAtMs) => sharing.share(session, site, expiresAtMs),
      links: (session) => sharing.list(session),
      revoke: (session, linkId) => sharing.revoke(session, linkId),
    },
  });
  let idleUpkeeps = 0;
  const upkeep = (): void => {
    sharing.prune();
    workers.prune((id) => sharing.list(id).length > 0);
    idleUpkeeps = workers.count > 0 || sharing.isServing || host.hasClients ? 0 : idleUpkeeps + 1;
    if (mayLeave && idleUpkeeps > IDLE_UPKEEPS_MAX) ending.resolve();
  };
  sharing.reopen();
  for (const problem of sharing.problems) options.log(problem);
  workers.resumeAll().catch((error) => options.log(messageOf(error)));
  const served = await serveSocket(socketPath(folders), (socket) => relay(host, workers, socket, socket));
  upkeep();
  const timer = setInterval(upkeep, UPKEEP_EVERY_MS);
  await Promise.race([stopped, ending.promise]);
  clearInterval(timer);
  sharing.close();
  await Promise.all([workers.stop(), served.finish()]);
}
