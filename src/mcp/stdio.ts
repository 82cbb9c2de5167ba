/** A server's process. The SDK's own transport would leave its children, and itself if Divisi were killed. */

import { type JSONRPCMessage, ReadBuffer, serializeMessage } from "@modelcontextprotocol/client";
import { within } from "../base/wait.ts";
import type { Launch } from "../sandbox/access.ts";
import { JOB_VARIABLE, killStrays, OWNER, signalProcess, startReaper, tellReaper } from "../sandbox/reaper.ts";
import { appendToLog } from "./server-log.ts";
import { FLOODED, MESSAGE_BYTES_MAX, type Wire } from "./wire.ts";

/** For each step of ending it: closing its input, SIGTERM, SIGKILL. */
const GRACE_MS = 300;

export class ProcessWire implements Wire {
  onclose: Wire["onclose"];
  onerror: Wire["onerror"];
  onmessage: Wire["onmessage"];
  fault: string | undefined;
  readonly #job = `${OWNER}/${crypto.randomUUID()}`;
  readonly #launch: Launch;
  readonly #logPath: string;
  readonly #process: Bun.Subprocess<"pipe", "pipe", "pipe">;
  #drained: Promise<unknown> = Promise.resolve();
  #closing: Promise<void> | undefined;

  constructor(launch: Launch, logPath: string) {
    startReaper();
    this.#launch = launch;
    this.#logPath = logPath;
    this.#process = Bun.spawn(launch.argv, {
      stdio: ["pipe", "pipe", "pipe"],
      cwd: launch.cwd,
      env: { ...launch.env, [JOB_VARIABLE]: this.#job },
      detached: true,
    });
    tellReaper("+", this.#process.pid);
  }

  async start(): Promise<void> {
    const messages = this.#readMessages().catch(() => {});
    this.#drained = Promise.allSettled([messages, this.#readComplaints()]);
    // Something that it started may hold its output open, so the end of either is the end.
    Promise.race([messages, this.#process.exited]).then(async () => {
      if (!this.fault) await within(GRACE_MS, Promise.all([this.#drained, this.#process.exited]));
      const { exitCode, signalCode } = this.#process;
      const ending = exitCode === null ? "closed its output" : `exited with code ${exitCode}`;
      if (!this.#closing) this.fault ??= signalCode ? `was ended by ${signalCode}` : ending;
      await this.close();
    });
  }

  async send(message: JSONRPCMessage): Promise<void> {
    try {
      await Promise.all([this.#process.stdin.write(serializeMessage(message)), this.#process.stdin.flush()]);
    } catch {
      // It has died, and its exit says more than a broken pipe does.
    }
  }

  close(): Promise<void> {
    if (this.#closing) return this.#closing;
    this.#closing = this.#end();
    this.onclose?.();
    return this.#closing;
  }

  async #end(): Promise<void> {
    const { pid, exited, stdin } = this.#process;
    Promise.try(() => stdin.end()).catch(() => {});
    await within(GRACE_MS, exited);
    if (signalProcess(-pid, "SIGTERM")) await within(GRACE_MS, exited);
    signalProcess(-pid, "SIGKILL");
    killStrays(this.#job);
    await within(GRACE_MS, Promise.all([exited, this.#drained]));
    tellReaper("-", pid);
    this.#launch.release();
  }

  async #readMessages(): Promise<void> {
    const buffer = new ReadBuffer({ maxBufferSize: MESSAGE_BYTES_MAX });
    for await (const chunk of this.#process.stdout) {
      try {
        buffer.append(Buffer.from(chunk));
      } catch {
        this.fault = FLOODED;
        return;
      }
      for (let isEmpty = false; !isEmpty; ) {
        try {
          const message = buffer.readMessage();
          if (message) this.onmessage?.(message);
          else isEmpty = true;
        } catch {
          // Servers print banners and JSON logs here by mistake.
        }
      }
    }
  }

  async #readComplaints(): Promise<void> {
    for await (const chunk of this.#process.stderr) appendToLog(this.#logPath, chunk);
  }
}
