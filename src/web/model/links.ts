/** The links that this browser holds. Each opens one session, so together they are the session list. */
import { inBrowser, inTab } from "./storage.ts";

const LINKS_MAX = 40;

export interface HeldLink {
  token: string;
  sessionId: string;
  isOwner: boolean;
}

const isLink = (value: Partial<HeldLink> | null): value is HeldLink =>
  typeof value?.token === "string" && typeof value.sessionId === "string";

function heldLinks(): HeldLink[] {
  try {
    return JSON.parse(inBrowser.get("links") ?? "[]").filter(isLink);
  } catch {
    return [];
  }
}

const without = (token: string): HeldLink[] => heldLinks().filter((link) => link.token !== token);

export function keepLink(link: HeldLink): void {
  inBrowser.set("links", JSON.stringify([link, ...without(link.token)].slice(0, LINKS_MAX)));
}

export function forgetLink(token: string): void {
  inBrowser.set("links", JSON.stringify(without(token)));
  if (inTab.get("token") === token) inTab.remove("token");
}

/** Each session's links, best first: the one that this tab was opened with, then an owner's. */
export function linksBySession(): HeldLink[][] {
  const rank = ({ token, isOwner }: HeldLink): number => (token === inTab.get("token") ? 0 : isOwner ? 1 : 2);
  const groups = new Map<string, HeldLink[]>();
  for (const link of heldLinks()) groups.set(link.sessionId, [...(groups.get(link.sessionId) ?? []), link]);
  return [...groups.values()].map((links) => links.sort((a, b) => rank(a) - rank(b)));
}

/** This tab's token. One in the address bar is taken out of it, where a screenshot or a bookmark would catch it. */
export function takeToken(): string | undefined {
  const token = location.hash.slice(1);
  if (token) {
    inTab.set("token", token);
    history.replaceState(null, "", location.pathname + location.search);
  }
  return inTab.get("token");
}
