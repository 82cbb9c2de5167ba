/**
 * The client in a process of its own: HOME, a server's settings, then a tool and its arguments. With no tool it prints
 * what the cache offers, and whether that loaded the SDK. It ends when its input does.
 */
import { messageOf } from "../../src/base/errors.ts";
import { foldersFor } from "../../src/base/paths.ts";
import { openServers } from "../../src/mcp/servers.ts";
import type { Caller, McpTool } from "../../src/mcp/types.ts";

const [home = "", settings = "", name, args = "{}"] = process.argv.slice(2);
const servers = openServers({
  servers: { it: JSON.parse(settings) },
  folders: foldersFor({ HOME: home }),
  env: process.env,
  baseEnv: { PATH: process.env.PATH ?? "" },
  version: "0.0.0",
  warn: console.error,
});
const launch: Caller["launch"] = async (argv, { env }) => ({ argv, env, cwd: home, release() {} });
const caller = { owner: "lead", root: home, launch };
const { signal } = new AbortController();
if (name) {
  const call = servers.call({ server: "it", name } as McpTool, JSON.parse(args), caller, signal);
  console.log(await call.then(() => "done", messageOf));
} else {
  const offer = await servers.offer("it", caller, 0, signal);
  const hasSdk = Object.keys(require.cache).some((path) => path.includes("@modelcontextprotocol"));
  console.log(JSON.stringify({ tools: offer?.tools.length, hasSdk }));
}
await Bun.stdin.text();
await servers.close();
