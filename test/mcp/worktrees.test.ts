import { expect, test } from "bun:test";
import type { Caller } from "../../src/mcp/types.ts";
import type { Workspace } from "../../src/workspace/workspace.ts";
import { sleeper } from "../sandbox/processes.ts";
import { filesystemEntry } from "../support/mcp/entries.ts";
import { eventually, hasSandbox, worlds } from "../support/world.ts";
import { runIn, sessions } from "../workspace/harness.ts";
import { rigs, textOf } from "./harness.ts";
import { unruly } from "./unruly.ts";

const newRig = rigs();
const openWorkspaces = sessions();
const newWorld = worlds();

function callerIn(owner: string, { view, shell }: Workspace): Caller {
  const access = { hidden: [], frozen: [], deniesHosts: false, reach: async () => "no host is allowed" };
  return {
    owner,
    root: view.root,
    launch: (argv, { env, cwd, confined }) =>
      shell.launch(argv, { env, cwd, access: { ...access, outside: !confined } }),
  };
}

test.if(hasSandbox).each([true, false])(
  "with sandbox: %p, a child's server works in its worktree and ends with all that it started",
  async (sandbox) => {
    const world = newWorld({ "who.txt": "lead" });
    const workspaces = await openWorkspaces(world);
    const { tree } = await workspaces.home().snapshot();
    const worktree = await workspaces.checkOut("child", tree, tree);
    const child = callerIn("child", worktree);
    const rig = newRig().open({ files: { ...filesystemEntry("."), sandbox }, odd: unruly({}, { sandbox }) });

    expect((await rig.call("files", "write_file", { path: "who.txt", content: "child" }, child)).isError).toBe(false);
    expect((await runIn(worktree, "cat who.txt")).output).toBe("child");
    const lead = callerIn("lead", workspaces.home());
    expect(textOf(await rig.call("files", "read_text_file", { path: "who.txt" }, lead))).toBe("lead");

    const { command, count } = sleeper();
    await rig.call("odd", "spawn", { command }, child);
    await eventually(() => count() === 2);
    await rig.servers.release("child");
    await eventually(() => count() === 0);
  },
);
