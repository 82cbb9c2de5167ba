/** What the rules say, before anyone is asked. Judging is pure, so `divisi explain` shows what a session would do. */
import { isOffline } from "../base/offline.ts";
import type { ApprovalMode, Rule } from "../settings/access-schema.ts";
import type { PlacedRule, Policy } from "../settings/policy.ts";

export interface Standing {
  policy: Policy;
  mode: ApprovalMode;
  /** What the user has allowed for this session. */
  answers: readonly Rule[];
  sandboxed: boolean;
  offline?: boolean;
  home: string;
}

export interface Ruling {
  decision: "allow" | "ask" | "deny";
  /** Reads on from "because". It quotes nothing that a model wrote, so that the audit trail can keep it. */
  why: string;
  /** The allow rules that would spare the user this question. Absent if nothing can. */
  offer?: Rule[];
  /** What a model that is refused can do about it, if it is not to give up. */
  advice?: string;
  /** The rule that decided, if one did. */
  by?: PlacedRule;
}

const SEVERITY = { allow: 0, ask: 1, deny: 2 };

/** Whether even a sandboxed command needs a rule that allows it. */
export const isStrict = (mode: ApprovalMode | undefined): boolean =>
  mode === "promptUnmatched" || mode === "denyUnmatched";

export function standingOf(parts: Standing): Standing {
  const { approvalModes = [parts.mode], only } = parts.policy.enforce;
  return {
    offline: isOffline(),
    ...parts,
    mode: approvalModes.includes(parts.mode) ? parts.mode : (approvalModes[0] ?? "denyUnmatched"),
    answers: only?.includes("allowRules") ? [] : parts.answers,
  };
}

export function rulesOf({ policy, answers }: Standing): PlacedRule[] {
  const given = answers.map(
    (rule): PlacedRule => ({ effect: "allow", rule, origin: "answer", file: "this session's answers" }),
  );
  return [...policy.rules, ...given];
}

export function rulingBy(by: PlacedRule): Ruling {
  return { decision: by.effect, why: `the ${by.effect} rule ${JSON.stringify(by.rule)} in ${by.file} applies`, by };
}

/**
 * Deny beats ask, and ask beats allow. The user's own answer to a question settles it, unless the administrator asks;
 * `answers` says whether an answer was about what that rule asks about.
 */
export function byRules(
  standing: Standing,
  fits: (rule: PlacedRule) => boolean,
  offer: (asking: Rule) => Rule[] | undefined,
  answers: (answer: Rule, asking: Rule) => boolean = () => true,
): Ruling | undefined {
  const fitting = rulesOf(standing).filter(fits);
  const isSettled = ({ rule: asking }: PlacedRule): boolean =>
    standing.mode === "allowAll" ||
    fitting.some(({ origin, effect, rule }) => origin === "answer" && effect === "allow" && answers(rule, asking));
  const by = fitting.find((each) => each.effect !== "ask" || each.origin === "admin" || !isSettled(each));
  if (!by) return undefined;
  return { ...rulingBy(by), offer: by.effect === "ask" && by.origin !== "admin" ? offer(by.rule) : undefined };
}

/** For what goes beyond the sandbox, or destroys work, with no rule to allow it. `what` says which. */
export function byMode({ mode }: Standing, what: string, offer: Rule[] | undefined): Ruling {
  if (mode === "allowAll") return { decision: "allow", why: "the approval mode is allowAll" };
  if (mode === "denyUnmatched") return { decision: "deny", why: `${what} (--approval-mode denyUnmatched)`, offer };
  return { decision: "ask", why: what, offer };
}

/** The gravest of several, which can be spared only if all that ask can. */
export function combine(rulings: readonly Ruling[], otherwise: Ruling): Ruling {
  const [gravest = otherwise] = rulings.toSorted((a, b) => SEVERITY[b.decision] - SEVERITY[a.decision]);
  const alike = rulings.filter(({ decision }) => decision === gravest.decision);
  const offers = alike.flatMap(({ offer = [] }) => offer);
  const offer = offers.filter((rule, index) => offers.findIndex((each) => Bun.deepEquals(each, rule)) === index);
  return {
    ...gravest,
    why: [...new Set(alike.map(({ why }) => why))].slice(0, 3).join(", and ") || gravest.why,
    offer: alike.length > 0 && alike.every((each) => each.offer) ? offer : undefined,
  };
}
