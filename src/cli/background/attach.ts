import { version } from "../../../package.json";
import { Failure } from "../../base/errors.ts";
import { requireReachable } from "../../base/offline.ts";
import { isSecure } from "../../base/url.ts";
import { dialLink, LINK_REFUSED } from "../../protocol/websocket.ts";
import { hasTerminal, warn } from "../io.ts";
import { sessionNamed } from "../locate.ts";
import type { Flags } from "../session/configure.ts";
import { followTurn } from "./follow.ts";
import { findHost, greet, type Joined, joinHost, launchOf, rejoining, userName } from "./host-client.ts";

interface AttachFlags extends Flags {
  json?: boolean;
  as?: string;
}

/** By which a guest is the same one after a reconnection. */
const DEVICE = crypto.randomUUID();

async function joinByLink(link: string, flags: AttachFlags, capabilities: string[]): Promise<Joined> {
  const url = URL.parse(link);
  if (!url?.hash)
    throw new Failure("usage", "That link has no token. Give all of it, in quotes, with the part after its #.");
  if (!isSecure(url))
    throw new Failure("usage", "Over http the token would cross the network unencrypted. Use the https link.");
  if (flags.agentArgs)
    throw new Failure("usage", `A link's session has its owner's flags. Leave out ${flags.agentArgs[0]}.`);
  requireReachable(url, "The session");
  const hello = { token: url.hash.slice(1), name: flags.as ?? userName(), device: DEVICE };
  const joined = await greet(dialLink(url.origin + url.pathname, hello), capabilities, ({ code, reason }) =>
    code === LINK_REFUSED
      ? reason
      : `There is no connection to ${url.origin}${reason ? ` (${reason})` : ""}. Check that its host is running, and attach again.`,
  );
  if (joined.version !== version)
    warn(
      `The host is Divisi ${joined.version}, and this is ${version}. If anything fails, open the link in a browser.`,
    );
  return joined;
}

export async function attach(wanted: string | undefined, flags: AttachFlags): Promise<number> {
  const isInteractive = !flags.json && hasTerminal();
  const capabilities = [isInteractive ? "userShell" : "divisiEvents"];
  const isLink = wanted !== undefined && /^https?:\/\//i.test(wanted);
  const named = isLink ? undefined : sessionNamed(wanted).id;
  const joined = await (isLink ? joinByLink(wanted, flags, capabilities) : joinHost(launchOf(flags), capabilities));
  const sessionId = named ?? (await joined.client.query("session/list", {})).sessions[0]?.sessionId;
  if (!sessionId) throw new Failure("failed", "This link's session is gone. Ask its owner.");
  const rejoin = rejoining(() => (isLink ? joinByLink(wanted, flags, capabilities) : findHost(capabilities)));
  return isInteractive
    ? (await import("../interactive.ts")).runAttached(joined, sessionId, { isLink, rejoin })
    : followTurn(joined, sessionId, flags.json);
}
