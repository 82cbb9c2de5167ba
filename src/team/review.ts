/** The rules of review: who reads which diff next, and what a finding does. */
import { clipMiddle, plural } from "../base/text.ts";
import type { Draft, Exhibit, ReviewFinding } from "../log/schema.ts";
import {
  type Agent,
  type Child,
  DIVISI,
  hasUnmergedWork,
  isActive,
  isChild,
  isQueuedToMerge,
  LEAD,
  type Review,
  type State,
  type Turn,
  USER,
} from "../log/state.ts";
import { answerNote } from "./answers.ts";
import { type Hurdle, hasEdited, REPORT_AGAIN } from "./verdict.ts";

export const REVIEW_ROUNDS = 3;
const TRIES_MAX = 2;
const QUOTED_CHARS_MAX = 3_000;
const FINDINGS_CHARS_MAX = 8_000;

const FINDINGS = JSON.stringify({
  type: "object",
  required: ["findings"],
  properties: {
    findings: {
      type: "array",
      maxItems: 30,
      items: {
        type: "object",
        required: ["severity", "text"],
        properties: {
          severity: { enum: ["serious", "minor"] },
          path: { type: "string" },
          line: { type: "integer" },
          text: { type: "string" },
        },
      },
    },
  },
});
const ASK = `A serious finding stops the work until it is fixed, and a minor one is only passed on. If you have nothing, reply {"findings": []}.\n${answerNote(FINDINGS)}`;

function describeFindings(findings: readonly ReviewFinding[]): string {
  const lines = findings.map(
    ({ severity, path, line, text }) => `- ${severity}: ${path ? `${path}${line ? `:${line}` : ""}: ` : ""}${text}`,
  );
  return clipMiddle(lines.join("\n"), FINDINGS_CHARS_MAX);
}

function reviewersOf(state: Readonly<State>, { name }: Agent): Child[] {
  return state.children.filter(({ reviewer }) => reviewer && (reviewer.watches?.includes(name) ?? true));
}

/** Whether it is all that stands between some child's work and the workspace. */
export function isGuarding(state: Readonly<State>, { reviewer }: Child): boolean {
  return state.children.some((child) => reviewer?.watches?.includes(child.name) && hasUnmergedWork(child));
}

/** Undefined while this reviewer still has to read the work as it now is. */
function reviewBy({ name }: Child, { reviews, tree }: Agent): Review | undefined {
  const review = reviews.find((each) => each.by === name && each.tree === tree);
  return review?.status === "failed" && review.tries < TRIES_MAX ? undefined : review;
}

/** Why the reviewers keep this work back, if they do. A review that failed is no approval. */
export function holdOn(state: Readonly<State>, author: Agent): { text: string } | "pending" | undefined {
  const reviews = reviewersOf(state, author).map((reviewer) => reviewBy(reviewer, author));
  if (reviews.includes(undefined)) return "pending";
  const against = reviews.flatMap((review) => (review && review.status !== "clear" ? review.text : []));
  return against.length > 0 ? { text: against.join("\n") } : undefined;
}

/** What the reviewers let pass, but mentioned. */
export function remarksOn({ reviews, tree }: Agent): string[] {
  return reviews.flatMap((review) => (review.tree === tree && review.findings.length > 0 ? review.text : []));
}

function startReview({ name: agent }: Child, of: string, exhibit: Exhibit, context: string): Draft {
  const text = [`Review ${exhibit.title}.`, context, ASK].filter(Boolean).join("\n\n");
  return { agent, type: "review.started", of, ...exhibit, expects: FINDINGS, text };
}

const isFree = (child: Child): boolean => !isActive(child) && !child.reviewer?.on;

/** Sends the author back with what is serious, or has a free reviewer read its work. */
function decideOn(state: State, author: Agent, base: string): Draft | undefined {
  const { name, tree = base, requests, answer } = author;
  const mayAnswer = !author.halt && !(isChild(author) && author.command);
  for (const reviewer of reviewersOf(state, author)) {
    const review = reviewBy(reviewer, author);
    if (review?.status === "serious" && mayAnswer && author.reviewRounds < (reviewer.reviewer?.rounds ?? 0)) {
      const text = `${review.text}\n\nYour work is held until the serious ones are settled. Fix them, or say why one is mistaken; the reviewer then looks again. ${REPORT_AGAIN}`;
      return { agent: name, type: "message", from: DIVISI, about: "review", text };
    }
    if (review || !isFree(reviewer)) continue;
    const quote = (title: string, text = ""): string => `${title}:\n${clipMiddle(text, QUOTED_CHARS_MAX)}`;
    const task = isChild(author) ? author.task : requests.at(-1);
    const title = `the work of ${name === LEAD ? "the lead" : name}${author.reviewRounds > 0 ? ", again, after your findings" : ""}`;
    return startReview(
      reviewer,
      name,
      { title, base, tree },
      `${quote("Its task", task)}\n\n${quote("It says", answer)}`,
    );
  }
  return undefined;
}

function endReview({ name: agent, halt, output, reviewer }: Child): Draft {
  const what = reviewer?.on?.title;
  if (halt || !output?.value) {
    const text = `${agent} could not review ${what}. ${halt?.text || "It was stopped."}`;
    return { agent, type: "review.ended", status: "failed", findings: [], text };
  }
  const findings = (JSON.parse(output.value).findings as ReviewFinding[]).map(({ severity, path, line, text }) => ({
    severity,
    path,
    line,
    text,
  }));
  const status = findings.some(({ severity }) => severity === "serious") ? "serious" : "clear";
  const text =
    findings.length > 0
      ? `${agent} has ${plural(findings.length, "finding")} on ${what}:\n${describeFindings(findings)}`
      : `${agent} found nothing in ${what}.`;
  return { agent, type: "review.ended", status, findings, text };
}

/** Work that may never be merged is not worth a review until someone asks for that. */
function isUpForReview(state: State, child: Child): boolean {
  if (isActive(child) || !hasUnmergedWork(child)) return false;
  return (!child.duty && !child.halt) || isQueuedToMerge(state, child.name);
}

export function decideReview(state: State): Draft | undefined {
  const { turn, children } = state;
  if (turn?.status !== "running" || !children.some(({ reviewer }) => reviewer)) return undefined;
  const done = children.find((child) => child.reviewer?.on && !isActive(child));
  if (done) return endReview(done);
  if (turn.review && !turn.review.ended) {
    const { reviewer: name, title, base, tree, focus } = turn.review;
    const reviewer = children.find((child) => child.name === name && isFree(child));
    return reviewer && startReview(reviewer, USER, { title, base, tree }, focus && `The user adds: ${focus}`);
  }
  let draft: Draft | undefined;
  for (const child of children) if (isUpForReview(state, child)) draft ??= decideOn(state, child, child.base);
  return draft;
}

/** The lead's own edits are reviewed once the checks are content with them. */
export function decideLeadReview(state: State, turn: Turn): Hurdle {
  const { lead, planMode } = state;
  const hold = hasEdited(state, turn) && !planMode ? holdOn(state, lead) : undefined;
  if (!hold || !turn.startTree) return undefined;
  const next = decideOn(state, lead, turn.startTree);
  if (next || hold === "pending") return next ?? "waiting";
  return { agent: LEAD, type: "agent.halted", reason: "review", text: `The work has not passed review. ${hold.text}` };
}
