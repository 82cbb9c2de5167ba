/** Judges a tree by the checks, telling the failures that it brought from those that are old or flaky. */
import { listOf } from "../base/text.ts";
import { describeFailure, describeFindings, findingsOf, lacksProgram, without } from "../checks/checks.ts";
import type { Finding } from "../checks/failures.ts";
import type { CheckStatus } from "../log/schema.ts";
import type { CheckResult } from "../log/state.ts";
import { type Checker, SetupFailure, type Subject } from "./checker.ts";

/** `baseline` is the same check as it applies to the base. Either is absent if it has nothing to run. */
export interface Check {
  command?: string;
  baseline?: string;
}

export interface Trial extends Subject {
  checks: readonly Check[];
  /** A failure counts even if the base has it too. */
  mustPass?: boolean;
  /** A failure is not run again to see whether it is flaky. */
  isHasty?: boolean;
}

export interface Report {
  status: CheckStatus;
  /** The failure; otherwise any remarks. */
  text: string;
  /** The tree that was tried, with any lockfiles that installing brought up to date. */
  tree: string;
  /** The checks that did not pass and did not count. */
  excused: string[];
  /** The failure would be the same whatever the tree. */
  isGeneral?: boolean;
}

type Result = Omit<CheckResult, "runs">;
/** An `unclear` check fails with and without the changes, in a way that says nothing about them. */
type Judgement = { status: "passed" | "old" | "unclear" | "failed" | "unavailable"; text: string };

export const NONE_AFFECTED = "No test depends on the changed files, so none ran.";
const NEVER_RAN =
  "has tests that do not run, with or without these changes. Try the command in the project's own folder. If they do not run there either, it may need another interpreter or an install. If they do, Divisi's worktrees lack an ignored file: add it to the setting worktrees.include.";

export const whole = (commands: readonly string[]): Check[] =>
  commands.map((command) => ({ command, baseline: command }));

export const isAcceptable = ({ status }: Report): boolean => status !== "failed" && status !== "setup";

/** A test that failed before and now fails for another reason is a new failure. Values may differ from run to run. */
function withCause(finding: Finding): Finding {
  const cause = finding.message.replace(/"[^"]*"|'[^']*'|`[^`]*`|\S*[\d/]\S*/g, "");
  return finding.name ? { ...finding, id: `${finding.id} ${cause}` } : finding;
}

/** Output that cannot be compared is taken on trust only for a check that the user did not ask for. */
function compare(result: Result, before: Result | undefined, isDetected: boolean): Judgement {
  const { command, fault } = result;
  if (fault) {
    const isOld = before ? before.fault === fault : !fault.startsWith("did not finish");
    const text = describeFailure(result, before && !isOld ? ", unlike before these changes" : "");
    return { status: isOld ? "unavailable" : "failed", text };
  }
  if (!before || before.passed || before.fault) return { status: "failed", text: describeFailure(result) };
  const [now, earlier] = [findingsOf(result).map(withCause), findingsOf(before).map(withCause)];
  if (now.length === 0 || earlier.length === 0) {
    const text = describeFailure(result, ", and fails without these changes too");
    return { status: isDetected && now.length + earlier.length === 0 ? "unclear" : "failed", text };
  }
  const fresh = without(now, earlier);
  if (fresh.length === 0 && now.every(({ kind, name }) => kind === "test" && !name))
    return { status: isDetected ? "unclear" : "old", text: `\`${command}\` ${NEVER_RAN}\n${describeFindings(now)}` };
  if (fresh.length === 0)
    return { status: "old", text: `\`${command}\` fails only as it did before:\n${describeFindings(now)}` };
  const old = now.length - fresh.length;
  const aside = old > 0 ? `\n[Left out: ${old} that failed before these changes too.]` : "";
  return { status: "failed", text: `\`${command}\` failed:\n${describeFindings(fresh)}${aside}` };
}

/** Compilers and linters say the same thing twice. */
function mayBeFlaky(result: Result): boolean {
  const findings = findingsOf(result);
  return !result.fault && (findings.length === 0 || findings.some(({ kind }) => kind === "test"));
}

/** Judges the last of `checks`. */
async function judge(checker: Checker, trial: Trial, checks: readonly Check[]): Promise<Judgement> {
  const { command = "", baseline } = checks.at(-1) ?? {};
  const isDetected = checker.context.state.setup?.detected === true;
  const hasBaseline = baseline !== undefined && !trial.mustPass;
  const knownBefore = hasBaseline ? checker.known(trial.base, baseline) : undefined;
  if (isDetected && knownBefore?.fault && !lacksProgram(knownBefore))
    return compare(knownBefore, knownBefore, isDetected);
  const runOwn = (): Promise<Result> =>
    checker.run(
      trial,
      checks.map((each) => each.command),
    );
  const first = checker.known(trial.tree, command) ?? (await runOwn());
  if (first.passed) return { status: "passed", text: "" };
  const isOld = knownBefore && compare(first, knownBefore, isDetected).status !== "failed";
  const isInDoubt = !trial.isHasty && !isOld && checker.known(trial.tree, command)?.runs === 1 && mayBeFlaky(first);
  const result = isInDoubt ? await runOwn() : first;
  const passing = without(findingsOf(first), findingsOf(result)).map(({ id }) => id);
  const flaky = `Flaky: ${passing.length > 0 ? listOf(passing, 5) : `\`${command}\``} failed, then passed on the same files.`;
  if (result.passed) return { status: "passed", text: flaky };
  const runBaseline = (): Promise<Result | undefined> =>
    checker
      .run(
        { base: trial.base, tree: trial.base, manifests: [], baseline: true },
        checks.map((each) => each.baseline),
      )
      .catch((error) => (error instanceof SetupFailure ? undefined : Promise.reject(error)));
  if (trial.mustPass && !lacksProgram(result)) return { status: "failed", text: describeFailure(result) };
  const needsBaseline = baseline !== undefined && !result.fault?.startsWith("was not allowed");
  const wasInstalledSince = knownBefore && lacksProgram(knownBefore) && !result.fault;
  const known = wasInstalledSince ? undefined : checker.known(trial.base, baseline ?? "");
  const before = needsBaseline ? (known ?? (await runBaseline())) : undefined;
  const judgement = compare(result, before, isDetected);
  const isPartlyFlaky = judgement.status === "old" && passing.length > 0;
  return isPartlyFlaky ? { ...judgement, text: `${judgement.text}\n${flaky}` } : judgement;
}

async function judgeAll(checker: Checker, trial: Trial): Promise<Report> {
  const { tree, checks } = trial;
  const judged: (Judgement & { command: string })[] = [];
  for (const [index, { command }] of checks.entries()) {
    if (!command) continue;
    const { status, text } = await judge(checker, trial, checks.slice(0, index + 1));
    if (status === "failed") return { status, text, tree, excused: [] };
    if (status === "unavailable" && !checker.context.state.setup?.detected)
      return { status: "setup", text, tree, excused: [], isGeneral: true };
    judged.push({ command, status, text: status === "unavailable" ? `Left out: ${text.split(":\n", 1)[0]}.` : text });
  }
  const has = (status: Judgement["status"]): boolean => judged.some((each) => each.status === status);
  const isUnchecked = checks.length === 0 || (judged.length > 0 && !has("passed") && !has("old"));
  return {
    status: isUnchecked ? "unchecked" : has("old") || has("unclear") ? "old" : "passed",
    text:
      checks.length > 0 && judged.length === 0 ? NONE_AFFECTED : judged.flatMap(({ text }) => text || []).join("\n"),
    tree,
    excused: judged.flatMap(({ command, status }) => (status === "passed" ? [] : command)),
  };
}

export async function validate(checker: Checker, trial: Trial): Promise<Report> {
  try {
    return await judgeAll(checker, { ...trial, tree: await checker.withLockfiles(trial) });
  } catch (error) {
    if (!(error instanceof SetupFailure)) throw error;
    return { status: "setup", text: error.message, tree: trial.tree, excused: [], isGeneral: !error.isOwn };
  }
}
