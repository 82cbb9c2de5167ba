import { existsSync } from "node:fs";
import { constants, tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { EXIT, Failure } from "../base/errors.ts";
import { type Folders, isWithin } from "../base/paths.ts";
import { sweepEphemeral } from "../host/ephemeral.ts";
import { openCommandStore } from "../host/server/command-store.ts";
import { Host } from "../host/server/host.ts";
import { effortOf } from "../host/server/view/shapes.ts";
import { serveStreams } from "../host/transport/stream.ts";
import { EFFORT_TIERS } from "../protocol/view.ts";
import { followLinks } from "../sandbox/view.ts";
import { loadSettings } from "../settings/load.ts";
import { policyOf } from "../settings/policy.ts";
import { madeFolder } from "../workspace/project.ts";
import { onInterrupt } from "./interrupt.ts";
import { inform, warn } from "./io.ts";
import { userFolders } from "./locate.ts";
import { chooseApprovalMode, type Flags, nameModel } from "./session/configure.ts";
import { createPlatform } from "./session/platform.ts";

interface ServeFlags extends Flags {
  socket?: string;
  sessionLog: boolean;
  disableSandbox?: boolean;
  sandboxNetwork?: string;
  provider?: string;
  config?: Record<string, string>;
}

/** Reads the flags that Muse Code's front ends pass as Divisi's own. Throws if no session could start with them. */
async function ownFlags({ config = {}, ...given }: ServeFlags): Promise<Flags> {
  const { model = given.model, provider = given.provider, reasoning_effort: effort, ...ignored } = config;
  for (const key of Object.keys(ignored)) warn(`-c ${key} means nothing to Divisi, and is ignored.`);
  const tier = EFFORT_TIERS.find((each) => each === effort);
  if (effort !== undefined && !tier)
    throw new Failure("usage", `reasoning_effort must be one of ${EFFORT_TIERS.join(", ")}.`);
  const { settings, layers } = await loadSettings(userFolders(), undefined, false);
  const flags: Flags = {
    ...given,
    model: nameModel(provider, model, process.env.DIVISI_MODEL || settings.model),
    effort: tier ? effortOf(tier) : given.effort,
    sandbox: given.sandbox !== false && !given.disableSandbox,
    allowHost: given.sandboxNetwork === "enabled" ? ["*"] : given.allowHost,
  };
  chooseApprovalMode(
    flags,
    settings,
    policyOf(layers, () => false),
  );
  return flags;
}

/** Whoever can connect can approve anything, so the socket must be where the sandbox hides it from agents. */
function hiddenPath(given: string, { home, state }: Folders): string {
  const path = followLinks(resolve(given));
  const isUnder = (folder: string | undefined): boolean => !!folder && isWithin(followLinks(folder), path);
  const isInRepository = (at: string): boolean =>
    existsSync(join(at, ".git")) || (at !== "/" && isInRepository(dirname(at)));
  const temporary = ["/tmp", "/run", process.env.XDG_RUNTIME_DIR, process.platform === "darwin" ? tmpdir() : undefined];
  if (isUnder(state) || (temporary.some(isUnder) && !isUnder(home) && !isInRepository(dirname(path)))) return path;
  throw new Failure(
    "usage",
    `Agents' commands could reach ${path}, and approve their own requests. Put the socket in ${state}, $XDG_RUNTIME_DIR or /tmp.`,
  );
}

export async function serve(given: ServeFlags): Promise<number> {
  const { sessionLog } = given;
  const folders = userFolders();
  const socket = given.socket === undefined ? undefined : hiddenPath(given.socket, folders);
  if (socket && isWithin(folders.state, socket)) madeFolder(dirname(socket));
  const flags = await ownFlags(given);
  await sweepEphemeral(folders);
  const platform = createPlatform({
    flags,
    needs: { model: true, commands: true },
    isServing: true,
    isEphemeral: !sessionLog,
  });
  const host = new Host(platform, openCommandStore(sessionLog ? folders : undefined));
  const signalled = new Promise<NodeJS.Signals>((resolve) => onInterrupt(resolve));
  const served =
    socket === undefined
      ? serveStreams(host, process.stdin, process.stdout)
      : await (await import("../host/transport/socket.ts")).serveSocket(socket, (client) =>
          serveStreams(host, client, client),
        );
  if (socket !== undefined) inform(`Listening on ${socket}`);
  const signal = await Promise.race([signalled, served.ended]);
  await host.close().finally(served.finish);
  return signal ? 128 + constants.signals[signal] : EXIT.done;
}
