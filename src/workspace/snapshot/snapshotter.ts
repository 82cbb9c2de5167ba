import * as fs from "node:fs";
import { isDiskFull } from "../../base/errors.ts";
import { isWithin, outermost } from "../../base/paths.ts";
import { letOthersRun } from "../../base/wait.ts";
import type { Git } from "../git.ts";
import type { Store } from "../store.ts";
import { indexInfo } from "../trees.ts";
import type { Change, Snapshot } from "../workspace.ts";
import { IgnoredPaths } from "./ignored.ts";
import { Mirror } from "./mirror.ts";
import { Scan } from "./scan.ts";
import { isLarge, isRepository, type SnapshotSource } from "./source.ts";
import type { Watcher } from "./watcher.ts";

const ATTEMPTS_MAX = 3;
/** A watcher misses writes through a hard link in a folder that it does not watch, or to a file that stays mapped. */
const WATCHER_TRUSTED_MS = 60_000;

/**
 * Records a folder as a git tree in the store. The first time, and whenever in doubt, git scans it. After that a small
 * folder is compared with a mirror in this process, and a large one is watched.
 */
export class Snapshotter {
  readonly #store: Store;
  readonly #source: SnapshotSource;
  readonly #scan: Scan;
  readonly #ignored = new IgnoredPaths();
  #latest: Snapshot | undefined;
  #queue: Promise<unknown> = Promise.resolve();
  #mirror: Mirror | undefined;
  /** Null where none can be had. */
  #watcher: Watcher | null | undefined;
  #scannedAt = 0;
  /** The paths that the mirror has added or removed, and the index has not. */
  readonly #behind = new Map<string, Change>();

  /** `tree` is what the index and the folder hold, if that is known. */
  constructor(store: Store, source: SnapshotSource, tree?: string) {
    this.#store = store;
    this.#source = source;
    this.#scan = new Scan(store, source, tree);
    this.#latest = tree === undefined ? undefined : { tree, uncovered: [] };
    fs.rmSync(`${source.index}.lock`, { force: true });
  }

  get newlyIgnored(): readonly string[] {
    return this.#scan.newlyIgnored;
  }

  /** Its index lists the same paths as the latest snapshot. */
  async git(): Promise<Git> {
    await this.#inTurn(() => this.#catchUp());
    return this.#git();
  }

  /** True only if that is known without asking git. */
  covers(path: string): boolean {
    return this.#mirror?.has(path) ?? false;
  }

  take(): Promise<Snapshot> {
    return this.#inTurn(async () => {
      // The model's request, which is usually due at the same moment, goes first.
      await letOthersRun();
      return this.#take();
    });
  }

  ignored(): Promise<string[]> {
    return this.#inTurn(async () => {
      if (this.#watcher) await this.#take();
      if (!this.#watcher) this.#ignored.note();
      await this.#catchUp();
      return this.#ignored.list(await this.#git());
    });
  }

  close(): void {
    this.#watcher?.close();
    this.#watcher = null;
  }

  #inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
    const next = this.#queue.then(work);
    this.#queue = next.catch(() => {});
    return next;
  }

  async #take(): Promise<Snapshot> {
    const latest = this.#latest;
    // If this one fails, the changes that it was told of must be looked for again.
    this.#latest = undefined;
    if (!latest) this.#ignored.note();
    const snapshot = await (latest ? this.#since(latest) : this.#scanWithRetries());
    if (snapshot.tree !== latest?.tree) await this.#source.origins?.note(snapshot.tree);
    this.#latest = snapshot;
    return snapshot;
  }

  #since(latest: Snapshot): Promise<Snapshot> {
    return this.#mirror || !isLarge(this.#source) ? this.#byMirror(latest) : this.#byWatcher(latest);
  }

  async #catchUp(): Promise<void> {
    const changes = [...this.#behind.values()];
    const idLength = (changes[0]?.before ?? changes[0]?.after)?.blob.length;
    if (!idLength) return;
    const git = await this.#git();
    await git.run(["update-index", "--replace", "-z", "--index-info"], { input: indexInfo(changes, idLength) });
    this.#behind.clear();
  }

  async #git(): Promise<Git> {
    const { root, index, excludes } = this.#source;
    const config = {
      GIT_CONFIG_COUNT: "1",
      GIT_CONFIG_KEY_0: "core.excludesFile",
      GIT_CONFIG_VALUE_0: await excludes(),
    };
    return this.#store.git.with({ ...config, GIT_WORK_TREE: root, GIT_INDEX_FILE: index }, root);
  }

  async #byMirror(latest: Snapshot): Promise<Snapshot> {
    // The folder has shrunk.
    this.#watcher?.close();
    this.#watcher &&= undefined;
    const git = await this.#git();
    const refresh = async (): ReturnType<Mirror["refresh"]> => {
      this.#mirror ??= new Mirror(this.#store, this.#source, latest);
      return this.#mirror.refresh(git);
    };
    // Whatever stopped it, git either copes or says what is wrong.
    const found = await refresh().catch(() => undefined);
    if (!found) return this.#scanWithRetries();
    if (found.changes.length === 0) return latest;
    this.#scan.tree = undefined;
    for (const change of found.changes) if (!change.before || !change.after) this.#behind.set(change.path, change);
    this.#store.diffs.add(latest.tree, found.tree, found.changes);
    return { ...latest, tree: found.tree };
  }

  async #byWatcher(latest: Snapshot): Promise<Snapshot> {
    const git = await this.#git();
    const changed = await this.#watcher?.changes(git).catch(() => undefined);
    this.#ignored.note(Array.isArray(changed) ? changed : undefined);
    if (!changed && this.#watcher !== null) await this.#startWatcher(git, latest);
    if (!Array.isArray(changed) || Date.now() - this.#scannedAt > WATCHER_TRUSTED_MS) return this.#scanWithRetries();
    const repositories = latest.uncovered.filter((path) => path.endsWith("/"));
    if (!repositories.every((path) => isRepository(this.#source, path))) return this.#scanWithRetries();
    // Given a path inside one as well, git does not list a nested repository.
    const own = outermost(changed).filter((path) => !repositories.some((each) => isWithin(each, path)));
    return own.length === 0 ? latest : this.#scanWithRetries({ changed: own, latest });
  }

  async #startWatcher(git: Git, latest: Snapshot): Promise<void> {
    this.#watcher?.close();
    this.#watcher = undefined;
    const watcher = await (await import("./watcher.ts")).watch(git, this.#source, latest);
    // It was closed meanwhile.
    if (this.#watcher === null) watcher?.close();
    else this.#watcher = watcher ?? null;
  }

  async #scanWithRetries(part?: { changed: string[]; latest: Snapshot }): Promise<Snapshot> {
    this.#mirror = undefined;
    for (let attempt = 1; ; attempt++) {
      try {
        return await (part && attempt === 1 ? this.#scanPart(part.changed, part.latest) : this.#scanAll());
      } catch (error) {
        this.#scan.tree = undefined;
        if (attempt === ATTEMPTS_MAX || isDiskFull(error)) throw error;
        // The first failure is usually a file that changed under git. A second is an index that a power cut damaged.
        if (attempt === ATTEMPTS_MAX - 1 && this.#source.userGit) this.#scan.discardIndex();
      }
    }
  }

  async #scanAll(): Promise<Snapshot> {
    await this.#catchUp();
    const snapshot = await this.#scan.run(await this.#git());
    this.#scannedAt = Date.now();
    return snapshot;
  }

  async #scanPart(changed: string[], latest: Snapshot): Promise<Snapshot> {
    const { tree, uncovered } = await this.#scan.run(await this.#git(), changed);
    const elsewhere = latest.uncovered.filter((path) => !changed.some((each) => isWithin(each, path)));
    return { tree, uncovered: [...new Set([...elsewhere, ...uncovered])] };
  }
}
