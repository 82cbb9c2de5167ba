/** What a folder ignores. Listing that reads every folder, which a watcher can spare. */
import { isWithin } from "../../base/paths.ts";
import type { Git } from "../git.ts";

const LIST = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
const CHANGED_MAX = 200;

export class IgnoredPaths {
  #known: { paths: string[]; changed: Set<string> } | undefined;

  /** Without `changed`, anything may have. */
  note(changed?: readonly string[]): void {
    for (const path of changed ?? []) this.#known?.changed.add(path);
    if (!changed || (this.#known?.changed.size ?? 0) > CHANGED_MAX) this.#known = undefined;
  }

  /** A folder that is ignored whole stands for all that is in it, and ends with a slash. */
  async list(git: Git): Promise<string[]> {
    const paths = (await this.#ifUnchanged(git)) ?? (await git.fields(LIST));
    this.#known = { paths, changed: new Set() };
    return paths;
  }

  async #ifUnchanged(git: Git): Promise<string[] | undefined> {
    if (!this.#known?.changed.size) return this.#known?.paths;
    const [{ paths }, changed] = [this.#known, [...this.#known.changed]];
    const isTouched = (path: string): boolean => changed.some((each) => isWithin(each, path) || isWithin(path, each));
    if (paths.some((path) => isTouched(path.replace(/\/$/, "")))) return undefined;
    return (await git.fields([...LIST, "--", ...changed])).length === 0 ? paths : undefined;
  }
}
