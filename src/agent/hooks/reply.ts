/** Reads what a hook said, by its exit code or in JSON. */
import { isObject, objectOf, tryJson } from "../../base/json.ts";
import { clipMiddle, formatDuration, oneLine } from "../../base/text.ts";
import type { Payload } from "../../log/schema.ts";
import type { CommandResult } from "../../sandbox/shell.ts";
import type { Hook } from "../../settings/hooks.ts";

const TEXT_CHARS_MAX = 10_000;
const BLOCKING_EXIT = 2;
const DECISIONS = ["allow", "approve", "deny", "block", "ask"];

export interface HookReply {
  status: Payload<"hook.ran">["status"];
  /** Why it blocks. */
  block?: string;
  /** Why the user is to be asked. */
  ask?: string;
  /** Why the agent is to stop altogether. */
  halt?: string;
  /** For the model. */
  context?: string;
  /** For the user. */
  notice?: string;
  input?: Record<string, unknown>;
}

const textOf = (value: unknown): string | undefined =>
  (typeof value === "string" && clipMiddle(value.trim(), TEXT_CHARS_MAX)) || undefined;

export function failure({ isGuard }: Hook, why: string, status: HookReply["status"] = "failed"): HookReply {
  const block = isGuard ? `It guards this, and ${why}\nOnly the user can repair the hook.` : undefined;
  return { status, notice: why, block };
}

function fromJson(hook: Hook, said: Record<string, unknown>): HookReply {
  const own = objectOf(said.hookSpecificOutput);
  const permission = own.permissionDecision ?? said.permissionDecision;
  const decision = String(permission || said.decision).toLowerCase();
  // It may have been a refusal.
  if (permission && !DECISIONS.includes(decision))
    return failure(hook, `gave the permissionDecision "${oneLine(decision, 40)}", which is not allow, deny or ask.`);
  const reasons = [own.permissionDecisionReason, said.permissionDecisionReason, said.reason, said.systemMessage];
  const reason = reasons.map(textOf).find(Boolean) ?? "It gave no reason.";
  const block = decision === "deny" || decision === "block" ? reason : undefined;
  const halt = said.continue === false ? (textOf(said.stopReason) ?? reason) : undefined;
  return {
    status: block || halt ? "blocked" : "completed",
    block,
    halt,
    ask: decision === "ask" ? reason : undefined,
    context: textOf(own.additionalContext) ?? textOf(said.additionalContext),
    notice: halt ?? block ?? textOf(said.systemMessage),
    input: isObject(own.updatedInput) ? own.updatedInput : undefined,
  };
}

export function readReply(hook: Hook, { ending, output, errors, isCut }: CommandResult): HookReply {
  const said = tryJson(output);
  if (ending === "cancelled") return { status: "cancelled", block: hook.isGuard ? "It was interrupted." : undefined };
  if (ending === "timeout") return failure(hook, `gave no answer in ${formatDuration(hook.timeoutMs)}.`, "timedOut");
  if (ending === BLOCKING_EXIT) {
    const block =
      textOf(errors) ?? (isObject(said) ? fromJson(hook, said).block : textOf(output)) ?? "It gave no reason.";
    return { status: "blocked", block, notice: block };
  }
  if (ending !== 0)
    return failure(
      hook,
      `${ending === "killed" ? "was killed" : `exited with ${ending}`}. ${textOf(errors) ?? ""}`.trim(),
    );
  if (isObject(said)) return fromJson(hook, said);
  // It may have been a refusal.
  if (/^\s*\{\s*"/m.test(output) && (hook.isGuard || isCut))
    return failure(hook, "printed something other than one JSON object.");
  const isHeard = hook.event === "SessionStart" || hook.event === "UserPromptSubmit";
  return { status: "completed", context: isHeard ? textOf(output) : undefined };
}

export function describeHookRun({ event, command, status, text }: Payload<"hook.ran">): string {
  const hook = `${event} hook \`${oneLine(command, 60)}\``;
  if (text === undefined) return `${hook}: ${status}`;
  return status === "blocked"
    ? `${hook} objects: ${text}`
    : status === "completed"
      ? `${hook}: ${text}`
      : `${hook} ${text}`;
}
