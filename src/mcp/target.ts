/** A server's settings made ready for use: variables filled in, and a credential laid over them. */
import { Failure } from "../base/errors.ts";
import { digest } from "../base/hash.ts";
import type { Environment } from "../base/paths.ts";
import { webUrl } from "../base/url.ts";
import type { HttpServer, ServerSettings, StdioServer } from "../settings/servers.ts";
import { expandVariables } from "../settings/variables.ts";
import type { Caller } from "./types.ts";

const START_SECONDS = 30;
const CALL_SECONDS = 120;

export interface Program {
  kind: "stdio";
  argv: string[];
  env: Record<string, string>;
  cwd?: string;
  confined: boolean;
}

export interface Endpoint {
  kind: "http";
  url: string;
  headers: Record<string, string>;
  /** False when the settings or a grant say how to authenticate. */
  usesLogin: boolean;
}

export interface Target {
  name: string;
  /** Differs whenever the server could answer differently. */
  key: string;
  way: Program | Endpoint;
  startMs: number;
  callMs: number;
}

type Credential = Caller["credential"];

/** How every message begins. */
export const titleOf = (name: string): string => `MCP server "${name}"`;

function misconfigured(name: string, problem: string): Failure {
  return new Failure("configuration", `${titleOf(name)} ${problem}. Correct the settings.`);
}

function programOf(name: string, server: StdioServer, credential: Credential, fill: (text: string) => string): Program {
  // Going on without it would lend the caller the server's own, wider credential.
  if (credential && Object.keys(credential.env ?? {}).length === 0)
    throw misconfigured(name, 'is a program, so a credential for it needs "env"');
  const env = Object.entries({ ...server.env, ...credential?.env }).map(([key, value]) => [key, fill(value)]);
  return {
    kind: "stdio",
    argv: [server.command, ...(server.args ?? [])].map(fill),
    env: Object.fromEntries(env),
    cwd: server.cwd && fill(server.cwd),
    confined: server.sandbox ?? false,
  };
}

function endpointOf(
  name: string,
  server: HttpServer,
  credential: Credential,
  fill: (text: string) => string,
): Endpoint {
  if (credential && Object.keys(credential.headers ?? {}).length === 0)
    throw misconfigured(name, 'is reached over HTTP, so a credential for it needs "headers"');
  const url = webUrl(fill(server.url));
  if (!url) throw misconfigured(name, 'has a "url" that is not an http or https URL');
  const given = [...Object.entries(server.headers ?? {}), ...Object.entries(credential?.headers ?? {})];
  const headers: Record<string, string> = {};
  for (const [header, text] of new Map(given.map(([header, text]) => [header.toLowerCase(), text]))) {
    const value = fill(text).trim();
    if (!/^[\w!#$%&'*+.^`|~-]+$/.test(header) || !/^[\t -~]*$/.test(value))
      throw misconfigured(name, "has a header whose name or value holds a character that HTTP does not allow");
    headers[header] = value;
  }
  return { kind: "http", url: url.href, headers, usesLogin: !credential && !("authorization" in headers) };
}

export function targetOf(name: string, server: ServerSettings, credential: Credential, env: Environment): Target {
  const fill = (text: string): string => expandVariables(text, env, titleOf(name));
  const way = "url" in server ? endpointOf(name, server, credential, fill) : programOf(name, server, credential, fill);
  return {
    name,
    key: digest(JSON.stringify([name, way]), 32),
    way,
    startMs: (server.startSeconds ?? START_SECONDS) * 1000,
    callMs: (server.callSeconds ?? CALL_SECONDS) * 1000,
  };
}
