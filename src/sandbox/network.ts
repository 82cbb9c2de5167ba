import type { Socket } from "node:net";
import type { Environment } from "../base/paths.ts";
import type { Access } from "./access.ts";
import type { Gateway } from "./gateway.ts";
import type { Caller } from "./proxy.ts";

const CONNECTIONS_MAX = 1024;
const PROXY_VARIABLES = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"].flatMap((name) => [name, name.toLowerCase()]);
const OWN_HOSTS = "localhost,127.0.0.1,::1,0.0.0.0";

export interface Pass {
  gateway: Gateway;
  /** Points a command at the proxy, with the password by which the proxy knows it. */
  env: Record<string, string>;
  release(): void;
}

function proxyVariables(url: string): Record<string, string> {
  // Yarn 2 and later read only variables of their own.
  const names = [...PROXY_VARIABLES, "YARN_HTTP_PROXY", "YARN_HTTPS_PROXY"];
  return { ...Object.fromEntries(names.map((name) => [name, url])), NO_PROXY: OWN_HOSTS, no_proxy: OWN_HOSTS };
}

/** One agent's way to the proxy. It opens with the first command that needs it. */
export class Network {
  readonly #open: () => Promise<Gateway>;
  readonly #userEnv: Environment;
  readonly #callers = new Map<string, Caller>();
  #gateway: Promise<Gateway> | undefined;
  #connections = 0;
  #isClosing = false;

  /** `userEnv` may name a proxy of the user's, which connections then go on through. */
  constructor(open: () => Promise<Gateway>, userEnv: Environment) {
    this.#open = open;
    this.#userEnv = userEnv;
  }

  async admit(reach: Access["reach"]): Promise<Pass> {
    const password = crypto.randomUUID();
    const gone = new AbortController();
    const release = (): void => {
      this.#callers.delete(password);
      gone.abort();
      if (this.#isClosing) this.close();
    };
    this.#callers.set(password, { reach, signal: gone.signal });
    this.#gateway ??= this.#listen();
    try {
      const gateway = await this.#gateway;
      return { gateway, env: proxyVariables(`http://divisi:${password}@127.0.0.1:${gateway.port}`), release };
    } catch (error) {
      this.#gateway = undefined;
      release();
      throw error;
    }
  }

  /** Takes effect once nothing uses it. A later command opens it again. */
  close(): void {
    this.#isClosing = this.#callers.size > 0;
    if (this.#isClosing) return;
    this.#gateway?.then((gateway) => gateway.close());
    this.#gateway = undefined;
  }

  async #listen(): Promise<Gateway> {
    const gateway = await this.#open();
    // A connection that cannot be accepted fails in the command that made it.
    gateway.server.on("error", () => {}).on("connection", (socket) => this.#accept(socket));
    gateway.server.unref();
    return gateway;
  }

  async #accept(socket: Socket): Promise<void> {
    socket.on("error", () => socket.destroy()).once("close", () => this.#connections--);
    if (++this.#connections > CONNECTIONS_MAX) return void socket.destroy();
    try {
      const { serve } = await import("./proxy.ts");
      await serve(socket, (password) => this.#callers.get(password), this.#userEnv);
    } catch {
      socket.destroy();
    }
  }
}
