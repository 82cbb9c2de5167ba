/** The real sandboxes, and the servers and grants that the tests hold them to. */
import { afterEach, test } from "bun:test";
import type { Access } from "../../src/sandbox/access.ts";
import { type Engine, platformSandbox } from "../../src/sandbox/sandbox.ts";
import type { ProjectOptions } from "../../src/workspace/project.ts";
import type { Workspace } from "../../src/workspace/workspace.ts";
import type { World } from "../support/world.ts";
import { sessions } from "../workspace/harness.ts";

const works = async (engine: Engine): Promise<boolean> =>
  process.platform === "linux" && (await platformSandbox(process.env, engine).probe()) === undefined;

const landlock = platformSandbox(process.env, "landlock");
const hasLandlock = process.platform === "linux" && (await landlock.probe()) === undefined;
/** What this kernel's Landlock admits to leaving open. */
export const landlockGaps = landlock.caveat ?? "";

export const onBubblewrap = test.skipIf(!(await works("bubblewrap")));
export const onLandlock = test.skipIf(!hasLandlock);
export const ENGINES = [
  { engine: "bubblewrap" as const, test: onBubblewrap },
  { engine: "landlock" as const, test: onLandlock },
];

export function access(more: Partial<Access> = {}): Access {
  return { hidden: [], frozen: [], reach: async (host) => `${host} is not allowed`, deniesHosts: false, ...more };
}
export const OUTSIDE = { access: access({ outside: true }) };

/** Call at the top of a test file. Gives the lead of a new session, and a way to make its children. */
export function teams() {
  const open = sessions();
  return async (world: World, engine: Engine | "none", more: Partial<ProjectOptions> = {}) => {
    const sandbox = engine === "none" ? {} : { sandbox: platformSandbox(world.env, engine) };
    const workspaces = await open(world, false, { ...sandbox, ...more });
    const lead = workspaces.home();
    const child = async (name = "kid"): Promise<Workspace> => {
      const { tree } = await lead.snapshot();
      return workspaces.checkOut(name, tree, tree);
    };
    return { workspaces, lead, child };
  };
}

/** Call at the top of a test file. Starts servers on the host's loopback, and stops them after each test. */
export function hostServers() {
  const started: { stop(force: boolean): unknown }[] = [];
  afterEach(() => Promise.all(started.splice(0).map((server) => server.stop(true))));
  const listen = (where: object, fetch: (request: Request) => Response | Promise<Response>) => {
    const server = Bun.serve({ ...where, fetch });
    started.push(server);
    return server;
  };
  return {
    /** Its port is below those that the system hands out, as a database's is. */
    web(answer: (request: Request) => Response | Promise<Response> = () => new Response("served")) {
      const requests: Request[] = [];
      const fetch = (request: Request) => {
        requests.push(request);
        return answer(request);
      };
      for (let attempt = 1; ; attempt++) {
        try {
          const port = 24_000 + Math.floor(Math.random() * 8000);
          listen({ hostname: "127.0.0.1", port }, fetch);
          return { port, url: `http://127.0.0.1:${port}/`, requests };
        } catch (error) {
          if (attempt === 20) throw error;
        }
      }
    },
    unix: (path: string) => listen({ unix: path }, () => new Response("served")),
  };
}
