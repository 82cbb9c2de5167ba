/** A network with nothing but a loopback, which all of one agent's commands share. */
import { spawn } from "node:child_process";
import { closeSync, openSync, readlinkSync } from "node:fs";
import type { Server } from "node:net";
import { Failure, messageOf } from "../base/errors.ts";
import { oneLine } from "../base/text.ts";
import type { Gateway } from "./gateway.ts";
import { RUNTIME_ENV, runtimeCommand } from "./runtime.ts";

const START_TIMEOUT_MS = 30_000;
/** Above the ports that the system hands out, and no server's habit. */
const PROXY_PORT = 61_080;

/** Listens in the new network, hands the socket over, and ends when Divisi hangs up. */
const LISTEN = `
const server = require("node:net").createServer();
server.listen(${PROXY_PORT}, "127.0.0.1", () => process.send(process.pid, server));
process.on("message", () => {}).on("disconnect", () => process.exit());`;

/** No process stays behind: open descriptors keep the namespaces, and commands join them through those. */
export async function openNamespace(bwrap: string, nsenter: string): Promise<Gateway> {
  const child = spawn(
    bwrap,
    ["--die-with-parent", "--unshare-net", "--dev-bind", "/", "/", ...runtimeCommand(LISTEN)],
    {
      stdio: ["ignore", "ignore", "pipe", "ipc"],
      cwd: "/",
      env: RUNTIME_ENV,
      detached: true,
      timeout: START_TIMEOUT_MS,
    },
  );
  let complaint = "";
  child.stderr?.on("data", (chunk) => {
    complaint = oneLine(complaint + chunk, 300);
  });
  const closed = new Promise((resolve) => child.once("exit", resolve).once("error", resolve));
  try {
    const [pid, server] = await new Promise<[unknown, Server]>((resolve, reject) => {
      child.once("message", (message, handle) => resolve([message, handle as Server]));
      child.once("error", reject).once("close", (code) => reject(new Error(complaint || `exit code ${code}`)));
    });
    // Root gets no user namespace, and joining one's own is an error.
    const kinds = ["user", "net"].filter(
      (kind) => kind === "net" || readlinkSync(`/proc/${pid}/ns/user`) !== readlinkSync("/proc/self/ns/user"),
    );
    const held = kinds.map((kind) => ({ kind, fd: openSync(`/proc/${pid}/ns/${kind}`, "r") }));
    const joins = held.map(({ kind, fd }) => `--${kind}=/proc/${process.pid}/fd/${fd}`);
    return {
      server,
      port: PROXY_PORT,
      enter: [nsenter, "--preserve-credentials", ...joins, "--"],
      close(): void {
        server.close();
        for (const { fd } of held) closeSync(fd);
      },
    };
  } catch (error) {
    throw new Failure(
      "failed",
      `Nothing ran: the sandbox could not make its private network (${messageOf(error)}). Run divisi doctor.`,
    );
  } finally {
    if (child.connected) child.disconnect();
    // Its copy of the socket would accept connections too.
    await closed;
  }
}
