/** Where open sessions listen for each other, and how one is asked something. */
import * as fs from "node:fs";
import { join } from "node:path";
import { namesInFolder } from "../../base/files.ts";
import { digest } from "../../base/hash.ts";
import type { Folders } from "../../base/paths.ts";
import { bindPrivately, connectTo, isDeadSocket, privateSocketFolder } from "../../base/unix-socket.ts";
import { FrameReader } from "../../protocol/frames.ts";

const FRAME_BYTES_MAX = 256 * 1024;
const WAIT_MS = 5_000;
const CALLERS_MAX = 128;

type Socket = Awaited<ReturnType<typeof connectTo>>;

export interface Address {
  path: string;
  /** Digests of its repository and of its id. */
  project: string;
  session: string;
}

export const keyOf = (session: string): string => digest(session, 12);

const socketFolder = (folders: Folders): string => privateSocketFolder(folders, "peers");

export function listAddresses(folders: Folders): Address[] {
  const folder = socketFolder(folders);
  return namesInFolder(folder).flatMap((name) => {
    const [, project, session] = /^(\w{12})\.(\w{12})\.\w+$/.exec(name) ?? [];
    return project && session ? { path: join(folder, name), project, session } : [];
  });
}

/** Undefined if the other end sends no such thing in time. */
function readOne(socket: Socket): Promise<unknown> {
  return new Promise((resolve) => {
    const frames = new FrameReader(FRAME_BYTES_MAX);
    const timer = setTimeout(() => socket.destroy(), WAIT_MS);
    socket.on("data", (chunk: Buffer) => {
      for (const frame of frames.push(chunk)) resolve(frame.kind === "json" ? frame.value : undefined);
    });
    // A caller keeps its end open until it has the reply.
    socket.on("end", () => socket.destroy());
    socket
      .on("error", () => {})
      .on("close", () => {
        clearTimeout(timer);
        resolve(undefined);
      });
  });
}

interface Call {
  /** Absent once the request has been read. */
  frames?: FrameReader;
  timer: Timer;
  unsent?: Buffer;
}

function sendRest(caller: Bun.Socket<Call>, bytes: Buffer): void {
  caller.data.unsent = bytes.subarray(Math.max(0, caller.write(bytes)));
  if (caller.data.unsent.length === 0) caller.end();
}

/** One request and one reply a connection. Each opening has a name of its own, so clearing a dead one never hits the next. */
export function listen(
  folders: Folders,
  { project, session }: { project: string; session: string },
  answer: (request: unknown) => Promise<object>,
): Promise<{ close(): void }> {
  const name = `${keyOf(project)}.${keyOf(session)}.${crypto.randomUUID().slice(0, 6)}`;
  const unix = join(socketFolder(folders), name);
  let callers = 0;
  // Every session listens, and loading node:net would add a tenth to its start.
  const socket: Bun.SocketHandler<Call> = {
    open(caller) {
      caller.data = { frames: new FrameReader(FRAME_BYTES_MAX), timer: setTimeout(() => caller.terminate(), WAIT_MS) };
      if (++callers > CALLERS_MAX) caller.terminate();
    },
    data(caller, chunk) {
      const [frame] = caller.data.frames?.push(Buffer.from(chunk)) ?? [];
      if (!frame) return;
      caller.data.frames = undefined;
      answer(frame.kind === "json" ? frame.value : undefined).then(
        (reply) => sendRest(caller, Buffer.from(`${JSON.stringify(reply)}\n`)),
        () => caller.terminate(),
      );
    },
    drain: (caller) => caller.data.unsent && sendRest(caller, caller.data.unsent),
    close({ data }) {
      callers--;
      clearTimeout(data.timer);
    },
  };
  return bindPrivately(unix, () => {
    const listener = Bun.listen<Call>({ unix, socket });
    return () => listener.stop();
  });
}

/** `isOpen` is false if nothing listens there any more. A socket whose owner has died is removed. */
export async function ask({ path }: Address, request: object): Promise<{ isOpen: boolean; reply?: unknown }> {
  const socket = await connectTo(path).catch((error) => {
    if (isDeadSocket(error)) fs.rmSync(path, { force: true });
  });
  if (!socket) return { isOpen: false };
  socket.write(`${JSON.stringify(request)}\n`);
  return { isOpen: true, reply: await readOne(socket).finally(() => socket.destroy()) };
}
