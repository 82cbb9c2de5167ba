import { hostname, userInfo } from "node:os";
import { Failure, isDiskFull, messageOf } from "../base/errors.ts";
import type { Environment, Folders } from "../base/paths.ts";
import { within } from "../base/wait.ts";
import type { AuditSettings } from "../settings/access-schema.ts";
import type { AuditEntry, Trail } from "./entry.ts";
import { auditFolder, type Mark } from "./files.ts";
import type { LiveShipper } from "./live.ts";
import { bodyOf } from "./record.ts";
import { append, LockTimeout, makeDurable } from "./writer.ts";

const SYNC_DELAY_MS = 1000;
const CLOSING_SYNC_MS_MAX = 100;

export interface TrailOptions {
  folders: Folders;
  settings: AuditSettings | undefined;
  env: Environment;
  version: string;
  warn(text: string): void;
}

function userName(env: Environment): string {
  try {
    const { username, uid } = userInfo();
    return username && username !== "unknown" ? username : String(uid);
  } catch {
    return env.USER ?? String(process.getuid?.());
  }
}

function notKept(folder: string, error: unknown): Failure {
  let step = "Check that the folder and its files are yours and can be written";
  if (isDiskFull(error)) step = "Free some disk space";
  if (error instanceof LockTimeout) step = "Resume or end any Divisi process that is stopped";
  return new Failure(
    "failed",
    `The audit trail in ${folder} cannot be written: ${messageOf(error)}. ${step}, then try again.`,
  );
}

class FileTrail implements Trail {
  readonly #options: TrailOptions;
  readonly #folder: string;
  #origin: [host: string, user: string] | undefined;
  /** Keeps records in the order of the calls while one waits for the lock. */
  #appended: Promise<unknown> = Promise.resolve();
  #own: { firstSeq: number; last: Mark } | undefined;
  #syncTimer: Timer | undefined;
  #shipper: Promise<LiveShipper> | undefined;

  constructor(options: TrailOptions) {
    this.#options = options;
    this.#folder = auditFolder(options.folders);
  }

  async record(entry: AuditEntry, { durable = false } = {}): Promise<void> {
    this.#origin ??= [hostname(), userName(this.#options.env)];
    const body = bodyOf(entry, ...this.#origin);
    const appending = this.#appended.then(async () => {
      const last = await append(this.#folder, body);
      this.#own = { firstSeq: Math.min(this.#own?.firstSeq ?? Infinity, last.seq), last };
      return last;
    });
    this.#appended = appending.catch(() => {});
    try {
      const mark = await appending;
      if (durable) await this.#makeDurable(mark);
      else this.#syncTimer ??= setTimeout(() => this.#sync(), SYNC_DELAY_MS).unref();
    } catch (error) {
      throw notKept(this.#folder, error);
    }
    void this.#loadShipper()?.then((shipper) => shipper.nudge());
  }

  async blockage(signal: AbortSignal): Promise<string | undefined> {
    if (!this.#options.settings?.requireCollector) return undefined;
    await this.#appended;
    const shipper = await this.#loadShipper();
    if (!shipper) return 'No MCP call is made, because "audit" in the settings needs a "collector". Add one.';
    return this.#own && shipper.blockage(this.#own.firstSeq, this.#own.last, signal);
  }

  async close(): Promise<void> {
    await Promise.all([
      within(
        CLOSING_SYNC_MS_MAX,
        this.#appended.then(() => this.#sync()),
      ),
      this.#loadShipper()?.then((shipper) => shipper.close()),
    ]);
  }

  async #sync(): Promise<void> {
    // These records were not promised to outlive the machine, and a disk that is failing rejects the next one.
    if (this.#syncTimer && this.#own) await this.#makeDurable(this.#own.last).catch(() => {});
  }

  #makeDurable(mark: Mark): Promise<void> {
    if (mark === this.#own?.last) {
      clearTimeout(this.#syncTimer);
      this.#syncTimer = undefined;
    }
    return makeDurable(this.#folder, mark);
  }

  #loadShipper(): Promise<LiveShipper> | undefined {
    if (!this.#options.settings?.collector) return undefined;
    this.#shipper ??= import("./live.ts").then(({ LiveShipper }) => new LiveShipper(this.#options));
    return this.#shipper;
  }
}

/** Touches no file until the first record. */
export function openTrail(options: TrailOptions): Trail {
  return new FileTrail(options);
}
