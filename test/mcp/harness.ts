/** The client on a scratch home, with callers that start servers unconfined. */
import { afterEach } from "bun:test";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Failure } from "../../src/base/errors.ts";
import { foldersFor } from "../../src/base/paths.ts";
import { openServers } from "../../src/mcp/servers.ts";
import type { Caller, McpResult, McpTool, Servers } from "../../src/mcp/types.ts";
import type { ServerSettings } from "../../src/settings/servers.ts";

export const never = new AbortController().signal;

export const textOf = ({ blocks }: McpResult): string =>
  blocks.map((block) => (block.type === "text" ? block.text : "")).join("");

export async function failureOf(work: Promise<unknown>): Promise<string> {
  const outcome = await work.catch((error) => error);
  if (outcome instanceof Failure) return outcome.message;
  throw new Error(`expected a Failure, and got ${Bun.inspect(outcome)}`);
}

export class Rig {
  readonly home: string;
  readonly warnings: string[] = [];
  readonly launches: { argv: string[]; confined: boolean; released: boolean }[] = [];
  readonly #opened: Servers[] = [];
  servers!: Servers;

  constructor(home = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "divisi-mcp-")))) {
    this.home = home;
  }

  get folders() {
    return foldersFor({ HOME: this.home });
  }

  /** As a new session would, on the same home. */
  open(servers: Record<string, ServerSettings>, env: Record<string, string | undefined> = {}): this {
    const baseEnv = { PATH: process.env.PATH ?? "", HOME: this.home };
    const warn = (text: string) => void this.warnings.push(text);
    this.servers = openServers({ servers, folders: this.folders, env, baseEnv, version: "0.0.0", warn });
    this.#opened.push(this.servers);
    return this;
  }

  caller(owner = "lead", credential?: Caller["credential"]): Caller {
    const root = join(this.home, owner);
    fs.mkdirSync(root, { recursive: true });
    const launch: Caller["launch"] = async (argv, { env, cwd = root, confined }) => {
      const entry = { argv, confined, released: false };
      this.launches.push(entry);
      return { argv, env, cwd, release: () => Object.assign(entry, { released: true }) };
    };
    return { owner, root, credential, launch };
  }

  async tools(server: string, caller = this.caller()): Promise<McpTool[]> {
    return (await this.servers.liveOffer(server, caller, never)).tools;
  }

  call(server: string, name: string, args = {}, caller = this.caller(), signal = never): Promise<McpResult> {
    const tool = { server, name, alias: "", description: "", parameters: {}, readOnly: false };
    return this.servers.call(tool, args, caller, signal);
  }

  async destroy(): Promise<void> {
    await Promise.all(this.#opened.map((servers) => servers.close()));
    fs.rmSync(this.home, { recursive: true, force: true });
  }
}

/** Call at the top of a test file. Rigs made with the result are removed after each test. */
export function rigs(): (home?: string) => Rig {
  const made: Rig[] = [];
  afterEach(() => Promise.all(made.splice(0).map((rig) => rig.destroy())));
  return (home) => made[made.push(new Rig(home)) - 1]!;
}

export function callOnce(home: string, settings: ServerSettings, ...call: string[]): string[] {
  const script = join(import.meta.dir, "call-once.ts");
  return [process.execPath, "--no-env-file", script, home, JSON.stringify(settings), ...call];
}
