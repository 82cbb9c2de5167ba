/** Which records an export holds. */
import { Failure } from "../base/errors.ts";
import type { AuditRecord } from "./record.ts";

const UNIT_MS: Record<string, number> = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000, w: 604_800_000 };
const AGE = /^(\d{1,6})([smhdw])$/;
const MOMENT = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[+-]\d\d:\d\d)?)?$/;

export interface Filter {
  grant?: string;
  agent?: string;
  /** An id, or the start of one. */
  session?: string;
  since?: string;
  until?: string;
}

/** Local time unless a zone is given. A date alone takes in the whole day, whichever end of the range it is. */
function parseMoment(flag: "since" | "until", value: string, now: number): number {
  const [, count, unit = ""] = AGE.exec(value) ?? [];
  if (count) return now - Number(count) * (UNIT_MS[unit] ?? 0);
  const [, date, time = flag === "since" ? "00:00" : "23:59:59.999", zone = ""] = MOMENT.exec(value) ?? [];
  const ms = Date.parse(`${date}T${time}${zone}`);
  // Date.parse takes 30 February for a day in March.
  if (date && !Number.isNaN(ms) && new Date(date).toISOString().startsWith(date)) return ms;
  throw new Failure(
    "usage",
    `--${flag} cannot be "${value}". Give a date such as 2027-01-31, a time such as 2027-01-31T18:00Z, or an age such as 7d, 12h or 15m.`,
  );
}

export function matcher(
  { grant, agent, session, since, until }: Filter,
  now: number,
): (record: AuditRecord) => boolean {
  const from = since === undefined ? -Infinity : parseMoment("since", since, now);
  const to = until === undefined ? Infinity : parseMoment("until", until, now);
  if (from > to) throw new Failure("usage", "--since is later than --until, so nothing could match. Swap them.");
  return (record) => {
    const time = Date.parse(record.time);
    return (
      from <= time &&
      time <= to &&
      (grant === undefined || record.grant === grant) &&
      (agent === undefined || record.agent === agent) &&
      (session === undefined || (typeof record.session === "string" && record.session.startsWith(session)))
    );
  };
}
