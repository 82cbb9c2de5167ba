/** Gives a trial Divisi folders of its own, so that it has none of the user's sessions, skills or memory. */
import * as fs from "node:fs";
import { basename, dirname, join } from "node:path";
import { namesInFolder } from "../base/files.ts";
import { credentialsPath, type Folders } from "../base/paths.ts";
import { userFileOf } from "../settings/files.ts";
import { madeFolder } from "../workspace/project.ts";

const VARIABLES = { config: "XDG_CONFIG_HOME", data: "XDG_DATA_HOME", state: "XDG_STATE_HOME" } as const;

/** Beside Divisi's cache and not in it, because the agent's commands must be able to follow these links. */
export const linksFolder = ({ cache }: Folders): string => join(dirname(cache), "divisi-eval-links");

/**
 * Divisi's folders are made under `work`. The XDG variables that lead to them reach the agent's commands too, so each
 * names a folder under `links` in which every other program finds what it would have found. Returns the variables.
 */
export function makeHome(user: Folders, work: string, links: string, settings: object): Record<string, string> {
  const variables = Object.entries(VARIABLES).map(([key, variable]) => {
    const own = user[key as keyof typeof VARIABLES];
    const base = madeFolder(join(links, key));
    for (const name of namesInFolder(dirname(own)))
      if (name !== basename(own)) fs.symlinkSync(join(dirname(own), name), join(base, name));
    fs.symlinkSync(madeFolder(join(work, key)), join(base, basename(own)));
    return [variable, base];
  });
  const trial = { ...user, config: join(work, "config") };
  fs.writeFileSync(userFileOf(trial), JSON.stringify(settings), { mode: 0o600 });
  if (fs.existsSync(credentialsPath(user))) fs.symlinkSync(credentialsPath(user), credentialsPath(trial));
  return Object.fromEntries(variables);
}

/** Keeps the session's log and the audit trail, laid out so that `keepIn` can serve as XDG_DATA_HOME. */
export function keepRecords(work: string, keepIn: string): void {
  for (const name of ["sessions", "audit"]) {
    const from = join(work, "data", name);
    if (fs.existsSync(from)) fs.cpSync(from, join(keepIn, "divisi", name), { recursive: true });
  }
}
