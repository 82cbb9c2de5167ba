/** Which commit the user had checked out when a snapshot of their folder was taken. */
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { unlessMissing } from "../base/errors.ts";
import type { Store } from "./store.ts";

const ENTRIES_MAX = 1000;
const TREE_DIGITS = 16;

export function originsFolder(store: Store): string {
  return join(store.folder, "origins");
}

/** A branch built on a later commit would undo that commit, because its snapshot does not have it. */
export class Origins {
  readonly #path: string;
  /** The commit that is checked out now. */
  readonly head: () => Promise<string | undefined>;
  #noted = 0;
  /** A line leaves out the commit if the line before has the same. */
  #latest: string | undefined;

  constructor(store: Store, session: string, head: () => Promise<string | undefined>) {
    this.#path = join(originsFolder(store), session);
    this.head = head;
  }

  async note(tree: string): Promise<void> {
    const commit = await this.head();
    if (!commit) return;
    if (this.#noted++ % ENTRIES_MAX === 0) this.#trim();
    fs.appendFileSync(this.#path, `\n${tree.slice(0, TREE_DIGITS)}${commit === this.#latest ? "" : ` ${commit}`}`);
    this.#latest = commit;
  }

  /** A tree that was never in the user's folder grew out of the latest one that was. */
  of(tree: string): string | undefined {
    const entries = this.#entries();
    return (entries.findLast(([known]) => tree.startsWith(known)) ?? entries.at(-1))?.[1];
  }

  #trim(): void {
    fs.mkdirSync(dirname(this.#path), { recursive: true });
    const entries = this.#entries();
    if (entries.length <= ENTRIES_MAX) return;
    // The first is where a session with a worktree of its own started, which it needs for good.
    const kept = [...entries.slice(0, 1), ...entries.slice(-ENTRIES_MAX)];
    fs.writeFileSync(`${this.#path}.draft`, kept.map((entry) => entry.join(" ")).join("\n"));
    fs.renameSync(`${this.#path}.draft`, this.#path);
  }

  #entries(): [tree: string, commit: string][] {
    const text = unlessMissing(() => fs.readFileSync(this.#path, "utf8")) ?? "";
    let commit = "";
    return Array.from(text.matchAll(/^(\w{16,})(?: (\w{40,}))?$/gm), ([, tree = "", given]) => {
      commit = given ?? commit;
      return [tree, commit];
    });
  }
}
