/** A connection that comes back by itself, and commands that survive its loss. */
import { messageOf } from "../../base/errors.ts";
import { type Client, newCommandId } from "../../protocol/client.ts";
import type { Commands, Queries } from "../../protocol/methods.ts";
import type { SessionInfo } from "../../protocol/view.ts";
import { type Call, dial, Lost } from "./dial.ts";
import { Store } from "./store.ts";

const RETRY_MS = { first: 300, max: 10_000 };
/** A connection that dies sooner than this does not reset the backoff. */
const STEADY_MS = 5000;
const PULSE_MS = 25_000;
const SENDS_MAX = 5;

/** Brings the page up to date on a new connection. */
type Opener = (client: Client, session: SessionInfo) => Promise<void>;

export class Line extends Store {
  status: "connecting" | "live" | "reconnecting" | "ended" = "connecting";
  /** Counts connections, so that views know to ask again. */
  epoch = 0;
  hostVersion: string | undefined;
  /** Why the host would not open the session. */
  problem: string | undefined;
  /** Resolves with the host's reason, if it ever refuses the link. */
  readonly refused: Promise<string>;
  readonly #token: string;
  readonly #open: Opener;
  #name: string;
  #call: Call | undefined;
  #waiting: (() => void)[] = [];
  #wake = (): void => {};

  constructor(token: string, name: string, open: Opener) {
    super();
    this.#token = token;
    this.#name = name;
    this.#open = open;
    this.refused = new Promise((refuse) => void this.#keepUp(refuse));
  }

  /** Cuts short the wait before the next attempt. */
  retryNow(): void {
    this.#wake();
  }

  redial(): void {
    this.#call?.hangUp();
  }

  /** The host learns a name only in a connection's first message. */
  rename(name: string): void {
    this.#name = name;
    this.redial();
  }

  close(): void {
    this.#become("ended");
    this.redial();
    this.#wake();
  }

  async query<Method extends keyof Queries>(
    method: Method,
    params: Queries[Method]["params"],
  ): Promise<Queries[Method]["result"]> {
    return this.#client().query(method, params as never);
  }

  /** If the reply is lost, the command goes again under the same id, and the host applies it once. */
  async command<Method extends keyof Commands>(method: Method, params: Commands[Method]["params"]): Promise<void> {
    const commandId = newCommandId();
    for (let sends = 1; ; sends++) {
      const client = this.#client();
      try {
        await client.command(method, params as never, commandId);
        return;
      } catch (error) {
        if (!(error instanceof Lost)) throw error;
        if (sends === SENDS_MAX)
          throw new Error("The connection keeps dropping. See whether that arrived before you send it again.");
        await new Promise<void>((resolve) => this.#waiting.push(resolve));
      }
    }
  }

  #client(): Client {
    if (this.status !== "live" || !this.#call) throw new Lost();
    return this.#call.client;
  }

  #become(status: Line["status"]): void {
    if (this.status === "ended") return;
    this.status = status;
    if (status === "live" || status === "ended") for (const resume of this.#waiting.splice(0)) resume();
    this.changed();
  }

  async #keepUp(refuse: (reason: string) => void): Promise<void> {
    for (let waitMs = RETRY_MS.first; this.status !== "ended"; waitMs = Math.min(2 * waitMs, RETRY_MS.max)) {
      const startedAt = Date.now();
      const call = dial(this.#token, this.#name);
      this.#call = call;
      void this.#begin(call);
      const { refusal } = await call.ended;
      if (refusal) {
        this.#become("ended");
        return refuse(refusal);
      }
      if (this.status === "live" && Date.now() - startedAt > STEADY_MS) waitMs = RETRY_MS.first;
      this.#become("reconnecting");
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
        // Spread out, so that a restarted host is not met by every viewer at once.
        setTimeout(resolve, waitMs * (0.5 + Math.random() / 2));
      });
    }
  }

  async #begin(call: Call): Promise<void> {
    try {
      const { hostVersion, session } = await call.greeted;
      this.hostVersion = hostVersion;
      this.#watchPulse(call, session.sessionId);
      await this.#open(call.client, session);
      this.problem = undefined;
      this.epoch++;
      this.#become("live");
    } catch (error) {
      this.problem = error instanceof Lost ? undefined : messageOf(error);
      call.hangUp();
    }
  }

  /** A sleeping phone or a dropped route leaves a socket that looks open. */
  #watchPulse({ client, ended, hangUp }: Call, sessionId: string): void {
    let isHeard = true;
    const hear = (): void => {
      isHeard = true;
    };
    client.listen(hear);
    const timer = setInterval(() => {
      if (!isHeard) return hangUp();
      isHeard = false;
      client.query("divisi/room", { sessionId }).then(hear, hear);
    }, PULSE_MS);
    void ended.then(() => clearInterval(timer));
  }
}
