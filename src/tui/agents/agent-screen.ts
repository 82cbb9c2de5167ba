/** One agent, full screen: its live transcript, or its diff. */

import { matchesKey } from "@earendil-works/pi-tui";
import { messageOf } from "../../base/errors.ts";
import type { Member } from "../../protocol/team.ts";
import { LEAD } from "../../protocol/team.ts";
import { isCancel } from "../dialogs/dialogs.ts";
import { renderPatch } from "../draw/diff.ts";
import { bold, dim, hints } from "../draw/style.ts";
import type { Surface, Ui } from "../ui.ts";
import { actionHints, actOn } from "./actions.ts";
import { costOf, elapsedOf, markOf, stateOf, tokensOf } from "./members.ts";
import { Pager } from "./pager.ts";
import { Transcript } from "./transcript.ts";

export type AgentView = "transcript" | "expanded" | "diff";

class AgentScreen implements Surface {
  readonly isFullScreen = true;
  readonly transcript = new Transcript();
  readonly #ui: Ui;
  readonly #name: string;
  readonly #close: () => void;
  readonly #pagers = { transcript: new Pager(true), diff: new Pager(false) };
  #showsDiff: boolean;
  #isExpanded: boolean;
  #diff: { version: string; patch?: string; drawn?: { width: number; lines: string[] } } = { version: "" };
  #news = "";

  constructor(ui: Ui, name: string, view: AgentView, close: () => void) {
    this.#ui = ui;
    this.#name = name;
    this.#close = close;
    this.#showsDiff = view === "diff";
    this.#isExpanded = view === "expanded";
  }

  get #member(): Member | undefined {
    return this.#ui.team?.members.find(({ name }) => name === this.#name);
  }

  get #pager(): Pager {
    return this.#showsDiff ? this.#pagers.diff : this.#pagers.transcript;
  }

  render(width: number, rows: number): string[] {
    const member = this.#member;
    const facts = member
      ? `${markOf(member)} ${stateOf(member)} ${dim([elapsedOf(member), `${tokensOf(member)} tokens`, costOf(member)].filter(Boolean).join(" · "))}`
      : "";
    const title = ` ${bold(this.#name)} ${dim(this.#showsDiff ? "diff" : "transcript")}  ${facts}`;
    const views: [string, string][] = this.#showsDiff
      ? [["d", "transcript"]]
      : [
          ["d", "diff"],
          ["e", this.#isExpanded ? "fold" : "expand"],
        ];
    const footer = [
      ...(this.#news ? [this.#news] : []),
      ...hints([["↑↓", "scroll"], ...views, ...(member ? actionHints(member) : []), ["esc", "back"]], width),
    ];
    const lines = this.#showsDiff ? this.#diffLines(width) : this.transcript.lines(width, this.#isExpanded);
    return this.#pager.frame(title, lines, footer, width, rows);
  }

  onKey(key: string): void {
    const member = this.#member;
    this.#news = "";
    if (isCancel(key) || matchesKey(key, "q") || matchesKey(key, "ctrl+o")) this.#close();
    else if (matchesKey(key, "d")) this.#showsDiff = !this.#showsDiff;
    else if (matchesKey(key, "e")) this.#isExpanded = !this.#isExpanded;
    else if (!this.#pager.onKey(key) && member) {
      actOn(this.#ui, member, key, (line) => {
        this.#news = line;
      });
    }
  }

  /** The diff is fetched again whenever the agent has moved on. */
  #diffLines(width: number): string[] {
    const { state, action, files, usage } = this.#member ?? {};
    const version = JSON.stringify([state, action, files, usage]);
    if (version !== this.#diff.version) {
      this.#diff.version = version;
      void this.#fetchDiff(version);
    }
    const { patch, drawn } = this.#diff;
    if (!patch) return [dim(patch === undefined ? "Comparing…" : "No changes.")];
    this.#diff.drawn = drawn?.width === width ? drawn : { width, lines: renderPatch(patch, width) };
    return this.#diff.drawn.lines;
  }

  async #fetchDiff(version: string): Promise<void> {
    const { client, sessionId = "", screen } = this.#ui;
    const { patch } = await client
      .query("divisi/diff", { sessionId, subagentId: this.#name === LEAD ? undefined : this.#name })
      .catch((error) => ({ patch: messageOf(error) }));
    if (version === this.#diff.version && patch !== this.#diff.patch) this.#diff = { version, patch };
    screen.refresh();
  }
}

export async function showAgent(ui: Ui, name: string, view: AgentView): Promise<void> {
  const sessionId = ui.requireSession("show");
  const viewId = name === LEAD ? sessionId : `${sessionId}/${name}`;
  let following: Promise<() => void> | undefined;
  await ui.show<void>((close) => {
    const screen = new AgentScreen(ui, name, view, close);
    following = screen.transcript.follow(ui.client, viewId);
    following.then(
      () => ui.screen.refresh(),
      () => close(),
    );
    return screen;
  });
  (await following)?.();
  if (name !== LEAD) await ui.client.query("view/unsubscribe", { sessionId: viewId });
}
