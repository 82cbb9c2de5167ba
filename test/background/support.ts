/** Real clients of a real background host. */
import { afterEach } from "bun:test";
import { dialSocket } from "../../src/protocol/socket.ts";
import { type Dialled, dialLink } from "../../src/protocol/websocket.ts";
import { signalProcess } from "../../src/sandbox/reaper.ts";
import { User } from "../protocol/harness.ts";
import { eventually, linesOf, type RunOptions, type World } from "../support/world.ts";

export async function detach(world: World, args: string[] = ["Go"], options?: RunOptions): Promise<string> {
  return (await world.ok(["exec", "--detach", ...args], options)).stdout.trim();
}

/** The events of the latest turn, and then its result. */
export async function attach(world: World, id: string, options?: RunOptions): Promise<any[]> {
  const lines = linesOf((await world.ok(["attach", id, "--json"], options)).stdout);
  return lines.filter(({ type }) => !type.startsWith("progress."));
}

export const statusOf = (world: World) => world.json(["host", "status"]);

export async function killHost(world: World): Promise<void> {
  const { pid } = await statusOf(world);
  process.kill(pid, "SIGKILL");
  await eventually(async () => !(await statusOf(world)).running);
}

export const isAlive = (pid: number): boolean => signalProcess(pid, 0);

export type Visitor = User & { dialled: Dialled };

/** Call at the top of a test file. Its connections are closed after each test. */
export function visitors() {
  const made: Dialled[] = [];
  afterEach(() => {
    for (const each of made.splice(0)) each.close();
  });
  const userOn = async (world: World, dialled: Dialled): Promise<Visitor> => {
    made.push(dialled);
    const user = new User({ world, connect: dialled.connect, close: async () => dialled.close() });
    void dialled.closed.then(({ code, reason }) => user.client.end(new Error(`closed with ${code}: ${reason}`)));
    return Object.assign(await user.greet(), { dialled });
  };
  const knock = (world: World, link: string, name = "Guest", device: string = crypto.randomUUID()) => {
    const [page = "", token = ""] = link.split("#");
    return userOn(world, dialLink(page, { token, name, device }));
  };
  return {
    knock,
    local: async (world: World) => userOn(world, await dialSocket((await statusOf(world)).socket)),
    async visit(world: World, link: string, name?: string, device?: string): Promise<Visitor> {
      const user = await knock(world, link, name, device);
      await user.resume((await user.client.query("session/list", {})).sessions[0]!.sessionId);
      return user;
    },
  };
}

export async function giveControl(owner: User, guest: User): Promise<string> {
  const { you } = await guest.query("divisi/room", {});
  await guest.command("divisi/control/request", {});
  await owner.command("divisi/control/grant", { personId: you.id });
  return you.id;
}
