/** The table of slash commands, with /help and /usage. */

import { Failure } from "../../base/errors.ts";
import { invocationIn } from "../../base/slash.ts";
import { describeUsage, formatTokens } from "../../base/text.ts";
import { LEAD } from "../../protocol/team.ts";
import { showAgent } from "../agents/agent-screen.ts";
import { showCentre } from "../agents/centre.ts";
import { changeApprovalMode } from "../dialogs/approvals.ts";
import { cyan, wrap } from "../draw/style.ts";
import type { Ui } from "../ui.ts";
import { comment, control, detach, share } from "./company.ts";
import type { CommandContext } from "./context.ts";
import { exportSession } from "./export.ts";
import { insertPrompt } from "./mcp-prompts.ts";
import { changeEffort, changeModel } from "./model.ts";
import { showPeers } from "./peers.ts";
import { rewind } from "./rewind.ts";
import { fork, pickSession, requireIdle, resume, startAnew } from "./sessions.ts";
import { chooseSkill, memory, requireSkill } from "./skills.ts";
import { sendToBackground, showHooks, showJobs } from "./tasks.ts";
import { changeChecks, changeGoal, changeReviewer, review, workflow } from "./team.ts";

interface Command {
  name: string;
  summary: string;
  run(context: CommandContext, argument: string): Promise<unknown> | undefined;
}

const KEYS = [
  ["enter", "send; during a turn, steer it"],
  ["alt+enter", "queue for after this turn"],
  ["ctrl+j", "new line (or shift+enter)"],
  ["esc", "interrupt; twice when idle, rewind"],
  ["ctrl+t", "command centre"],
  ["ctrl+o", "transcript, with everything expanded"],
  ["shift+tab", "plan mode on or off"],
  ["ctrl+r", "search earlier prompts"],
  ["ctrl+g", "write the prompt in $EDITOR"],
  ["ctrl+v", "paste an image (a path works too)"],
  ["@  !", "mention a file; run a shell command"],
];
const INIT_PROMPT =
  "Write an AGENTS.md at the top of this repository, for coding agents that are new to it, or improve the one there. " +
  "Explore first. Give the commands to build, test and lint (try them), the layout, and conventions that the code does " +
  "not make obvious. Keep it under 60 lines, and leave out general advice.";

function table(ui: Ui, rows: string[][]): void {
  const size = Math.min(16, Math.max(...rows.map(([name = ""]) => name.length))) + 2;
  ui.conversation.print(
    rows.flatMap(([name = "", text = ""]) => wrap(text, ui.screen.width, `  ${cyan(name.padEnd(size - 1))} `)),
  );
}

function showUsage({ ui }: CommandContext): undefined {
  const { team } = ui;
  if (!team) throw new Failure("usage", "Nothing has been used yet.");
  const { usedTokens, windowTokens } = team.context;
  table(ui, [
    ["Session", describeUsage(team.usage)],
    ["Last turn", describeUsage(team.turnUsage)],
    ["Context", `${formatTokens(usedTokens)} of ${formatTokens(windowTokens)} tokens`],
    ...(team.members.length > 1 ? team.members.map(({ name, usage }) => [name, describeUsage(usage)]) : []),
  ]);
}

export const COMMANDS: Command[] = [
  {
    name: "help",
    summary: "list commands and keys",
    run({ ui }) {
      table(
        ui,
        COMMANDS.map(({ name, summary }) => [`/${name}`, summary]),
      );
      table(ui, KEYS);
    },
  },
  { name: "agents", summary: "open the command centre", run: ({ ui }) => showCentre(ui) },
  { name: "approvals", summary: "choose when agents must ask", run: ({ ui }) => changeApprovalMode(ui) },
  {
    name: "background",
    summary: "stop waiting for the running command, and leave it as a job",
    run: ({ ui }) => sendToBackground(ui),
  },
  { name: "checks", summary: "show the checks, or turn them off or on", run: changeChecks },
  { name: "comment", summary: "say something to the others here; alone, forward a comment", run: comment },
  {
    name: "compact",
    summary: "summarise the conversation, with an optional focus",
    run: ({ ui }, divisiFocus) =>
      ui.client.command("session/compact", { sessionId: ui.requireSession("compact"), divisiFocus }),
  },
  { name: "control", summary: "ask for, give or take back control of a shared session", run: control },
  { name: "detach", summary: "leave, and let the session go on in the background", run: detach },
  {
    name: "diff",
    summary: "show what has changed since the session began",
    run: ({ ui }) => showAgent(ui, LEAD, "diff"),
  },
  { name: "effort", summary: "set the reasoning effort", run: changeEffort },
  { name: "export", summary: "write the session to a .md or .html file", run: exportSession },
  { name: "fork", summary: "go on in a copy of this session", run: fork },
  { name: "goal", summary: "keep working until a condition is verified", run: changeGoal },
  { name: "hooks", summary: "list the hooks", run: ({ ui }) => showHooks(ui) },
  {
    name: "init",
    summary: "have an AGENTS.md written for this project",
    run: ({ turns }) => turns.send(INIT_PROMPT, true),
  },
  { name: "jobs", summary: "read or stop a background command", run: ({ ui }) => showJobs(ui) },
  { name: "memory", summary: "show the notes kept on this project; or edit", run: memory },
  { name: "model", summary: "change the model", run: changeModel },
  { name: "new", summary: "start a new session", run: startAnew },
  { name: "peers", summary: "list other sessions, and accept their messages", run: ({ ui }) => showPeers(ui) },
  {
    name: "plan",
    summary: "plan mode on or off; with a prompt, plan that",
    run: ({ ui, turns }, prompt) =>
      turns
        .setPlanMode(prompt !== "" || !ui.team?.planMode)
        .then(() => (prompt ? turns.send(prompt, true) : undefined)),
  },
  {
    name: "prompts",
    summary: "start from an MCP server's prompt",
    run: ({ ui, composer }) => insertPrompt(ui, composer),
  },
  { name: "quit", summary: "leave; the session can be resumed", run: ({ leave }) => leave() },
  {
    name: "resume",
    summary: "go back to an earlier session",
    async run({ ui, composer }, argument) {
      requireIdle(ui);
      const sessionId = argument || (await pickSession(ui));
      if (sessionId) await resume(ui, composer, sessionId);
    },
  },
  { name: "review", summary: "review your changes, or a branch", run: review },
  { name: "reviewer", summary: "have a reviewer read every diff, or off", run: changeReviewer },
  {
    name: "rewind",
    summary: "take the conversation or the files back",
    run: ({ ui, composer }) => rewind(ui, composer),
  },
  { name: "share", summary: "move to the background, and print links to a web page", run: share },
  {
    name: "skills",
    summary: "choose one of your skills and commands",
    run: (context) => chooseSkill(context, COMMANDS),
  },
  { name: "usage", summary: "show tokens and cost", run: showUsage },
  { name: "workflow", summary: "run one; or status, pause, resume, retry ITEM", run: workflow },
];

/** Undefined if `text` is a prompt. One that starts with a path, such as /etc/hosts, is. */
export function runCommand(context: CommandContext, text: string, isQueued: boolean): Promise<unknown> | undefined {
  const { name, argument = "" } = invocationIn(text) ?? {};
  if (name === undefined) return undefined;
  const command = COMMANDS.find((each) => each.name === (name === "exit" ? "quit" : name));
  if (!command) return requireSkill(context.ui, name, COMMANDS).then(() => context.turns.send(text, isQueued));
  return Promise.resolve(command.run(context, argument));
}
