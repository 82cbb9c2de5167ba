import { mkdirSync, mkdtempSync } from "node:fs";
import { join } from "node:path";
import { type Environment, isWithin } from "../base/paths.ts";
import { removeTree } from "../base/remove.ts";
import { oneLine } from "../base/text.ts";
import { SOCKETS } from "./private-paths.ts";
import type { Confinement, Sandbox } from "./sandbox.ts";
import { foldersToPin, layersOf, type Mount, statOf } from "./view.ts";

const PROBE_TIMEOUT_MS = 10_000;
const CONFINED = [
  ...["--die-with-parent", "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL"],
  ...["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"],
];
const OUTSIDE = ["--die-with-parent", "--dev-bind", "/", "/"];
const OR_LANDLOCK = 'Or choose the weaker Landlock with the setting "sandbox": { "engine": "landlock" }.';

function mountArguments({ at, from, writable, upper }: Mount, lane: number): string[] {
  if (upper === undefined) return [writable ? "--bind-try" : "--ro-bind-try", from, at];
  // Mounting clears the work folder, so overlays that are mounted at the same time need one each.
  const work = `${upper}.work${lane}`;
  for (const folder of [upper, work]) mkdirSync(folder, { recursive: true });
  return ["--overlay-src", from, "--overlay", upper, work, at, ...(writable ? [] : ["--remount-ro", at])];
}

function viewArguments(mounts: readonly Mount[], lane: number): string[] {
  const below: Mount[] = [];
  return mounts.flatMap((mount, index) => {
    const { at, hidden } = mount;
    if (!hidden) {
      below.push(mount);
      return mountArguments(mount, lane);
    }
    // bubblewrap would create what is missing.
    const [stat] = layersOf({ mounts: below }, at).flatMap((layer) => statOf(layer) ?? []);
    if (!stat || stat.isSymbolicLink()) return [];
    below.push(mount);
    // The bind forbids devices, so opening it fails. Shown an empty file or folder, git would record a change.
    if (!stat.isDirectory()) return ["--ro-bind", "/dev/null", at];
    const isPassed =
      hidden === SOCKETS || mounts.slice(index + 1).some((later) => !later.hidden && isWithin(at, later.at));
    // Making it read-only would cost three times as much, and what gets past the mode is thrown away.
    return ["--perms", isPassed ? "0555" : "0000", "--tmpfs", at];
  });
}

/**
 * A folder with a mount on it cannot be renamed, even once a later mount has covered that one. Covered, it does not
 * stop files from being renamed into and out of the folder.
 */
function pinArguments(pinned: readonly string[]): string[] {
  return pinned.toSorted((a, b) => b.length - a.length).flatMap((folder) => ["--tmpfs", folder]);
}

export function findBubblewrap(env: Environment): string | null {
  return Bun.which("bwrap", { PATH: env.PATH ?? "" });
}

export function bubblewrap(env: Environment): Sandbox {
  const found = findBubblewrap(env);
  const bwrap = found ?? "bwrap";
  const nsenter = Bun.which("nsenter", { PATH: `/usr/bin:/bin:${env.PATH ?? ""}` });

  async function complaint(extra: string[]): Promise<string | undefined> {
    const child = Bun.spawn([bwrap, ...CONFINED, ...extra, "/bin/sh", "-c", ":"], {
      stdio: ["ignore", "ignore", "pipe"],
      env: {},
      timeout: PROBE_TIMEOUT_MS,
    });
    const [stderr, code] = await Promise.all([child.stderr.text(), child.exited]);
    return code === 0 ? undefined : oneLine(stderr, 300) || `exit code ${code}`;
  }

  return {
    name: "bubblewrap",
    remaps: true,
    async probe(): Promise<string | undefined> {
      if (!found) {
        return "The sandbox needs bubblewrap, which is not installed. Install it: sudo apt install bubblewrap (or dnf, pacman).";
      }
      if (!nsenter) return `The sandbox needs nsenter, which is part of util-linux. Install that. ${OR_LANDLOCK}`;
      const problem = await complaint(["--unshare-net", "--perms", "0000", "--tmpfs", "/dev/shm"]);
      return (
        problem &&
        `The sandbox cannot start (${problem}). It needs bubblewrap 0.5 and user namespaces. On Ubuntu 24.04 and later, ` +
          "allow them with sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0; in a container, start that with " +
          `--security-opt seccomp=unconfined --security-opt systempaths=unconfined.\n${OR_LANDLOCK}`
      );
    },
    async canOverlay(folder: string): Promise<boolean> {
      mkdirSync(folder, { recursive: true });
      const trial = mkdtempSync(join(folder, ".probe-"));
      const from = join(trial, "lower");
      mkdirSync(from);
      try {
        return !(await complaint(mountArguments({ at: from, from, writable: true, upper: join(trial, "upper") }, 0)));
      } finally {
        await removeTree(trial);
      }
    },
    openNetwork: async () => (await import("./namespace.ts")).openNamespace(bwrap, nsenter ?? "nsenter"),
    wrap({ view, lane, outside, gateway }: Confinement): string[] {
      // With its capabilities, root could read past a rule.
      const loose = [...OUTSIDE, ...(view.mounts.some(({ hidden }) => hidden) ? ["--cap-drop", "ALL"] : [])];
      const strict = gateway ? [...gateway.enter, bwrap, ...CONFINED] : [bwrap, "--unshare-net", ...CONFINED];
      return [
        ...(outside ? [bwrap, ...loose] : strict),
        ...pinArguments(foldersToPin(view.mounts)),
        ...viewArguments(view.mounts, lane),
        ...["--chdir", view.cwd, "--"],
      ];
    },
  };
}
