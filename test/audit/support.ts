import { afterEach } from "bun:test";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { AuditEntry, Trail } from "../../src/audit/entry.ts";
import { auditFolder, filePath, listFiles } from "../../src/audit/files.ts";
import { openTrail } from "../../src/audit/trail.ts";
import { type Verdict, verifyTrail } from "../../src/audit/verify.ts";
import { type Environment, foldersFor } from "../../src/base/paths.ts";
import type { AuditSettings } from "../../src/settings/access-schema.ts";

export const NEVER = new AbortController().signal;

export function entry(members: Partial<AuditEntry> = {}): AuditEntry {
  return { session: "s1", agent: "lead", kind: "command", subject: "git", decision: "allow", rule: "mode", ...members };
}

export const upTo = (last: number): number[] => Array.from({ length: last }, (_, index) => index + 1);

/** The audit trail of a scratch home. */
export class Home {
  readonly path: string;
  readonly folder: string;
  readonly warnings: string[] = [];
  readonly #trails: Trail[] = [];
  readonly #writers: Bun.Subprocess[] = [];

  constructor(path = fs.mkdtempSync(join(tmpdir(), "divisi-audit-"))) {
    this.path = path;
    this.folder = auditFolder(foldersFor({ HOME: path }));
  }

  open(settings?: AuditSettings, env: Environment = {}): Trail {
    const warn = (text: string): void => void this.warnings.push(text);
    const trail = openTrail({ folders: foldersFor({ HOME: this.path }), settings, env, version: "1.2.3", warn });
    this.#trails.push(trail);
    return trail;
  }

  /** Records with no collector, as an earlier session would have. */
  async fill(count: number, members?: Partial<AuditEntry>): Promise<void> {
    const trail = this.open();
    for (const call of upTo(count)) await trail.record(entry({ call, ...members }), { durable: call === count });
    await trail.close();
  }

  /** Another process that records `count` times, and prints a dot for each record that it was told is kept. */
  spawnWriter(session: string, count: number, { collector = "", shell = "" } = {}) {
    const command = [
      process.execPath,
      "--no-env-file",
      join(import.meta.dir, "writer.ts"),
      session,
      `${count}`,
      collector,
    ];
    const child = Bun.spawn(["sh", "-c", `${shell}\nexec "$@"`, "sh", ...command], {
      env: { HOME: this.path, PATH: process.env.PATH },
      stdio: ["ignore", "pipe", "pipe"],
    });
    this.#writers.push(child);
    return child;
  }

  file(number = 1): string {
    return filePath(this.folder, number);
  }

  lines(number = 1): string[] {
    return fs.readFileSync(this.file(number), "utf8").split("\n").slice(0, -1);
  }

  setLines(lines: string[], number = 1): void {
    fs.writeFileSync(this.file(number), lines.map((line) => `${line}\n`).join(""));
  }

  allLines(): string[] {
    return listFiles(this.folder).flatMap((number) => this.lines(number));
  }

  records(): any[] {
    return this.allLines().map((line) => JSON.parse(line));
  }

  /** Leaves what a crash in mid-write would, after which the trail goes on in a new file. */
  tear(): void {
    fs.appendFileSync(this.file(listFiles(this.folder).at(-1)), '{"v":1,"se');
  }

  verify(): Verdict {
    return verifyTrail(this.folder);
  }

  async destroy(): Promise<void> {
    for (const writer of this.#writers) writer.kill("SIGKILL");
    await Promise.all([...this.#writers.map(({ exited }) => exited), ...this.#trails.map((trail) => trail.close())]);
    fs.rmSync(this.path, { recursive: true, force: true });
  }
}

/** Call at the top of a test file. Homes made with the result are removed after each test. */
export function homes(): (path?: string) => Home {
  const made: Home[] = [];
  afterEach(() => Promise.all(made.splice(0).map((home) => home.destroy())));
  return (path) => {
    const home = new Home(path);
    made.push(home);
    return home;
  };
}
