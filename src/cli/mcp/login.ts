/** `divisi mcp login` and `logout`. */
import { EXIT, Failure } from "../../base/errors.ts";
import { authorize } from "../../mcp/authorize.ts";
import { removeLogin, withLoginLock } from "../../mcp/logins.ts";
import { type Endpoint, targetOf, titleOf } from "../../mcp/target.ts";
import type { HttpServer } from "../../settings/servers.ts";
import { isTerminal, print, STDOUT } from "../io.ts";
import { userFolders } from "../locate.ts";
import { keylessEnvironment } from "../repository-at.ts";
import { loadSetup, type McpFlags, serverNamed } from "./setup.ts";

async function remoteServer(
  name: string,
  flags: McpFlags,
): Promise<{ endpoint: Endpoint; oauth: HttpServer["oauth"] }> {
  const server = serverNamed(await loadSetup(flags), name);
  const { way } = targetOf(name, server, undefined, process.env);
  if (way.kind === "http" && "url" in server) return { endpoint: way, oauth: server.oauth };
  throw new Failure("usage", `${titleOf(name)} is a program, which has no login. Give it its secrets in "env".`);
}

function show(url: string): void {
  print(`Open this page to log in:\n${url}`);
  const opener = Bun.which(process.platform === "darwin" ? "open" : "xdg-open");
  if (!opener || !isTerminal(0) || !isTerminal(STDOUT)) return;
  const env = keylessEnvironment();
  Bun.spawn([opener, url], { stdio: ["ignore", "ignore", "ignore"], env, detached: true }).unref();
}

export async function login(name: string, flags: McpFlags): Promise<number> {
  const { endpoint, oauth } = await remoteServer(name, flags);
  if (!endpoint.usesLogin)
    throw new Failure(
      "configuration",
      `${titleOf(name)} has an Authorization header, which is used in place of a login. Remove that first.`,
    );
  await authorize({ name, endpoint, oauth, folders: userFolders(), env: process.env, show });
  print(`Logged in to ${name}.`);
  return EXIT.done;
}

export async function logout(name: string, flags: McpFlags): Promise<number> {
  const { url } = (await remoteServer(name, flags)).endpoint;
  const existed = await withLoginLock(userFolders(), url, () => removeLogin(userFolders(), url));
  print(existed ? `Logged out of ${name}.` : `You were not logged in to ${name}.`);
  return EXIT.done;
}
