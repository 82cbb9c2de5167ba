import { isLoopback } from "./offline.ts";

/** Undefined for what is not an http or https URL. */
export function webUrl(text: string, base?: string): URL | undefined {
  const url = URL.parse(text, base);
  return url && /^https?:$/.test(url.protocol) ? url : undefined;
}

/** Whether nobody on the network could read what is sent there. */
export function isSecure({ protocol, hostname }: URL): boolean {
  return protocol === "https:" || (protocol === "http:" && isLoopback(hostname));
}
