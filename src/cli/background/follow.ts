/** Shows a background session's latest turn from its start to its end, as exec would have. */
import { Failure } from "../../base/errors.ts";
import type { Event } from "../../log/schema.ts";
import type { Client } from "../../protocol/client.ts";
import { fromWire } from "../../protocol/rpc.ts";
import { inform, warn } from "../io.ts";
import { chooseDisplay, reportOutcome } from "../turn.ts";
import type { Joined } from "./host-client.ts";

const PAGE_EVENTS = 1000;

/** Each record once and in order: as it is pushed where that can be, and otherwise from the log. */
class Records {
  readonly #client: Client;
  readonly #sessionId: string;
  readonly #show: (event: Event) => void;
  #last: number | undefined;
  #paging: Promise<void> | undefined;
  #wantsMore = false;
  /** They are part of the turn only if it is taken up again. */
  #afterEnd: Event[] | undefined;
  /** Nothing after this record is shown. */
  end = Number.POSITIVE_INFINITY;

  constructor(client: Client, sessionId: string, show: (event: Event) => void) {
    this.#client = client;
    this.#sessionId = sessionId;
    this.#show = show;
  }

  get isLive(): boolean {
    return this.#paging === undefined && this.#last !== undefined;
  }

  push(event: Event): Promise<void> | undefined {
    if (!this.isLive || event.seq > (this.#last ?? 0) + 1) return this.catchUp();
    this.#take(event);
    return undefined;
  }

  catchUp(): Promise<void> {
    this.#wantsMore = true;
    this.#paging ??= this.#page();
    return this.#paging;
  }

  async #page(): Promise<void> {
    while (this.#wantsMore) {
      this.#wantsMore = false;
      const page = { sessionId: this.#sessionId, after: this.#last, limit: PAGE_EVENTS };
      const { events, hasMore } = await this.#client.query("divisi/events", page);
      for (const event of events) this.#take(event as Event);
      this.#wantsMore ||= hasMore && (this.#last ?? 0) < this.end;
    }
    this.#paging = undefined;
  }

  #take(event: Event): void {
    if (event.seq <= (this.#last ?? 0)) return;
    this.#last = event.seq;
    if (event.seq > this.end) return;
    if (event.type === "turn.resumed") {
      for (const each of this.#afterEnd ?? []) this.#show(each);
      this.#afterEnd = undefined;
    }
    if (this.#afterEnd) this.#afterEnd.push(event);
    else this.#show(event);
    if (event.type === "turn.ended") this.#afterEnd ??= [];
  }
}

export async function followTurn(
  { client, lost }: Joined,
  sessionId: string,
  json: boolean | undefined,
): Promise<number> {
  const display = await chooseDisplay(json);
  const times: number[] = [];
  const records = new Records(client, sessionId, (event) => {
    if (event.type === "turn.started" || event.type === "turn.ended") times.push(event.time);
    display.event(event);
  });
  const ended = Promise.withResolvers<string | undefined>();
  const stopListening = client.listen(({ method, params }) => {
    if (method === "divisi/warning") warn(params.text);
    else if (method === "divisi/event") records.push(params.event as Event)?.catch(ended.reject);
    else if (method === "divisi/progress" && records.isLive) display.progress(params.agent, params.progress);
    else if (method === "divisi/team") display.team?.(params.team);
    else if (method === "divisi/idle" && params.failure) ended.reject(fromWire(params.failure));
    else if (method === "divisi/idle") ended.resolve(undefined);
    else if (method === "turn/completed" && params.error?.kind !== "logError") {
      records.end = Math.min(records.end, params.sourceRange?.last.sequence ?? records.end);
      ended.resolve(params.turnId);
    }
  });
  // Only their receipt is asked for. It is the moment to say what the wait is.
  const sayWaiting = async (): Promise<object> => {
    inform("Waiting for a person to answer, by divisi attach in a terminal or on a shared page.");
    return {};
  };
  client.answer("approval/request", sayWaiting);
  client.answer("userInput/request", sayWaiting);
  ended.promise.catch(() => {});
  const { session } = await client.command("session/resume", { sessionId, excludeItems: true });
  if (session.turnCount === 0 && session.status !== "running")
    throw new Failure(
      "usage",
      `Session ${sessionId} has had no turn. Give it one: divisi exec --detach --resume ${sessionId} PROMPT`,
    );
  await records.catchUp();
  if (session.status !== "running") ended.resolve(undefined);
  const turnId = await Promise.race([ended.promise, lost.then((reason) => Promise.reject(reason))]).finally(() =>
    display.stop?.(),
  );
  await records.catchUp();
  stopListening();
  const outcome = await client.query("divisi/outcome", { sessionId, turnId });
  // So that the next command finds it free.
  await client.command("divisi/session/close", { sessionId });
  const code = reportOutcome(outcome, (times.at(-1) ?? 0) - (times[0] ?? 0), json);
  if (outcome.workflow && outcome.workflow.status !== "completed")
    inform("Add --detach to resume it in the background.");
  return code;
}
