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
} from "../log/state.ts";
import { defineTool, described, type Tool } from "../tools/tool.ts";
import { orderToStop } from "./children.ts";
import { visiblePatch } from "./exhibits.ts";
import { isReserved, isTaken } from "./names.ts";
import { hire, hireWorker } from "./personas.ts";
import { describeResults } from "./reports.ts";
import { REVIEW_ROUNDS } from "./review.ts";
import { workflowTool } from "./workflow/tool.ts";

const SPAWNS_PER_TURN_MAX = 256;
const REPORT_CHARS_MAX = 4_000;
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
  if (!NAME.test(name) || isReserved(name)) {
    throw new Failure(
      "usage",
      `"${name}" cannot be a child's name. Use up to 48 letters, digits, - and _, such as "fix-parser", and not lead, user or divisi.`,
    );
  }
  if (isTaken(state, name)) {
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
  input: () =>
    z.object({
      name: described(z.string(), "Short and unique, such as fix-parser"),
      task: described(someText(), "The full brief: goal, files, constraints, how to verify"),
      grants: z.optional(
        described(z.array(z.string()).check(z.maxLength(32)), "Names of MCP grants, if you were told of any"),
      ),
      role: z.optional(
        described(z.string(), "worker (default), explorer (read-only), or reviewer (reads each diff before it merges)"),
      ),
      standing: z.optional(described(z.boolean(), "Keep it and its context for the whole session")),
      model: z.optional(described(z.string(), "PROVIDER/ID, only if the user names one")),
      effort: z.optional(z.enum(["low", "medium", "high"])),
    }),
  async run({ name, task, grants: wanted = [], role, standing, model, effort }, context: ToolContext) {
    const { state, record, cause, acted } = context;
    if (!acted) {
      checkName(state, name);
      const routing = { model: model?.trim() || undefined, effort };
      const hired = await (role ? hire(context, role, routing) : hireWorker(context, routing));
      const names = [...new Set([...(hired?.grants ?? []), ...wanted])];
      await giveGrants(context, name, names, { call: cause });
      const terms = { agent: name, task, persona: hired?.persona, grants: names.length > 0 ? names : undefined, cause };
      const base = await freshLeadTree(context);
      await record(
        hired?.reviews
          ? { ...terms, type: "reviewer.appointed", rounds: REVIEW_ROUNDS }
          : { ...terms, type: "child.spawned", base, standing: standing || hired?.standing || undefined },
      );
    }
    return {
      text: childNamed(state, name)?.reviewer
        ? `${name} stands by. From now on it reviews each child's diff before that merges, and your own edits when you finish; you hear only of findings. Do not wait for it. To have it look at something else, use subagent_send.`
        : `Spawned ${name}. Its result comes with subagent_wait.`,
    };
  },
});

const wait = defineTool({
  name: "subagent_wait",
  kind: "control",
  description:
    "Wait until children finish, and get their reports and changed files. Returns early if a message arrives.",
  input: () => z.object({ names: z.optional(described(z.array(z.string()), "Default: all")) }),
  async run({ names }, { state, until, outputCharsMax }: ToolContext) {
    const isStandingBy = (child: Child): boolean => !!child.reviewer && (!!child.reviewer.on || child.episode === 0);
    const isNews = (child: Child): boolean =>
      !child.duty && !isStandingBy(child) && (!child.result?.reported || hasUnmergedWork(child));
    const awaited = names?.length
      ? [...new Set(names)].map((name) => requireChild(state, name))
      : state.children.filter(isNews);
    if (awaited.length === 0) return { text: "No child is working, and none has a result that you have not seen." };
    await until(() => !awaited.some(isActive) || state.lead.inbox.some(({ from, wakes }) => from !== DIVISI || wakes));
    const early = awaited.some(isActive) ? "The wait ended early for the message that follows.\n\n" : "";
    const reported = awaited.filter(({ result }) => result).map(({ name }) => name);
    return { text: early + describeResults(state, awaited, 1.5 * outputCharsMax), reported };
  },
});

const diff = defineTool({
  name: "subagent_diff",
  kind: "read",
  description: "Read a child's unmerged changes.",
  input: () =>
    z.object({
      name: z.string(),
      path: z.optional(described(z.string(), "One file or folder, from the repository's top")),
    }),
  async run({ name, path }, context: ToolContext) {
    const { state, view, outputCharsMax } = context;
    const child = requireChild(state, name);
    const { base, tree = base } = child;
    const patch = hasUnmergedWork(child) ? await visiblePatch(context, view, { base, tree }, path) : "";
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
    "Merge children's work into your workspace, in order. Each lands only if the checks pass on the combined result. One that conflicts or fails is first sent back to repair that, unless it has used up its tries: then tell it how with subagent_send.",
  input: () => z.object({ names: z.array(z.string()).check(z.minLength(1)) }),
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
  input: () => z.object({ name: z.string(), message: someText() }),
  async run({ name, message }, { state, record, until, cause, acted }: ToolContext) {
    const child = requireChild(state, name);
    if (child.command) throw new Failure("usage", `${name} only runs a command, and reads no message.`);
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
  input: () => z.object({ name: z.string() }),
  async run({ name }, { state, record, until, cause }: ToolContext) {
    const child = requireChild(state, name);
    const order = orderToStop(child);
    if (order) await record({ ...order, cause });
    await until(() => !isActive(child));
    return { text: describeResults(state, [child]), reported: [name] };
  },
});

const report = defineTool({
  name: "report",
  kind: "control",
  description:
    "Tell the lead now about a finding that affects others, or that you are stuck. Not for your final result.",
  input: () => z.object({ message: someText() }),
  async run({ message }, { state, agent, record, cause, acted }: ToolContext) {
    const text = `Your child ${agent.name} reports, and is carrying on:\n${clipMiddle(message, REPORT_CHARS_MAX)}`;
    if (!acted) await record({ agent: LEAD, type: "message", from: agent.name, text, cause });
    const isUnheard = state.turn?.job || childNamed(state, agent.name)?.duty;
    return {
      text: isUnheard
        ? "Noted, but nobody will answer. Carry on, and say it again in your final reply."
        : "Sent. Carry on; any answer will come as a message.",
    };
  },
});

export const LEAD_TEAM_TOOLS: Tool<ToolContext>[] = [spawn, wait, diff, merge, send, stop, workflowTool];
export const CHILD_TEAM_TOOLS: Tool<ToolContext>[] = [report];
