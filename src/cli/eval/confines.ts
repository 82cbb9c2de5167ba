/** Holds a task's set-up and check to the user's sandbox and rules. */
import { resolve } from "node:path";
import { isLoopback, isOffline } from "../../base/offline.ts";
import type { Folders } from "../../base/paths.ts";
import type { Confines } from "../../eval/commands.ts";
import { KEY_VARIABLES } from "../../models/select.ts";
import { judgeHost } from "../../policy/judge-host.ts";
import { closedPaths } from "../../policy/judge-path.ts";
import type { Standing } from "../../policy/ruling.ts";
import { isSecretName } from "../../policy/secrets.ts";
import type { Access } from "../../sandbox/access.ts";
import { commandEnvironment } from "../../sandbox/environment.ts";
import { noSandbox, platformSandbox, requireSandbox } from "../../sandbox/sandbox.ts";
import { expandHome, type LoadedSettings } from "../../settings/load.ts";
import { policyOf } from "../../settings/policy.ts";
import { variablesIn } from "../../settings/variables.ts";
import { warn } from "../io.ts";
import { flagLayers } from "../session/access.ts";
import { chooseApprovalMode, isConfinedBy } from "../session/configure.ts";

export interface ConfineFlags {
  sandbox?: boolean;
  allowHost?: string[];
}

/** The variables that hold a secret which these settings refer to. */
export const secretVariablesIn = (settings: unknown): string[] =>
  variablesIn(JSON.stringify(settings)).filter(isSecretName);

/** `blanket` is why hosts that no rule names are open, if they are. */
function accessOf(standing: Standing, hidden: readonly string[], blanket?: string): Access {
  const closed = closedPaths(standing);
  return {
    hidden: [...closed.hidden, ...hidden],
    frozen: closed.frozen,
    deniesHosts: isOffline() || standing.policy.rules.some(({ effect, rule }) => effect === "deny" && !!rule.host),
    async reach(host: string, port: number): Promise<string | undefined> {
      if (isOffline() && !isLoopback(host)) return "Divisi is offline.";
      const { decision, why } = judgeHost(standing, host, port, blanket);
      return decision === "allow" ? undefined : `${why}. See --allow-host.`;
    },
  };
}

export async function openConfines(
  folders: Folders,
  { settings, layers }: LoadedSettings,
  flags: ConfineFlags,
  hidden: readonly string[],
): Promise<Confines> {
  const policy = policyOf([...layers, ...flagLayers(flags)], () => false);
  // Throws if an administrator requires the sandbox.
  chooseApprovalMode(flags, settings, policy);
  const env = commandEnvironment(process.env, [...KEY_VARIABLES, ...secretVariablesIn(layers)]);
  const sandbox = isConfinedBy(flags) ? platformSandbox(env, settings.sandbox?.engine) : noSandbox;
  await requireSandbox(sandbox);
  if (sandbox.caveat) warn(sandbox.caveat);
  // As for the agents, what the user has allowed their own sessions does not count.
  const rules = policy.rules.filter(({ effect, origin }) => effect !== "allow" || origin !== "user");
  const { home } = folders;
  const sandboxed = sandbox !== noSandbox;
  const standing: Standing = { policy: { ...policy, rules }, mode: "denyUnmatched", answers: [], sandboxed, home };
  const absolute = (paths: string[] = []): string[] => paths.map((path) => resolve(expandHome(path, folders)));
  return {
    sandbox,
    folders,
    env,
    writable: absolute(settings.sandbox?.writable),
    readable: absolute(settings.sandbox?.readable),
    access: {
      setup: accessOf(standing, hidden, "a set-up may download"),
      check: accessOf(standing, hidden, sandboxed ? undefined : "there is no sandbox"),
    },
  };
}
