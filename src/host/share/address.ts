/** Where the page may be served, and whose requests are its own. */
import { isIP } from "node:net";
import { Failure } from "../../base/errors.ts";
import { isLoopback } from "../../base/offline.ts";
import { oneLine } from "../../base/text.ts";
import { isSecure } from "../../base/url.ts";
import type { Site } from "../../protocol/sharing.ts";

/** Port 0 is any free one. */
export type Address = Site & { bind: string; port: number };

const bracketed = (host: string): string => (isIP(host) === 6 ? `[${host}]` : host);

function proxyUrl(given: string): string {
  const url = URL.parse(given);
  if (url && isSecure(url) && !url.username && !url.password && !url.search && !url.hash)
    return url.href.replace(/\/?$/, "/");
  throw new Failure(
    "usage",
    "--proxy needs the https address at which people reach it, such as https://divisi.example.com.",
  );
}

export function addressOf({ bind = "127.0.0.1", port = 0, tls, proxy }: Site): Address {
  if (!isIP(bind) && bind !== "localhost")
    throw new Failure("usage", `--bind needs an IP address, such as 0.0.0.0, and ${oneLine(bind, 80)} is not one.`);
  if (!isLoopback(bind) && !tls && !proxy)
    throw new Failure(
      "usage",
      `On ${bind} the links and the session would cross the network unencrypted. Add --tls-cert and --tls-key, or declare a proxy that does TLS with --proxy URL, or stay on loopback and use an SSH tunnel.`,
    );
  if (tls && URL.parse(`https://${bracketed(tls.hostname)}`)?.host !== bracketed(tls.hostname).toLowerCase())
    throw new Failure("usage", "--hostname needs just the name that is in the certificate, with no port or scheme.");
  return { bind, port, tls, proxy: proxy && proxyUrl(proxy) };
}

export function pageUrl({ bind, port, tls, proxy }: Address): string {
  return proxy ?? new URL(`${tls ? "https" : "http"}://${bracketed(tls?.hostname ?? bind)}:${port}/`).href;
}

/** Port 0 in `wanted` matches any. */
export function isSameAddress(wanted: Address, actual: Address): boolean {
  return Bun.deepEquals({ ...wanted, port: wanted.port || actual.port }, actual);
}

/**
 * Another site's page must not reach this one, whether directly or by pointing its own name at this machine. A tunnel
 * may end on any loopback port. Programs other than browsers send no Origin.
 */
export function isOwnRequest(address: Address, headers: Headers): boolean {
  const page = new URL(pageUrl(address));
  const [host, origin] = [headers.get("host") ?? "", headers.get("origin")];
  const asked = /^[\w.:[\]-]+$/.test(host) ? URL.parse(`${address.tls ? "https" : "http"}://${host}`) : null;
  if (!asked) return false;
  const isLocal = isLoopback(asked.hostname);
  if (!isLocal && asked.hostname !== page.hostname) return false;
  return origin === null || origin === page.origin || (isLocal && origin === asked.origin);
}
