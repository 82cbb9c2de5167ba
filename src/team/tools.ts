import { join } from "node:path";
import * as z from "zod/mini";
import type { ToolContext } from "../agent/effect.ts";
import { giveGrants } from "../agent/grants.ts";
import { freshLeadTree } from "../agent/snapshots.ts";
import { Failure } from "../base/errors.ts";
import { clipMiddle, head, listOf } from "../base/text.ts";
import {
  type Child,
  childNamed,
  DIVISI,
  hasUnmergedWork,
  isActive,
  isQueuedToMerge,
  LEAD,
  type State,
  USER,
} from "../log/state.ts";
import { privateIn } from "../policy/files.ts";
import { defineTool, described, type Tool } from "../tools/tool.ts";
import { describeResults } from "./reports.ts";

const SPAWNS_PER_TURN_MAX = 256;
const REPORT_CHARS_MAX = 4_000;
/** A name becomes part of a branch's, on file systems that may ignore case. */
const NAME = /^[a-z0-9][\w-]{0,47}$/i;

/** A refinement stays out of the schema, where llama.cpp would reject a pattern that is not anchored. */
const someText = (): z.ZodMiniString<string> =>
  z.string().check(z.refine((text) => /\S/.test(text), "must not be empty"));

export function requireChild(state: Readonly<State>, name: string): Child {
  const child = childNamed(state, name);
  if (child) return child;
  const known = state.children.map((each) => each.name);
  throw new Failure(
    "usage",
    `There is no child named ${name}. ${known.length > 0 ? `The children are: ${listOf(known, 100)}.` : "None has been spawned."}`,
  );
}

function checkName(state: Readonly<State>, name: string): void {
  if (!NAME.test(name) || [LEAD, USER, DIVISI].includes(name.toLowerCase())) {
    throw new Failure(
      "usage",
      `"${name}" cannot be a child's name. Use up to 48 letters, digits, - and _, such as "fix-parser", and not lead, user or divisi.`,
    );
  }
  if (state.children.some((child) => child.name.toLowerCase() === name.toLowerCase())) {
    throw new Failure(
      "usage",
      `A child named ${name} exists. Give it more work with subagent_send, or choose another name.`,
    );
  }
  if ((state.turn?.spawns ?? 0) >= SPAWNS_PER_TURN_MAX) {
    throw new Failure(
      "usage",
      `One turn may spawn ${SPAWNS_PER_TURN_MAX} children. Reuse finished ones with subagent_send.`,
    );
  }
}

const spawn = defineTool({
  name: "subagent_spawn",
  kind: "control",
  description: "Start a child agent in its own copy of your workspace. Returns at once.",
  input: z.object({
    name: described(z.string(), "Short and unique, such as fix-parser"),
    task: described(someText(), "The full brief: goal, files, constraints, how to verify"),
    grants: z.optional(
      described(z.array(z.string()).check(z.maxLength(32)), "Names of MCP grants, if you were told of any"),
    ),
  }),
  async run({ name, task, grants: wanted = [] }, context: ToolContext) {
    const { state, record, cause, acted } = context;
    if (!acted) {
      checkName(state, name);
      const grants = [...new Set(wanted)];
      await giveGrants(context, name, grants, cause);
      const base = await freshLeadTree(context);
      await record({
        agent: name,
        type: "child.spawned",
        task,
        base,
        grants: grants.length > 0 ? grants : undefined,
        cause,
      });
    }
    return { text: `Spawned ${name}. Its result comes with subagent_wait.` };
  },
});

const wait = defineTool({
  name: "subagent_wait",
  kind: "control",
  description:
    "Wait until children finish, and get their reports and changed files. Returns early if a message arrives.",
  input: z.object({ names: z.optional(described(z.array(z.string()), "Default: all")) }),
  async run({ names }, { state, until, outputCharsMax }: ToolContext) {
    const isNews = (child: Child): boolean => !child.result?.reported || hasUnmergedWork(child);
    const awaited = names?.length
      ? [...new Set(names)].map((name) => requireChild(state, name))
      : state.children.filter(isNews);
    if (awaited.length === 0) return { text: "No child is working, and none has a result that you have not seen." };
    await until(() => !awaited.some(isActive) || state.lead.inbox.some(({ from }) => from !== DIVISI));
    const early = awaited.some(isActive) ? "The wait ended early for the message that follows.\n\n" : "";
    const reported = awaited.filter(({ result }) => result).map(({ name }) => name);
    return { text: early + describeResults(state, awaited, 1.5 * outputCharsMax), reported };
  },
});

const diff = defineTool({
  name: "subagent_diff",
  kind: "read",
  description: "Read a child's unmerged changes.",
  input: z.object({
    name: z.string(),
    path: z.optional(described(z.string(), "One file or folder, from the repository's top")),
  }),
  async run({ name, path }, { state, services, view, outputCharsMax }: ToolContext) {
    const { base, tree: own = base } = requireChild(state, name);
    const { trees } = services.workspaces;
    const isPrivate = await privateIn(services.gate, view);
    const undone = (await trees.diff(own, base)).filter((change) => isPrivate(join(view.root, change.path)));
    const patch = await trees.patch(base, undone.length > 0 ? await trees.edit(own, undone) : own, path);
    const more = patch.length > outputCharsMax ? "\n[Cut short. Give a path to see one part at a time.]" : "";
    return {
      text: head(patch, outputCharsMax) + more || `${name} has no unmerged changes${path ? ` in ${path}` : ""}.`,
    };
  },
});

const merge = defineTool({
  name: "subagent_merge",
  kind: "control",
  description:
    "Merge children's work into your workspace, in order. Each lands only if it combines cleanly and the checks pass on the result.",
  input: z.object({ names: z.array(z.string()).check(z.minLength(1)) }),
  async run({ names }, { state, record, until, cause, acted, outputCharsMax }: ToolContext) {
    const children = [...new Set(names)].map((name) => requireChild(state, name));
    if (!acted) await record({ agent: LEAD, type: "merge.queued", names, cause });
    await until(() => !names.some((name) => isQueuedToMerge(state, name)));
    const refused = children.filter((child) => !child.merge?.landed && hasUnmergedWork(child));
    const lines = children.map((child) => {
      const verdict = child.merge?.landed ? "landed" : refused.includes(child) ? "REFUSED" : "nothing to merge";
      // A child that had not finished when the merge was asked for has a report that the lead has yet to see.
      const report = child.result?.reported === false ? `\n${child.result.text}` : "";
      return clipMiddle(
        `${child.name}: ${verdict}. ${child.merge?.text ?? ""}${report}`,
        (1.5 * outputCharsMax) / children.length,
      );
    });
    if (refused.length > 0) {
      lines.push(
        "Nothing of a refused child was applied, and its branch is kept. To repair it, use subagent_send with the reason: " +
          "it gets your latest files, with any conflicts marked. Then wait and merge again.",
      );
    }
    return { text: lines.join("\n\n"), failed: refused.length > 0, reported: children.map(({ name }) => name) };
  },
});

const send = defineTool({
  name: "subagent_send",
  kind: "control",
  description: "Send a child a message. A finished child goes back to work with its context and your latest files.",
  input: z.object({ name: z.string(), message: someText() }),
  async run({ name, message }, { state, record, until, cause, acted }: ToolContext) {
    const child = requireChild(state, name);
    if (!acted) {
      await until(() => !(isActive(child) && child.halt));
      await record({ agent: name, type: "message", from: LEAD, text: `Message from the lead:\n${message}`, cause });
    }
    return { text: `Sent to ${name}. Its result comes with subagent_wait.` };
  },
});

const stop = defineTool({
  name: "subagent_stop",
  kind: "control",
  description: "Stop a child. Its work so far is kept.",
  input: z.object({ name: z.string() }),
  async run({ name }, { state, record, until, cause }: ToolContext) {
    const child = requireChild(state, name);
    if (isActive(child) && !child.halt && child.status !== "ending") {
      await record({ agent: name, type: "agent.halted", reason: "stopped", text: "", cause });
    }
    await until(() => !isActive(child));
    return { text: describeResults(state, [child]), reported: [name] };
  },
});

const report = defineTool({
  name: "report",
  kind: "control",
  description:
    "Tell the lead now about a finding that affects others, or that you are stuck. Not for your final result.",
  input: z.object({ message: someText() }),
  async run({ message }, { agent, record, cause, acted }: ToolContext) {
    const text = `Your child ${agent.name} reports, and is carrying on:\n${clipMiddle(message, REPORT_CHARS_MAX)}`;
    if (!acted) await record({ agent: LEAD, type: "message", from: agent.name, text, cause });
    return { text: "Sent. Carry on; any answer will come as a message." };
  },
});

export const LEAD_TEAM_TOOLS: Tool<ToolContext>[] = [spawn, wait, diff, merge, send, stop];
export const CHILD_TEAM_TOOLS: Tool<ToolContext>[] = [report];
