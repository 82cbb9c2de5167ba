/** Tells a model why a confined command may have failed. */
import { SOCKETS } from "./private-paths.ts";
import type { CommandResult, RunOptions } from "./shell.ts";
import { locate, type View } from "./view.ts";

const SCANNED_CHARS_MAX = 16_000;
const PATHS_MAX = 40;
export const ASK = "If it is needed, call bash again with outside_sandbox: true and a reason.";

const DENIED = /permission denied|operation not permitted|EACCES|EPERM/i;
const MISSING = /no such file|ENOENT/i;
const READ_ONLY = /read-only file system|EROFS|device or resource busy|EBUSY|unable to create temporary object/i;
const DAEMON =
  /docker\.sock|docker daemon|podman\.sock|authentication agent|connect to (the )?bus|\.s\.PGSQL|mysqld\.sock/i;
const NO_NETWORK =
  /could(n't| not) resolve (host|proxy)|name resolution|name or service not known|network is unreachable|no such host|ENOTFOUND|EAI_AGAIN|ENETUNREACH|UnknownHostException/i;
const NO_SERVER =
  /connection refused|ECONNREFUSED|(failed|unable) to connect|could(n't| not) connect|connect E(ACCES|PERM)/i;
const GIT_MET_HIDDEN = /can only add regular files|unsupported file type/;

function hiddenPathIn(lines: string[], view: View): string | undefined {
  const paths = lines.flatMap((line) => line.match(/(?<![\w/])\/[^\s'"`:,‘’()]+/g) ?? []).slice(0, PATHS_MAX);
  for (const path of paths) {
    try {
      const { hidden } = locate(view, path);
      if (hidden === SOCKETS) return `The sandbox hides ${path}, as it does all of the host's sockets. ${ASK}`;
      if (hidden) return `The sandbox hides ${path}, which is ${hidden}. ${ASK}`;
    } catch {
      // Not every word with a slash is a path that can be followed.
    }
  }
  return undefined;
}

/** For a command that ran confined. Undefined if it succeeded, or if nothing in its output points at the sandbox. */
export function explainBlock(
  { ending, output }: Pick<CommandResult, "ending" | "output">,
  view: View,
  { readOnly, access }: Pick<RunOptions, "readOnly" | "access"> = {},
): string | undefined {
  // git goes on, and exits with 0, when it cannot replace a file.
  if (!access?.outside && /unable to unlink old '.*resource busy/i.test(output))
    return `git could not replace a file that the sandbox protects, so that file is as it was and now shows as modified. ${ASK}`;
  if (ending === 0 || ending === "cancelled") return undefined;
  const text = output.slice(-SCANNED_CHARS_MAX);
  const rules = [...(access?.hidden ?? []), ...(access?.frozen ?? [])].slice(0, PATHS_MAX);
  const byRule = `Rules close these paths, outside the sandbox too: ${rules.join(", ")}.`;
  if (rules.length > 0 && GIT_MET_HIDDEN.test(text))
    return `${byRule} Leave them out, as in git add -A -- . ':!PATH', and commit without -a.`;
  const isRemapped = view.mounts.some(({ at, from }) => at !== from);
  // bubblewrap refuses a write as read-only, so there a denial is a rule's or an ordinary file mode's.
  const isBlockedOnDisk = READ_ONLY.test(text) || (DENIED.test(text) && (!isRemapped || rules.length > 0));
  if (access?.outside && !readOnly) return rules.length > 0 && isBlockedOnDisk ? byRule : undefined;
  const advise = (advice: string): string =>
    readOnly ? advice.replace(ASK, "Plan mode allows nothing outside the sandbox.") : advice;
  if (DAEMON.test(text)) return advise(`The sandbox hides the host's sockets (Docker, ssh agent, databases). ${ASK}`);
  const lines = text.split("\n").filter((line) => DENIED.test(line) || MISSING.test(line));
  const hidden = hiddenPathIn(lines, view);
  if (hidden) return advise(hidden);
  if (NO_NETWORK.test(text)) {
    return advise(
      `The sandbox has no DNS or direct network: only programs that use $HTTPS_PROXY reach a host, so ssh does not. ${ASK}`,
    );
  }
  if (NO_SERVER.test(text)) {
    const own = isRemapped || process.platform !== "linux" ? "" : " Start your own on a port from 32768 to 60999.";
    return advise(
      `The sandbox reaches servers that your own commands started, and not the user's or another agent's.${own} ${ASK}`,
    );
  }
  if (!isBlockedOnDisk) return undefined;
  if (readOnly) return "Plan mode is on, so only $TMPDIR can be written.";
  const places = `${view.root} (not git's hooks or config, .divisi or .mcp.json), $TMPDIR and package caches`;
  return `The sandbox allows writing only in ${places}. ${ASK}${rules.length > 0 ? ` ${byRule}` : ""}`;
}
