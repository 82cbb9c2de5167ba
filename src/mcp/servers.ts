/** The MCP client. Nothing that this file imports loads the SDK, so a cached offer costs a session no time. */

import { Failure, messageOf } from "../base/errors.ts";
import type { Environment, Folders } from "../base/paths.ts";
import { listOf, printable } from "../base/text.ts";
import { within } from "../base/wait.ts";
import type { ServerSettings } from "../settings/servers.ts";
import { aliasOf } from "./aliases.ts";
import { Link } from "./link.ts";
import type { Listing } from "./listing.ts";
import { targetOf, titleOf } from "./target.ts";
import { Tokens } from "./tokens.ts";
import type { Caller, Offer, Servers } from "./types.ts";

const WARNINGS_MAX = 50;
/** Leaving in the middle of a renewal could lose the only refresh token that still works. */
const RENEWAL_GRACE_MS = 5000;

export interface ServersOptions {
  servers: Record<string, ServerSettings>;
  folders: Folders;
  /** Divisi's own, for `${VAR}` and proxies. */
  env: Environment;
  /** What a server's process starts with, before its own `env`. */
  baseEnv: Record<string, string>;
  version: string;
  warn(text: string): void;
}

function onceEach(warn: (text: string) => void): (text: string) => void {
  const given = new Set<string>();
  return (text) => {
    if (given.has(text) || given.size >= WARNINGS_MAX) return;
    given.add(text);
    warn(printable(text));
  };
}

export function openServers({ servers, ...options }: ServersOptions): Servers {
  const names = Object.keys(servers);
  const tokens = new Tokens(options.folders, options.env);
  const around = { ...options, tokens, warn: onceEach(options.warn) };
  const owners = new Map<string, Map<string, Link>>();
  const closing = new Set<Promise<unknown>>();
  let isClosed = false;

  const linkTo = (name: string, caller: Caller): Link => {
    const server = Object.hasOwn(servers, name) ? servers[name] : undefined;
    if (!server) throw new Failure("usage", `There is no ${titleOf(name)}. There are: ${listOf(names) || "none"}.`);
    if (server.disabled) throw new Failure("configuration", `${titleOf(name)} is disabled. Remove its "disabled".`);
    if (isClosed) throw new Failure("failed", `${titleOf(name)} was stopped with the session. Resume the session.`);
    const target = targetOf(name, server, caller.credential, options.env);
    const key = `${target.key} ${caller.root}`;
    const links = owners.get(caller.owner) ?? new Map<string, Link>();
    const link = links.get(key) ?? new Link(target, around);
    owners.set(caller.owner, links.set(key, link));
    return link;
  };
  const offerOf = (server: string, listing: Listing): Offer => ({
    ...listing,
    tools: listing.tools.map((tool) => ({ ...tool, server, alias: aliasOf(server, tool.name, names) })),
  });
  const release = async (owner: string): Promise<void> => {
    const ending = Promise.all([...(owners.get(owner)?.values() ?? [])].map((link) => link.close()));
    owners.delete(owner);
    closing.add(ending);
    await ending.finally(() => closing.delete(ending));
  };

  return {
    async offer(server, caller, waitMs, signal) {
      try {
        const listing = await linkTo(server, caller).known(caller, waitMs, signal);
        return listing && offerOf(server, listing);
      } catch (error) {
        signal.throwIfAborted();
        if (!isClosed && !servers[server]?.disabled) around.warn(messageOf(error));
        return undefined;
      }
    },
    liveOffer: async (server, caller, signal) => offerOf(server, await linkTo(server, caller).live(caller, signal)),
    call: async (tool, args, caller, signal) =>
      linkTo(tool.server, caller).use(caller, signal, (to) => to.call(tool.name, args, signal)),
    resources: async (server, caller, signal) =>
      linkTo(server, caller).use(caller, signal, (to) => to.resources(signal)),
    read: async (server, uri, caller, signal) =>
      linkTo(server, caller).use(caller, signal, (to) => to.read(uri, signal)),
    prompts: async (server, caller, signal) => linkTo(server, caller).use(caller, signal, (to) => to.prompts(signal)),
    prompt: async (server, name, args, caller, signal) =>
      linkTo(server, caller).use(caller, signal, (to) => to.prompt(name, args, signal)),
    secrets: () => tokens.secrets(),
    release,
    async close() {
      isClosed = true;
      await Promise.all([...closing, ...[...owners.keys()].map(release)]);
      await within(RENEWAL_GRACE_MS, tokens.settled());
    },
  };
}
