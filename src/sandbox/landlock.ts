/** Landlock needs no namespaces. It can only allow, so it cannot close a path that lies within an open one. */
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { type Environment, isWithin } from "../base/paths.ts";
import { oneLine } from "../base/text.ts";
import { type Ruleset, restrictCommand } from "./landlock-exec.ts";
import type { Confinement, Sandbox } from "./sandbox.ts";
import { locateExactly, type Mount, statOf } from "./view.ts";

const PROBE_TIMEOUT_MS = 10_000;
/** Earlier versions cannot stop a file from being truncated. */
const ABI_MIN = 3;
const DEVICES = ["null", "zero", "full", "tty", "ptmx", "pts", "shm"].map((name) => `/dev/${name}`);
const PORTS_PER_WORKTREE = 10;

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}

/** The fewest paths that hold everything under `path` but what is hidden. */
function readableUnder(path: string, hidden: readonly string[]): string[] {
  if (hidden.includes(path)) return [];
  const below = hidden.filter((each) => isWithin(path, each));
  return below.length === 0 ? [path] : namesIn(path).flatMap((name) => readableUnder(join(path, name), below));
}

/** Rules know ports and not addresses. These are the ones that a command's own servers are likely to have. */
function ownPorts(env: Environment): Ruleset["ports"] {
  const [first = 0, last = 0] = readFileSync("/proc/sys/net/ipv4/ip_local_port_range", "utf8").split(/\s+/).map(Number);
  const port = Number(env.DIVISI_PORT);
  return [[first, last], ...(port > 0 ? [[port, port + PORTS_PER_WORKTREE - 1] as [number, number]] : [])];
}

function rulesFor(mounts: readonly Mount[]): Pick<Ruleset, "read" | "write"> {
  const hidden = mounts.filter(({ at, hidden }) => hidden && statOf(at)).map(({ at }) => at);
  const open = mounts.filter(({ at }) => !locateExactly({ mounts }, at).hidden);
  const write = open.filter(({ writable }) => writable).map(({ at }) => at);
  const tops = [
    "/",
    ...open.filter(({ at, writable }) => !writable && hidden.some((each) => isWithin(each, at))).map(({ at }) => at),
  ];
  return { read: tops.flatMap((top) => readableUnder(top, hidden)), write: [...write, ...DEVICES] };
}

function caveatFor(abi: number): string {
  const gaps = [
    "inside the workspace, git's hooks and config, an existing .divisi or .mcp.json, and paths that rules deny are open to commands",
    abi < 4 ? "the network is open" : "any host can be reached on high TCP ports (usually 32768 and up)",
    ...(abi >= 4 && abi < 10 ? ["UDP and DNS are open"] : []),
    ...(abi < 9 ? ["local sockets such as Docker's can be used"] : []),
  ];
  return `The sandbox is Landlock, which covers less than bubblewrap: ${gaps.join("; ")}. See docs/sandbox-engines.md.`;
}

export function landlock(): Sandbox {
  let abi = ABI_MIN;
  return {
    name: "landlock",
    remaps: false,
    get caveat(): string {
      return caveatFor(abi);
    },
    async probe(): Promise<string | undefined> {
      const child = Bun.spawn(restrictCommand({ read: [], write: [], ports: [] }, {}), {
        stdio: ["ignore", "pipe", "pipe"],
        cwd: "/",
        env: {},
        timeout: PROBE_TIMEOUT_MS,
      });
      const [stdout, stderr] = await Promise.all([child.stdout.text(), child.stderr.text()]);
      abi = Number(stdout);
      if (abi >= ABI_MIN) return undefined;
      return (
        `The sandbox needs bubblewrap, or Landlock from Linux 6.2 (${oneLine(stderr, 300) || "this kernel's is older"}). ` +
        "Install bubblewrap: sudo apt install bubblewrap (or dnf, pacman), and leave sandbox.engine unset."
      );
    },
    canOverlay: async () => false,
    wrap({ view, gateway, env }: Confinement): string[] {
      const ports = ownPorts(env);
      if (gateway) ports.push([gateway.port, gateway.port]);
      return restrictCommand({ ...rulesFor(view.mounts), ports }, env);
    },
  };
}
