/** The background host's hold on the process that runs one session, and any forks of it. */
import { existsSync, rmSync } from "node:fs";
import { EXIT, Failure, type FailureKind } from "../../base/errors.ts";
import { tail } from "../../base/text.ts";
import { within } from "../../base/wait.ts";
import { Client } from "../../protocol/client.ts";
import type { Notification } from "../../protocol/notifications.ts";
import { dialSocket } from "../../protocol/socket.ts";
import type { SessionInfo } from "../../protocol/view.ts";
import type { Ticket } from "./tickets.ts";

const START_MS = 60_000;
const ANSWER_MS = 5_000;
const COMPLAINT_CHARS_MAX = 2000;
/** How long running commands get to end when the host stops. */
export const SUSPEND_MS = 10_000;
const STOP_MS = SUSPEND_MS + 15_000;

export interface WorkerOptions {
  command: string[];
  ticket: Pick<Ticket, "folder" | "env" | "args">;
  socket: string;
  onNotification(notification: Notification): void;
  log(text: string): void;
}

export class Worker {
  readonly socket: string;
  readonly ticket: WorkerOptions["ticket"];
  /** The host's own connection to it. */
  readonly ready: Promise<Client>;
  readonly exited: Promise<unknown>;
  /** The end of what it has printed. */
  complaint = "";
  /** Its standard input closes when the host dies, however that dies, and then it leaves too. */
  readonly #process: Bun.Subprocess<"pipe", "pipe", "pipe">;

  constructor({ command, ticket, socket, onNotification, log }: WorkerOptions) {
    this.socket = socket;
    this.ticket = ticket;
    this.#process = Bun.spawn([...command, "--socket", socket, ...ticket.args], {
      // Opening the session says so if its folder is gone.
      cwd: existsSync(ticket.folder) ? ticket.folder : "/",
      env: ticket.env,
      stdio: ["pipe", "pipe", "pipe"],
      // Ctrl-C for a host in the foreground is the host's to act on.
      detached: true,
    });
    const heard = this.#listen(log);
    this.exited = this.#process.exited.then(() => within(ANSWER_MS, heard)).then(() => rmSync(socket, { force: true }));
    this.ready = this.#connect(onNotification);
  }

  get pid(): number {
    return this.#process.pid;
  }

  /** Undefined if it does not answer. */
  async sessions(): Promise<SessionInfo[] | undefined> {
    const asked = this.ready
      .then((client) => client.query("divisi/host/status", {}))
      .then(
        ({ sessions }) => sessions,
        () => undefined,
      );
    return (await within(ANSWER_MS, asked)) ? asked : undefined;
  }

  async stop(): Promise<void> {
    this.#process.kill("SIGTERM");
    if (!(await within(STOP_MS, this.exited))) this.#process.kill("SIGKILL");
    await this.exited;
  }

  async #listen(log: WorkerOptions["log"]): Promise<void> {
    for await (const text of this.#process.stderr.pipeThrough(new TextDecoderStream())) {
      this.complaint = tail(this.complaint + text, COMPLAINT_CHARS_MAX);
      log(text.trimEnd());
    }
  }

  async #connect(onNotification: WorkerOptions["onNotification"]): Promise<Client> {
    const listening = this.#process.stdout.getReader().read();
    if (!(await within(START_MS, listening))) this.#process.kill("SIGKILL");
    if ((await listening).done) {
      await this.exited;
      const kinds: FailureKind[] = ["usage", "configuration", "inUse"];
      throw new Failure(
        kinds.find((kind) => EXIT[kind] === this.#process.exitCode) ?? "failed",
        this.complaint.replace(/^divisi: /, "").trim() || "The session's process did not start. Try again.",
      );
    }
    const { connect, closed } = await dialSocket(this.socket);
    const client = new Client(connect);
    client.listen(onNotification);
    void closed.then(() => client.end(new Failure("failed", "The session's process has ended. Try again.")));
    await client.initialize({
      clientInfo: { name: "divisi_host", version: "" },
      capabilities: { requestedCapabilities: ["sessionListStream"] },
    });
    return client;
  }
}
