/** How each kind of item looks, folded or expanded. */

import { type Section, sectionsIn } from "../../base/patch-format.ts";
import { plural } from "../../base/text.ts";
import { argumentsOf, subjectOf } from "../../protocol/calls.ts";
import { nameOf } from "../../protocol/sharing.ts";
import type { Item, Todo } from "../../protocol/view.ts";
import { isChildCheckPassed, mergeNewsOf, verbOf } from "../../protocol/wording.ts";
import { replacementLines, styleOfDiffLine } from "./diff.ts";
import { renderMarkdown } from "./markdown.ts";
import {
  blue,
  bold,
  clip,
  cyan,
  dim,
  flat,
  green,
  italic,
  red,
  type Style,
  safe,
  spinner,
  struck,
  wrap,
} from "./style.ts";

const FOLDED_LINES = { output: 4, diff: 14, prompt: 12 };
/** Folded, these show only their heading: what they return is for the model, or is told by other items. */
const QUIET = /^(read_file|search|web_fetch|report|subagent_)/;

/** Lines under a heading. Folded, the first `linesMax` are shown, each cut to the width. */
function detail(
  lines: string[],
  width: number,
  linesMax: number | undefined,
  styleOf: (line: string) => Style = () => dim,
): string[] {
  const gutter = dim("  │ ");
  if (linesMax === undefined) return lines.flatMap((line) => wrap(styleOf(line)(safe(line)), width, gutter, gutter));
  const shown = lines.length <= linesMax + 1 ? lines : lines.slice(0, linesMax);
  const more =
    lines.length > shown.length
      ? [clip(gutter + dim(`… ${lines.length - shown.length} more lines (ctrl+o)`), width)]
      : [];
  return [...shown.map((line) => clip(gutter + styleOf(line)(safe(line.slice(0, 4 * width))), width)), ...more];
}

const linesOf = (text: string | undefined): string[] => (text?.trim() ? text.trimEnd().split(/\r?\n/) : []);

const isRefusal = ({ visibleOutput = "" }: Item): boolean => visibleOutput.includes(": REFUSED. ");

function mark({ status }: Item): string {
  if (status === "inProgress") return spinner();
  return status === "completed" ? green("•") : status === "failed" ? red("✗") : dim("–");
}

export function renderTodos(todos: readonly Todo[], width: number): string[] {
  const line = ({ text, status }: Todo): string =>
    status === "completed"
      ? `${green("✓")} ${dim(struck(flat(text)))}`
      : status === "inProgress"
        ? `${cyan("▸")} ${bold(flat(text))}`
        : `${dim("○")} ${flat(text)}`;
  return todos.map((todo) => clip(`  ${line(todo)}`, width));
}

function todosIn({ steps }: Record<string, unknown>): Todo[] {
  const statusOf = (status: unknown): Todo["status"] =>
    status === "done" ? "completed" : status === "in_progress" ? "inProgress" : "pending";
  return Array.isArray(steps)
    ? steps.map((each) => ({ text: String(each?.step), status: statusOf(each?.status) }))
    : [];
}

/** The heading already names a file that is only edited, if it is the only one. */
function patchLines(sections: readonly Section[]): string[] {
  return sections.flatMap(({ action, path, moveTo, hunks }) => {
    const title = { Add: `${path} (new)`, Delete: `${path} (deleted)`, Update: moveTo ? `${path} → ${moveTo}` : path };
    return [
      // A name must not pass for a changed line.
      ...(sections.length > 1 || action === "Delete" ? [title[action].replace(/^[-+]/, "./$&")] : []),
      ...hunks.flatMap(({ anchors, lines }, index) => [
        ...(index > 0 || anchors.length > 0 ? [`⋮ ${anchors.join(" ")}`.trimEnd()] : []),
        ...lines.map((line) => `${line[0]} ${line.slice(1)}`),
      ]),
    ];
  });
}

function toolDetail(item: Item, width: number, isExpanded: boolean): string[] {
  const { tool = "", status, visibleOutput } = item;
  const args = argumentsOf(item.args);
  const text = (key: string): string => (typeof args[key] === "string" ? args[key] : "");
  const limit = (lines: number): number | undefined => (isExpanded ? undefined : lines);
  if (status === "inProgress") return [];
  if (status === "completed" && (tool === "edit_file" || tool === "write_file")) {
    return detail(
      replacementLines(text("old_text"), text("new_text") + text("content")),
      width,
      limit(FOLDED_LINES.diff),
      styleOfDiffLine,
    );
  }
  if (status === "completed" && tool === "apply_patch")
    return detail(patchLines(sectionsIn(args.input)), width, limit(FOLDED_LINES.diff), styleOfDiffLine);
  if (status === "completed" && tool === "plan") return renderTodos(todosIn(args), width);
  if (tool === "subagent_spawn" && status === "completed")
    return isExpanded ? detail(linesOf(text("task")), width, undefined) : detail([flat(text("task"))], width, 1);
  const isQuiet = QUIET.test(tool) && (status === "completed" || isRefusal(item));
  if (!isExpanded && (isQuiet || visibleOutput === "[No output. Exit code 0.]")) return [];
  return detail(linesOf(visibleOutput), width, limit(FOLDED_LINES.output));
}

function toolCall(item: Item, width: number, isExpanded: boolean): string[] {
  // The activity line tells of these while they last, and other items tell what came of them.
  const isToldElsewhere = item.tool === "subagent_wait" || item.tool === "subagent_merge";
  if (!isExpanded && isToldElsewhere && (item.status !== "failed" || isRefusal(item))) return [];
  if (!isExpanded && item.tool === "ask_user" && item.status === "inProgress") return [];
  const verb = bold(flat(verbOf(item.tool ?? "")));
  const subject = subjectOf(item.args);
  const heading = isExpanded
    ? wrap(`${verb} ${safe(subject)}`, width, `${mark(item)} `)
    : [clip(`${mark(item)} ${verb} ${flat(subject)}`, width)];
  return [...heading, ...toolDetail(item, width, isExpanded)];
}

function userMessage({ text = "", attachments = [], divisiBy }: Item, width: number, isExpanded: boolean): string[] {
  const lines = text.split("\n");
  const hidden = isExpanded || lines.length <= FOLDED_LINES.prompt + 1 ? 0 : lines.length - FOLDED_LINES.prompt;
  const notes = [
    ...(hidden > 0 ? [`… ${hidden} more lines (ctrl+o)`] : []),
    ...(attachments.length > 0 ? [`with ${plural(attachments.length, "image")}`] : []),
    ...(divisiBy ? [`from ${safe(nameOf(divisiBy))}`] : []),
  ];
  const shown = lines.slice(0, lines.length - hidden).map((line) => bold(safe(line)));
  return wrap([...shown, ...notes.map(dim)].join("\n"), width, blue("▌ "), blue("▌ "));
}

function subagent(item: Item, width: number, isExpanded: boolean): string[] {
  if (item.status === "inProgress") return [];
  const ending = { completed: "finished", failed: "failed", cancelled: "stopped" }[item.status];
  const heading = clip(
    `${mark(item)} ${cyan(flat(item.subagentId ?? ""))} ${ending}${dim(` · ${flat(item.fallbackText ?? "")}`)}`,
    width,
  );
  return [heading, ...detail(linesOf(item.result?.summary), width, isExpanded ? undefined : 1)];
}

function notice(item: Item, width: number, isExpanded: boolean): string[] {
  const { fallbackText = "", status, visibleOutput, divisiBy } = item;
  // What a person did, such as denying a call, is neither a success nor a failure.
  if (divisiBy) return wrap(safe(fallbackText), width, dim("· "));
  const isBad = status === "failed";
  if (!isExpanded && !isBad && isChildCheckPassed(fallbackText)) return [];
  const text = safe(fallbackText);
  const news = isExpanded ? undefined : mergeNewsOf(text);
  return [
    ...wrap(
      news ? `${cyan(news.name)} ${news.outcome}${dim(` · ${news.facts}`)}` : text,
      width,
      isBad ? red("✗ ") : green("✓ "),
    ),
    ...(isBad || isExpanded ? detail(linesOf(visibleOutput), width, isExpanded ? undefined : FOLDED_LINES.output) : []),
  ];
}

export const renderThought = (text: string, width: number): string => clip(dim(`∴ ${italic(flat(text))}`), width);

export function renderProse(text: string, width: number): string[] {
  return renderMarkdown(text, width - 2).map((line) => line && `  ${line}`);
}

export function renderItem(item: Item, width: number, isExpanded: boolean): string[] {
  const output = (linesMax: number): string[] =>
    detail(linesOf(item.visibleOutput), width, isExpanded ? undefined : linesMax);
  switch (item.kind) {
    case "userMessage":
      return userMessage(item, width, isExpanded);
    case "agentMessage":
      return renderProse(item.text ?? "", width);
    case "reasoning": {
      const text = item.summary?.join("\n") ?? "";
      return isExpanded
        ? wrap(
            safe(text)
              .split("\n")
              .map((line) => dim(italic(line)))
              .join("\n"),
            width,
            dim("∴ "),
          )
        : [renderThought(text, width)];
    }
    case "toolCall":
      return toolCall(item, width, isExpanded);
    case "userShell":
      return [
        clip(
          `${mark(item)} ${bold("!")} ${flat(item.commandText ?? "")}${item.exitCode ? red(` (exit ${item.exitCode})`) : ""}`,
          width,
        ),
        ...output(40),
      ];
    // One that has something to say has a notice too.
    case "hookRun":
      return [];
    case "subagent":
      return subagent(item, width, isExpanded);
    case "compaction":
      return [
        clip(dim("• Summarised the conversation to save context"), width),
        ...(isExpanded ? detail(linesOf(item.text), width, undefined) : []),
      ];
    default:
      return notice(item, width, isExpanded);
  }
}

/** Prose and prompts get a blank line around them. Steps sit close together. */
export function isSpacious({ kind }: Pick<Item, "kind">): boolean {
  return kind === "userMessage" || kind === "agentMessage";
}
