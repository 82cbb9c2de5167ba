/** What an agent is told about where it works. Each text is pinned under a key: sent once, and kept through compaction. */
import * as fs from "node:fs";
import { dirname, join, relative } from "node:path";
import { isWithin } from "../base/paths.ts";
import { head } from "../base/text.ts";
import { checksOf, type State } from "../log/state.ts";
import { locate, type View } from "../sandbox/view.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { PLAN_MODE_OFF, PLAN_MODE_ON, READ_ONLY, READ_ONLY_OFF } from "./plan-mode.ts";

const INSTRUCTION_FILES = ["AGENTS.md", "CLAUDE.md"];
const INSTRUCTION_CHARS_MAX = 32_000;
const INSTRUCTION_BYTES_MAX = 4 * 1024 * 1024;

export type Pins = Record<string, string>;

type IsPrivate = (path: string) => boolean;

function readInstructions(view: View, path: string, isPrivate: IsPrivate): string | undefined {
  try {
    const location = locate(view, path);
    // A link in a cloned repository must not send some other file of the user's to the provider.
    const stat =
      isWithin(view.root, location.path) && ![path, location.path].some(isPrivate)
        ? fs.statSync(location.hostPath)
        : undefined;
    if (!stat?.isFile() || stat.size > INSTRUCTION_BYTES_MAX) return undefined;
    const text = new TextDecoder().decode(fs.readFileSync(location.hostPath)).trim();
    return text.length > INSTRUCTION_CHARS_MAX
      ? `${head(text, INSTRUCTION_CHARS_MAX)}\n[Cut short: read the file for the rest.]`
      : text;
  } catch {
    return undefined;
  }
}

/** The instruction files of each folder from the workspace's top down to `path`. */
export function instructionsFor(view: View, path: string, isPrivate: IsPrivate): Pins {
  const pins: [string, string][] = [];
  for (let folder = path; isWithin(view.root, folder); folder = dirname(folder)) {
    for (const name of INSTRUCTION_FILES) {
      const text = readInstructions(view, join(folder, name), isPrivate);
      if (!text) continue;
      const file = relative(view.root, join(folder, name));
      const scope = folder === view.root ? "this project" : `files under ${dirname(file)}/`;
      pins.unshift([
        `instructions ${dirname(file)}`,
        `Instructions for ${scope}, from ${file}:\n<instructions>\n${text}\n</instructions>`,
      ]);
      break;
    }
    if (folder === "/") break;
  }
  return Object.fromEntries(pins);
}

/** An agent that never heard of plan mode need not hear that it is off. */
export function modePin({ planMode, setup }: Readonly<State>, known: Readonly<Pins>): Pins {
  if (planMode) return { mode: setup?.readOnly ? READ_ONLY : PLAN_MODE_ON };
  return known.mode ? { mode: [READ_ONLY, READ_ONLY_OFF].includes(known.mode) ? READ_ONLY_OFF : PLAN_MODE_OFF } : {};
}

export function briefing(
  state: Readonly<State>,
  known: Readonly<Pins>,
  { view, notes }: Workspace,
  isPrivate: IsPrivate,
): Pins {
  const { setup } = state;
  const checks = checksOf(state)
    .map((command) => `\`${command}\``)
    .join(", ");
  const lines = [
    `Working directory: ${view.cwd}${view.cwd === view.root ? "" : ` (in the repository ${view.root})`}`,
    `System: ${process.platform === "darwin" ? "macOS" : "Linux"}`,
    ...(setup?.noShell ? ["No command can run in this session, so you cannot build or test."] : []),
    ...(setup?.sandbox && !setup.noShell
      ? [
          "Commands are sandboxed: they can write only in the repository, $TMPDIR and package caches, and cannot read credentials. They reach the network only over HTTP(S), to hosts that the user allows; Divisi asks when one is first used, or refuses if nobody is there to ask.",
        ]
      : []),
    checks
      ? `Checks that Divisi runs on any changes when their author finishes, and that they must pass: ${checks}`
      : "No checks are configured, so nothing is verified unless you do it.",
    ...notes,
  ];
  return {
    environment: `<environment>\n${lines.join("\n")}\n</environment>`,
    ...instructionsFor(view, view.cwd, isPrivate),
    ...modePin(state, known),
  };
}

/** Those of `pins` that the agent does not have yet, with their text; undefined if there are none. */
export function unread(pins: Pins, known: Readonly<Pins>): { pins: Pins; text: string } | undefined {
  const fresh = Object.entries(pins).filter(([key, text]) => known[key] !== text.toWellFormed());
  if (fresh.length === 0) return undefined;
  return { pins: Object.fromEntries(fresh), text: fresh.map(([, text]) => text).join("\n\n") };
}
