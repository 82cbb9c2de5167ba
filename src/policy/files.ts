/** Holds the file tools and the merge queue to the rules on paths. */

import { join, resolve } from "node:path";
import { Failure } from "../base/errors.ts";
import { fitsPath } from "../base/glob.ts";
import { isWithin } from "../base/paths.ts";
import { locate, type View } from "../sandbox/view.ts";
import type { Rule } from "../settings/access-schema.ts";
import { PROJECT_FILE, SERVERS_FILE } from "../settings/files.ts";
import type { Asker, Gate } from "./gate.ts";
import { closedPaths, judgePath, nameIn, type Use } from "./judge-path.ts";
import type { Ruling, Standing } from "./ruling.ts";

const BY_DEFAULT: Ruling = { decision: "allow", why: "no rule speaks of it" };

/** An agent that could write these could give itself anything. */
const isSettingsFile = (root: string, path: string): boolean =>
  [PROJECT_FILE, SERVERS_FILE, ".divisi"].some((name) => path.toLowerCase() === join(root, name).toLowerCase());

export function judgeFile(standing: Standing, view: View, given: string, use: Use): Ruling {
  const { path, hidden } = locate(view, given);
  if (hidden) return { decision: "deny", why: `it is in ${hidden}, which no agent may open` };
  if (use === "write" && isSettingsFile(view.root, path))
    return { decision: "deny", why: "only the user may change Divisi's settings" };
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
  const path = nameIn(view.root, locate(view, given).path);
  const { ruling, standing, refusal } = await gate.settle(asker, {
    judge: (standing) => judgeFile(standing, view, given, use),
    subject: () => ({ kind: "fileAccess", path, access: use }),
    entry: (ruling) => (ruling === BY_DEFAULT ? undefined : { kind: "path", subject: path, detail: { use } }),
  });
  if (refusal)
    throw new Failure("failed", `${path} cannot be ${use === "read" ? "read" : "changed"}, because ${refusal}`);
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

/** Those of a child's changes that no agent may make. A command can make them in its own worktree, by creating a file. */
export function barredChanges(standing: Standing, root: string, paths: readonly string[]): string[] {
  return paths.filter((each) => {
    const path = join(root, each);
    return isSettingsFile(root, path) || judgePath(standing, root, [path], "write")?.decision === "deny";
  });
}
