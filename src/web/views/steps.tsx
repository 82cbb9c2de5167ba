/** Tool calls and other steps: a line each, which unfolds. */
import { diffLines } from "diff";
import type { VNode } from "preact";
import { sectionsIn } from "../../base/patch-format.ts";
import { clipMiddle } from "../../base/text.ts";
import { argumentsOf, subjectOf } from "../../protocol/calls.ts";
import type { Item } from "../../protocol/view.ts";
import { verbOf } from "../../protocol/wording.ts";
import { CodeBlock } from "../text/code.tsx";
import { unhidden } from "../text/words.ts";
import { Fold } from "./parts.tsx";

const OUTPUT_CHARS_MAX = 30_000;
const DIFF_TIMEOUT_MS = 50;
const STATUSES = { inProgress: "running", completed: "done", failed: "failed", cancelled: "cancelled" };

export function Output({ text, language }: { text: string; language?: string }): VNode {
  return <CodeBlock code={clipMiddle(text.trimEnd(), OUTPUT_CHARS_MAX)} language={language} />;
}

export const outputOf = ({ visibleOutput }: Item): (() => VNode) | undefined =>
  visibleOutput?.trim() ? () => <Output text={visibleOutput} /> : undefined;

function Mark({ status }: Pick<Item, "status">): VNode {
  return <span class={`mark ${status}`} role="img" aria-label={STATUSES[status]} />;
}

interface StepProps extends Pick<Item, "status"> {
  verb?: string;
  /** A command or a path. */
  subject?: string;
  remark?: string;
  body?: () => VNode;
}

export function Step({ status, verb, subject, remark, body }: StepProps): VNode {
  const line = (
    <>
      <Mark status={status} />
      <span class={subject ? "grow clip" : "grow"}>
        {verb && <strong>{verb} </strong>}
        {subject && <span class="subject">{unhidden(subject)}</span>}
        {remark}
      </span>
    </>
  );
  return body ? <Fold class="step" summary={line} body={body} /> : <p class="step">{line}</p>;
}

function replacement(before: string, after: string): string {
  const whole = [
    { value: before, removed: true, added: false },
    { value: after, removed: false, added: true },
  ];
  return (diffLines(before, after, { timeout: DIFF_TIMEOUT_MS }) ?? whole)
    .flatMap(({ value, added, removed }) =>
      value
        .replace(/\n$/, "")
        .split("\n")
        .map((line) => `${added ? "+" : removed ? "-" : " "} ${line}`),
    )
    .join("\n");
}

function CallDetail({ item: { tool, status, args, visibleOutput } }: { item: Item }): VNode {
  const given = argumentsOf(args);
  const text = (key: string): string => (typeof given[key] === "string" ? given[key] : "");
  if (status === "completed" && (tool === "edit_file" || tool === "write_file"))
    return <Output text={replacement(text("old_text"), text("new_text") + text("content"))} language="diff" />;
  if (status === "completed" && tool === "apply_patch") {
    const lines = sectionsIn(given.input).flatMap(({ path, hunks }) => [
      `=== ${path}`,
      ...hunks.flatMap(({ lines }) => lines),
    ]);
    return <Output text={lines.join("\n")} language="diff" />;
  }
  return <Output text={(status === "completed" && text("task")) || visibleOutput || "No output yet."} />;
}

export function ToolCall({ item }: { item: Item }): VNode | null {
  const { tool = "", status, args, visibleOutput = "" } = item;
  // The activity line tells of these while they last, and other items tell what came of them.
  const isToldElsewhere = tool === "subagent_wait" || tool === "subagent_merge";
  if (isToldElsewhere && (status !== "failed" || visibleOutput.includes(": REFUSED. "))) return null;
  return <Step status={status} verb={verbOf(tool)} subject={subjectOf(args)} body={() => <CallDetail item={item} />} />;
}
