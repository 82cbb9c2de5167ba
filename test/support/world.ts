/** A scratch home with a repository in it, and the real program run against a scripted model. */
import { afterEach } from "bun:test";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { removeTree } from "../../src/base/remove.ts";
import { platformSandbox } from "../../src/sandbox/sandbox.ts";
import { type ModelServer, type Script, startModel } from "./model-server.ts";

export const CHECKOUT = join(import.meta.dir, "../..");
/** Set DIVISI_BIN to run the suite against the compiled binary. */
export const DIVISI = process.env.DIVISI_BIN ?? join(CHECKOUT, "bin/divisi");
export const hasSandbox = (await platformSandbox(process.env).probe()) === undefined;

export interface Run {
  code: number;
  stdout: string;
  stderr: string;
}

export interface RunOptions {
  cwd?: string;
  /** `undefined` removes a variable. */
  env?: Record<string, string | undefined>;
  stdin?: string;
}

export class World {
  readonly root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "divisi-test-")));
  readonly home = join(this.root, "home");
  repo = join(this.root, "repo");
  readonly env: Record<string, string> = {
    PATH: process.env.PATH ?? "",
    HOME: this.home,
    TERM: "dumb",
    GIT_CONFIG_NOSYSTEM: "1",
  };
  server: ModelServer | undefined;
  readonly #processes: Bun.Subprocess[] = [];

  constructor(files: Record<string, string | Uint8Array> = { "README.md": "# Project\n" }) {
    this.write({ ...files, [join(this.home, ".gitconfig")]: "[user]\nname = Test\nemail = test@example.invalid\n" });
    this.git("init", "-q", "-b", "main");
    this.commit();
  }

  /** Paths are relative to the repository, or absolute. */
  write(files: Record<string, string | Uint8Array>): void {
    for (const [path, content] of Object.entries(files)) {
      fs.mkdirSync(dirname(this.path(path)), { recursive: true });
      fs.writeFileSync(this.path(path), content);
    }
  }

  path(path: string): string {
    return path.startsWith("/") ? path : join(this.repo, path);
  }

  read(path: string): string | undefined {
    return fs.existsSync(this.path(path)) ? fs.readFileSync(this.path(path), "utf8") : undefined;
  }

  /** Every file of a folder but git's own. */
  files(folder = this.repo): Record<string, string> {
    const paths = [...new Bun.Glob("**").scanSync({ cwd: folder, dot: true })].filter(
      (path) => !/(^|\/)\.git(\/|$)/.test(path),
    );
    return Object.fromEntries(paths.sort().map((path) => [path, fs.readFileSync(join(folder, path), "utf8")]));
  }

  git(...args: string[]): string {
    const { success, stdout, stderr } = Bun.spawnSync(["git", ...args], { cwd: this.repo, env: this.env });
    if (!success) throw new Error(`git ${args.join(" ")}: ${stderr}`);
    return stdout.toString().trimEnd();
  }

  commit(): void {
    this.git("add", "-A");
    this.git("commit", "-q", "--allow-empty", "-m", "Work");
  }

  /** What Divisi promises not to touch. */
  gitState() {
    const index = Bun.hash(fs.readFileSync(this.path(this.git("rev-parse", "--git-path", "index"))));
    return {
      index,
      head: this.git("rev-parse", "HEAD", "--symbolic-full-name", "HEAD"),
      stash: this.git("stash", "list", "--format=%H"),
    };
  }

  branches(): string[] {
    return this.git("for-each-ref", "--format=%(refname:short)", "refs/heads/divisi").split("\n").filter(Boolean);
  }

  settings(settings: object): void {
    this.write({ [join(this.home, ".config/divisi/settings.json")]: JSON.stringify(settings) });
  }

  model(script: Script): ModelServer {
    this.server?.stop();
    this.server = startModel(script);
    Object.assign(this.env, { DIVISI_MODEL: "compat/scripted", DIVISI_BASE_URL: this.server.url });
    return this.server;
  }

  start(args: string[], { cwd = this.repo, env, stdin }: RunOptions = {}) {
    // Where no sandbox can start, all but the sandbox's own tests run without one.
    const flags =
      !hasSandbox && /^(exec|merge|doctor|review|workflow (run|resume|retry))\b/.test(args.join(" "))
        ? ["--no-sandbox"]
        : [];
    const child = Bun.spawn([DIVISI, ...args, ...flags], {
      cwd,
      env: { ...this.env, ...env },
      stdio: [stdin === undefined ? "ignore" : Buffer.from(stdin), "pipe", "pipe"],
    });
    this.#processes.push(child);
    const done = Promise.all([child.exited, child.stdout.text(), child.stderr.text()]).then(
      ([code, stdout, stderr]): Run => ({ code, stdout, stderr }),
    );
    return { child, done };
  }

  run(args: string[], options?: RunOptions): Promise<Run> {
    return this.start(args, options).done;
  }

  /** Runs a command that must succeed. */
  async ok(args: string[], options?: RunOptions): Promise<Run> {
    const run = await this.run(args, options);
    if (run.code !== 0) throw new Error(`divisi ${args.join(" ")} exited with ${run.code}\n${run.stdout}${run.stderr}`);
    return run;
  }

  async json(args: string[]): Promise<any> {
    return JSON.parse((await this.ok([...args, "--json"])).stdout);
  }

  async events(id?: string): Promise<any[]> {
    return linesOf((await this.ok(["log", ...(id ? [id] : []), "--json"])).stdout);
  }

  async destroy(): Promise<void> {
    this.server?.stop();
    if (fs.existsSync(join(this.home, ".local/state/divisi/host/host.lock")))
      await this.run(["host", "stop"], { cwd: "/" });
    for (const child of this.#processes) child.kill("SIGKILL");
    await Promise.all(this.#processes.map((child) => child.exited));
    await removeTree(this.root);
  }
}

export function linesOf(output: string): any[] {
  return output
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
}

/** Call at the top of a test file. Worlds made with the result are removed after each test. */
export function worlds(): (files?: Record<string, string | Uint8Array>) => World {
  const made: World[] = [];
  afterEach(() => Promise.all(made.splice(0).map((world) => world.destroy())));
  return (files) => {
    const world = new World(files);
    made.push(world);
    return world;
  };
}

/** Waits for something that another process is about to do. */
export async function eventually(condition: () => unknown): Promise<void> {
  for (const deadline = Date.now() + 60_000; !(await condition()); await Bun.sleep(10)) {
    if (Date.now() > deadline) throw new Error(`never came true: ${condition}`);
  }
}
