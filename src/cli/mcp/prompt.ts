/** `divisi mcp prompt`. */
import { version } from "../../../package.json";
import { openTrail } from "../../audit/trail.ts";
import { EXIT, Failure } from "../../base/errors.ts";
import { listOf, oneLine } from "../../base/text.ts";
import { titleOf } from "../../mcp/target.ts";
import type { McpPrompt } from "../../mcp/types.ts";
import { promptEntry } from "../../policy/callers.ts";
import { loadSettings } from "../../settings/load.ts";
import { print, warn } from "../io.ts";
import { userFolders } from "../locate.ts";
import { loadSetup, type McpFlags, pairsOf, serverNamed, withServers } from "./setup.ts";

const LINE_CHARS_MAX = 300;

function usageOf(prompt: McpPrompt): string {
  const words = prompt.arguments.map(({ name, required }) => (required ? `${name}=...` : `[${name}=...]`));
  return oneLine([prompt.name, ...words].join(" "), LINE_CHARS_MAX);
}

function describe(prompt: McpPrompt): string {
  return usageOf(prompt) + (prompt.description ? `\n  ${oneLine(prompt.description, LINE_CHARS_MAX)}` : "");
}

function requireFit(server: string, prompts: McpPrompt[], name: string, args: Record<string, string>): void {
  const found = prompts.find((each) => each.name === name);
  if (!found) {
    const names = listOf(prompts.map((each) => oneLine(each.name, LINE_CHARS_MAX))) || "none";
    throw new Failure("usage", `${titleOf(server)} has no prompt "${name}". It has: ${names}.`);
  }
  const unknown = Object.keys(args).find((key) => !found.arguments.some((each) => each.name === key));
  const missing = found.arguments.find((each) => each.required && !Object.hasOwn(args, each.name));
  const problem = unknown ? `takes no "${unknown}"` : missing && `needs "${oneLine(missing.name, LINE_CHARS_MAX)}"`;
  if (problem) throw new Failure("usage", `That prompt ${problem}. Use: divisi mcp prompt ${server} ${usageOf(found)}`);
}

async function putOnRecord(server: string, signal: AbortSignal): Promise<void> {
  const folders = userFolders();
  const { settings } = await loadSettings(folders, undefined, false);
  const trail = openTrail({ folders, settings: settings.audit, env: process.env, version, warn });
  await trail.record({ session: "", ...promptEntry(server) }, { durable: true });
  const blockage = await trail.blockage(signal).finally(() => trail.close());
  if (blockage) throw new Failure("failed", blockage);
}

export async function prompt(
  server: string,
  name: string | undefined,
  words: string[],
  flags: McpFlags,
): Promise<number> {
  const args = pairsOf(words, "=", "Give each of the prompt's arguments as KEY=VALUE.");
  const setup = await loadSetup(flags);
  serverNamed(setup, server);
  const { signal } = new AbortController();
  const text = await withServers(setup, async (servers, caller) => {
    const prompts = await servers.prompts(server, caller, signal);
    if (name === undefined) return prompts.map(describe).join("\n") || `${titleOf(server)} has no prompts.`;
    requireFit(server, prompts, name, args);
    await putOnRecord(server, signal);
    return servers.prompt(server, name, args, caller, signal);
  });
  print(text);
  return EXIT.done;
}
