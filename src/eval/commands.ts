/** Runs a task's set-up and its check, confined as an agent's commands are. */
import { join } from "node:path";
import type { Folders } from "../base/paths.ts";
import type { Access } from "../sandbox/access.ts";
import { privateMounts } from "../sandbox/private-paths.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { cacheMounts, privateTmpMounts, realPathOf } from "../sandbox/shared-mounts.ts";
import { type CommandResult, ProcessShell } from "../sandbox/shell.ts";
import { interleave, type Mount } from "../sandbox/view.ts";
import { madeFolder } from "../workspace/project.ts";

const KEPT_BYTES = 256 * 1024;

export interface Confines {
  sandbox: Sandbox;
  folders: Folders;
  /** Without keys. */
  env: Record<string, string>;
  writable: readonly string[];
  readable: readonly string[];
  /** A set-up is the task's author's and may download. A check runs a model's code. */
  access: Record<Stage, Access>;
}

type Stage = "setup" | "check";

export interface Order {
  stage: Stage;
  command: string;
  root: string;
  seconds: number;
  signal: AbortSignal;
}

/** Trials work in Divisi's cache folder, of which a sandboxed command sees only its own workspace. */
export const evalFolder = ({ cache }: Folders): string => madeFolder(join(cache, "eval"));

const open = (path: string): Mount => ({ at: path, from: path, writable: true });

export async function runConfined(confines: Confines, order: Order): Promise<CommandResult> {
  const { sandbox, folders, readable, writable, access } = confines;
  const { stage, command, root, seconds, signal } = order;
  const from = madeFolder(`${root}.tmp`);
  const temp = { at: sandbox.remaps ? "/tmp" : from, from };
  // Hidden tests and reference solutions get compiled into these, so they are not the caches that agents use.
  const builds = madeFolder(join(evalFolder(folders), "builds"));
  const env = { ...confines.env, GOCACHE: join(builds, "go"), GRADLE_USER_HOME: join(builds, "gradle") };
  const needed = [
    folders.home,
    ...[confines.env.PATH, confines.env.VIRTUAL_ENV].flatMap((list) => list?.split(":") ?? []),
  ];
  const mounts = interleave(
    [
      ...(sandbox.remaps ? privateTmpMounts(from, needed) : [open(from)]),
      ...(sandbox.name === "none" ? [] : cacheMounts(env, folders.home)),
      ...[...writable.flatMap((path) => realPathOf(path) ?? []), builds, root].map(open),
    ],
    privateMounts({ env, folders, root, readable, own: [] }),
  );
  const shell = new ProcessShell({ sandbox, view: { root, cwd: root, mounts }, env, temp });
  try {
    return await shell.run(command, {
      signal,
      timeoutMs: seconds * 1000,
      access: access[stage],
      keptBytes: KEPT_BYTES,
    });
  } finally {
    await shell.stop();
  }
}
