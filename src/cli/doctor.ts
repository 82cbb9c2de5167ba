import { accessSync, constants, mkdirSync } from "node:fs";
import { EXIT, Failure, messageOf } from "../base/errors.ts";
import { formatDuration, listOf, oneLine } from "../base/text.ts";
import { detectChecks } from "../checks/detect.ts";
import type { Model } from "../models/model.ts";
import { platformSandbox, requireSandbox, type Sandbox } from "../sandbox/sandbox.ts";
import { loadSettings } from "../settings/load.ts";
import type { Settings } from "../settings/schema.ts";
import { findRipgrep } from "../tools/ripgrep.ts";
import { Git } from "../workspace/git.ts";
import { findRepository, gitVersionProblem } from "../workspace/repository.ts";
import { print, warn } from "./io.ts";
import { userFolders } from "./locate.ts";
import { keylessEnvironment } from "./repository-at.ts";
import type { Flags } from "./session/configure.ts";
import { ModelSlot } from "./session/model-slot.ts";

const MODEL_TIMEOUT_SECONDS = 60;
const TRIAL_TIMEOUT_MS = 10_000;

async function checkGit(env: Record<string, string>): Promise<string> {
  const version = await new Git("/", env).text(["--version"]);
  const problem = gitVersionProblem(version);
  if (problem) throw new Failure("configuration", problem);
  return version;
}

async function checkSandbox(env: Record<string, string>, flags: Flags, settings: Settings): Promise<string> {
  if (flags.sandbox === false) return "off, because of --no-sandbox";
  const sandbox = platformSandbox(env, settings.sandbox?.engine);
  await requireSandbox(sandbox);
  await tryNetwork(sandbox);
  const overlays = await sandbox.canOverlay(userFolders().state);
  const found = `${sandbox.name}; dependency folders reach children ${overlays ? "as copy-on-write overlays" : "as copies"}`;
  return sandbox.caveat ? `${found}\n${sandbox.caveat}` : found;
}

/** The probe at each start leaves this out, to be quick. */
async function tryNetwork(sandbox: Sandbox): Promise<void> {
  const gateway = await sandbox.openNetwork?.();
  if (!gateway) return;
  const view = { root: "/", cwd: "/", mounts: [] };
  const prefix = sandbox.wrap({ view, lane: 0, outside: false, gateway, env: {} });
  const { success, stderr } = Bun.spawnSync([...prefix, "/bin/sh", "-c", ":"], { env: {}, timeout: TRIAL_TIMEOUT_MS });
  gateway.close();
  if (success) return;
  throw new Failure(
    "configuration",
    `Commands cannot join the sandbox's private network (${oneLine(String(stderr), 300)}). ` +
      'Allow nested user namespaces, or use the setting "sandbox": { "engine": "landlock" }.',
  );
}

async function checkFolders(): Promise<string> {
  const { data, state, cache } = userFolders();
  for (const folder of [data, state, cache]) {
    try {
      mkdirSync(folder, { recursive: true, mode: 0o700 });
      accessSync(folder, constants.W_OK);
    } catch (error) {
      throw new Failure(
        "configuration",
        `${folder} cannot be written (${messageOf(error)}). Fix its permissions, or set its XDG_*_HOME variable.`,
      );
    }
  }
  return `sessions are kept in ${data}`;
}

/** Sends one tiny request: only an answer shows that the key, the address and the id are all right. */
async function tryModel(model: Model): Promise<string> {
  const request = {
    model: model.name,
    system: "Answer in one word.",
    tools: [],
    messages: [{ role: "user" as const, text: "Say ok." }],
  };
  const began = Date.now();
  await model.call(request, {
    signal: AbortSignal.timeout(2 * MODEL_TIMEOUT_SECONDS * 1000),
    cacheKey: "doctor",
    onProgress: () => {},
  });
  return `${model.name} answered in ${formatDuration(Date.now() - began)}; context ${model.contextTokens} tokens`;
}

const describeChecks = (commands: readonly string[]): string =>
  commands.length > 0
    ? `not run here: ${commands.map((command) => oneLine(command, 200)).join("; ")}`
    : 'none were found, so work lands unchecked. Name one with --check or the "checks" setting.';

type Check = (name: string, run: () => Promise<string>) => Promise<void>;

/** Each is tried alone, or a fallback would answer for it. */
async function checkModels(check: Check, flags: Flags, settings: Settings): Promise<void> {
  const timeouts = { firstTokenSeconds: MODEL_TIMEOUT_SECONDS, progressSeconds: MODEL_TIMEOUT_SECONDS };
  const slot = new ModelSlot({ ...settings, timeouts, retries: 0 }, { warn, onUnpriced: () => {} });
  await check("model", async () => {
    await slot.open(undefined, { ...flags, fallback: false });
    return tryModel(slot.model);
  });
  for (const name of settings.fallback ?? []) await check("fallback", async () => tryModel(slot.other(name)));
  await slot.close();
}

export async function doctor(flags: Flags): Promise<number> {
  const env = keylessEnvironment();
  let problems = 0;
  const check: Check = async (name, run) => {
    const [mark, text] = await run().then(
      (found) => ["ok", found],
      (error) => ["FAIL", messageOf(error)],
    );
    if (mark !== "ok") problems++;
    print(`${mark?.padEnd(5)}${name.padEnd(11)}${text?.replaceAll("\n", `\n${" ".repeat(16)}`)}`);
  };
  let root: string | undefined;
  let settings: Settings = {};
  await check("git", () => checkGit(env));
  await check("repository", async () => {
    root = (await findRepository(process.cwd(), env)).root;
    return root;
  });
  await check("folders", checkFolders);
  await check("ripgrep", () => findRipgrep(userFolders().cache));
  await check("settings", async () => {
    const loaded = await loadSettings(userFolders(), root, flags.trustWorkspace ?? false);
    settings = loaded.settings;
    return [
      loaded.files.join(", ") || `none; they would go in ${userFolders().config}/settings.json`,
      ...loaded.warnings,
    ].join("\n");
  });
  if (root)
    await check("checks", async () => describeChecks(settings.checks ?? detectChecks(root ?? "", process.cwd(), env)));
  const servers = Object.keys(settings.mcpServers ?? {});
  if (servers.length > 0)
    print(
      `${"".padEnd(5)}${"mcp".padEnd(11)}not tried here: ${oneLine(listOf(servers), 200)}. divisi mcp list starts each.`,
    );
  await check("sandbox", () => checkSandbox(env, flags, settings));
  await checkModels(check, flags, settings);
  return problems > 0 ? EXIT.configuration : EXIT.done;
}
