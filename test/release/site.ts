/** A release of stand-in binaries on loopback, and a scratch machine that installs from it. */
import { afterEach } from "bun:test";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { installerFor, writeSums } from "../../scripts/release/files.ts";

const PLATFORMS = ["linux-x64", "linux-arm64", "darwin-x64", "darwin-arm64"];
/** All that install.sh may count on, with one downloader and one checksum program. */
const TOOLS = ["cat", "chmod", "cut", "grep", "gzip", "mkdir", "mktemp", "mv", "rm", "sed", "curl", "git"];
const installMsMax = 30_000;

interface Install {
  args?: string[];
  env?: Record<string, string>;
  script?: string;
}

export interface Outcome {
  code: number;
  said: string;
}

export class Site {
  readonly root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "divisi-release-")));
  readonly release = join(this.root, "release");
  readonly tools = join(this.root, "tools");
  readonly temporary = join(this.root, "tmp dir");
  readonly home = join(this.root, "home");
  readonly target = join(this.home, ".local/bin/divisi");
  /** Answers for a file, in place of its content. */
  readonly answers = new Map<string, () => Response | Promise<Response>>();
  readonly requests: string[] = [];
  readonly #server = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: (request) => this.#answer(request) });
  readonly url = `http://127.0.0.1:${this.#server.port}/v1`;

  constructor() {
    for (const folder of [this.release, this.tools, this.temporary, this.home]) fs.mkdirSync(folder);
    for (const name of [...TOOLS, Bun.which("sha256sum") ? "sha256sum" : "shasum"]) this.provide(name);
    this.pretend("Linux", "x86_64");
    this.publish("1.0.0");
  }

  #answer(request: Request): Response | Promise<Response> {
    const name = new URL(request.url).pathname.replace("/v1/", "");
    this.requests.push(name);
    const path = join(this.release, name);
    if (this.answers.has(name)) return this.answers.get(name)!();
    return fs.existsSync(path) ? new Response(fs.readFileSync(path)) : new Response("Not found", { status: 404 });
  }

  /** Each stand-in prints its version and platform, unless it is given another body. */
  publish(version: string, body?: string): void {
    for (const platform of PLATFORMS) {
      const program = `#!/bin/sh\n${body ?? `echo ${version} ${platform}`}\n`;
      fs.writeFileSync(join(this.release, `divisi-${platform}.gz`), Bun.gzipSync(program));
    }
    writeSums(this.release);
  }

  /** Puts a real program on the machine's PATH, or a script by that name. */
  provide(name: string, script?: string): void {
    this.withhold(name);
    if (script === undefined) fs.symlinkSync(Bun.which(name)!, join(this.tools, name));
    else fs.writeFileSync(join(this.tools, name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  }

  withhold(name: string): void {
    fs.rmSync(join(this.tools, name), { force: true });
  }

  pretend(system: string, machine: string): void {
    this.provide("uname", `if [ "$1" = -s ]; then echo ${system}; else echo ${machine}; fi`);
  }

  /** Pipes the script into sh, by default as a release would publish it. */
  start({ args = [], env, script = installerFor(this.url) }: Install = {}): { pid: number; done: Promise<Outcome> } {
    const child = Bun.spawn(["/bin/sh", "-s", "--", ...args], {
      cwd: this.home,
      env: { PATH: this.tools, HOME: this.home, TMPDIR: this.temporary, ...env },
      stdio: [Buffer.from(script), "pipe", "pipe"],
      // A group of its own, so that it can be interrupted as a terminal would.
      detached: true,
      timeout: installMsMax,
    });
    const ended = Promise.all([child.exited, child.stdout.text(), child.stderr.text()]);
    return { pid: child.pid, done: ended.then(([code, stdout, stderr]) => ({ code, said: stdout + stderr })) };
  }

  install(options?: Install): Promise<Outcome> {
    return this.start(options).done;
  }

  installed(path = this.target): string {
    return Bun.spawnSync([path], { env: {} }).stdout.toString().trim();
  }

  /** Whatever an install left, other than the binary. */
  litter(): string[] {
    const beside = fs.readdirSync(dirname(this.target)).filter((name) => name !== "divisi");
    return [...beside, ...fs.readdirSync(this.temporary)];
  }

  async destroy(): Promise<void> {
    await this.#server.stop(true);
    fs.rmSync(this.root, { recursive: true });
  }
}

/** Call at the top of a test file. Sites made with the result are removed after each test. */
export function sites(): () => Site {
  const made: Site[] = [];
  afterEach(() => Promise.all(made.splice(0).map((site) => site.destroy())));
  return () => {
    const site = new Site();
    made.push(site);
    return site;
  };
}
