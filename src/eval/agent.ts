/** Runs one `divisi exec --json` process to its end or its time limit. */
import { closeSync, openSync, readFileSync, writeSync } from "node:fs";
import { join } from "node:path";
import { tail } from "../base/text.ts";
import { within } from "../base/wait.ts";
import { signalProcess, startReaper, tellReaper } from "../sandbox/reaper.ts";
import { selfCommand } from "../sandbox/runtime.ts";
import type { Measures } from "./results.ts";
import { type Line, Tally } from "./tally.ts";

/** Time to stop its agents and finish its log. */
const STOP_GRACE_MS = 20_000;
const SHOWN_CHARS = 1000;

export interface AgentOrder {
  root: string;
  prompt: string;
  flags: string[];
  env: Record<string, string>;
  seconds: number;
  /** Where its events and its stderr are kept. */
  keepIn: string;
  signal: AbortSignal;
}

export interface AgentRun {
  measures: Measures;
  /** "completed", "timeout", or why the lead was halted. */
  ending: string;
  /** Set if the run says nothing about the model. */
  error?: string;
}

async function readLines(stream: ReadableStream<Uint8Array>, file: string, tally: Tally): Promise<void> {
  const fd = openSync(file, "w");
  const decoder = new TextDecoder();
  let rest = "";
  try {
    for await (const chunk of stream) {
      const lines = decoder.decode(chunk, { stream: true }).split("\n");
      lines[0] = rest + lines[0];
      rest = lines.pop() ?? "";
      for (const text of lines) {
        const line = JSON.parse(text) as Line;
        tally.add(line);
        // Streamed text comes again, whole, in the reply.
        if (!/^progress\.(text|reasoning)$/.test(line.type)) writeSync(fd, `${text}\n`);
      }
    }
  } finally {
    closeSync(fd);
  }
}

function errorOf({ result, fault }: Tally, status: string | number, stderr: string): string | undefined {
  if (fault) return fault;
  if (!result) return `divisi exec died (${status}). ${tail(readFileSync(stderr, "utf8"), SHOWN_CHARS)}`.trim();
  // Without a session, Divisi itself could not run.
  return result.session && result.exitCode <= 1 ? undefined : (result.error ?? `divisi exec exited with ${status}.`);
}

export async function runAgent({ root, prompt, flags, env, seconds, keepIn, signal }: AgentOrder): Promise<AgentRun> {
  signal.throwIfAborted();
  const stderr = join(keepIn, "stderr.txt");
  const began = Date.now();
  startReaper();
  const child = Bun.spawn([...selfCommand(), "exec", "--json", ...flags, "-"], {
    cwd: root,
    env: { ...env, PWD: root },
    stdio: [Buffer.from(prompt), "pipe", Bun.file(stderr)],
    detached: true,
  });
  // If this process is killed, the trial must not go on spending.
  tellReaper("+", child.pid);
  const tally = new Tally();
  const reading = readLines(child.stdout, join(keepIn, "events.jsonl"), tally);
  const stopped = Promise.withResolvers<unknown>();
  signal.addEventListener("abort", stopped.resolve);
  try {
    const isLate = !(await within(seconds * 1000, Promise.race([reading, stopped.promise])));
    const { fault, outage } = tally;
    const ms = Date.now() - began;
    if (isLate || signal.aborted) child.kill("SIGTERM");
    if (!(await within(STOP_GRACE_MS, child.exited))) signalProcess(-child.pid, "SIGKILL");
    await Promise.all([reading, child.exited]);
    signal.throwIfAborted();
    const measures = { ...tally.measures, ms };
    if (!isLate) {
      const error = errorOf(tally, child.signalCode ?? (await child.exited), stderr);
      return { measures, ending: tally.halt ?? "completed", error };
    }
    const waiting = outage && `Time ran out while waiting for the provider: ${outage}`;
    return { measures, ending: "timeout", error: fault ?? waiting };
  } finally {
    signal.removeEventListener("abort", stopped.resolve);
    if (child.exitCode === null && child.signalCode === null) signalProcess(-child.pid, "SIGKILL");
    tellReaper("-", child.pid);
  }
}
