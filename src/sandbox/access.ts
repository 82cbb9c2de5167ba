/** What the policy has decided for one command. Without it, a confined command reaches no host. */
export interface Access {
  /** It runs with the user's own access, and still sees its own workspace and not the `hidden` paths. */
  outside?: boolean;
  /** Patterns, as `base/glob.ts` reads them, of paths that can be neither read nor written. */
  hidden: readonly string[];
  /** Patterns of paths that cannot be written. */
  frozen: readonly string[];
  /**
   * Asked for each connection through the proxy, and may wait for a person. `signal` aborts when the command is gone.
   * Resolves with why it is refused, if it is.
   */
  reach(host: string, port: number, signal: AbortSignal): Promise<string | undefined>;
  /** Some host is denied, so even a command that is not confined is pointed at the proxy. */
  deniesHosts: boolean;
}

/** How to start a program that its caller talks to. */
export interface Launch {
  argv: string[];
  cwd: string;
  env: Record<string, string>;
  /** Call once the program has ended. */
  release(): void;
}
