/** The process in which the background host runs one session. It has that session's folder, environment and flags. */
import { version } from "../../../package.json";
import { EXIT, Failure, messageOf } from "../../base/errors.ts";
import { tryLock } from "../../base/lock.ts";
import type { Folders } from "../../base/paths.ts";
import { within } from "../../base/wait.ts";
import { hostPath } from "../../host/background/places.ts";
import { adoptRelayed } from "../../host/background/relay.ts";
import { Webhook } from "../../host/background/webhook.ts";
import { SUSPEND_MS } from "../../host/background/worker.ts";
import { openCommandStore } from "../../host/server/command-store.ts";
import { Host } from "../../host/server/host.ts";
import type { Background, Platform } from "../../host/server/platform.ts";
import { Links } from "../../host/share/links.ts";
import { serveSocket } from "../../host/transport/socket.ts";
import { serveStreams } from "../../host/transport/stream.ts";
import type { Event } from "../../log/schema.ts";
import { OWNER } from "../../protocol/sharing.ts";
import { onInterrupt } from "../interrupt.ts";
import { print, warn } from "../io.ts";
import { userFolders } from "../locate.ts";
import type { Flags } from "../session/configure.ts";
import { createPlatform } from "../session/platform.ts";
import { userName } from "./host-client.ts";

/** The process that had the session under a host that was killed takes a moment to leave. */
const HANDOVER_MS = 30_000;
const LAST_NEWS_MS = 12_000;
const CLIENTS_MAX = 2048;

interface WorkFlags extends Flags {
  session: string;
  hostVersion: string;
  socket: string;
  fresh?: boolean;
}

export function backgroundOf(folders: Folders): Background {
  const links = new Links(folders);
  return { owner: { id: OWNER, name: userName() }, isLinkLive: (id) => links.live(id) !== undefined };
}

/** `deliveries` gets the webhook's calls while they are under way. */
function openingOf(platform: Platform, { fresh = false }: WorkFlags, deliveries: Set<Promise<void>>): Platform["open"] {
  let isFresh = fresh;
  return async (request, hooks) => {
    let announce: ((event: Event) => Promise<void> | undefined) | undefined;
    // Nobody may be attached to hear it, and what is printed goes to the host's log.
    const onWarning = (text: string): void => {
      warn(text);
      hooks.onWarning?.(text);
    };
    const onEvent = (event: Event): void => {
      hooks.onEvent?.(event);
      const delivery = announce?.(event)?.catch((error) => onWarning(messageOf(error)));
      if (delivery) deliveries.add(delivery);
      void delivery?.then(() => deliveries.delete(delivery));
    };
    const open = await platform.open({ ...request, keepsTerms: !isFresh }, { ...hooks, onEvent, onWarning });
    isFresh = false;
    try {
      const webhook = open.webhook && new Webhook(open.webhook, process.env);
      announce = (event) => webhook?.announce(event, open.session);
    } catch (error) {
      onWarning(`Nothing will be announced. ${messageOf(error)}`);
    }
    return open;
  };
}

export async function work(flags: WorkFlags): Promise<number> {
  if (flags.hostVersion !== version)
    throw new Failure(
      "configuration",
      `The background host is Divisi ${flags.hostVersion}, and ${version} has replaced it on disk. Restart it: run divisi host stop, and try again.`,
    );
  const folders = userFolders();
  const lock = tryLock(hostPath(folders, "locks", flags.session), HANDOVER_MS);
  if (!lock) throw new Failure("inUse", "An earlier host's process still has this session. Try again in a moment.");
  const platform = createPlatform({ flags, needs: { model: true, commands: true }, isServing: true });
  const deliveries = new Set<Promise<void>>();
  const host = new Host(
    { ...platform, background: backgroundOf(folders), open: openingOf(platform, flags, deliveries) },
    openCommandStore(folders),
  );
  const served = await serveSocket(
    flags.socket,
    (socket) => serveStreams(host, socket, socket, adoptRelayed),
    CLIENTS_MAX,
  );
  const stopped = new Promise<number>((resolve) => onInterrupt(() => resolve(SUSPEND_MS)));
  print("ready");
  await host.close(Bun.sleep(await Promise.race([stopped, Bun.stdin.text().then(() => 0)])));
  lock.release();
  await Promise.all([served.finish(), within(LAST_NEWS_MS, Promise.all(deliveries))]);
  return EXIT.done;
}
