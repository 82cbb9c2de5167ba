/** The background host's own process. */
import * as fs from "node:fs";
import { version } from "../../../package.json";
import { EXIT, Failure } from "../../base/errors.ts";
import { tryLock } from "../../base/lock.ts";
import { printable } from "../../base/text.ts";
import { hostLockPath, hostLogPath } from "../../host/background/places.ts";
import { supervise } from "../../host/background/supervisor.ts";
import { selfCommand } from "../../sandbox/runtime.ts";
import { onInterrupt } from "../interrupt.ts";
import { inform } from "../io.ts";
import { userFolders } from "../locate.ts";
import { createPlatform } from "../session/platform.ts";
import { hostEnvironment } from "./host-client.ts";
import { backgroundOf } from "./host-work.ts";

const LOCK_WAIT_MS = 300;
const LOG_BYTES_MAX = 1024 * 1024;

function logTo(path: string, text: string): void {
  try {
    if ((fs.statSync(path, { throwIfNoEntry: false })?.size ?? 0) > LOG_BYTES_MAX) fs.renameSync(path, `${path}.1`);
    fs.appendFileSync(path, `${new Date().toISOString()} ${printable(text)}\n`, { mode: 0o600 });
  } catch {
    // A full disk must not stop the host.
  }
}

export async function runHost({ onDemand = false }: { onDemand?: boolean }): Promise<number> {
  const folders = userFolders();
  const lock = tryLock(hostLockPath(folders), LOCK_WAIT_MS);
  if (!lock) throw new Failure("inUse", "The background host is already running. Stop it with: divisi host stop");
  // It must not keep a folder busy, nor have a project's settings.
  process.chdir("/");
  const log = (text: string): void => {
    logTo(hostLogPath(folders), text);
    if (!onDemand) inform(text);
  };
  log(`Divisi ${version} is hosting, as process ${process.pid}`);
  await supervise({
    platform: { ...createPlatform({ flags: {}, needs: {} }), background: backgroundOf(folders) },
    commandFor: (id, isFresh) => [
      ...selfCommand(),
      ...["host", "work", `--host-version=${version}`, `--session=${id}`, ...(isFresh ? ["--fresh"] : [])],
    ],
    env: hostEnvironment(),
    page: async () => (await import("./page-files.ts")).pageFiles(),
    mayLeave: onDemand,
    stopped: new Promise((resolve) => onInterrupt(resolve)),
    log,
  });
  log("The host has stopped");
  lock.release();
  return EXIT.done;
}
