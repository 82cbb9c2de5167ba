import * as fs from "node:fs";
import { isAbsolute, join } from "node:path";
import { Failure, unlessMissing } from "../base/errors.ts";
import { fitsWildcard } from "../base/glob.ts";
import { type Folders, isWithin } from "../base/paths.ts";
import { adminFiles, answersFileOf, PROJECT_FILE, readBytes, SERVERS_FILE, userFileOf } from "./files.ts";
import { guardVariablesOf } from "./key-variables.ts";
import { byName, type Layer, layersFor } from "./policy.ts";
import type { Settings } from "./schema.ts";
import { answerFor, type Trust } from "./trust.ts";

export interface LoadedSettings {
  /** Rules and grants are not merged here: `policyOf` reads them from `layers`. */
  settings: Settings;
  /** Most authoritative first. */
  layers: Layer[];
  /** Where each MCP server is defined. */
  serverFiles: Record<string, string>;
  files: string[];
  warnings: string[];
  trust: Trust;
}

const USER_ONLY_KEYS = ["audit", "webhook", "disableAllHooks", "trustedFolders"] as const;

type Parsers = typeof import("./parse.ts");

async function read<Content>(
  file: string,
  choose: (parsers: Parsers) => (file: string, bytes: Buffer) => Content,
): Promise<Content | undefined> {
  const bytes = readBytes(file);
  return bytes && choose(await import("./parse.ts"))(file, bytes);
}

const readSettings = (file: string): Promise<Settings | undefined> => read(file, ({ parseSettings }) => parseSettings);

const layer = (file: string, origin: Layer["origin"], settings: Layer["settings"] | undefined): Layer[] =>
  settings ? [{ file, origin, settings }] : [];

export function expandHome(path: string, { home }: Pick<Folders, "home">): string {
  return path.replace(/^~(?=\/|$)/, () => home);
}

export function isSameProvider(model: string | undefined, other: string | undefined): boolean {
  return model?.trim().split("/")[0] === other?.trim().split("/")[0];
}

function overlay(user: Settings, project: Settings): Settings {
  const changesProvider = user.model && project.model && !isSameProvider(user.model, project.model);
  return {
    ...user,
    // The user's address and context size describe the user's provider.
    ...(changesProvider && { baseUrl: undefined, contextWindow: undefined }),
    ...project,
    // An entry is replaced whole, so that the project's address never gets the key in the user's.
    providers: project.providers ? { ...user.providers, ...project.providers } : user.providers,
    approvalMode: user.approvalMode ?? project.approvalMode,
    disableAllHooks: user.disableAllHooks,
    webhook: user.webhook,
    peers: user.peers ?? project.peers,
    timeouts: { ...user.timeouts, ...project.timeouts },
    worktrees: { ...user.worktrees, ...project.worktrees },
    sandbox: { ...user.sandbox, ...project.sandbox },
    local: { ...user.local, ...project.local },
    atlas: { ...user.atlas, ...project.atlas },
  };
}

function trustIn(folders: Folders, root: string, user: Settings | undefined): Trust {
  const isListed = (user?.trustedFolders ?? [])
    .map((path) => expandHome(path, folders))
    .some((path) => isAbsolute(path) && isWithin(unlessMissing(() => fs.realpathSync(path)) ?? path, root));
  return isListed ? "trusted" : answerFor(folders, root);
}

async function readAdminLayers(): Promise<Layer[]> {
  const layers: Layer[] = [];
  const extra = process.env.DIVISI_ADMIN_SETTINGS;
  if (extra && !fs.existsSync(extra))
    throw new Failure("configuration", `DIVISI_ADMIN_SETTINGS names ${extra}, which does not exist. Correct it.`);
  for (const file of adminFiles())
    layers.push(...layer(file, "admin", await read(file, ({ parseAdminSettings }) => parseAdminSettings)));
  return layers;
}

/** Other programs share this file, so a fault in it costs its servers and no more. */
async function readServersFile(file: string, warnings: string[]): Promise<Layer[]> {
  try {
    return layer(file, "project", await read(file, ({ parseServersFile }) => parseServersFile));
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    warnings.push(`Its MCP servers are left out: ${error.message}`);
    return [];
  }
}

/** Every file that `loadSettings` may read. */
export function settingsFiles(folders: Folders, root: string): string[] {
  return [...adminFiles(), userFileOf(folders), answersFileOf(folders, root), join(root, PROJECT_FILE)];
}

/** A project's settings can run commands and redirect the model's key, so they apply only in a trusted folder. */
export async function loadSettings(
  folders: Folders,
  root: string | undefined,
  isTrusted: boolean,
  clientServers?: Record<string, object>,
): Promise<LoadedSettings> {
  const userFile = userFileOf(folders);
  const user = await readSettings(userFile);
  const trust = !root || isTrusted ? "trusted" : trustIn(folders, root, user);
  const layers = [
    ...(await readAdminLayers()),
    ...layer("the client's request", "flag", clientServers && { mcpServers: clientServers }),
    ...layer(userFile, "user", user),
  ];
  const audit = layers.find(({ settings }) => settings.audit)?.settings.audit;
  const warnings: string[] = [];
  let settings = user ?? {};
  if (root) {
    const [projectFile, serversFile] = [join(root, PROJECT_FILE), join(root, SERVERS_FILE)];
    if (trust === "trusted") {
      const project = await readSettings(projectFile);
      for (const key of USER_ONLY_KEYS)
        if (project?.[key] !== undefined)
          warnings.push(`"${key}" in ${projectFile} is ignored. It belongs in ${userFile}.`);
      if (project) settings = overlay(settings, project);
      layers.push(...layer(projectFile, "project", project), ...(await readServersFile(serversFile, warnings)));
    } else {
      for (const file of [projectFile, serversFile].filter((path) => fs.existsSync(path)))
        warnings.push(
          `${file} is ignored, because this folder is not trusted. Pass --trust-workspace, or add the folder to "trustedFolders" in ${userFile}.`,
        );
    }
    const answersFile = answersFileOf(folders, root);
    const answers = await readSettings(answersFile);
    layers.push(...layer(answersFile, "answer", answers && { rules: answers.rules }));
  }
  for (const each of [user, settings]) guardVariablesOf(each?.providers);
  const servers = byName(layersFor(layers, "mcpServers"), ({ mcpServers }) => mcpServers);
  for (const { name, file } of byName(layers, ({ mcpServers }) => mcpServers))
    if (!servers.some((server) => server.name === name))
      warnings.push(`The MCP server "${name}" in ${file} is ignored: your administrator allows only their own.`);
  for (const { file, settings: own } of layers)
    for (const { tool = "*" } of [...(own.rules?.deny ?? []), ...(own.rules?.ask ?? [])]) {
      const [server = ""] = tool.split("/");
      const isSlip =
        servers.length > 0 &&
        file !== layers.find(({ origin }) => origin === "admin")?.file &&
        !servers.some(({ name }) => fitsWildcard(server, name));
      if (isSlip)
        warnings.push(`The rule for ${tool} in ${file} stops nothing here: no MCP server is named ${server}.`);
    }
  return {
    settings: {
      ...settings,
      sandbox: layers.some((each) => each.settings.enforce?.sandbox) ? undefined : settings.sandbox,
      audit,
      mcpServers: Object.fromEntries(servers.map(({ name, value }) => [name, value])),
    },
    layers,
    serverFiles: Object.fromEntries(servers.map(({ name, file }) => [name, file])),
    files: layers.map(({ file }) => file),
    warnings,
    trust,
  };
}
