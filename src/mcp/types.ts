/** What the rest of Divisi asks of MCP servers. Nothing in this folder decides who may call what. */
import type { Launch } from "../sandbox/access.ts";

export interface McpTool {
  server: string;
  /** The server's own name for it. */
  name: string;
  /** mcp__SERVER__TOOL, made legal for every provider, distinct, and the same from run to run. */
  alias: string;
  description: string;
  /** Adapted so that every provider accepts it. */
  parameters: Record<string, unknown>;
  readOnly: boolean;
}

/** Who is calling. Two owners never share a stdio process, and two credentials never share any connection. */
export interface Caller {
  owner: string;
  /** The top of the caller's workspace, as a server started by `launch` sees it. */
  root: string;
  /** A grant's own. It is laid over the server's, and a stored OAuth login is then not used. */
  credential?: { env?: Record<string, string>; headers?: Record<string, string> };
  /** How to start a program where it sees this caller's files. `env` is the whole environment. */
  launch(argv: string[], options: { env: Record<string, string>; cwd?: string; confined: boolean }): Promise<Launch>;
}

export interface Offer {
  tools: McpTool[];
  hasResources: boolean;
  /** The server's own advice on how to use it. */
  instructions?: string;
}

/** A result as the server sent it. Whatever is not text has only its kind and size left. */
export interface McpResult {
  blocks: (
    | { type: "text"; text: string }
    | { type: "link"; link: Record<string, unknown> }
    | { type: "binary"; mediaType: string; bytes: number }
  )[];
  structured?: unknown;
  /** A JSON-RPC error from the server also arrives this way, since its text may hold the server's data. */
  isError: boolean;
}

export interface McpResource {
  uri: string;
  name: string;
  description?: string;
  isTemplate: boolean;
}

export interface McpPrompt {
  name: string;
  description?: string;
  arguments: { name: string; description?: string; required: boolean }[];
}

/** A rejection is a Failure in Divisi's own words, with the next step. It holds nothing that the server said or printed. */
export interface Servers {
  /** From the cache at once, with the server starting behind. With no cache it waits `waitMs`, and then is undefined. */
  offer(server: string, caller: Caller, waitMs: number, signal: AbortSignal): Promise<Offer | undefined>;
  /** What the running server offers now, waiting for it to start. A call is judged by this, never by the cache. */
  liveOffer(server: string, caller: Caller, signal: AbortSignal): Promise<Offer>;
  /** Never sent twice, whatever happens to the connection. */
  call(tool: McpTool, args: Record<string, unknown>, caller: Caller, signal: AbortSignal): Promise<McpResult>;
  resources(server: string, caller: Caller, signal: AbortSignal): Promise<McpResource[]>;
  read(server: string, uri: string, caller: Caller, signal: AbortSignal): Promise<McpResult>;
  prompts(server: string, caller: Caller, signal: AbortSignal): Promise<McpPrompt[]>;
  prompt(
    server: string,
    name: string,
    args: Record<string, string>,
    caller: Caller,
    signal: AbortSignal,
  ): Promise<string>;
  /** The stored logins' tokens that this process has used, by a name that can be shown. */
  secrets(): Record<string, string>;
  /** Ends this owner's processes. Its next call starts them again. */
  release(owner: string): Promise<void>;
  close(): Promise<void>;
}
