import { hostname } from "node:os";
import { resolve } from "node:path";
import { EXIT, Failure } from "../../base/errors.ts";
import { plural } from "../../base/text.ts";
import { addressOf } from "../../host/share/address.ts";
import { Links } from "../../host/share/links.ts";
import { describeLinks, type Site } from "../../protocol/sharing.ts";
import { print, printJson } from "../io.ts";
import { sessionNamed, userFolders } from "../locate.ts";
import type { Flags } from "../session/configure.ts";
import { localTime } from "../view/events.ts";
import { findHost, joinHost, launchOf } from "./host-client.ts";

interface ShareFlags extends Flags, Omit<Site, "tls"> {
  expires?: number;
  tlsCert?: string;
  tlsKey?: string;
  hostname?: string;
  list?: boolean;
  revoke?: string | true;
  json?: boolean;
}

function siteOf({ bind, port, proxy, tlsCert, tlsKey, hostname: name }: ShareFlags): Site {
  if (!tlsCert !== !tlsKey || (name && !tlsCert))
    throw new Failure("usage", "TLS needs both --tls-cert and --tls-key, and --hostname goes with them.");
  const tls =
    tlsCert && tlsKey ? { cert: resolve(tlsCert), key: resolve(tlsKey), hostname: name ?? hostname() } : undefined;
  const site = { bind, port, proxy, tls };
  // The host checks it too. Here it is refused before anything starts.
  addressOf(site);
  return site;
}

function list(sessionId: string, json: boolean | undefined): void {
  const links = new Links(userFolders()).of(sessionId);
  if (json) printJson(links, 2);
  else if (links.length === 0) print(`Session ${sessionId} has no links.`);
  else
    for (const { linkId, role, expiresAt } of links)
      print(`${linkId}  ${role.padEnd(7)}  until ${localTime(Date.parse(expiresAt))}`);
}

/** With no host running there is nobody to put out, and starting one would set its turns going. */
async function revoke(sessionId: string, linkId: string | undefined, json: boolean | undefined): Promise<void> {
  const host = await findHost();
  const revoked = host
    ? (await host.client.command("divisi/share/revoke", { sessionId, linkId })).revoked
    : new Links(userFolders()).revoke(sessionId, linkId);
  if (json) printJson(revoked, 2);
  else print(`Revoked ${plural(revoked.length, "link")} to session ${sessionId}.`);
}

export async function share(wanted: string | undefined, flags: ShareFlags): Promise<number> {
  const site = siteOf(flags);
  const named = typeof flags.revoke === "string" ? flags.revoke : undefined;
  const link = named && new Links(userFolders()).live(named);
  // In `share --revoke SESSION` the flag takes what was meant as the argument.
  const isSession = named && !link && wanted === undefined && !/^[\da-f]{10}$/.test(named);
  const { id: sessionId } = sessionNamed(wanted ?? (isSession ? named : link ? link.session : undefined));
  if (flags.list) list(sessionId, flags.json);
  else if (flags.revoke !== undefined) await revoke(sessionId, isSession ? undefined : named, flags.json);
  else {
    const { client } = await joinHost(launchOf(flags));
    // Whatever would keep it from opening is better heard here than by a guest.
    await client.command("session/resume", { sessionId, excludeItems: true });
    const { ownerUrl, watchUrl, links } = await client
      .command("divisi/share/create", { sessionId, site, expiresInSeconds: flags.expires })
      .finally(() => client.command("divisi/session/close", { sessionId }));
    if (flags.json) printJson({ session: sessionId, ownerUrl, watchUrl, links }, 2);
    else print(describeLinks(sessionId, { ownerUrl, watchUrl, links }));
  }
  return EXIT.done;
}
