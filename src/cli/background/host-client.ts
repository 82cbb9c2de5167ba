/** Reaches the background host, and starts it if need be. */
import { userInfo } from "node:os";
import { version } from "../../../package.json";
import { EXIT, errorCode, Failure } from "../../base/errors.ts";
import { isObject } from "../../base/json.ts";
import { isDeadSocket } from "../../base/unix-socket.ts";
import { within } from "../../base/wait.ts";
import { hostLogPath, socketPath } from "../../host/background/places.ts";
import { Client } from "../../protocol/client.ts";
import type { Connect } from "../../protocol/rpc.ts";
import type { Launch } from "../../protocol/sharing.ts";
import { dialSocket } from "../../protocol/socket.ts";
import type { Dialled } from "../../protocol/websocket.ts";
import { JOB_VARIABLE } from "../../sandbox/reaper.ts";
import { selfCommand } from "../../sandbox/runtime.ts";
import { warn } from "../io.ts";
import { userFolders } from "../locate.ts";

/** Longer than a host that is stopping may take to go. */
const START_MS = 60_000;
const GREETING_MS = 20_000;
const REJOIN_PAUSE_MS = 1_000;
const REJOIN_EVERY_MS = 10_000;
const POLL_MS = 15;
const HOSTS_OWN_VARIABLES = /^(PATH|HOME|USER|LOGNAME|SHELL|LANG|LC_\w+|TZ|TMPDIR|XDG_\w+|DIVISI_ADMIN_SETTINGS)$/;

export interface Joined {
  client: Client;
  /** Of the other end. */
  version: string;
  /** Resolves with the reason once the connection is gone. */
  lost: Promise<Failure>;
  close(): void;
}

const variables = (isWanted: (name: string) => boolean): Record<string, string> =>
  Object.fromEntries(
    Object.entries(process.env).flatMap(([name, value]) =>
      isWanted(name) && value !== undefined ? [[name, value]] : [],
    ),
  );

/** The host outlives the terminal that started it, and must not give that one's keys to other sessions. */
export const hostEnvironment = (): Record<string, string> => variables((name) => HOSTS_OWN_VARIABLES.test(name));

export function userName(): string {
  return process.env.USER || process.env.LOGNAME || userInfo().username.replace(/^unknown$/, "Owner");
}

export function launchOf({ agentArgs: args = [] }: { agentArgs?: string[] }, use: Launch["use"] = "ifNew"): Launch {
  return { env: variables((name) => name !== JOB_VARIABLE), args, use };
}

/** `whyLost` words the end of the connection. */
export async function greet(
  { connect, closed, close }: Dialled,
  capabilities: string[],
  whyLost: (ending: Awaited<Dialled["closed"]>) => string,
): Promise<Joined> {
  const client = new Client(connect);
  const lost = closed.then((ending) => new Failure("failed", whyLost(ending)));
  void lost.then((reason) => client.end(reason));
  const greeted = client.initialize({
    clientInfo: { name: "divisi_attach", version },
    capabilities: { requestedCapabilities: capabilities },
  });
  if (await within(GREETING_MS, greeted)) return { client, version: (await greeted).serverInfo.version, lost, close };
  close();
  throw new Failure("failed", `The host does not answer. Its log, on its machine, is ${hostLogPath(userFolders())}.`);
}

function dial(): Promise<Dialled | undefined> {
  return dialSocket(socketPath(userFolders())).catch((error) => {
    if (isDeadSocket(error) || errorCode(error) === "ENOENT") return undefined;
    throw error;
  });
}

async function startAndDial(): Promise<Dialled> {
  let starting: Bun.Subprocess<"ignore", "ignore", "pipe"> | undefined;
  for (const deadline = Date.now() + START_MS; Date.now() < deadline; await Bun.sleep(POLL_MS)) {
    const dialled = await dial();
    if (dialled) return dialled;
    // Another that holds the lock is starting, or stopping.
    if (starting && starting.exitCode !== EXIT.inUse && (starting.exitCode ?? starting.signalCode) !== null)
      throw new Failure("configuration", `The background host did not start. ${(await starting.stderr.text()).trim()}`);
    if (starting && starting.exitCode === null) continue;
    starting = Bun.spawn([...selfCommand(), "host", "run", "--on-demand"], {
      env: hostEnvironment(),
      stdio: ["ignore", "ignore", "pipe"],
      detached: true,
    });
  }
  throw new Failure("failed", `The background host did not start in time. See ${hostLogPath(userFolders())}.`);
}

/** Sessions that it opens get this terminal's folder, environment and flags. */
function launching(connect: Connect, divisiLaunch: Launch): Connect {
  return (receive) => {
    const send = connect(receive);
    return (message) => {
      const { method, params } = message;
      const folder = method === "session/start" ? "workspaceRoot" : method === "session/resume" && "divisiFolder";
      send(
        folder && isObject(params)
          ? { ...message, params: { [folder]: process.cwd(), divisiLaunch, ...params } }
          : message,
      );
    };
  };
}

const whyLost = (): string =>
  "The background host, or this session's process, has stopped. Nothing is lost: divisi attach goes on from there.";

/** Undefined if it is not running. */
export async function findHost(capabilities: string[] = []): Promise<Joined | undefined> {
  const dialled = await dial();
  return dialled && greet(dialled, capabilities, whyLost);
}

export async function joinHost(launch: Launch, capabilities: string[] = []): Promise<Joined> {
  const dialled = await startAndDial();
  const joined = await greet({ ...dialled, connect: launching(dialled.connect, launch) }, capabilities, whyLost);
  if (joined.version !== version)
    warn(
      `The background host is Divisi ${joined.version}, and this is ${version}. If anything fails, restart it with divisi host stop: its turns go on when it next starts.`,
    );
  return joined;
}

/** A session's process can be replaced while its host goes on. This gives up on one that keeps being lost. */
export function rejoining(join: () => Promise<Joined | undefined>): () => Promise<Joined | undefined> {
  let lastAt = 0;
  return async () => {
    if (Date.now() - lastAt < REJOIN_EVERY_MS) return undefined;
    await Bun.sleep(REJOIN_PAUSE_MS);
    lastAt = Date.now();
    return join().catch(() => undefined);
  };
}
