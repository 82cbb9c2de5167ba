/** MCP tools as a model meets them. Past a size budget their definitions load on demand. */

import * as z from "zod/mini";
import { Failure } from "../base/errors.ts";
import { isObject } from "../base/json.ts";
import { clipMiddle, head, listOf, oneLine, plural } from "../base/text.ts";
import type { ToolSpec } from "../log/messages.ts";
import type { Agent } from "../log/state.ts";
import type { McpTool } from "../mcp/types.ts";
import type { Catalogue, User } from "../policy/mcp-access.ts";
import type { Shown } from "../policy/results.ts";
import { defineTool, described, parseJson, type ToolResult } from "../tools/tool.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { EffectContext, ToolContext } from "./effect.ts";

const MCP_PREFIX = "mcp__";

const OFFERED_CHARS_MAX = 16_000;
const OFFERED_TOOLS_MAX = 40;
const LOADED_CHARS_MAX = 32_000;
const LOADED_TOOLS_MAX = 60;
const INDEX_CHARS_MAX = 2_200;
const ADVICE_CHARS_MAX = 1_000;
const FOUND_MAX = 5;
/** Only for a server whose tools are not in the cache. */
const FIRST_WAIT_MS = 5_000;
const FIND_WAIT_MS = 30_000;

const userOf = ({ agent, workspace, signal, cause }: ToolContext): User => ({
  agent: agent.name,
  workspace,
  signal,
  call: cause,
});

function specOf({ alias, description, parameters, readOnly }: McpTool): ToolSpec {
  return { name: alias, description, parameters, kind: readOnly ? "read" : "write" };
}

function resultOf({ text, outcome }: Shown, { outputCharsMax }: ToolContext): ToolResult {
  return { text: clipMiddle(text, outputCharsMax), failed: outcome !== "ok" };
}

function requireMcp({ services }: EffectContext): NonNullable<EffectContext["services"]["mcp"]> {
  if (services.mcp) return services.mcp;
  throw new Failure("failed", "Nothing ran: no MCP server is set up. Use the tools that you were given.");
}

function ranked(tools: readonly McpTool[], query: string): McpTool[] {
  const words = query
    .toLowerCase()
    .split(/[^\p{L}\d]+/u)
    .filter((word) => word.length > 2)
    .map((word) => word.replace(/(?<=...)s$/, ""));
  const named = query.split(/[\s,]+/);
  const exact = tools.filter(
    ({ alias, name }) => named.includes(alias) || (named.includes(name) && /[_.-]|[a-z][A-Z]/.test(name)),
  );
  if (exact.length > 0) return exact.slice(0, 2 * FOUND_MAX);
  const texts = tools.map(
    ({ server, name, description }) => [`${server} ${name}`.toLowerCase(), description.toLowerCase()] as const,
  );
  const rarity = words.map((word) =>
    Math.log(1 + tools.length / (1 + texts.filter((each) => each.join().includes(word)).length)),
  );
  const scoreOf = ([title, body]: readonly [string, string]): number =>
    words.reduce(
      (sum, word, index) => sum + (rarity[index] ?? 0) * (title.includes(word) ? 3 : body.includes(word) ? 1 : 0),
      0,
    );
  return tools
    .map((tool, index) => ({ tool, score: scoreOf(texts[index] ?? ["", ""]) }))
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score)
    .filter(({ score }, index, all) => index < FOUND_MAX && score >= (all[0]?.score ?? 0) / 3)
    .map(({ tool }) => tool);
}

function indexOf({ tools, late }: Catalogue): string {
  const servers = [...Map.groupBy(tools, ({ server }) => server)];
  const share = INDEX_CHARS_MAX / Math.max(1, servers.length);
  // Short names come first: they tend to be the basic tools, and more of them fit.
  const lines = servers.map(
    ([server, own]) =>
      `${server} (${plural(own.length, "tool")}): ${oneLine(
        own
          .map(({ name }) => name)
          .sort((a, b) => a.length - b.length)
          .join(", "),
        share,
      )}`,
  );
  return head(
    [...lines, ...[...new Set(late)].map((server) => `${server}: not running yet`)].join("\n"),
    INDEX_CHARS_MAX + 500,
  );
}

/** The oldest go when there is no more room. They can still be called, and loaded again. */
function withLoaded(offered: readonly ToolSpec[], found: readonly McpTool[]): ToolSpec[] {
  const fresh = found.filter(({ alias }) => !offered.some(({ name }) => name === alias)).map(specOf);
  const loaded = [...offered.filter(({ name }) => name.startsWith(MCP_PREFIX)), ...fresh];
  while (
    loaded.length > fresh.length &&
    (loaded.length > LOADED_TOOLS_MAX || JSON.stringify(loaded).length > LOADED_CHARS_MAX)
  )
    loaded.shift();
  return [...offered.filter(({ name }) => !name.startsWith(MCP_PREFIX)), ...loaded];
}

const find = defineTool({
  name: "mcp_find",
  kind: "control",
  description:
    "Load MCP tools, by name or by what they do. You can call them from your next reply. Servers and their tools:",
  input: () =>
    z.object({
      query: described(z.string().check(z.minLength(1), z.maxLength(1000)), "Tool names, or a few keywords"),
    }),
  async run({ query }, context: ToolContext) {
    const catalogue = await requireMcp(context).catalogue(userOf(context), FIND_WAIT_MS);
    const found = ranked(catalogue.tools, query);
    const down =
      catalogue.late.length > 0
        ? `\nNot running: ${listOf(catalogue.late)}. The user can see why with divisi mcp list.`
        : "";
    if (found.length === 0)
      return { text: `No tool fits that.${down}\nThere are:\n${indexOf({ ...catalogue, late: [] }) || "none"}` };
    const lines = found.map(({ alias, description }) => `- ${alias}: ${oneLine(description, 160)}`);
    return {
      text: `These are now among your tools:\n${lines.join("\n")}${down}`,
      tools: withLoaded(context.agent.offered?.tools ?? [], found),
    };
  },
});

const resources = defineTool({
  name: "mcp_resource",
  kind: "read",
  description: "Read a resource of an MCP server, or with no uri list its resources. Servers:",
  input: () => z.object({ server: z.string(), uri: z.optional(z.string()) }),
  run: async ({ server, uri }, context: ToolContext) =>
    resultOf(await requireMcp(context).resource(userOf(context), server, uri || undefined), context),
});

/** Undefined if `name` has nothing to do with MCP. */
export function runMcpTool(name: string, input: string, context: ToolContext): Promise<ToolResult> | undefined {
  const own = [find, resources].find(({ spec }) => spec.name === name);
  if (own || !name.startsWith(MCP_PREFIX)) return own?.run(input, context);
  const args = parseJson(input, name, true);
  if (!isObject(args)) throw new Failure("usage", `Nothing ran: the arguments of ${name} must be one JSON object.`);
  return requireMcp(context)
    .call(userOf(context), name, { ...args })
    .then((shown) => resultOf(shown, context));
}

function specsFor(catalogue: Catalogue, offered: readonly ToolSpec[]): ToolSpec[] {
  const { tools, late, withResources } = catalogue;
  const all = tools.map(specOf);
  const fits = all.length <= OFFERED_TOOLS_MAX && JSON.stringify(all).length <= OFFERED_CHARS_MAX;
  const about = (spec: ToolSpec, more: string): ToolSpec => ({ ...spec, description: spec.description + more });
  return [
    ...(withResources.length > 0 ? [about(resources.spec, ` ${listOf([...new Set(withResources)])}`)] : []),
    ...(fits && late.length === 0
      ? []
      : [about(find.spec, `\n${indexOf(fits ? { ...catalogue, tools: [] } : catalogue)}`)]),
    ...(fits ? all : offered.flatMap(({ name }) => all.filter((spec) => spec.name === name))),
  ];
}

/** An agent's MCP tools if they differ from those that it has, and what their servers advise. */
export async function offerMcp(
  { services, signal }: EffectContext,
  agent: Readonly<Agent>,
  workspace: Workspace,
): Promise<{ tools?: ToolSpec[]; pins: Record<string, string> }> {
  const offered = agent.offered?.tools ?? [];
  const catalogue = await services.mcp
    ?.catalogue({ agent: agent.name, workspace, signal }, FIRST_WAIT_MS)
    .catch((error) => {
      // Broken settings are reported by the first call that they stop.
      if (!(error instanceof Failure)) throw error;
    });
  const tools = catalogue ? specsFor(catalogue, offered) : [];
  if (catalogue?.late.length && agent.messages.length === 0)
    services.onProgress(agent.name, {
      type: "warning",
      text: `Going on without the tools of ${listOf([...new Set(catalogue.late)])}, which failed to start or did not start in time. divisi mcp list says why.`,
    });
  const advisers = Object.entries(catalogue?.instructions ?? {}).slice(0, 10);
  const advice = advisers.map(
    ([server, text]) =>
      `<mcp-server name=${JSON.stringify(server)}>\n${head(text.trim(), ADVICE_CHARS_MAX / advisers.length)}\n</mcp-server>`,
  );
  return {
    tools: Bun.deepEquals(tools, offered) ? undefined : tools,
    pins: advice.length > 0 ? { mcp: `What MCP servers say of their own tools:\n${advice.join("\n")}` } : {},
  };
}
