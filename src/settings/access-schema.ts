/** Rules, grants, budgets and the audit trail, as users write them. Every object is strict: a slip must never widen one. */
import * as z from "zod/mini";
import { dictionary, flag, text, texts, webAddress, whole } from "./fields.ts";

export const APPROVAL_MODE = z.enum(["allowAll", "onRequest", "promptUnmatched", "denyUnmatched"]);

export const SUBJECTS = ["command", "path", "write", "host", "tool"] as const;
const HOST = /^(\*|(\*\.)?[\w-]+(\.[\w-]+)*\.?|\[[\da-f:.]+\])(:\d{1,5})?$/i;
export const NOT_A_PATH = /^!|^\s|\s$|\\|^\$|^~[^/]/;
export const AGE = /^\d{1,6}[mhd]$/;
export const MOMENT = /^\d{4}-\d\d-\d\d(T\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d))?$/;

const isMoment = (value: string): boolean =>
  MOMENT.test(value) && !Number.isNaN(Date.parse(value)) && z.iso.date().safeParse(value.slice(0, 10)).success;
const A_MOMENT = "a date such as 2027-01-31, or a time with its zone such as 2027-01-31T18:00Z";

const pathPattern = z.optional(
  text.check(z.refine((value) => !NOT_A_PATH.test(value), "must be a path or a glob, with / between folders")),
);

const rule = z
  .strictObject({
    command: z.optional(
      text.check(
        z.regex(
          /^(?!\w+\(|.*(?<!run \S+):\*$)[^;&|<>`\n]*$/,
          'must be the first words of one command, such as "git clean", without ; & | < > ` or a closing :*',
        ),
      ),
    ),
    outside: flag,
    path: pathPattern,
    write: pathPattern,
    host: z.optional(
      z.string().check(z.regex(HOST, "must be a host such as example.com, *.example.com or example.com:8443")),
    ),
    tool: z.optional(z.string().check(z.regex(/^[^/\s]+\/\S+$/, "must be SERVER/TOOL, such as mail/send or mail/*"))),
  })
  .check(
    z.refine(
      (given) => SUBJECTS.filter((key) => given[key] !== undefined).length === 1,
      `needs exactly one of: ${SUBJECTS.join(", ")}`,
    ),
    z.refine(
      ({ command, outside }) => outside === undefined || command !== undefined,
      'can have "outside" only with "command"',
    ),
  );
const ruleList = z.optional(z.array(rule));
export const RULES = z.strictObject({ allow: ruleList, ask: ruleList, deny: ruleList });

function isRegExp(source: string): boolean {
  try {
    return !new RegExp(source, "u").test("");
  } catch {
    return false;
  }
}

const bound = z.optional(
  z
    .string()
    .check(
      z.refine((value) => AGE.test(value) || isMoment(value), `must be an age such as 30d, 12h or 15m, or ${A_MOMENT}`),
    ),
);
const isLimiting = (given: object): boolean => Object.keys(given).some((key) => key !== "field");
const recordFilter = z
  .strictObject({ field: text, allow: texts, deny: texts, since: bound, until: bound })
  .check(z.refine(isLimiting, "needs one of: allow, deny, since, until"));
const argumentLimit = z
  .strictObject({ field: text, allow: texts, deny: texts, max: z.optional(z.number()) })
  .check(z.refine(isLimiting, "needs one of: allow, deny, max"));

const grant = z.strictObject({
  server: text,
  description: z.optional(text),
  tools: z.array(text),
  resources: texts,
  credential: z.optional(z.strictObject({ env: dictionary, headers: dictionary })),
  writes: z.optional(z.enum(["deny", "confirm", "allow"])),
  arguments: z.optional(z.array(argumentLimit)),
  records: z.optional(z.array(recordFilter)),
  redact: texts,
  patterns: z.optional(
    z.array(z.string().check(z.refine(isRegExp, "must be a regular expression that does not match empty text"))),
  ),
  maxCalls: whole(0, 1e9),
  expires: z.optional(z.string().check(z.refine(isMoment, `must be ${A_MOMENT}`))),
});
export const GRANTS = z.record(z.string().check(z.regex(/^[a-z0-9][\w-]{0,63}$/i)), grant);

const amount = z.optional(z.number().check(z.positive(), z.lte(1e12)));
const budget = z.strictObject({ usd: amount, tokens: whole(1, 1e12), steps: whole(1, 1e9), seconds: amount });
export const BUDGETS = z.strictObject({ session: z.optional(budget), child: z.optional(budget) });

export const AUDIT = z
  .strictObject({
    /** An OTLP/HTTP address. */
    collector: z.optional(webAddress),
    headers: dictionary,
    /** No MCP call is made while the collector cannot be reached. */
    requireCollector: flag,
  })
  .check(
    z.refine(({ collector, requireCollector }) => !!collector || !requireCollector, 'needs a "collector" to require'),
  );

/** What only an administrator's file can say. */
export const ENFORCE = z.strictObject({
  sandbox: flag,
  approvalModes: z.optional(z.array(APPROVAL_MODE).check(z.minLength(1))),
  only: z.optional(z.array(z.enum(["allowRules", "mcpServers", "grants"]))),
});

export type Rule = z.infer<typeof rule>;
export type Grant = z.infer<typeof grant>;
export type RecordFilter = z.infer<typeof recordFilter>;
export type ArgumentLimit = z.infer<typeof argumentLimit>;
export type AuditSettings = z.infer<typeof AUDIT>;
export type ApprovalMode = z.infer<typeof APPROVAL_MODE>;
