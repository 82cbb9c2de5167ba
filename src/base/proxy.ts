import { Failure } from "./errors.ts";
import { isOffline, requireReachable } from "./offline.ts";
import type { Environment } from "./paths.ts";
import { webUrl } from "./url.ts";

/** The proxy that the environment names for `url`, if any. */
export function proxyFor(url: URL, env: Environment): URL | undefined {
  // Every request of Divisi's own comes by here, so none can be forgotten.
  requireReachable(url, "The server");
  if (isOffline()) return undefined;
  const read = (variable: string): string | undefined => (env[variable.toLowerCase()] || env[variable])?.trim();
  const variable = [url.protocol === "https:" ? "HTTPS_PROXY" : "HTTP_PROXY", "ALL_PROXY"].find(read);
  const exceptions = read("NO_PROXY")?.toLowerCase() ?? "";
  if (!variable || exceptions.split(/[\s,]+/).some((exception) => covers(exception, url))) return undefined;
  const address = read(variable) ?? "";
  const proxy = webUrl(address.includes("://") ? address : `http://${address}`);
  if (proxy) return proxy;
  throw new Failure(
    "configuration",
    `${variable} is not an http or https URL. Correct it, or add ${url.hostname} to NO_PROXY.`,
  );
}

/**
 * Through this proxy or none, whatever Bun would read from the environment. It follows no redirect, which could carry
 * a credential to another host, and its only deadline is `init.signal`.
 */
export function fetchVia(proxy: URL | undefined, url: string | URL, init?: RequestInit): Promise<Response> {
  return fetch(url, {
    ...init,
    proxy: proxy ? { url: proxy, respectNoProxy: false } : false,
    timeout: false,
    redirect: "manual",
  });
}

function covers(exception: string, url: URL): boolean {
  if (exception === "*" || url.hostname === `[${exception}]`) return true;
  const [, network, bits] = /^([\d.]+)\/(\d+)$/.exec(exception) ?? [];
  if (network) return networkOf(network, Number(bits)) === networkOf(url.hostname, Number(bits));
  const [, domain, port] = /^\*?\.?(.+?)(?::(\d+))?$/.exec(exception) ?? [];
  if (!domain || (port && port !== (url.port || (url.protocol === "https:" ? "443" : "80")))) return false;
  return url.hostname === domain || url.hostname.endsWith(`.${domain}`);
}

/** NaN, which equals nothing, for a host that is not an IPv4 address. */
function networkOf(host: string, bits: number): number {
  return Math.floor(host.split(".").reduce((sum, byte) => sum * 256 + Number(byte), 0) / 2 ** (32 - bits));
}
