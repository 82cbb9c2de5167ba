/** Says what a session would decide, by the very code that it decides with. Nothing runs, and nothing is recorded. */

import { resolve } from "node:path";
import { EXIT, Failure } from "../../base/errors.ts";
import { isObject, tryJson } from "../../base/json.ts";
import { oneLine } from "../../base/text.ts";
import type { State } from "../../log/state.ts";
import { judgeFile } from "../../policy/files.ts";
import { type CommandRuling, judgeCommand } from "../../policy/judge-command.ts";
import { judgeHost } from "../../policy/judge-host.ts";
import { judgeTool } from "../../policy/judge-tool.ts";
import { type Ruling, type Standing, standingOf } from "../../policy/ruling.ts";
import { privateMounts } from "../../sandbox/private-paths.ts";
import { interleave, type View } from "../../sandbox/view.ts";
import { expandHome, type LoadedSettings, loadSettings } from "../../settings/load.ts";
import { policyOf } from "../../settings/policy.ts";
import { isRevoked } from "../../settings/revocations.ts";
import { inform, print, printJson, warn } from "../io.ts";
import { sessionNamed, userFolders } from "../locate.ts";
import { repositoryAt } from "../repository-at.ts";
import { flagLayers } from "../session/access.ts";
import { chooseApprovalMode, type Flags, isConfinedBy } from "../session/configure.ts";
import { readStored } from "../session/stored.ts";

interface ExplainFlags extends Omit<Flags, "grant"> {
  outside?: boolean;
  host?: string;
  read?: string;
  write?: string;
  tool?: string;
  grant?: string;
  args?: string;
  readOnly?: boolean;
  session?: string;
  json?: boolean;
}

function argumentsIn(text = "{}"): Record<string, unknown> {
  const args = tryJson(text);
  if (isObject(args)) return args;
  throw new Failure("usage", `--args must be a JSON object, such as '{"to": "a@example.com"}'.`);
}

function explainTool(
  standing: Standing,
  flags: ExplainFlags,
  { settings }: LoadedSettings,
  state: State | undefined,
): Ruling {
  const [, server, name] =
    /^([^/]+)\/(.+)$/.exec(flags.tool ?? "") ?? /^mcp__(.+?)__(.+)$/.exec(flags.tool ?? "") ?? [];
  if (!server || !name) throw new Failure("usage", "--tool must be SERVER/TOOL, such as mail/send.");
  const entry = settings.mcpServers?.[server];
  if (!isObject(entry)) warn(`There is no MCP server "${server}" here.`);
  const grant = standing.policy.grants.find((each) => each.name === flags.grant);
  if (flags.grant !== undefined && !grant)
    throw new Failure("usage", `There is no grant named ${flags.grant}. See divisi grant list.`);
  if (!grant && isObject(entry) && entry.grantsOnly)
    return { decision: "deny", why: "the server is set to grantsOnly" };
  const calls = state?.grantCalls.find((each) => each.name === grant?.name)?.calls ?? 0;
  const use = { server, name, readOnly: flags.readOnly ?? false, args: argumentsIn(flags.args) };
  if (!flags.readOnly) inform("Taken for a tool that writes. Add --read-only if divisi mcp list marks it so.");
  return judgeTool(standing, use, grant && { grant, calls, now: Date.now() });
}

function explainHost(standing: Standing, given: string): Ruling {
  const url = URL.parse(given.includes("://") ? given : `https://${given}`);
  if (!url?.hostname) throw new Failure("usage", "--host must be a host, such as example.com or example.com:8443.");
  const blanket = standing.sandboxed ? undefined : "the sandbox is off";
  return judgeHost(standing, url.hostname, Number(url.port) || (url.protocol === "http:" ? 80 : 443), blanket);
}

function show(ruling: Ruling | CommandRuling, json: boolean | undefined): void {
  const { decision, why, offer } = ruling;
  const { steps = [], outside }: Partial<CommandRuling> = ruling;
  if (json) {
    printJson(
      {
        decision,
        why,
        outside,
        rule: ruling.by,
        parts: steps.map(({ text, decision, why }) => ({ text, decision, why })),
        allowWith: offer,
      },
      2,
    );
    return;
  }
  print(`${decision}${outside ? " (outside the sandbox)" : ""}: ${why}`);
  for (const step of steps.length > 1 ? steps : [])
    print(`  ${step.decision.padEnd(5)}  ${oneLine(step.text, 80)}\n         ${step.why}`);
  if (offer?.length) print(`To allow it, add to the settings: ${JSON.stringify({ rules: { allow: offer } })}`);
}

export async function explain(words: string[], flags: ExplainFlags): Promise<number> {
  const command = words.join(" ").trim() || undefined;
  const { host, read, write, tool } = flags;
  if ([command, host, read, write, tool].filter(Boolean).length !== 1)
    throw new Failure("usage", "Give one thing to explain: a command in quotes, --host, --read, --write or --tool.");
  const folders = userFolders();
  const { root, folder } = await repositoryAt(process.cwd());
  const loaded = await loadSettings(folders, root, flags.trustWorkspace ?? false);
  loaded.warnings.forEach(warn);
  const state =
    flags.session === undefined ? undefined : readStored(folders, sessionNamed(flags.session).id, warn).state;
  const policy = policyOf([...loaded.layers, ...flagLayers(flags)], (name) => isRevoked(folders, name));
  const standing = standingOf({
    policy,
    mode: chooseApprovalMode(flags, loaded.settings, policy, state?.approvalMode),
    answers: state?.answers ?? [],
    sandboxed: isConfinedBy(flags),
    home: folders.home,
  });
  const readable = (loaded.settings.sandbox?.readable ?? []).map((path) => resolve(root, expandHome(path, folders)));
  const closed = privateMounts({ env: process.env, folders, root, readable, own: [] });
  const view: View = { root, cwd: folder, mounts: interleave([{ at: root, from: root, writable: true }], closed) };
  if (command) show(judgeCommand(standing, { command, view, wantsOutside: flags.outside }), flags.json);
  else if (host) show(explainHost(standing, host), flags.json);
  else if (tool) show(explainTool(standing, flags, loaded, state), flags.json);
  else show(judgeFile(standing, view, read ?? write ?? "", read ? "read" : "write"), flags.json);
  return EXIT.done;
}
