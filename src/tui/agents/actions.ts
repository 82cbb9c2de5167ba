/** What the user can do to one agent, from the command centre or from that agent's own screen. */

import { matchesKey } from "@earendil-works/pi-tui";
import { messageOf } from "../../base/errors.ts";
import type { Member } from "../../protocol/team.ts";
import { LEAD } from "../../protocol/team.ts";
import { askLine, pick } from "../dialogs/dialogs.ts";
import { flat, green, red } from "../draw/style.ts";
import type { Ui } from "../ui.ts";

interface Action {
  key: "s" | "i" | "x" | "m" | "shift+m" | "shift+d";
  name: string;
  applies(member: Member): boolean;
  /** Resolves with what to tell the user, or nothing if they backed out. */
  run(ui: Ui, sessionId: string, subagentId: string): Promise<string | undefined>;
}

const isChild = ({ name }: Member): boolean => name !== LEAD;

const ACTIONS: Action[] = [
  {
    key: "s",
    name: "steer",
    applies: () => true,
    async run(ui, sessionId, subagentId) {
      const body = await askLine(ui, {
        title: `Message to ${subagentId}`,
        placeholder: "It reads this before its next step",
      });
      if (!body) return undefined;
      if (subagentId === LEAD)
        await ui.client.command("turn/start", { sessionId, input: [{ type: "text", text: body }], ifBusy: "steer" });
      else await ui.client.command("subagent/sendMessage", { sessionId, subagentId, body });
      return `Sent to ${subagentId}.`;
    },
  },
  {
    key: "i",
    name: "interrupt",
    applies: ({ active, state }) => active && state !== "paused" && state !== "queued",
    async run({ client }, sessionId, subagentId) {
      await (subagentId === LEAD
        ? client.command("turn/interrupt", { sessionId })
        : client.command("subagent/interrupt", { sessionId, subagentId }));
      return subagentId === LEAD ? "Interrupted the turn." : `${subagentId} is paused until you steer or stop it.`;
    },
  },
  {
    key: "x",
    name: "stop",
    applies: (member) => isChild(member) && member.active,
    run: ({ client }, sessionId, subagentId) =>
      client
        .command("subagent/stop", { sessionId, subagentId })
        .then(() => `Stopped ${subagentId}. Its work so far is kept.`),
  },
  {
    key: "m",
    name: "merge",
    applies: ({ unmerged, state }) => unmerged && state !== "checking",
    run: ({ client }, sessionId, subagentId) =>
      client
        .command("divisi/subagent/merge", { sessionId, subagentId })
        .then(() => `${subagentId} is in the merge queue.`),
  },
  {
    key: "shift+m",
    name: "force",
    applies: ({ unmerged, state }) => unmerged && (state === "refused" || state === "checking"),
    async run(ui, sessionId, subagentId) {
      const choices = [
        { value: false, label: "Leave it" },
        { value: true, label: "Merge it without checks or review" },
      ];
      if (!(await pick(ui, { title: `Force the work of ${subagentId} in?`, choices }))) return undefined;
      await ui.client.command("divisi/subagent/merge", { sessionId, subagentId, force: true });
      return `${subagentId} is being merged unchecked.`;
    },
  },
  {
    key: "shift+d",
    name: "discard",
    applies: ({ unmerged, state }) => unmerged && state !== "checking",
    async run(ui, sessionId, subagentId) {
      const choices = [
        { value: false, label: "Keep it" },
        { value: true, label: "Discard its changes and delete its branch" },
      ];
      if (!(await pick(ui, { title: `Discard the work of ${subagentId}?`, choices }))) return undefined;
      await ui.client.command("divisi/subagent/discard", { sessionId, subagentId });
      return `Discarded the work of ${subagentId}.`;
    },
  },
];

export function actionHints(member: Member): [string, string][] {
  return ACTIONS.filter(({ applies }) => applies(member)).map(({ key, name }) => [
    key.startsWith("shift+") ? key.slice(-1).toUpperCase() : key,
    name,
  ]);
}

/** Runs the action that `key` stands for, if any, and passes on a styled line about how it went. */
export function actOn(ui: Ui, member: Member, key: string, report: (line: string) => void): void {
  const action = ACTIONS.find((each) => matchesKey(key, each.key) && each.applies(member));
  if (!action) return;
  ui.session()
    .then((sessionId) => action.run(ui, sessionId, member.name))
    .then(
      (text) => report(text ? green(` ${text}`) : ""),
      (error) => report(red(` ${flat(messageOf(error))}`)),
    )
    .finally(() => ui.screen.refresh());
}
