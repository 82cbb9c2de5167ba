import { afterEach, test } from "bun:test";
import * as fs from "node:fs";
import { join } from "node:path";
import { foldersFor } from "../../src/base/paths.ts";
import { commandEnvironment } from "../../src/sandbox/environment.ts";
import { noSandbox, platformSandbox } from "../../src/sandbox/sandbox.ts";
import { type ProjectOptions, projectId } from "../../src/workspace/project.ts";
import { findRepository } from "../../src/workspace/repository.ts";
import type { Workspace } from "../../src/workspace/workspace.ts";
import { GitWorkspaces } from "../../src/workspace/workspaces.ts";
import { merge, resultsOf, type Step, spawn, team, wait } from "../support/script.ts";
import { hasSandbox, type RunOptions, type World } from "../support/world.ts";

export const hasBubblewrap = hasSandbox && platformSandbox(process.env).name === "bubblewrap";
export const isRoot = process.getuid?.() === 0;

export function putOnPath(world: World, name: string, script: string): void {
  const folder = join(world.root, "bin");
  world.write({ [join(folder, name)]: `#!/bin/sh\n${script}\n` });
  fs.chmodSync(join(folder, name), 0o755);
  world.env.PATH = `${folder}:${world.env.PATH}`;
}

/** The three ways in which dependencies reach a worktree. `enter` returns the flags that choose one. */
export const MODES = [
  { mode: "sandbox", test: test.skipIf(!hasSandbox), enter: (_: World): string[] => [] },
  {
    mode: "sandbox without overlays",
    test: test.skipIf(!hasBubblewrap),
    enter(world: World): string[] {
      const refuse = `for word; do [ "$word" != --overlay ] || { echo "bwrap: Unknown option" >&2; exit 1; }; done`;
      putOnPath(world, "bwrap", `${refuse}\nexec ${Bun.which("bwrap")} "$@"`);
      return [];
    },
  },
  { mode: "no sandbox", test, enter: (_: World): string[] => ["--no-sandbox"] },
];

/** Spawns the children, waits, takes the `between` step as the user, and merges them in order. */
export async function delegate(
  world: World,
  children: Record<string, Step[]>,
  { flags = [], between, ...options }: RunOptions & { flags?: string[]; between?(): unknown } = {},
) {
  const names = Object.keys(children);
  const mergeAll = async () => {
    await between?.();
    return merge(...names);
  };
  const server = world.model(team({ lead: [spawn(...names), wait(), mergeAll], ...children }));
  const run = await world.run(["exec", ...flags, "go"], options);
  if (run.code !== (run.stderr.includes("Nothing landed") ? 1 : 0))
    throw new Error(`exit code ${run.code}\n${run.stderr}`);
  const [reports = "", merged = ""] = resultsOf(server).slice(-2);
  return { ...run, server, reports, merged, seen: (name: string) => resultsOf(server, name) };
}

/** Call at the top of a test file. Opens workspaces in this process, and closes them after each test. */
export function sessions() {
  const opened: GitWorkspaces[] = [];
  afterEach(() => Promise.all(opened.splice(0).map((workspaces) => workspaces.close([]))));
  return async (world: World, confined = hasSandbox, more: Partial<ProjectOptions> = {}) => {
    const env = commandEnvironment(world.env, []);
    const repository = await findRepository(world.repo, env);
    const workspaces = new GitWorkspaces({
      id: projectId(repository),
      session: `session${opened.length}`,
      repository,
      folders: foldersFor(env),
      sandbox: confined ? platformSandbox(env) : noSandbox,
      env,
      worktrees: { include: [] },
      writable: [],
      ...more,
    });
    opened.push(workspaces);
    return workspaces;
  };
}

export function runIn({ shell }: Workspace, command: string, options: object = {}) {
  return shell.run(command, { signal: new AbortController().signal, timeoutMs: 60_000, ...options });
}

/** The pooled worktrees on disk. */
export function worktreesOf(world: World): string[] {
  const cwd = join(world.home, ".local/state/divisi/worktrees");
  return [...new Bun.Glob("*/*/tree").scanSync({ cwd, absolute: true, onlyFiles: false })].sort();
}
