import { digest } from "../base/hash.ts";

const ALIAS_CHARS_MAX = 64;
const SERVER_CHARS_MAX = 20;
const MARK_CHARS = 12;
const LEGAL = new RegExp(`^[\\w-]{1,${ALIAS_CHARS_MAX}}$`);
/** Kept for made-up aliases, so that no server can name a tool after another's. */
const MARKED = new RegExp(`--[\\da-f]{${MARK_CHARS}}$`);

const legal = (name: string): string => name.replace(/[^\w-]/g, "_");

/** Depends on no other tool, so a server's new tools rename nothing. `servers` names all that are configured. */
export function aliasOf(server: string, tool: string, servers: readonly string[]): string {
  const plain = `mcp__${server}__${tool}`;
  // Tool b__c of server a would read as tool c of server a__b.
  const isAmbiguous = servers.some((other) => other.length > server.length && plain.startsWith(`mcp__${other}__`));
  if (LEGAL.test(plain) && !MARKED.test(plain) && !isAmbiguous) return plain;
  const mark = `--${digest(JSON.stringify([server, tool]), MARK_CHARS)}`;
  const readable = `mcp__${legal(server).slice(0, SERVER_CHARS_MAX)}__${legal(tool)}`;
  return readable.slice(0, ALIAS_CHARS_MAX - mark.length) + mark;
}
