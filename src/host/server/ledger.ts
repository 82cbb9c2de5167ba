/** Makes each command take effect once, however often it is sent. */
import { fromWire, ProtocolError, toWire, type WireError } from "../../protocol/rpc.ts";

const REMEMBERED_MAX = 1024;

type Reply = { result: unknown } | { error: WireError };

/** Keeps commands beyond the life of a process. */
export interface CommandStore {
  /** Stores the id and returns nothing, unless it is already known. */
  admit(id: string, payload: string): { payload: string; reply?: Reply } | undefined;
  /** With no reply the command had no effect, and its id is free again. */
  settle(id: string, reply: Reply | undefined): void;
}

const rejection = (text: string, reason: string): ProtocolError => new ProtocolError("commandRejected", text, reason);

export class Ledger {
  readonly #store: CommandStore | undefined;
  readonly #known = new Map<string, { payload: string; reply: Promise<unknown> }>();

  constructor(store?: CommandStore) {
    this.#store = store;
  }

  /** `payload` is a digest of the call. Of errors, only a rejection is remembered: after any other it may be tried again. */
  async once(
    { id, payload, isDurable }: { id: string; payload: string; isDurable: boolean },
    run: () => Promise<unknown>,
  ): Promise<unknown> {
    const store = isDurable ? this.#store : undefined;
    const known = this.#known.get(id) ?? store?.admit(id, payload);
    if (known && known.payload !== payload)
      throw rejection(
        `Command ${id} was already used for something else. Give each command a new id.`,
        "command_id_conflict",
      );
    if (known?.reply instanceof Promise) return known.reply;
    if (known?.reply && "result" in known.reply) return known.reply.result;
    if (known?.reply && "error" in known.reply) throw fromWire(known.reply.error);
    if (known)
      throw rejection(
        `The host that took command ${id} did not finish it. Read the session to see what took effect, and use a new id.`,
        "abandoned",
      );
    const settle = (reply: Reply | undefined): void => {
      store?.settle(id, reply);
      if (store || !reply) this.#known.delete(id);
    };
    const reply = run().then(
      (result) => {
        settle({ result });
        return result;
      },
      (thrown) => {
        const error = toWire(thrown);
        settle(error.data.kind === "commandRejected" ? { error } : undefined);
        throw thrown;
      },
    );
    this.#known.set(id, { payload, reply });
    if (this.#known.size > REMEMBERED_MAX) this.#known.delete(this.#known.keys().next().value ?? "");
    return reply;
  }
}
