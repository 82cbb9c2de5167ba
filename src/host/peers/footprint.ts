import type { Trees } from "../../workspace/workspace.ts";
import { FILES_MAX } from "./limits.ts";
import type { ChangedFile } from "./shapes.ts";

const REMEMBERED_MS = 3_600_000;
const STEPS_MAX = 500;
const VERSIONS_MAX = 16;
const VERSION_CHARS = 12;

export interface Step {
  agent: string;
  from: string;
  to: string;
  time: number;
}

/** What a session's agents have changed lately. No diff is taken until there is another session to compare with. */
export class Footprint {
  readonly #trees: Trees;
  readonly #changes = new WeakMap<Step, Promise<{ path: string; version: string }[]>>();
  #steps: Step[] = [];

  constructor(trees: Trees) {
    this.#trees = trees;
  }

  add(step: Step): void {
    this.#steps = [...this.#steps.slice(1 - STEPS_MAX), step];
  }

  /** The files of one step, each with its latest versions. */
  async filesOf(step: Step, now: number): Promise<ChangedFile[]> {
    const known = await this.#files(now);
    return (await this.#changesOf(step))
      .slice(0, FILES_MAX)
      .map(({ path }) => ({ path, versions: known.get(path)?.versions.slice(-VERSIONS_MAX) ?? [] }));
  }

  /**
   * Those that both sessions have changed, with the agent that last did so here. In a shared folder a snapshot also
   * picks up the other's writes, so each must have made a version that the other has not.
   */
  async shared(theirs: ChangedFile[], now: number): Promise<{ path: string; agent: string }[]> {
    const known = await this.#files(now);
    return theirs.flatMap(({ path, versions }) => {
      const { agent = "", versions: all = [] } = known.get(path) ?? {};
      const hasOwn = all.slice(-VERSIONS_MAX / 2).some((each) => !versions.includes(each));
      return hasOwn && versions.some((each) => !all.includes(each)) ? { path, agent } : [];
    });
  }

  async #files(now: number): Promise<Map<string, { agent: string; versions: string[] }>> {
    const files = new Map<string, { agent: string; versions: string[] }>();
    for (const step of this.#steps.filter(({ time }) => now - time < REMEMBERED_MS))
      for (const { path, version } of await this.#changesOf(step))
        files.set(path, { agent: step.agent, versions: [...(files.get(path)?.versions ?? []), version] });
    return files;
  }

  #changesOf(step: Step): Promise<{ path: string; version: string }[]> {
    const changes =
      this.#changes.get(step) ??
      this.#trees
        .diff(step.from, step.to)
        .then((all) => all.map(({ path, after }) => ({ path, version: after?.blob.slice(0, VERSION_CHARS) ?? "" })));
    this.#changes.set(step, changes);
    return changes;
  }
}
