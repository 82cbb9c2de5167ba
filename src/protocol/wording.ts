/** The host writes for models and logs. This puts the same news in fewer, plainer words; what it does not know passes. */

import { FLAGGED, UNCHECKED } from "../base/remarks.ts";
import { argumentsOf } from "./calls.ts";
import type { Member } from "./team.ts";
import type { ApprovalRequest } from "./view.ts";

const VERBS = new Map(
  Object.entries({
    bash: "Run",
    jobs: "Jobs",
    read_file: "Read",
    write_file: "Write",
    edit_file: "Edit",
    apply_patch: "Edit",
    search: "Search",
    web_fetch: "Fetch",
    peer_list: "Peers",
    peer_send: "Message",
    plan: "Plan",
    ask_user: "Ask",
    report: "Report",
    skill: "Skill",
    memory: "Memory",
    subagent_spawn: "Spawn",
    subagent_wait: "Wait",
    subagent_diff: "Review",
    subagent_merge: "Merge",
    subagent_send: "Tell",
    subagent_stop: "Stop",
    workflow_run: "Workflow",
  }),
);
const DEEDS = new Map(
  Object.entries({
    bash: "a command",
    write_file: "an edit",
    edit_file: "an edit",
    apply_patch: "an edit",
    subagent_merge: "a merge",
    subagent_wait: "the children's work",
  }),
);

export const verbOf = (tool: string): string => VERBS.get(tool) ?? tool;

/** An agent's action starts with its tool's name, if it is using one. */
export const actionOf = (action: string): string =>
  action.replace(/^\S+/, (word) => VERBS.get(word)?.toLowerCase() ?? word);

/** "after read_file, edit_file" becomes "after an edit". */
export function stepOf(label: string): string {
  const deeds = new Set(label.split(/[ ,]+/).flatMap((word) => DEEDS.get(word) ?? []));
  return `after ${[...deeds].join(" and ") || "a step"}`;
}

export function refusalOf(reason: string): string {
  return reason
    .replace(/^With its changes added to the workspace, .*/s, "checks fail on the combined tree")
    .replace(/^It conflicts with changes made since it started in: (.*?)(?:\. If those.*|…)?$/s, "conflicts in $1");
}

/** A child's passing check says nothing that the news of its merge will not. */
export const isChildCheckPassed = (notice: string): boolean => /^[\w-]+: .* passed in [\d.hms ]+$/s.test(notice);

export function mergeNewsOf(notice: string): { name: string; outcome: string; facts: string } | undefined {
  const [, name, outcome, text = ""] = /^(\S+): (?:merge )?(merged|refused)\. (.*)$/s.exec(notice) ?? [];
  if (!name || !outcome) return undefined;
  const facts = refusalOf(text)
    .replace(
      /\. Checks passed on the combined tree: .*?\.(?= (?:It settled|Regenerated|Dependencies|But|Flagged,|Flaky:|Left out:|\S+ has \d+) |$)/s,
      " · checks passed",
    )
    .replace(`. ${UNCHECKED} no checks are configured.`, " · unchecked")
    .replace(/(?<=checks passed|unchecked) /, " · ")
    .replace(FLAGGED, "Flagged:")
    .replaceAll("tell the user to ", "");
  return { name, outcome, facts };
}

export function describeApproval({ subject, rawArgs, toolName }: ApprovalRequest): [wish: string, detail: string] {
  const { kind, command = "", host, port, path, access } = subject;
  if (kind === "network") return [`reach ${host}${port === 443 || port === 80 ? "" : `:${port}`}`, `$ ${command}`];
  if (kind === "fileAccess") return [access === "read" ? "read a file" : "change a file", path ?? ""];
  if (kind === "tool") return [`call ${subject.toolName}`, JSON.stringify(argumentsOf(rawArgs), null, 1)];
  return [
    `run a ${toolName === "check" ? "check" : "command"}${subject.divisiOutsideSandbox ? " OUTSIDE the sandbox" : ""}`,
    `$ ${command}`,
  ];
}

/** Characters that show as nothing, or reorder the line, could make a command look like another. */
export const unhidden = (text: string): string =>
  text.replace(/\p{Cf}/gu, (char) => `\\u{${char.codePointAt(0)?.toString(16)}}`);

export const doingOf = ({ state, action }: Member): string =>
  state === "refused" ? refusalOf(action) : state === "working" ? actionOf(action) : action;
