/** Runs one piece of work in a session from the command line, as a client of the protocol. */

import { version } from "../../package.json";
import { EXIT, messageOf } from "../base/errors.ts";
import { Host } from "../host/server/host.ts";
import type { Event } from "../log/schema.ts";
import { Client } from "../protocol/client.ts";
import type { Notification } from "../protocol/notifications.ts";
import { fromWire, ProtocolError, type WireError } from "../protocol/rpc.ts";
import type { Outcome } from "../protocol/team.ts";
import { TurnCutShort } from "./failure.ts";
import { onInterrupt } from "./interrupt.ts";
import { columnsOf, inform, isTerminal, print, printJson, STDERR, STDOUT, warn } from "./io.ts";
import { watchMailbox } from "./session/mailbox.ts";
import { createPlatform, type HostOptions } from "./session/platform.ts";
import { type Display, JsonDisplay, PlainDisplay } from "./view/display.ts";
import { describeOutcome } from "./view/outcome.ts";

export interface TurnOptions extends HostOptions {
  /** Undefined starts a new session. */
  id?: string;
  /** Gives the command that sets the session to work. */
  begin(client: Client, sessionId: string): Promise<unknown>;
  name?: string;
  json?: boolean;
  onEvent?(event: Event): void;
}

export function sendPrompt(text: string, divisiOutputSchema?: Record<string, unknown>): TurnOptions["begin"] {
  return (client, sessionId) =>
    client.command("turn/start", { sessionId, input: [{ type: "text", text }], divisiOutputSchema });
}

export async function chooseDisplay(json: boolean | undefined): Promise<Display> {
  if (json) return new JsonDisplay();
  if (!isTerminal(STDERR) || process.env.TERM === "dumb") return new PlainDisplay();
  return new (await import("./view/live.ts")).LiveDisplay();
}

async function startWork(
  client: Client,
  { id, begin, name }: TurnOptions,
  onSession: (sessionId: string) => void,
): Promise<string> {
  const { session } = id
    ? await client.command("session/resume", { sessionId: id, excludeItems: true })
    : await client.command("session/start", {});
  const { sessionId } = session;
  if (name !== undefined) await client.command("session/rename", { sessionId, name });
  onSession(sessionId);
  await begin(client, sessionId);
  return sessionId;
}

/** Returns the exit code. */
export function reportOutcome(known: Outcome, ms: number, json: boolean | undefined): number {
  const outcome = { ...known, ms };
  if (json) printJson({ type: "result", ...outcome });
  else if (outcome.answer) print(isTerminal(STDOUT) ? `\n${outcome.answer.trim()}` : outcome.answer.replace(/\n$/, ""));
  if (!json) inform(`\n${describeOutcome(outcome, columnsOf(STDERR))}`);
  else if (outcome.error) inform(`divisi: ${outcome.error}`);
  return outcome.exitCode;
}

/** It returns once the work is durable, so that a crash from then on loses nothing. */
async function detachTurn(options: TurnOptions): Promise<number> {
  const { joinHost, launchOf } = await import("./background/host-client.ts");
  const { client } = await joinHost(launchOf(options.flags, "replace"));
  client.listen(({ method, params }) => method === "divisi/warning" && warn(params.text));
  let opened = "";
  await startWork(client, options, (sessionId) => {
    opened = sessionId;
  }).catch((error) => {
    // The host has taken up the unfinished turn by itself.
    if (!(options.isFinishing && error instanceof ProtocolError && error.reason === "busy")) throw error;
  });
  await client.command("divisi/session/close", { sessionId: opened });
  if (options.json) printJson({ type: "detached", session: opened });
  else print(opened);
  if (isTerminal(STDERR))
    inform(`It runs in the background. Follow it with divisi attach ${opened}, or divisi share ${opened}.`);
  return EXIT.done;
}

/** Shows progress, then the answer and a summary. Returns the exit code. */
export async function runTurn(options: TurnOptions): Promise<number> {
  if (options.flags.detach) return detachTurn(options);
  const began = Date.now();
  const display = await chooseDisplay(options.json);
  const host = new Host(createPlatform(options));
  const client = new Client(host.connect);
  const idle = Promise.withResolvers<Error | undefined>();
  let isPromptLogged = false;
  let stopListening = (): void => {};
  let stopWatching: (() => void) | undefined;
  const relay = (sessionId: string): (() => void) =>
    watchMailbox(sessionId, ({ method, ...more }) =>
      client.command(method, { sessionId, ...more }).catch((error) => warn(messageOf(error))),
    );
  client.listen(({ method, params }: Notification) => {
    if (method === "divisi/team" && params.team.workflow) stopWatching ??= relay(params.sessionId);
    if (method === "divisi/warning") warn(params.text);
    else if (method === "divisi/progress") display.progress(params.agent, params.progress);
    else if (method === "divisi/team") display.team?.(params.team);
    else if (method === "divisi/idle") idle.resolve(params.failure && fromWire(params.failure as WireError));
    else if (method === "turn/started") isPromptLogged = true;
    else if (method === "divisi/event")
      for (const sink of [display.event.bind(display), options.onEvent]) sink?.(params.event as Event);
  });
  try {
    await client.initialize({
      clientInfo: { name: "divisi_exec", version },
      capabilities: {
        userInputDialogs: false,
        requestedCapabilities: ["divisiEvents", "divisiUnattended", "divisiRecovery", "divisiNoWake"],
      },
    });
    const sessionId = await startWork(client, options, (sessionId) => {
      // The work may be over by the time that the signal arrives.
      stopListening = onInterrupt(() => void client.command("turn/interrupt", { sessionId }).catch(() => {}));
    });
    const failure = await idle.promise.finally(() => display.stop?.());
    if (failure) throw isPromptLogged ? new TurnCutShort(undefined, { cause: failure }) : failure;
    return reportOutcome(await client.query("divisi/outcome", { sessionId }), Date.now() - began, options.json);
  } finally {
    await host.close();
    stopListening();
    stopWatching?.();
  }
}
