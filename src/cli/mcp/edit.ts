/** `divisi mcp add` and `remove`. */
import { join } from "node:path";
import { EXIT, Failure } from "../../base/errors.ts";
import { listOf } from "../../base/text.ts";
import { titleOf } from "../../mcp/target.ts";
import { editFile } from "../../settings/edit.ts";
import { PROJECT_FILE, readBytes, userFileOf } from "../../settings/files.ts";
import { parseSettings } from "../../settings/parse.ts";
import { parseServer } from "../../settings/servers.ts";
import { variablesIn } from "../../settings/variables.ts";
import { print, warn } from "../io.ts";
import { userFolders } from "../locate.ts";
import { projectRoot } from "../repository-at.ts";
import { loadSetup, pairsOf } from "./setup.ts";

const NAME = /^[a-z0-9][\w-]{0,63}$/i;
const SECRET_NAME = /token|secret|key|password|authorization|cookie/i;

interface EditFlags {
  project?: boolean;
  env?: string[];
  header?: string[];
  sandbox?: boolean;
}

type NewEntry = { env?: Record<string, string>; headers?: Record<string, string> } & Record<string, unknown>;

async function fileFor({ project }: EditFlags): Promise<string> {
  if (!project) return userFileOf(userFolders());
  const root = await projectRoot();
  if (root) return join(root, PROJECT_FILE);
  throw new Failure("usage", "--project needs a git repository. Change to your project's folder, or leave it out.");
}

function namesIn(file: string): string[] {
  const bytes = readBytes(file);
  return Object.keys((bytes && parseSettings(file, bytes).mcpServers) ?? {});
}

function entryOf([first = "", ...args]: string[], { env, header, sandbox }: EditFlags): NewEntry {
  if (!/^[a-z]+:\/\//i.test(first)) {
    if (header) throw new Failure("usage", "--header is for a URL. Give a command its secrets with --env.");
    const variables = env && pairsOf(env, "=", "Give --env as NAME=VALUE.");
    return { command: first, args: args.length > 0 ? args : undefined, env: variables, sandbox };
  }
  if (args.length > 0) throw new Failure("usage", "A URL takes no arguments. Put quotes around a header with spaces.");
  if (env || sandbox) throw new Failure("usage", "--env and --sandbox are for a command. A URL takes --header.");
  const trimmed = header?.map((line) => line.replace(/:\s*/, ":"));
  return { type: "http", url: first, headers: trimmed && pairsOf(trimmed, ":", "Give --header as 'NAME: VALUE'.") };
}

export async function add(name: string, target: string[], flags: EditFlags): Promise<number> {
  if (!NAME.test(name))
    throw new Failure("usage", "Give the server a name first, of at most 64 letters, digits, dashes and underscores.");
  const entry = entryOf(target, flags);
  const problem = parseServer(entry);
  if (typeof problem === "string") throw new Failure("usage", `${titleOf(name)} was not added: ${problem}.`);
  const file = await fileFor(flags);
  if (namesIn(file).includes(name))
    throw new Failure("usage", `${file} already has an ${titleOf(name)}. Remove it first, or choose another name.`);
  editFile(file, [[["mcpServers", name], entry]]);
  print(`Added ${name} to ${file}. divisi mcp list tries it.`);
  for (const [key, value] of Object.entries({ ...entry.env, ...entry.headers })) {
    if (SECRET_NAME.test(key) && variablesIn(value).length === 0)
      warn(`${key} is stored as plain text. To keep it out of the file, write '\${VARIABLE}' in its place.`);
  }
  const inForce = (await loadSetup({})).entries.find((each) => each.name === name)?.file;
  if (inForce && inForce !== file) warn(`In this folder, the server of that name in ${inForce} is used instead.`);
  return EXIT.done;
}

export async function remove(name: string, flags: EditFlags): Promise<number> {
  const file = await fileFor(flags);
  const names = namesIn(file);
  if (!names.includes(name)) {
    const where = flags.project ? "Leave out --project for your own" : "Add --project for the project's";
    throw new Failure(
      "usage",
      `${file} has no ${titleOf(name)}; it has: ${listOf(names) || "none"}. ${where} settings, and edit .mcp.json by hand.`,
    );
  }
  editFile(file, [[["mcpServers", name], undefined]]);
  print(`Removed ${name} from ${file}.`);
  return EXIT.done;
}
