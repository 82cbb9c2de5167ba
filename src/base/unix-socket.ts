import * as fs from "node:fs";
import type { Socket } from "node:net";
import { join } from "node:path";
import { errorCode, Failure, messageOf } from "./errors.ts";
import { digest } from "./hash.ts";
import type { Folders } from "./paths.ts";

/** macOS's limit, which is the lower. A longer path would be cut short without a word. */
const SOCKET_PATH_BYTES_MAX = 103;
const NAME_BYTES_MAX = 33;

/** A place for sockets with short names, which no other user can open and the sandbox hides. */
export function privateSocketFolder({ state }: Folders, purpose: string): string {
  const usual = join(state, purpose);
  const fits = Buffer.byteLength(usual) + NAME_BYTES_MAX <= SOCKET_PATH_BYTES_MAX;
  const folder = fits ? usual : `/tmp/divisi-${purpose}-${digest(`${process.getuid?.()} ${state}`, 16)}`;
  fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
  const stat = fs.lstatSync(folder);
  if (stat.isDirectory() && stat.uid === process.getuid?.() && (stat.mode & 0o077) === 0) return folder;
  throw new Failure(
    "configuration",
    `${folder} is not a folder that only you can open. Remove it, or run chmod 700 on it.`,
  );
}

export async function connectTo(path: string): Promise<Socket> {
  const net = await import("node:net");
  return new Promise((resolve, reject) => {
    const socket = net.connect(path, () => resolve(socket)).on("error", reject);
  });
}

/** Whether the process that made a socket is gone. */
export const isDeadSocket = (error: unknown): boolean => errorCode(error) === "ECONNREFUSED";

async function clearDead(path: string): Promise<void> {
  const found = fs.lstatSync(path, { throwIfNoEntry: false });
  if (!found) return;
  if (!found.isSocket()) throw new Failure("usage", `${path} exists and is not a socket. Choose another path.`);
  const answer = await connectTo(path).catch((error: Error) => error);
  if (isDeadSocket(answer)) return fs.rmSync(path, { force: true });
  if (answer instanceof Error) throw answer;
  answer.destroy();
  throw new Failure("inUse", `Another process is listening on ${path}. Attach to it, or choose another path.`);
}

/** Takes the place of a socket whose owner has died. `bind` must make the socket before it first waits. */
export async function bindPrivately(
  path: string,
  bind: () => Promise<() => void> | (() => void),
): Promise<{ close(): void }> {
  if (Buffer.byteLength(path) > SOCKET_PATH_BYTES_MAX)
    throw new Failure(
      "usage",
      `A socket's path may be ${SOCKET_PATH_BYTES_MAX} bytes at most, and ${path} is longer. Choose a shorter one.`,
    );
  try {
    await clearDead(path);
    const stop = await withPrivateMask(bind);
    return {
      close() {
        stop();
        fs.rmSync(path, { force: true });
      },
    };
  } catch (error) {
    if (error instanceof Failure) throw error;
    throw new Failure(
      "configuration",
      `Cannot listen on ${path} (${messageOf(error)}). Check that its folder exists and is yours.`,
    );
  }
}

/** Changing a socket's mode afterwards would leave a moment in which anyone could connect. */
function withPrivateMask<Result>(make: () => Result): Result {
  const mask = process.umask(0o077);
  try {
    return make();
  } finally {
    process.umask(mask);
  }
}

/** A client may stop sending and still read. */
export async function listenPrivately(
  path: string,
  clientsMax: number,
  onClient: (socket: Socket) => void,
): Promise<{ close(): void }> {
  const server = (await import("node:net")).createServer({ allowHalfOpen: true }, onClient);
  server.maxConnections = clientsMax;
  return bindPrivately(
    path,
    () =>
      new Promise((resolve, reject) => server.on("error", reject).listen(path, () => resolve(() => server.close()))),
  );
}
