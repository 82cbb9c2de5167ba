/** One decision or call. It never holds a prompt, an argument's value or a secret. */
export interface AuditEntry {
  /** Empty for what a person did from the command line, such as a revocation. */
  session: string;
  agent: string;
  workflow?: string;
  grant?: string;
  /** `mcp` is the decision on a call, and `mcpResult` how that call ended. */
  kind: "session" | "command" | "host" | "path" | "mcp" | "mcpResult" | "grant" | "budget";
  /** A command's programs, a host, a path, or SERVER/TOOL. */
  subject: string;
  decision: "allow" | "ask" | "deny";
  /** What decided: a rule and its file, a mode, a grant's limit, or a person. */
  rule: string;
  /** The number of the session log's record that started the call. */
  call?: number;
  detail?: Record<string, string | number | boolean>;
}

export interface Trail {
  /** Resolves once the record would survive the death of this process, or with `durable` of the machine. Rejects if it cannot be kept. */
  record(entry: AuditEntry, options?: { durable?: boolean }): Promise<void>;
  /** Why no MCP call may be made now, if a collector is required and has not taken every record so far. */
  blockage(signal: AbortSignal): Promise<string | undefined>;
  /** Tries briefly to ship what is left. The rest stays spooled for the next process. */
  close(): Promise<void>;
}
