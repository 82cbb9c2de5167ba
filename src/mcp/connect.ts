/** Starts or reaches a server, and shakes hands with it. */

import { basename } from "node:path";
import { pathToFileURL } from "node:url";
import { Client, SdkError, SdkErrorCode, SdkHttpError } from "@modelcontextprotocol/client";
import { errorCode, Failure, messageOf } from "../base/errors.ts";
import { unlessAborted } from "../base/wait.ts";
import { Connection } from "./connection.ts";
import { explain, isAnswer } from "./failures.ts";
import { HttpWire } from "./http.ts";
import type { Surroundings } from "./link.ts";
import { logPathOf } from "./server-log.ts";
import { startOf } from "./start-folder.ts";
import { ProcessWire } from "./stdio.ts";
import { type Program, type Target, titleOf } from "./target.ts";
import type { Caller } from "./types.ts";
import type { Wire } from "./wire.ts";

/** Nothing tells a client that its roots have been applied, and until then a server uses those of its arguments. */
const ROOTS_SETTLE_MS = 100;

export interface ConnectOptions extends Surroundings {
  target: Target;
  caller: Caller;
  /** Gives up the start. */
  signal: AbortSignal;
  onListChanged(): void;
}

async function startProcess(program: Program, options: ConnectOptions, signal: AbortSignal): Promise<Wire> {
  const { target, caller, baseEnv, folders } = options;
  const { argv, cwd, env } = startOf(program, caller.root, { ...baseEnv, ...program.env });
  const launching = caller.launch(argv, { env, cwd, confined: program.confined });
  const launch = await unlessAborted(launching, signal).catch((error: unknown) => {
    launching.then((late) => late.release()).catch(() => {});
    if (signal.aborted || error instanceof Failure) throw error;
    throw new Failure("failed", `${titleOf(target.name)} cannot be started: ${messageOf(error)}. Run divisi doctor.`);
  });
  try {
    return new ProcessWire(launch, logPathOf(folders, target.name));
  } catch (error) {
    launch.release();
    const cause = errorCode(error) === "ENOENT" ? "its program or folder was not found" : errorCode(error);
    throw new Failure(
      "configuration",
      `${titleOf(target.name)} cannot be started: ${cause ?? "its command line is not valid"}. Check its "command" and "cwd".`,
    );
  }
}

async function attempt(options: ConnectOptions, mode: "legacy" | "auto", signal: AbortSignal): Promise<Connection> {
  const { target, caller, folders } = options;
  const { way } = target;
  let connection: Connection | undefined;
  let wantsRoots = false;
  const onChanged = (): void => {
    connection?.forgetListing();
    options.onListChanged();
  };
  const client = new Client(
    { name: "divisi", version: options.version },
    {
      // A remote server has no business knowing local paths.
      capabilities: way.kind === "stdio" ? { roots: {} } : {},
      versionNegotiation: { mode },
      listChanged: { tools: { autoRefresh: false, debounceMs: 0, onChanged } },
      // It would print over the terminal interface.
      logger: {},
    },
  );
  if (way.kind === "stdio")
    client.setRequestHandler("roots/list", () => {
      wantsRoots = true;
      return { roots: [{ uri: pathToFileURL(caller.root).href, name: basename(caller.root) }] };
    });
  let wire: Wire | undefined;
  try {
    signal.throwIfAborted();
    wire =
      way.kind === "stdio"
        ? await startProcess(way, options, signal)
        : new HttpWire(target.name, way, options.env, options.tokens);
    connection = new Connection(client, wire, options);
    await unlessAborted(client.connect(wire, { timeout: target.startMs }), signal);
    await unlessAborted(connection.firstListing(), signal);
    if (wantsRoots) await Bun.sleep(ROOTS_SETTLE_MS);
    return connection;
  } catch (error) {
    await wire?.close();
    // Most servers know only the handshake from before the 2026-07-28 revision, and some die of any other greeting.
    const isRefused = isAnswer(error) || (error instanceof SdkHttpError && error.status === 400);
    if (mode === "legacy" && isRefused && !client.getServerCapabilities()) return attempt(options, "auto", signal);
    throw explain(error, { target, logPath: logPathOf(folders, target.name), isStarting: true, fault: wire?.fault });
  }
}

/** Resolves once the server has listed its tools. */
export async function connect(options: ConnectOptions): Promise<Connection> {
  const deadline = new AbortController();
  const late = new SdkError(SdkErrorCode.RequestTimeout, "The server did not start in time");
  const timer = setTimeout(() => deadline.abort(late), options.target.startMs);
  try {
    return await attempt(options, "legacy", AbortSignal.any([options.signal, deadline.signal]));
  } finally {
    clearTimeout(timer);
  }
}
