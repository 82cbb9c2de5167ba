/**
 * Every record of the log. docs/log-format.md describes them; a released shape only ever gains optional members.
 * Import this file for its types. A record whose hash holds needs no parsing, so the schemas are rarely loaded.
 */
import * as z from "zod/mini";

const text = z.string();
const count = z.number();
const flag = z.optional(z.boolean());
const texts = z.array(text);
const dictionary = z.optional(z.record(text, text));
const tree = z.string().check(z.regex(/^[0-9a-f]{40,64}$/));
/** The sequence number of the `tool.started` whose call had this effect. */
const cause = z.optional(count);

const data = z.optional(z.record(text, z.record(text, z.unknown())));
const part = z.union([
  z.object({ type: z.enum(["text", "reasoning"]), text, data }),
  z.object({ type: z.literal("call"), id: text, name: text, input: text, data }),
]);
const images = z.optional(z.array(z.object({ mediaType: text, base64: text })));
const usage = z.object({
  input: count,
  output: count,
  cacheRead: z.optional(count),
  cacheWrite: z.optional(count),
  cost: z.optional(count),
  estimated: flag,
});
const toolSpec = z.object({
  name: text,
  description: text,
  parameters: z.record(text, z.unknown()),
  kind: z.enum(["read", "write", "control"]),
});
const tools = z.optional(z.array(toolSpec));
const budget = z.partial(z.object({ usd: count, tokens: count, steps: count, seconds: count }));
const budgets = z.partial(z.object({ session: budget, child: budget }));
const approvalMode = z.optional(z.enum(["allowAll", "onRequest", "promptUnmatched", "denyUnmatched"]));
const rules = z.optional(
  z.array(
    z.partial(z.object({ command: text, outside: z.boolean(), path: text, write: text, host: text, tool: text })),
  ),
);
const approvalSubject = z.union([
  z.object({ kind: z.literal("shell"), command: text, outside: flag }),
  z.object({ kind: z.literal("network"), host: text, port: count, command: text }),
  z.object({ kind: z.literal("fileAccess"), path: text, access: z.enum(["read", "write"]) }),
  z.object({ kind: z.literal("tool"), tool: text, input: text }),
]);
const limits = z.object({
  contextTokens: count,
  compactAtTokens: count,
  agents: count,
  leadSteps: count,
  childSteps: count,
  repeatsToWarn: count,
  repeatsToStop: count,
  nudges: count,
  overflows: count,
  checkRounds: count,
  mergeAttempts: count,
  crashes: count,
  restingChildren: count,
  budgets: z.optional(budgets),
});
const planStep = z.object({ step: text, status: z.enum(["pending", "in_progress", "done"]) });
const haltReason = z.enum([
  "interrupted",
  "crashed",
  "stopped",
  "provider",
  "configuration",
  "steps",
  "repeats",
  "context",
  "setup",
  "checks",
  "crash-loop",
  "budget",
]);
const diffSize = z.object({ files: count, added: count, removed: count, paths: texts });
/** A git mode and blob id, or null for a file that does not exist. */
const fileVersion = z.nullable(z.object({ mode: text, blob: tree }));

export const PAYLOADS = {
  "session.opened": z.object({
    app: text,
    folder: text,
    /** Which edition of the loop's rules this process follows. Replay follows the same. */
    rules: count,
    limits,
    checks: texts,
    sandbox: z.boolean(),
    worktree: z.boolean(),
    baseUrl: z.optional(text),
    approvalMode,
    /** The grants to which the lead is held. Without them it has its own access. */
    grants: z.optional(texts),
    /** The part of the budgets that came from the command line, and so stays with the session. */
    givenBudgets: z.optional(budgets),
    /** By --trust-workspace, which holds until the turn is finished. */
    trusted: flag,
  }),
  "session.named": z.object({ name: text }),
  "role.configured": z.object({ role: z.enum(["lead", "child"]), model: text, system: text, tools: z.array(toolSpec) }),
  "mode.changed": z.object({ plan: z.boolean(), approvalMode }),
  "turn.queued": z.object({ id: text, prompt: text, images }),
  "turn.unqueued": z.object({ id: text }),
  "turn.started": z.object({ id: z.optional(text), prompt: text, images }),
  "turn.resumed": z.object({ id: z.optional(text) }),
  "lead.briefed": z.object({ text, pins: dictionary, tools }),
  "turn.ended": z.object({ outcome: z.enum(["completed", "failed", "interrupted"]) }),
  "agent.halted": z.object({ reason: haltReason, text, cause }),
  message: z.object({
    from: text,
    text,
    images,
    about: z.optional(z.enum(["repeats", "unfinished", "results", "checks"])),
    pins: dictionary,
    cause,
  }),
  "model.requested": z.object({ request: text }),
  "model.replied": z.object({ parts: z.array(part), usage, cutOff: flag }),
  "model.failed": z.object({ kind: z.enum(["overflow", "configuration", "failed"]), text }),
  "tool.started": z.object({ call: text }),
  "tool.ended": z.object({
    call: text,
    status: z.optional(z.enum(["failed", "unknown", "skipped"])),
    text,
    seen: dictionary,
    pins: dictionary,
    reported: z.optional(texts),
    tools,
  }),
  /** `call` is the `tool.started` of the call that asks, and `midway` says that it is already running. */
  "approval.requested": z.object({
    subject: approvalSubject,
    why: text,
    reason: z.optional(text),
    rules,
    wholeCommand: flag,
    call: z.optional(count),
    midway: flag,
  }),
  "approval.resolved": z.object({
    asked: count,
    choice: z.enum(["once", "command", "session", "project", "denied", "withdrawn", "policy"]),
    feedback: z.optional(text),
    rules,
  }),
  "grant.used": z.object({ grant: text }),
  "question.asked": z.object({ question: text, options: texts, cause }),
  /** `asked` is the question's `cause`. No answer means that the user declined. */
  "question.answered": z.object({ asked: count, answer: z.optional(text) }),
  "shell.started": z.object({ command: text }),
  "shell.ended": z.object({ exitCode: z.optional(count), output: text, text }),
  "plan.updated": z.object({ steps: z.array(planStep), cause }),
  snapshot: z.object({ tree, outside: flag, paths: z.optional(texts), uncovered: z.optional(texts) }),
  "file.saved": z.object({ path: text, version: fileVersion, written: flag }),
  "child.spawned": z.object({ task: text, base: tree, grants: z.optional(texts), cause }),
  "child.started": z.object({}),
  "child.ready": z.object({ base: tree, tree, conflicts: z.optional(texts), text, pins: dictionary, tools }),
  "child.paused": z.object({}),
  "child.discarded": z.object({}),
  "child.ending": z.object({}),
  "child.finished": z.object({ size: diffSize, branch: z.optional(text), text }),
  "child.retired": z.object({}),
  "merge.queued": z.object({ names: texts, cause }),
  "merge.started": z.object({}),
  "merge.validated": z.object({ from: tree, to: tree, checked: z.boolean(), manifests: z.optional(texts), text }),
  "merge.stale": z.object({ paths: texts }),
  "merge.landed": z.object({ text }),
  "merge.refused": z.object({ reason: z.enum(["conflict", "checks", "setup", "empty", "busy"]), text }),
  "check.ran": z.object({ command: text, tree, passed: z.boolean(), ms: count, output: text }),
  "verify.started": z.object({ tree }),
  "verify.ended": z.object({ passed: z.boolean(), text }),
  "branch.published": z.object({ tree, branch: z.optional(text), problem: z.optional(text) }),
  "context.pruned": z.object({ before: count, text }),
  "compaction.asked": z.object({ focus: text }),
  "compaction.requested": z.object({ before: count, charsMax: count, system: text, prompt: text, request: text }),
  "compaction.ended": z.object({ text, usage }),
  "rewind.started": z.object({
    point: count,
    conversation: z.boolean(),
    files: z.optional(z.object({ from: tree, to: tree })),
  }),
  "rewind.ended": z.object({ skipped: z.optional(texts) }),
};

type Payloads = { [Type in keyof typeof PAYLOADS]: z.infer<(typeof PAYLOADS)[Type]> };
/** zod types an empty object as one that can have no member at all, which would not combine with the envelope. */
type Members<Payload> = string extends keyof Payload ? unknown : Payload;

export type EventType = keyof Payloads;
/** An event before the log has given it a place. */
export type Draft<Type extends EventType = EventType> = {
  [Each in Type]: { agent: string; type: Each } & Members<Payloads[Each]>;
}[Type];
export type Event<Type extends EventType = EventType> = Draft<Type> & { seq: number; time: number };

export type Limits = z.infer<typeof limits>;
export type Budget = z.infer<typeof budget>;
export type Budgets = z.infer<typeof budgets>;
export type ApprovalSubject = z.infer<typeof approvalSubject>;
export type ApprovalChoice = Exclude<Draft<"approval.resolved">["choice"], "withdrawn" | "policy">;
export type PlanStep = z.infer<typeof planStep>;
export type HaltReason = z.infer<typeof haltReason>;
export type DiffSize = z.infer<typeof diffSize>;
export type FileVersion = z.infer<typeof fileVersion>;

const envelope = z.object({
  seq: count,
  time: count,
  agent: text,
  type: z.enum(Object.keys(PAYLOADS) as EventType[]),
});

export function isEvent(record: unknown): record is Event {
  const parsed = envelope.safeParse(record);
  return parsed.success && PAYLOADS[parsed.data.type].safeParse(record).success;
}
