/** Holds the file tools and the merge queue to the rules on paths. */

import { join, resolve } from "node:path";
import { Failure } from "../base/errors.ts";
import { fitsPath } from "../base/glob.ts";
import { isWithin } from "../base/paths.ts";
import { listOf } from "../base/text.ts";
import { locate, type View } from "../sandbox/view.ts";
import type { Rule } from "../settings/access-schema.ts";
import { PROJECT_FILE, SERVERS_FILE } from "../settings/files.ts";
import { expandHome } from "../settings/load.ts";
import { leavesOf, valuesWithin } from "./fields.ts";
import type { Asker, Gate } from "./gate.ts";
import { closedPaths, judgePath, nameIn, type Use } from "./judge-path.ts";
import { combine, type Ruling, type Standing } from "./ruling.ts";

const BY_DEFAULT: Ruling = { decision: "allow", why: "no rule speaks of it" };

const ONLY_THE_USER: Ruling = { decision: "deny", why: "only the user may change Divisi's settings" };
const PATH_FIELDS = [
  "*path",
  "*paths",
  "file",
  "files",
  "filename",
  "dir",
  "directory",
  "source",
  "destination",
  "uri",
];
const PATHS_MAX = 1000;

/** An agent that could write these could give itself anything. */
const isSettingsFile = (root: string, path: string): boolean =>
  [PROJECT_FILE, SERVERS_FILE, ".divisi"].some((name) => path.toLowerCase() === join(root, name).toLowerCase());

export function judgeFile(standing: Standing, view: View, given: string, use: Use): Ruling {
  const { path, hidden } = locate(view, given);
  if (hidden) return { decision: "deny", why: `it is in ${hidden}, which no agent may open` };
  if (use === "write" && isSettingsFile(view.root, path)) return ONLY_THE_USER;
  if (use === "write" && /\/\.git(\/|$)/i.test(nameIn(view.root, path).replace(/^/, "/")))
    return { decision: "deny", why: "it is git's own data (.git), which only git commands may write" };
  return judgePath(standing, view.root, [resolve(view.cwd, given), path], use) ?? BY_DEFAULT;
}

/** Throws unless the agent may. Returns a test for the files beneath, which a search must leave out. */
export async function admitFile(
  gate: Gate,
  asker: Asker,
  view: View,
  given: string,
  use: Use,
): Promise<(path: string) => boolean> {
  const location = locate(view, given);
  const path = nameIn(view.root, location.path);
  const { ruling, standing, refusal } = await gate.settle(asker, {
    judge: (standing) => judgeFile(standing, view, given, use),
    subject: () => ({ kind: "fileAccess", path, access: use }),
    entry: (ruling) => (ruling === BY_DEFAULT ? undefined : { kind: "path", subject: path, detail: { use } }),
  });
  if (refusal)
    throw new Failure("failed", `${path} cannot be ${use === "read" ? "read" : "changed"}, because ${refusal}`);
  // The tools refuse these themselves, in words that say where to write instead.
  if (use === "write" ? !location.writable : isWithin("/proc", location.path))
    await gate.record({
      agent: asker.agent,
      call: asker.call,
      kind: "path",
      subject: path,
      decision: "deny",
      rule: "it is outside what the file tools may use",
      detail: { use },
    });
  return privacyOf(standing, view, ruling.by ? [ruling.by.rule] : []);
}

function privacyOf(standing: Standing, { root, mounts }: View, opened: Rule[] = []): (path: string) => boolean {
  const { hidden } = closedPaths(standing, opened);
  return (path) =>
    hidden.some((pattern) => fitsPath(pattern, root, path)) ||
    mounts.findLast(({ at }) => isWithin(at, path))?.hidden !== undefined;
}

/** For what Divisi itself shows a model. While the settings are broken, nothing can be known not to be private. */
export function privateIn(gate: Gate, view: View): Promise<(path: string) => boolean> {
  return gate.standing().then(
    (standing) => privacyOf(standing, view),
    () => () => true,
  );
}

/** A running server keeps the view that it started with, so the paths in a call are judged as a file tool's would be. */
export function judgeArguments(standing: Standing, view: View, args: unknown, use: Use): Ruling[] {
  const given = PATH_FIELDS.flatMap((field) => valuesWithin(args, [field])).flatMap(leavesOf);
  return given.slice(0, PATHS_MAX).flatMap((value) => {
    try {
      const ruling = judgeFile(standing, view, expandHome(String(value).replace(/^file:\/\//, ""), standing), use);
      return ruling.decision === "allow" ? [] : ruling;
    } catch {
      // Not a path at all.
      return [];
    }
  });
}

/** Why a child's changes may not land, if so. A command can make such a change in its own worktree, by creating a file. */
export async function admitChanges(gate: Gate, asker: Asker, paths: readonly string[]): Promise<string | undefined> {
  const { root } = gate.guard;
  const rulingsOn = (standing: Standing): (Ruling & { path: string })[] =>
    paths.flatMap((path) => {
      const ruling = isSettingsFile(root, join(root, path))
        ? ONLY_THE_USER
        : judgePath(standing, root, [join(root, path)], "write");
      return ruling && ruling.decision !== "allow" ? { ...ruling, path } : [];
    });
  const barred = listOf(rulingsOn(await gate.standing()).map(({ path }) => path));
  if (!barred) return undefined;
  const { refusal } = await gate.settle(asker, {
    judge: (standing) => combine(rulingsOn(standing), BY_DEFAULT),
    subject: () => ({ kind: "fileAccess", path: barred, access: "write" }),
    entry: () => ({ kind: "path", subject: barred, detail: { use: "merge" } }),
  });
  return refusal && `It must undo its changes to: ${barred}. They cannot land, because ${refusal}`;
}
