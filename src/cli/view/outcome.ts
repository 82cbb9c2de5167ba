/** The summary of a turn, for people. */
import { describeUsage, formatDuration, listOf, oneLine } from "../../base/text.ts";
import type { Outcome, WorkflowProgress } from "../../protocol/team.ts";
import { describeSize } from "../../team/reports.ts";
import { wrap } from "./layout.ts";

const TITLE_COLUMNS = 10;
const PATHS_SHOWN_MAX = 12;
const REMARK_LINES_MAX = 8;

function describeChecks({
  status,
  commands,
  detected,
  skipped,
  partial,
  asBefore,
  remarks,
}: Outcome["checks"]): string {
  const why = skipped
    ? "you turned them off"
    : commands.length === 0
      ? "none are configured (use --check COMMAND)"
      : remarks
        ? "none could judge these files"
        : "they did not run on these files";
  const how = [asBefore && "as before these changes", partial && "affected tests only", detected && "detected"];
  const aside = how.some(Boolean) ? ` (${how.filter(Boolean).join("; ")})` : "";
  const counted = commands.filter((command) => !remarks?.includes(`Left out: \`${command}\``));
  const summary = status === "unchecked" ? `unchecked: ${why}` : `${status}${aside}: ${counted.join("; ")}`;
  const lines = remarks?.split("\n") ?? [];
  const more = lines.length > REMARK_LINES_MAX ? ["The rest is in: divisi log"] : [];
  return [summary, ...lines.slice(0, REMARK_LINES_MAX), ...more].join("\n");
}

function describeUnfinished({ name, status, steps }: WorkflowProgress, session: string): string {
  const failed = steps.flatMap(({ id, status, failed }) =>
    failed.length > 0 ? failed : status === "failed" ? id : [],
  );
  const state = status === "failed" ? `failed in ${listOf(failed)}` : "has not finished";
  return `${name} ${state}\nGo on with: divisi workflow resume ${session}`;
}

export function describeOutcome(result: Outcome & { ms: number }, columns: number): string {
  const { session, outcome, error, changes, checks, branch, unmerged, reinstall, usage, ms } = result;
  const rows: [string, string | false | undefined][] = [
    ["Files", describeSize({ ...changes, paths: changes.paths.slice(0, PATHS_SHOWN_MAX) })],
    ["Checks", checks.status !== "unchanged" && describeChecks(checks)],
    ["Flagged", result.flags && `the work ${result.flags.join("\nand ")}`],
    ["Goal", result.goal && `${result.goal.met ? "met" : "not met"}: ${oneLine(result.goal.text, 300)}`],
    [
      "Workflow",
      !error &&
        result.workflow &&
        result.workflow.status !== "completed" &&
        describeUnfinished(result.workflow, session),
    ],
    [
      "Branch",
      branch &&
        `${branch}\nYour folder is untouched. Stage any edits of yours to the same files.\nTake the result with: git cherry-pick --no-commit ${branch}`,
    ],
    ["Review", result.review.length > 0 && `a child settled conflicts in ${listOf(result.review)}`],
    ["Reinstall", reinstall.length > 0 && `your dependencies: ${listOf(reinstall)} changed`],
    ...unmerged.map(({ name, branch, refused, recover }): [string, string] => [
      "Unmerged",
      `${name}${refused ? " (refused)" : ""}${branch ? `, on ${branch}` : ""}\n${refused ? `Have it repaired with: divisi exec --resume ${session} "PROMPT"\nOnce the cause is gone, or with --force, land it with` : "Check and land it with"}: ${recover}`,
    ]),
    ["Used", `${formatDuration(ms)}, ${describeUsage(usage)}`],
    ["Session", session],
    [outcome === "interrupted" ? "Stopped" : "Failed", error],
  ];
  const width = columns - TITLE_COLUMNS - 1;
  // A command is never broken, so that it can be copied.
  const fold = (line: string): string[] =>
    line.length <= width
      ? [line]
      : line.split(/(?<= with:) (?=divisi |git )/).flatMap((part, index) => (index > 0 ? part : wrap(part, width)));
  return rows
    .flatMap(([title, text]) =>
      (text ? text.split("\n").flatMap(fold) : []).map(
        (line, index) => (index === 0 ? title : "").padEnd(TITLE_COLUMNS) + line,
      ),
    )
    .join("\n");
}
