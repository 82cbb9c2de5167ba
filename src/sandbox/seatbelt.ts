import { oneLine } from "../base/text.ts";
import { SOCKETS } from "./private-paths.ts";
import type { Sandbox } from "./sandbox.ts";
import { foldersToPin, type Mount } from "./view.ts";

const SANDBOX_EXEC = "/usr/bin/sandbox-exec";
const PROBE_TIMEOUT_MS = 10_000;

const CONFINED = [
  "(deny file-write*)",
  '(allow file-write* (regex #"^/dev/(null|zero|tty|ptmx|stdout|stderr|dtracehelper|ttys[0-9]+|fd/[0-9]+)$"))',
  // The system's mktemp ignores TMPDIR, and a script whose mktemp fails goes on with an empty path.
  '(allow file-write* (regex #"^/private/var/folders/[^/]+/[^/]+/T/tmp[.]"))',
  '(deny network-outbound) (allow network-outbound (remote ip "localhost:*"))',
  '(deny mach-lookup (global-name "com.apple.SecurityServer") (global-name "com.apple.dnssd.service"))',
];

/** A hidden folder's metadata stays readable, since the agent's own folders may lie within it. */
function rulesFor({ writable, hidden }: Mount, index: number): string[] {
  const path = `(subpath (param "P${index}"))`;
  // The system keeps its resolver settings and developer tools there, and no socket is open anyway.
  const isReadable = !hidden || hidden === SOCKETS;
  return [
    `(${writable ? "allow" : "deny"} file-write* ${path})`,
    `(${isReadable ? "allow" : "deny"} file-read-data ${path})`,
    ...(writable ? [`(allow network-outbound (remote unix-socket ${path}))`] : []),
  ];
}

/** In a profile the last rule that matches wins, as the last mount does in a view. Paths travel as parameters. */
function wrap(mounts: readonly Mount[], outside: boolean): string[] {
  const paths = [...mounts.map(({ from }) => from), ...foldersToPin(mounts)];
  const profile = [
    "(version 1) (allow default)",
    ...(outside ? [] : CONFINED),
    ...mounts.flatMap(rulesFor),
    // Rules go by path, so renaming .git would take its hooks out from under theirs.
    ...paths.map((_, index) => `(deny file-write-unlink (literal (param "P${index}")))`),
  ];
  return [SANDBOX_EXEC, "-p", profile.join("\n"), ...paths.flatMap((path, index) => ["-D", `P${index}=${path}`])];
}

export function seatbelt(): Sandbox {
  return {
    name: "seatbelt",
    remaps: false,
    async probe(): Promise<string | undefined> {
      const child = Bun.spawn(
        [...wrap([{ at: "/private/tmp", from: "/private/tmp", writable: true }], false), "/usr/bin/true"],
        {
          stdio: ["ignore", "ignore", "pipe"],
          timeout: PROBE_TIMEOUT_MS,
        },
      );
      const [stderr, code] = await Promise.all([child.stderr.text(), child.exited]);
      if (code === 0) return undefined;
      return `The sandbox cannot start (${oneLine(stderr, 300)}). Seatbelt does not nest: start Divisi outside any other sandbox.`;
    },
    canOverlay: async () => false,
    wrap: ({ view, outside }) => wrap(view.mounts, outside),
  };
}
