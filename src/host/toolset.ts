/** The tools that Divisi itself gives the lead and its children. */

import { askTool } from "../agent/ask.ts";
import { ATLAS_TOOLS } from "../agent/atlas-tools.ts";
import type { Services, ToolContext } from "../agent/effect.ts";
import { EXTENSION_TOOLS } from "../agent/extensions.ts";
import { planTool } from "../agent/plan.ts";
import { WEB_TOOLS } from "../agent/web-tools.ts";
import { CHILD_TEAM_TOOLS, LEAD_TEAM_TOOLS } from "../team/tools.ts";
import { SHELL_TOOLS } from "../tools/bash.ts";
import { FILE_TOOLS } from "../tools/files/index.ts";
import type { Tool } from "../tools/tool.ts";

const RUNNING_COMMANDS = ["bash", "workflow_run"];

export function toolsOf({
  atlas,
  noShell,
  solo,
}: {
  atlas: boolean;
  noShell?: boolean;
  solo?: boolean;
}): Services["tools"] {
  const common: Tool<ToolContext>[] = [
    ...SHELL_TOOLS,
    ...FILE_TOOLS,
    ...WEB_TOOLS,
    ...(atlas ? ATLAS_TOOLS : []),
    planTool,
    askTool,
  ];
  const usable = (tools: readonly Tool<ToolContext>[]): Tool<ToolContext>[] =>
    [...common, ...tools].filter(({ spec }) => !(noShell && RUNNING_COMMANDS.includes(spec.name)));
  return { lead: usable(solo ? [] : LEAD_TEAM_TOOLS), child: usable(CHILD_TEAM_TOOLS) };
}

export function isReservedToolName(name: string): boolean {
  const { lead, child } = toolsOf({ atlas: true });
  return (
    /^(mcp|peer|subagent)_/.test(name) ||
    [...lead, ...child, ...EXTENSION_TOOLS.lead].some(({ spec }) => spec.name === name)
  );
}
