/** The command centre: every agent, the selected one in more detail, and the merge queue. */

import { matchesKey } from "@earendil-works/pi-tui";
import { listOf } from "../../base/text.ts";
import type { Member, Team } from "../../protocol/team.ts";
import { LEAD } from "../../protocol/team.ts";
import { isCancel, windowStart } from "../dialogs/dialogs.ts";
import { renderTodos } from "../draw/items.ts";
import { bold, clip, dim, flat, green, hints, red, rule, spinner, spread, wrap } from "../draw/style.ts";
import type { Surface, Ui } from "../ui.ts";
import { actionHints, actOn } from "./actions.ts";
import { showAgent } from "./agent-screen.ts";
import { activityOf, costOf, renderTable, tokensOf } from "./members.ts";

const QUEUE_ROWS_MAX = 4;

function tally({ members }: Team): string {
  const counts = Map.groupBy(members.slice(1), ({ state }) => state);
  return Array.from(counts, ([state, { length }]) => `${length} ${state}`).join(" · ") || "no children yet";
}

function renderDetail(member: Member, { todos }: Team, width: number): string[] {
  const field = (name: string, text: string): string[] =>
    text ? wrap(text, width, dim(` ${name.padEnd(6)} `)).slice(0, 2) : [];
  const size =
    member.lines && member.files.length > 0
      ? `${green(`+${member.lines.added}`)} ${red(`-${member.lines.removed}`)} `
      : "";
  return [
    rule(width, bold(member.name)),
    ...field("Task", flat(member.task)),
    ...field(member.active ? "Now" : "Result", member.active ? activityOf(member) : flat(member.action)),
    ...field("Files", size + listOf(member.files.map(flat), 12)),
    ...(member.name === LEAD ? renderTodos(todos, width) : []),
  ];
}

function renderQueue({ mergeQueue }: Team, width: number): string[] {
  const phases = { queued: "waiting its turn", checking: "checking the combined tree", landing: "landing" };
  const rows = mergeQueue.map(({ name, phase }) =>
    clip(`  ${phase === "queued" ? dim("○") : spinner()} ${name} ${dim(phases[phase])}`, width),
  );
  const shown =
    rows.length > QUEUE_ROWS_MAX
      ? [...rows.slice(0, QUEUE_ROWS_MAX - 1), dim(`    and ${rows.length - QUEUE_ROWS_MAX + 1} more`)]
      : rows;
  return [rule(width, bold("Merge queue")), ...(shown.length > 0 ? shown : [dim("  empty")])];
}

class Centre implements Surface {
  readonly isFullScreen = true;
  readonly #ui: Ui;
  readonly #close: () => void;
  #selected: string | undefined;
  #news = "";

  constructor(ui: Ui, close: () => void) {
    this.#ui = ui;
    this.#close = close;
    this.#selected = ui.team?.members[1]?.name;
  }

  get #index(): number {
    return Math.max(0, this.#ui.team?.members.findIndex(({ name }) => name === this.#selected) ?? 0);
  }

  render(width: number, rows: number): string[] {
    const { team } = this.#ui;
    const member = team?.members[this.#index];
    if (!team || !member) return Array.from({ length: rows }, () => "");
    const totals = dim([`${tokensOf(team)} tokens`, costOf(team)].filter(Boolean).join(" · "));
    const title = spread(` ${bold("Command centre")}  ${dim(tally(team))}`, width >= 70 ? totals : "", width);
    const footer = [
      dim("─".repeat(width)),
      ...(this.#news ? [this.#news] : []),
      ...hints([["↑↓", "select"], ["enter", "open"], ["d", "diff"], ...actionHints(member), ["esc", "back"]], width),
    ];
    const queue = renderQueue(team, width);
    const [heading = "", ...all] = renderTable(team.members, this.#index, width);
    const room = rows - 3 - queue.length - footer.length;
    const size = Math.max(1, Math.min(all.length, Math.max(room - 5, Math.ceil(room / 2))));
    const start = windowStart(this.#index, all.length, size);
    const more = all.length > size ? dim(`    ${start + 1}–${start + size} of ${all.length}`) : "";
    const detail = renderDetail(member, team, width).slice(0, Math.max(0, room - size - 2));
    const body = [
      title,
      dim("─".repeat(width)),
      heading,
      ...all.slice(start, start + size),
      more,
      ...queue,
      "",
      ...detail,
    ];
    return [...Array.from({ length: Math.max(0, rows - footer.length) }, (_, row) => body[row] ?? ""), ...footer];
  }

  onKey(key: string): void {
    const ui = this.#ui;
    const members = ui.team?.members ?? [];
    const member = members[this.#index];
    const move =
      matchesKey(key, "up") || matchesKey(key, "k") ? -1 : matchesKey(key, "down") || matchesKey(key, "j") ? 1 : 0;
    this.#news = "";
    if (!member || isCancel(key) || matchesKey(key, "ctrl+t") || matchesKey(key, "q")) this.#close();
    else if (move !== 0) this.#selected = members.at((this.#index + move) % members.length)?.name;
    else if (matchesKey(key, "enter")) void ui.attempt(() => showAgent(ui, member.name, "transcript"));
    else if (matchesKey(key, "d")) void ui.attempt(() => showAgent(ui, member.name, "diff"));
    else {
      actOn(ui, member, key, (line) => {
        this.#news = line;
      });
    }
  }
}

export async function showCentre(ui: Ui): Promise<void> {
  if (!ui.team) ui.conversation.say("No agent is at work yet. Give a prompt first.", dim);
  else await ui.show<void>((close) => new Centre(ui, close));
}
