import { Failure } from "../base/errors.ts";
import type { Environment } from "../base/paths.ts";
import { bubblewrap, findBubblewrap } from "./bubblewrap.ts";
import type { Gateway } from "./gateway.ts";
import { landlock } from "./landlock.ts";
import { seatbelt } from "./seatbelt.ts";
import type { View } from "./view.ts";

export type Engine = "bubblewrap" | "landlock";

/** What one command is held to. */
export interface Confinement {
  view: View;
  /** Differs between commands that run at the same time in one view. */
  lane: number;
  /** All but the view's mounts is as the user has it. Otherwise the rest is read-only and the network is closed. */
  outside: boolean;
  gateway?: Gateway;
  env: Environment;
}

export interface Sandbox {
  readonly name: Engine | "seatbelt" | "none";
  /** Whether a view may show a folder at another path. Such a sandbox also has process ids of its own. */
  readonly remaps: boolean;
  /** What the user should know that it does not cover. Complete once `probe` has passed. */
  readonly caveat?: string;
  /** Why it cannot start here, with the remedy. */
  probe(): Promise<string | undefined>;
  /** Whether a copy-on-write mount works with its changes kept under `folder`. */
  canOverlay(folder: string): Promise<boolean>;
  /** Makes a network for one agent. Without this, commands share the host's loopback. */
  openNetwork?(): Promise<Gateway>;
  /** The arguments to put before a command. */
  wrap(confinement: Confinement): string[];
}

export const noSandbox: Sandbox = {
  name: "none",
  remaps: false,
  probe: async () => undefined,
  canOverlay: async () => false,
  wrap: () => [],
};

/** `engine` counts on Linux only. */
export function platformSandbox(env: Environment, engine?: Engine): Sandbox {
  if (process.platform === "darwin") return seatbelt();
  const chosen = engine ?? (findBubblewrap(env) ? "bubblewrap" : "landlock");
  return chosen === "bubblewrap" ? bubblewrap(env) : landlock();
}

const enforcers = new Map<string | undefined, Promise<Sandbox>>();

/** What holds a command that is otherwise unconfined to the path rules. `noSandbox` if nothing here can. */
export function ruleEnforcer(env: Environment): Promise<Sandbox> {
  const sandbox = platformSandbox(env, "bubblewrap");
  const enforcer = enforcers.get(env.PATH) ?? sandbox.probe().then((problem) => (problem ? noSandbox : sandbox));
  enforcers.set(env.PATH, enforcer);
  return enforcer;
}

export async function requireSandbox(sandbox: Sandbox): Promise<void> {
  const problem = await sandbox.probe();
  if (!problem) return;
  throw new Failure("configuration", `${problem}\nOr pass --no-sandbox to run commands with all of your own access.`);
}
