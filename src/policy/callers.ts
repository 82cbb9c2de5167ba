import { join, relative } from "node:path";
import type { AuditEntry } from "../audit/entry.ts";
import { isWithin } from "../base/paths.ts";
import { USER } from "../log/state.ts";
import type { Caller } from "../mcp/types.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { Reach } from "./commands.ts";
import type { Gate } from "./gate.ts";

/** An agent as its MCP servers meet it: they start in its workspace, and are kept from the same private paths. */
export function callerFor(
  gate: Gate,
  agent: string,
  { view, shell }: Workspace,
  credential: Caller["credential"],
): Caller {
  const { root, mainCheckout } = view;
  // Where a worktree cannot be shown at the project's path, a server that is given that path must get the worktree's.
  const own = (path: string): string =>
    mainCheckout && isWithin(mainCheckout, path) && !isWithin(root, path)
      ? join(root, relative(mainCheckout, path))
      : path;
  return {
    owner: agent,
    root,
    credential,
    async launch(argv, { env, cwd, confined }) {
      const reach = new Reach(
        gate,
        { agent },
        argv[0] ?? "",
        confined ? undefined : "the server runs outside the sandbox",
      );
      reach.end();
      const access = reach.access(await gate.standing(), { outside: !confined });
      return shell.launch(argv.map(own), { env, cwd: cwd && own(cwd), access });
    },
  };
}

/** The user needs no rule to fetch a server's prompt, but the audit trail has it all the same. */
export function promptEntry(server: string): Omit<AuditEntry, "session"> {
  return {
    agent: USER,
    kind: "mcp",
    subject: `${server}/prompts/get`,
    decision: "allow",
    rule: "the user asked for it",
  };
}
