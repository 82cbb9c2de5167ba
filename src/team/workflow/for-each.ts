/** What a `forEach` goes over. Paths are from the repository's top. */
import type { AtlasAccess } from "../../agent/atlas-tools.ts";
import { Failure } from "../../base/errors.ts";
import { tryJson } from "../../base/json.ts";
import { listOf, oneLine } from "../../base/text.ts";
import type { Step } from "../../log/job-schema.ts";
import type { Trees } from "../../workspace/workspace.ts";
import { renderCommand, renderList, renderText, type Scope } from "../template.ts";

const ITEMS_MAX = 2_000;
const INDEX_WAIT_MS = 30 * 60_000;
const LABEL_CHARS_MAX = 200;

type ForEach = NonNullable<Step["forEach"]>;

export interface Listed {
  label: string;
  value: unknown;
}

export interface Sources {
  tree: string;
  startTree?: string;
  trees: Trees;
  atlas?: Pick<AtlasAccess, "service" | "privacy">;
  signal: AbortSignal;
  /** Resolves with the command's stdout. */
  run(command: { text: string; env: Record<string, string> }): Promise<string>;
}

/** So that no command takes a file for an option. */
const asOperand = (path: string): string => (path.startsWith("-") ? `./${path}` : path);

const listed = (value: unknown): Listed => ({
  label: oneLine(typeof value === "string" ? value : JSON.stringify(value), LABEL_CHARS_MAX),
  value,
});

async function filesFitting(patterns: string[], { trees, tree }: Sources): Promise<string[]> {
  const fitting = (wanted: string[]): ((path: string) => boolean) => {
    const texts = wanted.map((pattern) => pattern.replace(/^!?(\.?\/)?/, "").replace(/\/$/, ""));
    const globs = texts.map((text) => new Bun.Glob(text));
    return (path) =>
      texts.some((text) => path === text || path.startsWith(`${text}/`)) || globs.some((glob) => glob.match(path));
  };
  const isWanted = fitting(patterns.filter((pattern) => !pattern.startsWith("!")));
  const isLeftOut = fitting(patterns.filter((pattern) => pattern.startsWith("!")));
  return (await trees.list(tree)).filter((path) => isWanted(path) && !isLeftOut(path)).map(asOperand);
}

/** A JSON array, or else one item to a line, or to a NUL as with `find -print0`. */
function itemsIn(output: string): unknown[] {
  const parsed = tryJson(output);
  if (Array.isArray(parsed)) return parsed;
  // The shell shows a NUL as \0.
  const parts = output.trimEnd().endsWith("\\0") ? output.trimEnd().split("\\0") : output.split(/\r?\n/);
  return [...new Set(parts.filter((part) => part.trim()))].map(asOperand);
}

async function clustersOf(
  { targets = [], pattern = "", within = "", parts = "" }: NonNullable<ForEach["clusters"]>,
  scope: Scope,
  { atlas, tree, startTree, signal }: Sources,
): Promise<Listed[]> {
  if (!atlas) throw new Failure("failed", "Clusters need the code index, which is off. Use files or a command.");
  const count = renderText(parts, scope).trim();
  if (!/^([1-9]\d{0,3})?$/.test(count)) throw new Failure("failed", `parts is "${count}". Give a whole number.`);
  const [service, privacy] = await Promise.all([atlas.service(), atlas.privacy()]);
  const question = {
    targets: renderList(targets, scope).map(String),
    pattern: renderText(pattern, scope) || undefined,
    within: renderText(within, scope).trim() || undefined,
    parts: Number(count) || undefined,
  };
  const splitIn = (tree: string): ReturnType<typeof service.split> =>
    service.split({ tree, privacy, signal, waitMs: INDEX_WAIT_MS }, question);
  const found = await splitIn(tree).catch(async (error) => {
    if (!(error instanceof Failure) || error.kind !== "usage" || !startTree) throw error;
    // A name that was there at the start is not misspelt: an earlier step has done away with it.
    await splitIn(startTree);
    return undefined;
  });
  if (!found) return [];
  const { split, gap } = found;
  if (gap) throw new Failure("failed", `Some files would be missed. ${gap} Run divisi index, and then resume.`);
  return split.clusters.map(({ files: touched }) => {
    const files = touched.map(({ path }) => asOperand(path));
    const places = touched.map(({ path, lines }) => (lines.length > 0 ? `${path}:${lines.join(",")}` : path));
    return { label: oneLine(listOf(files, 2), LABEL_CHARS_MAX), value: { files, places } };
  });
}

async function valuesOf({ files, command, list = [] }: ForEach, scope: Scope, sources: Sources): Promise<unknown[]> {
  if (files) return filesFitting(renderList(files, scope).map(String), sources);
  if (command === undefined) return renderList(list, scope);
  const { command: text, env } = renderCommand(command, scope);
  return itemsIn(await sources.run({ text, env }));
}

export async function listItems(forEach: ForEach, scope: Scope, sources: Sources): Promise<Listed[]> {
  const items = forEach.clusters
    ? await clustersOf(forEach.clusters, scope, sources)
    : (await valuesOf(forEach, scope, sources)).map(listed);
  if (items.length <= ITEMS_MAX) return items;
  throw new Failure("failed", `Its forEach found ${items.length} items, and ${ITEMS_MAX} is the most. Use clusters.`);
}
