/** How a run's progress is shown where there is no terminal to draw on. */
import { FLAGGED, UNCHECKED } from "../../base/remarks.ts";
import { formatDuration, listOf, oneLine } from "../../base/text.ts";
import { textOf } from "../../log/messages.ts";
import type { Event } from "../../log/schema.ts";
import { LEAD } from "../../log/state.ts";
import type { ModelProgress } from "../../models/model.ts";
import type { Team } from "../../protocol/team.ts";
import { inform, printJson } from "../io.ts";
import { describeCall, describeEvent } from "./events.ts";

const LINE_CHARS_MAX = 200;

export interface Display {
  team?(team: Team): void;
  event(event: Event): void;
  progress(agent: string, progress: ModelProgress): void;
  stop?(): void;
}

export interface Note {
  tone: "step" | "plain" | "good" | "bad";
  text: string;
}

const firstLine = (text: string): string => text.split("\n", 1)[0] ?? "";

/** What is worth a line of progress. */
export function notesOn(event: Event): Note[] {
  const note = (tone: Note["tone"], text: string): Note[] => [{ tone, text: oneLine(text, LINE_CHARS_MAX) }];
  switch (event.type) {
    case "model.replied": {
      const calls = event.parts.flatMap((part) => (part.type === "call" ? note("step", describeCall(part)) : []));
      const said = event.agent === LEAD && calls.length > 0 ? textOf(event.parts).trim() : "";
      return [...(said ? note("plain", said) : []), ...calls];
    }
    case "tool.ended":
      return event.status === "unknown" ? note("bad", event.text) : [];
    case "hook.ran":
      return event.text ? note(event.status === "completed" ? "plain" : "bad", describeEvent(event)) : [];
    case "plan.updated":
      return describeEvent(event)
        .split("\n")
        .flatMap((step) => note("step", step));
    case "review.started":
      return note("plain", `reviewing ${event.title}`);
    case "review.ended":
      return event.text.split("\n").flatMap((line) => note(event.status === "clear" ? "plain" : "bad", line));
    case "goal.checked":
      return note(
        event.met ? "good" : "plain",
        `${event.met ? "the goal is met: " : ""}${event.text.split("\n\n")[0]}`,
      );
    case "step.planned":
      return note(event.problem ? "bad" : "plain", `step ${describeEvent(event)}`);
    case "item.ended":
      return note(event.failed ? "bad" : "good", event.failed ? describeEvent(event) : `${event.name} done`);
    case "workflow.pausing":
      return note("plain", `pausing once the items under way are done. ${event.text}`);
    case "merge.returned":
      return note("bad", `sent back: ${event.text.split("\n\n")[0]?.replace(/^.*?\. /, "")}`);
    case "message":
      if (event.about === "overlap" || event.peer) return note("plain", event.text.split("\n\n")[0] ?? "");
      // One with pins is a skill's text, and its call has been shown.
      return event.agent === LEAD && event.cause !== undefined && !event.pins ? note("plain", event.text) : [];
    case "snapshot":
      return event.uncovered?.length
        ? note("plain", `Snapshots do not cover (too large, or a repository of its own): ${event.uncovered.join(", ")}`)
        : [];
    case "agent.halted":
      return note("bad", event.agent === LEAD ? `stopping (${event.reason})` : describeEvent(event));
    case "child.finished":
      return note("plain", `finished: ${describeEvent({ ...event, branch: undefined })}`);
    case "check.ran":
      return note(event.passed ? "good" : "bad", firstLine(describeEvent(event)));
    case "merge.started":
      return note("plain", `merging${event.with ? `, together with ${listOf(event.with)}` : ""}`);
    case "merge.stale":
      return note("plain", `checking again, as ${describeEvent(event)}`);
    case "merge.landed":
      return [
        ...note("good", `merged${event.text.includes(UNCHECKED) ? " (unchecked)" : ""}`),
        ...event.text
          .split(FLAGGED)
          .slice(1)
          .flatMap((rest) => note("bad", `flagged:${firstLine(rest)}`)),
      ];
    case "merge.refused":
      return note("bad", `not merged: ${event.text}`);
    case "context.pruned":
      return note("plain", "dropped old tool output to save context");
    case "compaction.ended":
      return note("plain", "summarised the conversation to save context");
    case "approval.requested":
    case "question.asked":
      return note("plain", `waiting for a person: ${describeEvent(event)}`);
    case "approval.resolved":
    case "control.changed":
    case "comment.added":
      return note("plain", `${event.type.replace(".", " ")}: ${describeEvent(event)}`);
    case "turn.resumed":
      return note("plain", "carrying on with the unfinished turn");
    default:
      return [];
  }
}

export function noteOnProgress(progress: ModelProgress): Note | undefined {
  if (progress.type === "warning") return { tone: "bad", text: progress.text };
  if (progress.type !== "retry") return undefined;
  return {
    tone: "bad",
    text: `retry ${progress.attempt} in ${formatDuration(progress.waitMs)}: ${oneLine(progress.reason, LINE_CHARS_MAX)}`,
  };
}

export class PlainDisplay implements Display {
  event(event: Event): void {
    for (const { text } of notesOn(event)) inform(`[${event.agent}] ${text}`);
  }

  progress(agent: string, progress: ModelProgress): void {
    const note = noteOnProgress(progress);
    if (note) inform(`[${agent}] ${note.text}`);
  }
}

export class JsonDisplay implements Display {
  event(event: Event): void {
    printJson(event);
  }

  progress(agent: string, { type, ...details }: ModelProgress): void {
    printJson({ type: `progress.${type}`, agent, ...details });
  }
}
