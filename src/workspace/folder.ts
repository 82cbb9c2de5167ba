import * as fs from "node:fs";
import { join } from "node:path";
import { writeAtomically } from "../base/atomic-file.ts";
import { Failure, unlessMissing } from "../base/errors.ts";
import type { FileVersion } from "../log/schema.ts";
import type { Shell } from "../sandbox/shell.ts";
import type { View } from "../sandbox/view.ts";
import { applyChanges, contentOf, findObstacles, modeOf } from "./apply.ts";
import type { Snapshotter } from "./snapshot/snapshotter.ts";
import type { Store } from "./store.ts";
import type { Snapshot, Workspace } from "./workspace.ts";

interface Parts {
  store: Store;
  /** Where the files are on this machine. */
  root: string;
  /** For drafts of files. On the same file system as `root`, and not among the user's files. */
  staging: string;
  snapshotter: Snapshotter;
  view: View;
  shell: Shell;
  notes: string[];
}

/** A workspace on disk: the user's folder or a worktree. */
export class Folder implements Workspace {
  readonly view: View;
  readonly shell: Shell;
  readonly notes: string[];
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.view = parts.view;
    this.shell = parts.shell;
    this.notes = parts.notes;
    this.#parts = parts;
  }

  get exists(): boolean {
    return fs.existsSync(this.#parts.root);
  }

  get newlyIgnored(): readonly string[] {
    return this.#parts.snapshotter.newlyIgnored;
  }

  ignored(): Promise<string[]> {
    return this.#parts.snapshotter.ignored();
  }

  async snapshot(): Promise<Snapshot> {
    if (!this.exists) {
      throw new Failure(
        "failed",
        `${this.#parts.root} has been moved or deleted. Resume the session by its id from where the project is now.`,
      );
    }
    return this.#parts.snapshotter.take();
  }

  obstacles(from: string, to: string): Promise<string[]> {
    return findObstacles(this.#parts.store, this.#parts.root, from, to);
  }

  apply(from: string, to: string): Promise<string[]> {
    const { store, root, staging } = this.#parts;
    return applyChanges(store, root, join(staging, crypto.randomUUID()), from, to);
  }

  async save(path: string): Promise<FileVersion> {
    const file = join(this.#parts.root, path);
    const stat = unlessMissing(() => fs.lstatSync(file));
    if (!stat?.isFile() && !stat?.isSymbolicLink()) return null;
    const source = stat.isFile() ? ["--", file] : ["--stdin"];
    const input = stat.isFile() ? undefined : contentOf(file, stat);
    return {
      mode: modeOf(stat),
      blob: await this.#parts.store.git.text(["hash-object", "-w", "--no-filters", ...source], { input }),
    };
  }

  async isUncovered(path: string): Promise<boolean> {
    if (this.#parts.snapshotter.covers(path)) return false;
    const git = await this.#parts.snapshotter.git();
    if (fs.existsSync(join(this.#parts.root, path)))
      return (await git.fields(["ls-files", "-z", "--", path])).length === 0;
    const { code } = await git.run(["check-ignore", "-q", "--", `./${path}`], {
      allow: [1, 128],
      env: { GIT_LITERAL_PATHSPECS: "0" },
    });
    return code !== 1;
  }

  /** Ends its commands, and its watch. It can still be snapshotted. */
  async close(): Promise<void> {
    await this.shell.stop();
    this.#parts.snapshotter.close();
  }

  writeFile(hostPath: string, content: Uint8Array): void {
    writeAtomically(hostPath, content, { draftFolder: this.#parts.staging });
  }
}
