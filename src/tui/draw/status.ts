import { describeProgress } from "../../protocol/calls.ts";
import { nameOf } from "../../protocol/sharing.ts";
import { costOf, elapsedOf } from "../agents/members.ts";
import type { Ui } from "../ui.ts";
import { bold, clip, dim, flat, magenta, red, spinner, spread } from "./style.ts";

/** The line under the prompt. In a narrow window the least important parts go first. */
export function renderStatus({ team, environment, room, isDriver }: Ui, width: number): string {
  const source = team ?? environment;
  if (!source) return "";
  const branch = team?.worktree ? "own worktree" : environment?.branch;
  const used = team?.context.windowTokens ? Math.round((100 * team.context.usedTokens) / team.context.windowTokens) : 0;
  const model = flat(source.model ?? "no model");
  const parts: [importance: number, text: string | false | null | undefined][] = [
    [5, dim((width < 100 ? model.replace(/^[^/]+\//, "") : model) + (source.effort ? ` ${source.effort}` : ""))],
    [2, branch && dim(clip(flat(branch), 24))],
    [4, (used >= 70 ? red : dim)(`${used}% context`)],
    [3, team && dim(costOf(team))],
    [source.sandbox ? 1 : 6, source.sandbox ? dim("sandbox") : red("no sandbox")],
    [6, team && !team.checks.enabled && red("checks off")],
    [5, room && dim(room.present.length > 1 ? `${room.present.length} here` : "background")],
    [7, room && !isDriver && magenta(`${clip(flat(nameOf(room.driver)), 24)} drives`)],
    [5, team?.goal && magenta("goal")],
    team?.planMode
      ? [7, magenta(bold("plan mode"))]
      : source.approvalMode === "onRequest"
        ? [0, dim("edit mode")]
        : [6, (source.approvalMode === "allowAll" ? red : dim)(source.approvalMode)],
  ];
  for (let least = 0; ; least++) {
    const line = ` ${parts.flatMap(([importance, text]) => (text && importance >= least ? text : [])).join(dim(" · "))}`;
    if (Bun.stringWidth(line) <= width) return line;
  }
}

/** What the lead is doing, while it does anything. */
export function renderActivity({ team }: Ui, width: number): string[] {
  const lead = team?.members[0];
  if (!team?.busy || !lead) return [];
  const step = team.todos.findIndex(({ status }) => status === "inProgress");
  const todo = step >= 0 && lead.active ? `${step + 1}/${team.todos.length} ${flat(team.todos[step]?.text ?? "")}` : "";
  const progress = flat(describeProgress(team.workflow)) || todo;
  const plan = progress && dim(` · ${progress}`);
  const isNamed = lead.state !== "working" || ["thinking", "summarising", "stopping"].includes(lead.action);
  const doing =
    !isNamed || lead.state === "idle"
      ? "working"
      : lead.state === "working"
        ? lead.action
        : `${lead.state} ${flat(lead.action)}`;
  const keys = team.members.length > 1 && width >= 70 ? "ctrl+t agents · esc stops" : "esc stops";
  return [
    spread(
      `${spinner()} ${doing[0]?.toUpperCase()}${doing.slice(1)}${width >= 50 ? ` ${dim(elapsedOf(lead))}${plan}` : ""}`,
      dim(keys),
      Math.min(width, 100),
    ),
  ];
}
