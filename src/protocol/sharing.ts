/** A session in the background host: who is in it, what they say, and the links that let them in. */
import type { Team } from "./team.ts";
import type { ApprovalRequest, Person, SessionInfo } from "./view.ts";

/** The id of whoever uses the host's socket or an owner's link. */
export const OWNER = "owner";

export interface Room {
  driver: Person;
  /** Each person once, however many windows they have open. */
  present: (Person & { wantsControl: boolean })[];
}

/** How a session's own process is started. `args` are flags of `divisi exec`. */
export interface Launch {
  env: Record<string, string>;
  args: string[];
  /**
   * `continue` keeps the model and modes that the log has. `ifNew` yields to a launch that the session already has, if
   * that has all of its flags. A session that is open keeps its launch, and refuses flags that it lacks.
   */
  use?: "replace" | "continue" | "ifNew";
}

export interface HostStatus {
  pid: number;
  version: string;
  /** Those that are loaded. */
  sessions: SessionInfo[];
  /** What the host could not take up again, and processes that do not answer. */
  problems: string[];
}

/** Where the page is served. By default that is a free port on loopback. */
export interface Site {
  bind?: string;
  port?: number;
  /** The paths of PEM files, and the name in the certificate. */
  tls?: { cert: string; key: string; hostname: string };
  /** The address at which people reach a reverse proxy that stands in front. */
  proxy?: string;
}

/** Its token is not kept, so its URL cannot be had again. */
export interface LinkInfo {
  linkId: string;
  role: "owner" | "watcher";
  expiresAt: string;
}

export interface Shared {
  ownerUrl: string;
  watchUrl: string;
  links: LinkInfo[];
}

export interface CheckInfo {
  /** For `divisi/check/output`. */
  record: number;
  /** Whose work it checked. */
  agent: string;
  /** It ran in the merge queue, on the combined tree. */
  isMerge: boolean;
  command: string;
  passed: boolean;
  timeMs: number;
  durationMs: number;
}

/** A session as of one record of its log. The lists are oldest first, and bounded. */
export interface Overview {
  record: number;
  timeMs: number;
  /** The latest record, which is `record` unless an earlier one was asked for. */
  lastRecord: number;
  team: Team;
  /** Who ran when. One without `toMs` is still running. */
  spans: { agent: string; fromMs: number; toMs?: number }[];
  /** Running totals. `usd` is absent where the model has no known price. */
  spend: { timeMs: number; tokens: number; usd?: number }[];
  checks: CheckInfo[];
}

/** A guest may let one command run inside the sandbox. Hosts, paths and MCP tools are all ways out of it. */
export function guestMayChoose({ subject }: Pick<ApprovalRequest, "subject">, choiceId: string | undefined): boolean {
  if (choiceId === "abort") return true;
  return choiceId === "allow_once" && subject.kind === "shell" && !subject.divisiOutsideSandbox;
}

/** A guest may take any name, the owner's too. */
export const nameOf = ({ id, name }: Person): string => (id === OWNER ? name : `${name} (guest)`);

export function describeLinks(session: string, { ownerUrl, watchUrl, links }: Shared): string {
  return [
    `Owner's link, which is as good as your shell. Keep it to yourself:\n  ${ownerUrl}`,
    `Watcher's link, to watch, comment and ask for control:\n  ${watchUrl}`,
    `They work until ${new Date(links[0]?.expiresAt ?? 0).toLocaleString()}. End them sooner with: divisi share ${session} --revoke`,
  ].join("\n");
}
