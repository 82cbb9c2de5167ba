/** The code index as agents meet it. What it says reaches a request only as a logged result or briefing. */

import { existsSync } from "node:fs";
import { isAbsolute, join, relative } from "node:path";
import * as z from "zod/mini";
import type { Asking } from "../atlas/atlas.ts";
import type { AtlasService } from "../atlas/service.ts";
import { Failure, messageOf } from "../base/errors.ts";
import { letOthersRun } from "../base/wait.ts";
import { CHARS_PER_TOKEN } from "../log/messages.ts";
import { stepNamed } from "../log/run.ts";
import { type Child, LEAD, limitsOf } from "../log/state.ts";
import { locate } from "../sandbox/view.ts";
import { wholeNumber } from "../tools/files/file-tool.ts";
import { defineTool, described, type Tool } from "../tools/tool.ts";
import type { EffectContext, ToolContext } from "./effect.ts";
import { workspaceOf } from "./snapshots.ts";

export interface AtlasAccess {
  /** Loaded on first use. */
  service(): Promise<AtlasService>;
  privacy(): Promise<Asking["privacy"]>;
  packTokens: number;
  warnOnce(text: string): void;
}

const QUESTION_WAIT_MS = 15_000;
const PACK_WAIT_MS = 4_000;
const PACK_PENDING_FILES_MAX = 3000;
const PACK_SHARE_MAX = 0.08;
const HITS = 8;
const ANSWER_CHARS_MAX = { map: 8_000, outline: 16_000, symbol: 12_000, impact: 8_000, split: 24_000 };

/** A fresh snapshot, since the latest may be from before the user's edit or a background job's. */
async function askingOf({
  services,
  workspace,
  signal,
}: Pick<ToolContext, "services" | "workspace" | "signal">): Promise<[AtlasService, Asking]> {
  if (!services.atlas) throw new Failure("usage", "The user has turned the code index off. Use search and read_file.");
  const [service, { tree }] = await Promise.all([services.atlas.service(), workspace.snapshot()]);
  // After the snapshot, which may have found a new .gitignore.
  const privacy = await services.atlas.privacy();
  return [service, { tree, privacy, signal, waitMs: QUESTION_WAIT_MS }];
}

function withNotes(text: string, { view }: ToolContext, notes: (string | undefined)[]): string {
  const top = view.cwd === view.root ? undefined : `Paths are from the repository's top, ${view.root}.`;
  return [text, ...[...notes, top].flatMap((note) => (note ? `[${note}]` : []))].join("\n");
}

const findCode = defineTool({
  name: "find_code",
  kind: "read",
  description:
    "Find the definitions that a question or a whole bug report is about, best first. Start here when you do not know the file or the exact name.",
  input: () => z.object({ query: z.string().check(z.minLength(1)) }),
  async run({ query }, context: ToolContext) {
    const [service, asking] = await askingOf(context);
    const { text, gap, withoutVectors, vectorProblem } = await service.find(asking, query, HITS);
    if (vectorProblem) context.services.atlas?.warnOnce(`Ranking without vectors. ${vectorProblem}`);
    return {
      text: withNotes(text, context, [
        gap,
        withoutVectors &&
          "Ranked by words and references, not by meaning: if these miss, try words that the code would use.",
      ]),
    };
  },
});

const atlas = defineTool({
  name: "atlas",
  kind: "read",
  description:
    "Ask about the code's structure. map: the repository's main files, ranked for the task in targets. outline: a file's definitions. " +
    "symbol: the definition and uses of the names in targets. impact: the files and tests that depend on the targets. " +
    "split: every line that has the symbols or the pattern, or else the files given, in balanced groups for children. A child is handed the code that its task names, so name it exactly.",
  input: () =>
    z.object({
      ask: z.enum(["map", "outline", "symbol", "impact", "split"]),
      targets: z.optional(
        described(z.array(z.string()).check(z.maxLength(200)), "Paths, globs, or symbols such as Class.method"),
      ),
      pattern: z.optional(described(z.string(), "For split: a regular expression")),
      parts: z.optional(described(wholeNumber(1), "For split: how many groups")),
    }),
  async run({ ask, targets = [], pattern, parts }, context: ToolContext) {
    const { view, outputCharsMax } = context;
    const [service, asking] = await askingOf(context);
    const fromTop = (target: string): string =>
      isAbsolute(target) ||
      /^\.\.?(\/|$)/.test(target) ||
      (/[./]/.test(target) && existsSync(locate(view, target).hostPath))
        ? relative(view.root, isAbsolute(target) ? target : join(view.cwd, target)) || "."
        : target;
    const charsMax = Math.min(outputCharsMax, ANSWER_CHARS_MAX[ask]);
    const { text, gap } = await service.answer(asking, {
      ask,
      targets: ask === "map" ? targets : targets.map(fromTop),
      pattern,
      parts: parts && Math.min(parts, 256),
      charsMax,
    });
    return { text: withNotes(text, context, [gap]) };
  },
});

export const ATLAS_TOOLS: Tool<ToolContext>[] = [findCode, atlas];

/** For a person or a program. Paths are from the repository's top. */
export async function askAtlas(
  session: Pick<EffectContext, "state" | "services">,
  {
    ask,
    targets = [],
    ...more
  }: { ask: "find" | keyof typeof ANSWER_CHARS_MAX; targets?: string[]; pattern?: string; parts?: number },
): Promise<string> {
  const { state, services } = session;
  if (ask === "find" && !targets.join("").trim()) throw new Failure("usage", "Give the question as the one target.");
  const workspace = await workspaceOf(session, state.lead);
  const [service, asking] = await askingOf({ services, workspace, signal: new AbortController().signal });
  const { text, gap } = await (ask === "find"
    ? service.find(asking, targets.join(" "), HITS)
    : service.answer(asking, { ask, targets, ...more, charsMax: ANSWER_CHARS_MAX[ask] }));
  return gap ? `${text}\n[${gap}]` : text;
}

/** For a child's first message. It can work without one, so a fault in the index costs only this. */
export async function contextPack(
  { state, services, signal }: EffectContext,
  { task, messages, command, reviewer, duty }: Child,
  tree: string,
): Promise<string | undefined> {
  const { atlas, gate } = services;
  const { files, clusters } = (state.run && duty && stepNamed(state.run, duty.step)?.step.forEach) || {};
  // An item that was given its files would only be led to others.
  if (!atlas?.packTokens || messages.length > 0 || command || reviewer || files || clusters) return undefined;
  const charsMax = Math.min(atlas.packTokens, limitsOf(state).contextTokens * PACK_SHARE_MAX) * CHARS_PER_TOKEN;
  try {
    // Ranking holds this thread, so the processes that set up the worktree are started first.
    await letOthersRun();
    const [service, privacy] = await Promise.all([atlas.service(), atlas.privacy()]);
    const { text } = await service.answer(
      { tree, privacy, signal, waitMs: PACK_WAIT_MS, pendingMax: PACK_PENDING_FILES_MAX },
      { ask: "pack", targets: [task], charsMax },
    );
    return gate.mask(text) || undefined;
  } catch (error) {
    services.onProgress(LEAD, {
      type: "warning",
      text: `A child starts without its context pack: ${messageOf(error)}`,
    });
    return undefined;
  }
}
