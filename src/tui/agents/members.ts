/** Agents as rows, for the strip under the conversation and for the command centre. */

import { formatTokens, plural } from "../../base/text.ts";
import type { Member, MemberState, Team } from "../../protocol/team.ts";
import { doingOf } from "../../protocol/wording.ts";
import {
  blue,
  bold,
  clip,
  cyan,
  dim,
  flat,
  green,
  magenta,
  pad,
  plain,
  red,
  type Style,
  spinner,
  spread,
} from "../draw/style.ts";

const NAME_COLUMNS_MAX = 20;
const STATE_COLUMNS = 9;

const LOOKS: Record<MemberState, [mark: string | undefined, style: Style]> = {
  idle: ["·", dim],
  queued: ["○", dim],
  working: [undefined, cyan],
  waiting: ["◷", blue],
  paused: ["‖", magenta],
  checking: [undefined, magenta],
  finished: ["●", plain],
  merged: ["✓", green],
  refused: ["✗", red],
  failed: ["✗", red],
  stopped: ["■", dim],
  discarded: ["–", dim],
};

export function markOf({ state }: Member): string {
  const [mark, style] = LOOKS[state];
  return mark ? style(mark) : spinner();
}

export const stateOf = ({ state }: Member): string => LOOKS[state][1](state);

export const activityOf = (member: Member): string => flat(doingOf(member));

export function elapsedOf({ startedAtMs, finishedAtMs = Date.now() }: Member): string {
  if (startedAtMs === undefined) return "";
  const seconds = Math.max(0, Math.floor((finishedAtMs - startedAtMs) / 1000));
  const two = (value: number): string => String(value).padStart(2, "0");
  return seconds < 3600
    ? `${Math.floor(seconds / 60)}:${two(seconds % 60)}`
    : `${Math.floor(seconds / 3600)}h${two(Math.floor(seconds / 60) % 60)}`;
}

export const tokensOf = ({ usage }: Pick<Member, "usage">): string => formatTokens(usage.input + usage.output);

/** To the cent, which is enough at a glance. /usage has more digits. */
export function costOf({ usage: { cost } }: Pick<Member, "usage">): string {
  if (cost === undefined) return "";
  return cost > 0 && cost < 0.005 ? "<$0.01" : `$${cost.toFixed(2)}`;
}

function nameColumns(members: readonly Member[], width: number): number {
  return Math.min(NAME_COLUMNS_MAX, Math.floor(width / 3), 1 + Math.max(5, ...members.map(({ name }) => name.length)));
}

/** The table's heading, then one row for each member. Columns drop out as the window narrows. */
export function renderTable(members: readonly Member[], selected: number, width: number): string[] {
  const names = nameColumns(members, width);
  const hasCost = members.some(({ usage }) => usage.cost !== undefined);
  const columns: [title: string, size: number, widthMin: number, value: (member: Member) => string][] = [
    ["TIME", 5, 36, elapsedOf],
    ["TOKENS", 8, 56, tokensOf],
    ["COST", 8, hasCost ? 70 : Number.POSITIVE_INFINITY, costOf],
    ["FILES", 7, 64, ({ files }) => (files.length > 0 ? String(files.length) : "")],
  ];
  const shown = columns.filter(([, , widthMin]) => width >= widthMin);
  const heading = spread(
    `    ${pad("AGENT", names)} ${pad("STATE", STATE_COLUMNS)} ${width >= 56 ? "DOING" : ""}`,
    shown.map(([title, size]) => title.padStart(size)).join(""),
    width,
  );
  const rows = members.map((member, index) => {
    const name = index === selected ? bold(member.name) : member.name;
    const left = `${index === selected ? cyan("❯") : " "} ${markOf(member)} ${pad(name, names)} ${pad(stateOf(member), STATE_COLUMNS)} ${width >= 56 ? activityOf(member) : ""}`;
    return spread(left.trimEnd(), dim(shown.map(([, size, , value]) => value(member).padStart(size)).join("")), width);
  });
  return [dim(heading), ...rows];
}

/** The children that are at work or being merged, in at most `rowsMax` lines. */
export function renderStrip({ members }: Team, width: number, rowsMax: number): string[] {
  const busy = members.slice(1).filter(({ active, state }) => active || state === "checking" || state === "waiting");
  const shown = busy
    .toSorted((a, b) => Number(a.state === "queued") - Number(b.state === "queued"))
    .slice(0, busy.length > rowsMax ? rowsMax - 1 : rowsMax);
  const names = nameColumns(shown, width);
  const rows = shown.map((member) => {
    const doing = member.state === "working" ? activityOf(member) : `${member.state} ${activityOf(member)}`;
    return spread(
      `  ${markOf(member)} ${pad(cyan(member.name), names)} ${dim(doing)}`,
      dim(elapsedOf(member)),
      Math.min(width, 100),
    );
  });
  return busy.length > shown.length
    ? [...rows, clip(dim(`    and ${plural(busy.length - shown.length, "more agent")} (ctrl+t)`), width)]
    : rows;
}
