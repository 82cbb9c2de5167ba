/** How the page names people, sessions and times. */

import { formatCost, formatTokens, printable } from "../../base/text.ts";
import { OWNER } from "../../protocol/sharing.ts";
import type { Spend } from "../../protocol/team.ts";
import { LEAD } from "../../protocol/team.ts";
import type { Person, SessionInfo } from "../../protocol/view.ts";

import { unhidden as withoutHidden } from "../../protocol/wording.ts";

/** A browser also draws control characters as nothing. */
export const unhidden = (text: string): string => withoutHidden(printable(text));

/** Anyone can choose any name, so the host's id says who the owner is, and which of two namesakes this is. */
export function tagOf({ id, name }: Person, others: readonly Person[]): string {
  if (id === OWNER) return "owner";
  const hasNamesake = others.some((other) => other.id !== id && other.name.toLowerCase() === name.toLowerCase());
  return hasNamesake ? `guest ${id.slice(-4)}` : "guest";
}

export const titleOf = ({ name, title }: SessionInfo): string => name || title || "Untitled session";

export const folderOf = ({ workspaceRoot }: SessionInfo): string => workspaceRoot?.split("/").at(-1) ?? "";

export const agentName = (name: string): string => (name === LEAD ? "The lead" : name);

/** With the date, unless it is today. */
export function clockOf(timeMs: number, precision: "minute" | "second" = "minute"): string {
  const time = new Date(timeMs);
  const isToday = time.toDateString() === new Date().toDateString();
  return time.toLocaleString(undefined, {
    ...(isToday ? {} : { month: "short", day: "numeric" }),
    hour: "numeric",
    minute: "2-digit",
    second: precision === "second" ? "2-digit" : undefined,
  });
}

export const spendOf = ({ input, output, cost }: Spend): string =>
  cost === undefined ? `${formatTokens(input + output)} tokens` : formatCost(cost);
