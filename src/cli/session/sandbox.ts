/** Chooses a session's sandbox, and says what it cannot do. */
import { isOffline } from "../../base/offline.ts";
import {
  type Engine,
  noSandbox,
  platformSandbox,
  requireSandbox,
  ruleEnforcer,
  type Sandbox,
} from "../../sandbox/sandbox.ts";
import type { Policy } from "../../settings/policy.ts";

type Confine = (engine: Engine | undefined, policy: Policy, warn: (text: string) => void) => Promise<Sandbox>;

/** The usual one is tried while the settings load, since they seldom choose another. */
export function prepareSandbox(isConfined: boolean, runsCommands: boolean, env: Record<string, string>): Confine {
  const start = (engine?: Engine): { sandbox: Sandbox; ready?: Promise<void> } => {
    const sandbox = isConfined ? platformSandbox(env, engine) : noSandbox;
    const ready = runsCommands ? requireSandbox(sandbox) : undefined;
    // Awaited last, so that any other mistake is reported first.
    ready?.catch(() => {});
    return { sandbox, ready };
  };
  const usual = start();
  return async (engine, { rules }, warn) => {
    const { sandbox, ready } = engine ? start(engine) : usual;
    await ready;
    if (!runsCommands) return sandbox;
    if (isOffline() && !isConfined)
      warn("Without the sandbox, --offline cannot hold a command that ignores the proxy settings.");
    if (sandbox.caveat) warn(sandbox.caveat);
    const hasPathRules = rules.some(({ effect, rule }) => effect !== "allow" && (rule.path ?? rule.write));
    if (hasPathRules && sandbox.name !== "bubblewrap" && (await ruleEnforcer(env)).name === "none")
      warn(
        "Without bubblewrap, path rules stop only the file tools and commands that name such a path. Install it to hold every command to them.",
      );
    return sandbox;
  };
}
