/** The real client, talking to the real host about a scratch repository. */

import { afterEach, expect } from "bun:test";
import { join } from "node:path";
import type { Flags } from "../../src/cli/session/configure.ts";
import { Client } from "../../src/protocol/client.ts";
import type { Commands, Queries } from "../../src/protocol/methods.ts";
import { isViewEvent } from "../../src/protocol/notifications.ts";
import type { Connect, Message } from "../../src/protocol/rpc.ts";
import type { Item } from "../../src/protocol/view.ts";
import { eventStream, eventsOf, type Reply, type Script, type SeenRequest } from "../support/model-server.ts";
import { eventually, hasSandbox, World } from "../support/world.ts";

type Own<Params> = Omit<Params, "sessionId"> & { sessionId?: string };

export const text = (text: string) => [{ type: "text" as const, text }];
export const never = () => new Promise<never>(() => {});

export class HostProcess {
  readonly child: Bun.Subprocess;
  readonly #receivers: ((message: Message) => void)[] = [];

  constructor(
    readonly world: World,
    flags: Flags = {},
  ) {
    const script = join(import.meta.dir, "host-process.ts");
    this.child = Bun.spawn([process.execPath, script, JSON.stringify({ sandbox: hasSandbox, ...flags })], {
      cwd: world.repo,
      env: { DIVISI_LOCAL_SERVERS: "", ...world.env },
      stdio: ["ignore", "inherit", "inherit"],
      serialization: "json",
      ipc: ({ peer, message }) => this.#receivers[peer]?.(message),
    });
  }

  connect: Connect = (receive) => {
    const peer = this.#receivers.push(receive) - 1;
    return (message) => this.child.send({ peer, message });
  };

  async close(): Promise<void> {
    this.child.disconnect();
    expect(await this.child.exited).toBe(0);
  }
}

/** A client that keeps all that it is sent, and fills in its session's id. */
export class User<Host extends Pick<HostProcess, "world" | "connect" | "close"> = any> {
  readonly client: Client;
  readonly received: any[] = [];
  sessionId = "";
  readonly #send: (message: Message) => void;

  constructor(readonly host: Host) {
    let deliver = (_: Message) => {};
    this.#send = host.connect((message) => {
      this.received.push(message);
      deliver(message);
    });
    this.client = new Client((receive) => {
      deliver = receive;
      return this.#send;
    });
  }

  async greet(given?: Queries["initialize"]["params"]["capabilities"]): Promise<this> {
    const capabilities = { requestedCapabilities: ["userShell", "divisiRecovery"], ...given };
    await this.client.initialize({ clientInfo: { name: "test", version: "1" }, capabilities });
    return this;
  }

  async start(params: Commands["session/start"]["params"] = {}): Promise<this> {
    this.sessionId = (await this.client.command("session/start", params)).session.sessionId;
    return this;
  }

  async resume(sessionId: string, cursor?: string) {
    this.sessionId = sessionId;
    return this.command("session/resume", { cursor });
  }

  /** The whole response, to a request that the typed client would not send. */
  async raw(method: string, params?: unknown): Promise<any> {
    const id = crypto.randomUUID();
    this.#send({ jsonrpc: "2.0", id, method, params });
    await eventually(() => this.received.some((message) => message.id === id));
    if (method === "initialize") this.#send({ jsonrpc: "2.0", method: "initialized" });
    return this.received.find((message) => message.id === id);
  }

  command<Method extends keyof Commands>(method: Method, params: Own<Commands[Method]["params"]>) {
    return this.client.command(method, { sessionId: this.sessionId, ...params } as any);
  }

  query<Method extends keyof Queries>(method: Method, params: Own<Queries[Method]["params"]>) {
    return this.client.query(method, { sessionId: this.sessionId, ...params } as any);
  }

  all(method: string): any[] {
    return this.received.filter((message) => message.method === method).map(({ params }) => params);
  }

  async sees(method: string, matches: (params: any) => unknown = () => true): Promise<any> {
    await eventually(() => this.all(method).some(matches));
    return this.all(method).find(matches);
  }

  /** Waits for the work that `action` begins to be over. */
  async finish<Result>(action: () => Promise<Result> | Result): Promise<Result> {
    const before = this.all("divisi/idle").length;
    const result = await action();
    await eventually(() => this.all("divisi/idle").length > before);
    expect(this.all("divisi/idle").at(-1).failure).toBeUndefined();
    return result;
  }

  begin(prompt: string, ifBusy?: "queue" | "steer" | "replace") {
    return this.command("turn/start", { input: text(prompt), ifBusy });
  }

  say(prompt: string) {
    return this.finish(() => this.begin(prompt));
  }

  async stateOf(name: string) {
    return (await this.query("divisi/team", {})).members.find((member) => member.name === name)?.state;
  }

  reaches(name: string, state: string): Promise<void> {
    return eventually(async () => (await this.stateOf(name)) === state);
  }

  view(sessionId = this.sessionId): { method: string; params: any }[] {
    return this.received
      .filter((message) => isViewEvent(message) && message.params.sessionId === sessionId)
      .map(({ method, params }) => ({ method, params }));
  }

  items(kind: Item["kind"]): Item[] {
    return this.view().flatMap(({ method, params }) =>
      method === "item/completed" && params.item.kind === kind ? params.item : [],
    );
  }

  async transcript(): Promise<(string | undefined)[]> {
    return (await this.query("divisi/transcript", { limit: 1000 })).items.flatMap(({ text }) => text ?? []);
  }

  /** Ends a scenario: what holds for every view, and then that the log replays. */
  async verify(): Promise<void> {
    const cursors = this.view().map(({ params }) => params.viewCursor);
    expect(cursors).toEqual([...new Set(cursors)].sort());
    expectItemsToFinishOnce(this.view());
    await this.host.close();
    await this.host.world.ok(["replay", this.sessionId]);
  }
}

function expectItemsToFinishOnce(view: { method: string; params: any }[]): void {
  const textOf = (item: Item) => item.text ?? item.summary?.[0] ?? "";
  const open = new Map<string, string>();
  const finished = new Set<string>();
  for (const { method, params } of view.filter(({ method }) => method.startsWith("item/"))) {
    const id = params.itemId ?? params.item.itemId;
    expect({ id, isFinished: finished.has(id) }).toEqual({ id, isFinished: false });
    if (method !== "item/completed") {
      expect({ id, method, isOpen: open.has(id) }).toEqual({ id, method, isOpen: method !== "item/started" });
      open.set(id, method === "item/delta" ? open.get(id) + params.delta : textOf(params.item));
      continue;
    }
    if (open.has(id)) expect(open.get(id)).toBe(textOf(params.item));
    open.delete(id);
    finished.add(id);
  }
  expect([...open.keys()]).toEqual([]);
}

/** A step of a script that holds its reply back until it is opened. */
export function gate(reply: Reply | string) {
  const [reached, opened] = [Promise.withResolvers<void>(), Promise.withResolvers<void>()];
  const step = async () => {
    reached.resolve();
    await opened.promise;
    return reply;
  };
  return { step, reached: reached.promise, open: opened.resolve };
}

/** A reply that streams some of its text, and ends when `end` does, unfinished. */
export function brokenOff(request: SeenRequest, text: string, end: () => Promise<unknown> = never): Response {
  return eventStream(
    (async function* () {
      yield* eventsOf(request, { text }).slice(0, 2);
      await end();
    })(),
  );
}

/** Call at the top of a test file. What is made with the result is removed after each test. */
export function hosts() {
  const worlds: World[] = [];
  const made: HostProcess[] = [];
  afterEach(async () => {
    for (const { child } of made) child.kill("SIGKILL");
    await Promise.all(made.splice(0).map(({ child }) => child.exited));
    await Promise.all(worlds.splice(0).map((world) => world.destroy()));
  });
  const makeWorld = () => worlds[worlds.push(new World()) - 1] as World;
  const connect = (world: World, flags?: Flags) =>
    new User(made[made.push(new HostProcess(world, flags)) - 1] as HostProcess);
  const session = async (script: Script, flags?: Flags) => {
    const world = makeWorld();
    const server = world.model(script);
    const user = await (await connect(world, flags).greet()).start();
    return { world, server, user };
  };
  return { makeWorld, connect, session };
}
