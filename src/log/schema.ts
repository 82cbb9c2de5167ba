/**
 * Every record of the log. docs/log-format.md describes them; a released shape only ever gains optional members.
 * Import this file for its types. A record whose hash holds needs no parsing, so the schemas are rarely loaded.
 */
import * as z from "zod/mini";
import { BUDGET, PERSONA, WORKFLOW } from "./job-schema.ts";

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
const budgets = z.partial(z.object({ session: BUDGET, child: BUDGET }));
const approvalMode = z.optional(z.enum(["allowAll", "onRequest", "promptUnmatched", "denyUnmatched"]));
const effort = z.optional(z.enum(["none", "minimal", "low", "medium", "high", "xhigh", "max", "ultra"]));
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
  /** From rules 2. Without it children are not checked by themselves, warned, sent back or merged together. */
  team: z.optional(z.object({ checkers: count, batch: count, repairs: count })),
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
  "answer",
  "command",
  "review",
  "goal",
  "workflow",
  "hook",
]);
/** `old` fails only as it did before the changes. `setup` could not be run, and `unchecked` had nothing to run. */
const checkStatus = z.enum(["passed", "old", "failed", "setup", "unchecked"]);
/** A value as JSON text. */
const json = z.optional(text);
/** Which part a child has in which try at one item of a workflow. `run` is the `workflow.started`. */
const duty = z.object({ run: count, step: text, index: count, try: count, part: z.enum(["work", "judge", "review"]) });
const command = z.object({ text, env: dictionary });
const hire = { persona: z.optional(PERSONA), grants: z.optional(texts), budget: z.optional(BUDGET) };
const exhibit = z.object({ title: text, base: tree, tree });
const reviewFinding = z.object({
  severity: z.enum(["serious", "minor"]),
  path: z.optional(text),
  line: z.optional(count),
  text,
});
const diffSize = z.object({ files: count, added: count, removed: count, paths: texts });
/** A git mode and blob id, or null for a file that does not exist. */
const fileVersion = z.nullable(z.object({ mode: text, blob: tree }));

const person = z.object({ id: text, name: text });
/** In the background host, who did it. */
const by = z.optional(person);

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
    /** The checks were found in the project, and not named by the user. */
    detected: flag,
    skipChecks: flag,
    /** A person is waiting, so a turn without children runs only the tests that it affects. */
    interactive: flag,
    /** Plan mode is on, and cannot be turned off. */
    readOnly: flag,
    noShell: flag,
    /** The lead has no tools for children. */
    solo: flag,
    /** The flags that hold the session back, which the background host keeps to unless it is given others. */
    restrictions: z.optional(texts),
    /** The events that have hooks. */
    hooks: z.optional(texts),
  }),
  /** The process is about to leave the turn to another. Nothing new starts, and the stop is not counted as a crash. */
  "session.suspended": z.object({}),
  "session.named": z.object({ name: text }),
  /** `spare` are tools that only a child whose persona names them is offered. */
  "role.configured": z.object({
    role: z.enum(["lead", "child"]),
    model: text,
    system: text,
    tools: z.array(toolSpec),
    spare: tools,
  }),
  "mode.changed": z.object({ plan: z.boolean(), approvalMode, skipChecks: flag, effort }),
  "turn.queued": z.object({ id: text, prompt: text, images, expects: json, display: z.optional(text), effort, by }),
  "turn.unqueued": z.object({ id: text }),
  /** In a `job` the lead's model has no part. `expects` is a JSON Schema for the answer, of which `note` tells the lead. */
  "turn.started": z.object({
    id: z.optional(text),
    prompt: text,
    images,
    job: z.optional(z.enum(["workflow", "review"])),
    expects: json,
    note: z.optional(text),
    /** What a front end shows in place of the prompt. */
    display: z.optional(text),
    /** A peer's message began it, and the model is not shown `prompt`. */
    woken: flag,
    by,
  }),
  "turn.resumed": z.object({ id: z.optional(text) }),
  "lead.briefed": z.object({ text, pins: dictionary, tools }),
  "turn.ended": z.object({ outcome: z.enum(["completed", "failed", "interrupted"]) }),
  "agent.halted": z.object({ reason: haltReason, text, cause }),
  message: z.object({
    from: text,
    text,
    images,
    about: z.optional(z.enum(["repeats", "unfinished", "results", "checks", "answer", "review", "overlap"])),
    pins: dictionary,
    /** The other session, or shell, that sent it or that it warns of. */
    peer: z.optional(text),
    /** It may start a turn. */
    wakes: flag,
    /** It is no reason to make a request. */
    canWait: flag,
    /** The client's command that sent it. */
    command: z.optional(text),
    by,
    cause,
  }),
  /** `to` a guest, or else to the owner. Without `by`, the driver's link had ended. */
  "control.changed": z.object({ to: z.optional(person), by }),
  "comment.added": z.object({
    by: person,
    text,
    anchor: z.optional(
      z.object({ subagentId: z.optional(text), path: text, line: count, side: z.enum(["old", "new"]), code: text }),
    ),
  }),
  "comment.forwarded": z.object({ comment: count, to: text, by: person }),
  /** A command whose own records do not say who gave it. */
  "person.acted": z.object({ by: person, method: text, text }),
  /** A message from another repository, which waits for the user's consent. */
  "peer.held": z.object({ from: z.object({ id: text, name: z.optional(text), folder: text }), text }),
  /** Without `accepted`, the sender is forgotten. */
  "peer.settled": z.object({ peer: text, accepted: flag }),
  "model.requested": z.object({ request: text }),
  "model.replied": z.object({ parts: z.array(part), usage, cutOff: flag, model: z.optional(text) }),
  "model.failed": z.object({ kind: z.enum(["overflow", "configuration", "failed"]), text }),
  "tool.started": z.object({ call: text }),
  "tool.ended": z.object({
    call: text,
    status: z.optional(z.enum(["failed", "unknown", "skipped"])),
    text,
    images,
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
    by,
  }),
  /** `text` is for the user. What a model is told is in the record of whatever the hook ran for. */
  "hook.ran": z.object({
    event: text,
    command: text,
    status: z.enum(["completed", "blocked", "failed", "timedOut", "cancelled"]),
    ms: count,
    text: z.optional(text),
  }),
  /** Of the oldest prompt that waits for its hooks. `text` is why it is blocked, or else what they add. */
  "prompt.vetted": z.object({ blocked: flag, text }),
  "stop.started": z.object({}),
  /** With `text` the agent is sent back to work. */
  "stop.ended": z.object({ text: z.optional(text) }),
  "grant.used": z.object({ grant: text }),
  "question.asked": z.object({ question: text, options: texts, cause }),
  /** `asked` is the question's `cause`. No answer means that the user declined, and `clarifies` that it is a remark instead. */
  "question.answered": z.object({ asked: count, answer: z.optional(text), clarifies: flag, by }),
  "shell.started": z.object({ command: text }),
  "shell.ended": z.object({ exitCode: z.optional(count), output: text, text }),
  "plan.updated": z.object({ steps: z.array(planStep), cause }),
  snapshot: z.object({ tree, outside: flag, paths: z.optional(texts), uncovered: z.optional(texts) }),
  "file.saved": z.object({ path: text, version: fileVersion, written: flag }),
  "child.spawned": z.object({
    task: text,
    base: tree,
    ...hire,
    standing: flag,
    expects: json,
    /** Diffs that it is shown with its task. */
    exhibits: z.optional(z.array(exhibit)),
    /** It runs this, and has no model. */
    command: z.optional(command),
    duty: z.optional(duty),
    /** `rival` is one of several attempts at one task. */
    rival: flag,
    mustPass: flag,
    judgesGoal: flag,
    cause,
  }),
  "command.ended": z.object({ output: text, problem: z.optional(text) }),
  "overlap.scanned": z.object({ tree }),
  "answer.read": z.object({ value: json, problem: z.optional(text) }),
  /** It reviews the children in `watches`, or without that every agent. */
  "reviewer.appointed": z.object({
    task: text,
    ...hire,
    watches: z.optional(texts),
    rounds: count,
    duty: z.optional(duty),
    cause,
  }),
  "review.asked": z.object({ ...exhibit.shape, focus: text }),
  "review.started": z.object({ of: text, ...exhibit.shape, expects: text, text }),
  "review.ended": z.object({ status: z.enum(["clear", "serious", "failed"]), findings: z.array(reviewFinding), text }),
  /** No `condition` ends the goal, or with `paused` sets it aside. */
  "goal.set": z.object({
    condition: z.optional(text),
    command: z.optional(text),
    persona: z.optional(PERSONA),
    paused: flag,
    text,
  }),
  "goal.checked": z.object({ met: z.boolean(), text }),
  "workflow.started": z.object({
    workflow: WORKFLOW,
    inputs: z.record(text, text),
    roles: z.array(z.object({ name: text, ...hire })),
    cause,
  }),
  "workflow.pausing": z.object({ text }),
  /** With `item` only that is tried again, and otherwise all that failed. */
  "workflow.resumed": z.object({ item: z.optional(text) }),
  "workflow.ended": z.object({ outcome: z.enum(["completed", "failed", "paused"]), text }),
  "step.started": z.object({ step: text }),
  "step.planned": z.object({
    step: text,
    items: z.array(z.object({ name: text, label: text, task: text, env: dictionary })),
    /** Why it has no items. */
    skipped: z.optional(text),
    problem: z.optional(text),
  }),
  "item.started": z.object({ step: text, index: count }),
  /** `outage` is a failure of the provider. One that the user has `skipped` counts as done. */
  "item.ended": z.object({
    step: text,
    index: count,
    name: text,
    failed: flag,
    outage: flag,
    skipped: flag,
    result: json,
    text,
  }),
  "child.started": z.object({}),
  "child.ready": z.object({ base: tree, tree, conflicts: z.optional(texts), text, pins: dictionary, tools }),
  "child.paused": z.object({}),
  "child.discarded": z.object({}),
  "child.ending": z.object({}),
  "child.finished": z.object({ size: diffSize, branch: z.optional(text), text }),
  "child.retired": z.object({}),
  "merge.queued": z.object({ names: texts, force: flag, byWorkflow: flag, cause }),
  "merge.started": z.object({ with: z.optional(texts) }),
  /** `steps` are the children that land, in order, each with the tree so far. Without it, only this record's does. */
  "merge.validated": z.object({
    from: tree,
    to: tree,
    checked: z.boolean(),
    manifests: z.optional(texts),
    text,
    status: z.optional(checkStatus),
    /** The checks that did not pass and did not count, and what the user should know about them. */
    excused: z.optional(texts),
    remarks: z.optional(text),
    steps: z.optional(z.array(z.object({ name: text, tree, text, flags: z.optional(texts) }))),
  }),
  "merge.stale": z.object({ paths: texts }),
  "merge.landed": z.object({ text }),
  "merge.returned": z.object({ reason: z.enum(["conflict", "checks"]), text }),
  "merge.refused": z.object({ reason: z.enum(["conflict", "checks", "setup", "empty", "busy", "review"]), text }),
  /** `fault` says that it gave no result. `findings` is the list of its failures, as JSON text. */
  "check.ran": z.object({
    command: text,
    tree,
    passed: z.boolean(),
    ms: count,
    output: text,
    fault: z.optional(text),
    /** It ran without the changes, to compare. */
    baseline: flag,
    findings: json,
  }),
  "verify.started": z.object({ tree, checker: z.optional(count) }),
  "verify.ended": z.object({
    passed: z.boolean(),
    text,
    status: z.optional(checkStatus),
    /** Only the affected tests ran. */
    partial: flag,
    flags: z.optional(texts),
  }),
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

export type Person = z.infer<typeof person>;
export type Limits = z.infer<typeof limits>;
export type Budget = z.infer<typeof BUDGET>;
export type Budgets = z.infer<typeof budgets>;
export type ApprovalSubject = z.infer<typeof approvalSubject>;
export type ApprovalChoice = Exclude<Draft<"approval.resolved">["choice"], "withdrawn" | "policy">;
export type PlanStep = z.infer<typeof planStep>;
export type HaltReason = z.infer<typeof haltReason>;
export type CheckStatus = z.infer<typeof checkStatus>;
export type Duty = z.infer<typeof duty>;
export type Exhibit = z.infer<typeof exhibit>;
export type ReviewFinding = z.infer<typeof reviewFinding>;
/** An event's own members. */
export type Payload<Type extends EventType> = Omit<Draft<Type>, "agent" | "type">;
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
