/** Fits a role's prompt and tools to its model. */
import { type ToolSpec, withArguments } from "../log/messages.ts";
import type { Traits } from "../models/model.ts";
import { CHILD_PROMPT, LEAD_PROMPT, LEAN_CHILD_PROMPT, LEAN_LEAD_PROMPT, SOLO_PROMPT } from "./prompts.ts";

export interface Profile {
  system: string;
  tools: ToolSpec[];
}

/** It names what goes, so that whatever a program or an MCP server lends stays. */
const NOT_LEAN =
  /^((subagent|peer)_\w+|apply_patch|ask_user|atlas|find_code|jobs|memory|plan|report|web_fetch|workflow_run)$/;

const FOR_CHILDREN = /^subagent_(wait|send|merge)$/;

/** A small model fills in every argument that it is shown. */
export const LEAN_ARGUMENTS = {
  bash: ["command", "timeout_seconds"],
  read_file: ["path", "offset"],
  edit_file: ["path", "old_text", "new_text"],
  search: ["pattern", "glob"],
};

function leanProfile(role: "lead" | "child", available: readonly ToolSpec[], hasChildren: boolean): Profile {
  return {
    system: role === "lead" ? LEAN_LEAD_PROMPT : LEAN_CHILD_PROMPT,
    tools: available
      .filter(({ name }) => !NOT_LEAN.test(name) || (hasChildren && FOR_CHILDREN.test(name)))
      .map((tool) => withArguments(tool, LEAN_ARGUMENTS)),
  };
}

/** `available` are all the tools that the role could have. `hasChildren`: an earlier model left some to see through. */
export function profileFor(
  role: "lead" | "child",
  available: readonly ToolSpec[],
  { lean, patches }: Traits = {},
  hasChildren = false,
): Profile {
  if (lean) return leanProfile(role, available, hasChildren);
  const has = (tool: string): boolean => available.some(({ name }) => name === tool);
  const system = role === "child" ? CHILD_PROMPT : has("subagent_spawn") ? LEAD_PROMPT : SOLO_PROMPT;
  const usesPatches = patches && has("apply_patch");
  return {
    system: usesPatches ? system.replace("edit_file", "apply_patch") : system,
    tools: available.filter(({ name }) => name !== (usesPatches ? "edit_file" : "apply_patch")),
  };
}
