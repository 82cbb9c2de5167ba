/** Works out how one program starts, from the agent's view and what the policy has granted. */
import { existsSync, mkdirSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { Failure } from "../base/errors.ts";
import { isWithin } from "../base/paths.ts";
import type { Access } from "./access.ts";
import { openHostGateway } from "./gateway.ts";
import type { Guard } from "./guard.ts";
import { Network, type Pass } from "./network.ts";
import { PathRules } from "./patterns.ts";
import { noSandbox, ruleEnforcer, type Sandbox } from "./sandbox.ts";
import { interleave, locate, locateExactly, type Mount, type View } from "./view.ts";

/** Where one agent's commands run. */
export interface Place {
  sandbox: Sandbox;
  view: View;
  env: Record<string, string>;
  temp: { at: string; from: string };
  guard?: Guard;
}

interface Request {
  env: Record<string, string>;
  folder?: string;
  /** Fail if `folder` is missing, and do not fall back on the workspace's top. */
  needsFolder?: boolean;
  readOnly?: boolean;
  access?: Access;
}

export interface Start {
  prefix: string[];
  cwd: string;
  env: Record<string, string>;
  isConfined: boolean;
  ownsNamespace: boolean;
  /** Call once, when all that it started has ended. */
  release(): void;
}

const reachNothing: Access["reach"] = async (host) => `this command may reach no host, so not ${host}.`;

/** An earlier command may have removed the folder that commands start in, or put something else in its place. */
function canStartIn(view: View, folder: string, mayCreate: boolean): boolean {
  try {
    const { hostPath, writable, hidden } = locate(view, folder);
    // A workspace that has vanished must not come back empty, which would read as every file deleted.
    if (mayCreate && writable && existsSync(locate(view, view.root).hostPath)) mkdirSync(hostPath, { recursive: true });
    return !hidden && statSync(hostPath).isDirectory();
  } catch {
    return false;
  }
}

function startingFolder(view: View, { folder, needsFolder }: Request): string {
  const wanted = folder === undefined ? view.cwd : resolve(view.root, folder);
  if (canStartIn(view, wanted, !needsFolder)) return wanted;
  if (!needsFolder) return view.root;
  throw new Failure("configuration", `${wanted} is not a folder that this agent can see. Name another as cwd.`);
}

/** With the user's own access, all that remains of a view is what shows the agent its own workspace. */
function outsideMounts({ view, temp }: Place): Mount[] {
  const { root, mounts } = view;
  const tree = locateExactly(view, root).hostPath;
  const workspace = { at: root, from: tree, writable: true };
  if (tree === root) return [workspace];
  const moved = mounts.filter(({ at, from, upper }) => at !== temp.at && (at !== from || upper !== undefined));
  // The worktree covers these where Divisi's own folders lie in the user's.
  const covered = [...mounts, { at: temp.from, from: temp.from, writable: true }].filter(
    ({ at, from, writable, upper }) => writable && at === from && upper === undefined && isWithin(root, at),
  );
  return interleave(moved, covered);
}

export class Launcher {
  readonly #place: Place;
  readonly #rules: PathRules;
  readonly #hostNetwork: Network;
  readonly #network: Network;
  readonly #lanes = new Set<number>();

  constructor(place: Place) {
    const { openNetwork } = place.sandbox;
    this.#place = place;
    this.#rules = new PathRules(place.view);
    this.#hostNetwork = new Network(openHostGateway, place.env);
    this.#network = openNetwork ? new Network(openNetwork, place.env) : this.#hostNetwork;
  }

  async prepare(request: Request): Promise<Start> {
    const { access, readOnly } = request;
    const { sandbox, temp } = this.#place;
    const isConfined = sandbox.name !== "none" && (readOnly === true || !access?.outside);
    const pass = await this.#admit(isConfined, access);
    let lane = 0;
    while (this.#lanes.has(lane)) lane++;
    this.#lanes.add(lane);
    const release = (): void => {
      this.#lanes.delete(lane);
      pass?.release();
    };
    try {
      const mounts = isConfined ? this.#confinedMounts(readOnly) : outsideMounts(this.#place);
      const cwd = startingFolder({ ...this.#place.view, mounts }, request);
      const ruled = access && this.#rules.apply(mounts, access);
      const view = { ...this.#place.view, cwd, mounts: ruled ?? mounts };
      const env = { ...request.env, ...pass?.env, TMPDIR: isConfined ? temp.at : temp.from, PWD: cwd };
      const wrapper = isConfined ? sandbox : await this.#outsideWrapper(mounts, ruled !== undefined);
      return {
        prefix: wrapper.wrap({ view, lane, outside: !isConfined, gateway: pass?.gateway, env }),
        cwd: locate({ ...view, mounts }, cwd).hostPath,
        env,
        isConfined,
        ownsNamespace: isConfined && sandbox.remaps,
        release,
      };
    } catch (error) {
      release();
      throw error;
    }
  }

  close(): void {
    this.#network.close();
    this.#hostNetwork.close();
  }

  async #admit(isConfined: boolean, access: Access | undefined): Promise<Pass | undefined> {
    const reach = access ? access.reach.bind(access) : reachNothing;
    if (isConfined) return this.#network.admit(reach);
    return access?.deniesHosts ? this.#hostNetwork.admit(reach) : undefined;
  }

  #confinedMounts(readOnly = false): Mount[] {
    const { view, temp, guard } = this.#place;
    if (readOnly) return view.mounts.map((mount) => ({ ...mount, writable: mount.at === temp.at && mount.writable }));
    const added = guard?.mounts() ?? [];
    const kept = view.mounts.filter(({ at }) => !added.some((mount) => mount.at === at));
    return [...kept, ...added];
  }

  /** None where none is needed: ssh and sudo do not work well in a user namespace. */
  async #outsideWrapper(mounts: readonly Mount[], hasRules: boolean): Promise<Sandbox> {
    const { sandbox, env } = this.#place;
    if (!hasRules && mounts.every(({ at, from }) => at === from)) return noSandbox;
    return sandbox.name === "bubblewrap" || sandbox.name === "seatbelt" ? sandbox : ruleEnforcer(env);
  }
}
