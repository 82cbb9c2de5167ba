/** Finds what no session needs any more. Logs, unmerged work and the user's branches are never among it. */
import * as fs from "node:fs";
import { basename, join } from "node:path";
import { messageOf } from "../base/errors.ts";
import { namesInFolder } from "../base/files.ts";
import { type Lock, tryLock } from "../base/lock.ts";
import type { Folders } from "../base/paths.ts";
import { removeTree } from "../base/remove.ts";
import { readHeader, readLines } from "../log/reader.ts";
import { blobFolder } from "../log/record.ts";
import { Pool } from "../workspace/pool.ts";
import { runFolder, storeFolder } from "../workspace/project.ts";
import { compactStore, pin, reasonToKeep } from "../workspace/reclaim.ts";
import { Store } from "../workspace/store.ts";
import { checkpointPathOf, ephemeralSessions, listSessions, lockPathOf, placeOf, waypointsOf } from "./catalog.ts";
import { sweepEphemeral } from "./ephemeral.ts";

/** A store this young may belong to a session whose first record is still being written. */
const STORE_GRACE_MS = 3_600_000;

export interface Collected {
  reclaimable: { kind: "worktree" | "blob" | "snapshots" | "temporary"; path: string; bytes: number }[];
  kept: { path: string; reason: string }[];
  /** Bytes in use afterwards. */
  usage: Record<"sessions" | "snapshots" | "worktrees" | "cache", number>;
}

const entriesOf = (folder: string): string[] => namesInFolder(folder).map((name) => join(folder, name));

/** A file that is linked from elsewhere too, as a borrowed pack is, takes no space of its own. */
function bytesIn(path: string): number {
  try {
    const stat = fs.lstatSync(path);
    if (stat.isDirectory()) return entriesOf(path).reduce((sum, entry) => sum + bytesIn(entry), 0);
    return stat.nlink > 1 ? 0 : stat.size;
  } catch {
    return 0;
  }
}

export class Collector {
  readonly #folders: Folders;
  readonly #path: string;
  readonly #isPreview: boolean;
  readonly #result: Omit<Collected, "usage"> = { reclaimable: [], kept: [] };
  /** By project and session, the git objects that the log names. Null for a project with a session that is open. */
  readonly #objects = new Map<string, Map<string, Set<string>> | null>();
  #hasUnreadableLog = false;

  /** `path` is where git is looked for. */
  constructor(folders: Folders, path: string, isPreview: boolean) {
    this.#folders = folders;
    this.#path = path;
    this.#isPreview = isPreview;
  }

  async run(): Promise<Collected> {
    const { data, state, cache } = this.#folders;
    if (!this.#isPreview) await sweepEphemeral(this.#folders);
    const ids = new Set([...listSessions(this.#folders).map(({ id }) => id), ...ephemeralSessions(this.#folders)]);
    for (const id of ids) await this.#session(id);
    for (const path of [
      ...entriesOf(runFolder(this.#folders, "")),
      ...entriesOf(checkpointPathOf(this.#folders, "")),
      ...entriesOf(waypointsOf(this.#folders, "")),
    ]) {
      if (!ids.has(basename(path))) await this.#whileLocked(basename(path), () => this.#reclaim("temporary", path));
    }
    const elsewhere = entriesOf(join(state, "pools")).map((path) => fs.readFileSync(path, "utf8"));
    const pools = [...new Set([...entriesOf(join(state, "worktrees")), ...elsewhere])];
    for (const pool of pools) await this.#pool(new Pool(pool));
    for (const store of entriesOf(storeFolder(this.#folders, ""))) await this.#store(store);
    const usage = {
      sessions: bytesIn(join(data, "sessions")),
      snapshots: bytesIn(join(data, "stores")),
      worktrees: pools.reduce((sum, pool) => sum + bytesIn(pool), 0),
      cache: bytesIn(cache),
    };
    return { ...this.#result, usage };
  }

  async #reclaim(kind: Collected["reclaimable"][number]["kind"], path: string): Promise<void> {
    if (!fs.existsSync(path)) return;
    this.#result.reclaimable.push({ kind, path, bytes: bytesIn(path) });
    if (!this.#isPreview) await removeTree(path);
  }

  async #whileLocked(session: string, use: () => Promise<void>): Promise<boolean> {
    const lock: Lock | undefined = tryLock(lockPathOf(this.#folders, session));
    if (!lock) return false;
    await use().finally(lock.release);
    return true;
  }

  async #session(id: string): Promise<void> {
    const place = placeOf(this.#folders, id);
    let project: string;
    try {
      project = readHeader(place).header.project;
    } catch (error) {
      this.#hasUnreadableLog = true;
      this.#result.kept.push({ path: place.folder, reason: `and every snapshot store, because ${messageOf(error)}` });
      return;
    }
    const isIdle = await this.#whileLocked(id, async () => {
      // Searching the raw lines also finds what a damaged record names.
      const named = new Set<string>();
      for (const [line] of readLines(place, 0))
        for (const [hex] of line.matchAll(/(?<=")[0-9a-f]{24,64}(?=")/g)) named.add(hex);
      for (const blob of entriesOf(blobFolder(place)))
        if (!named.has(basename(blob))) await this.#reclaim("blob", blob);
      await this.#reclaim("temporary", runFolder(this.#folders, id));
      if (!this.#objects.has(project)) this.#objects.set(project, new Map());
      this.#objects.get(project)?.set(id, new Set([...named].filter((hex) => hex.length >= 40)));
    });
    if (!isIdle) this.#objects.set(project, null);
  }

  #storeOf(project: string): Store {
    return new Store(storeFolder(this.#folders, project), join(this.#folders.state, "scratch"), this.#path);
  }

  async #pool(pool: Pool): Promise<void> {
    const project = basename(pool.folder);
    for (const { folder } of pool.list()) {
      const slot = pool.lock(folder);
      const reason = slot ? await reasonToKeep(slot, this.#storeOf(project)).catch(messageOf) : "is in use";
      if (reason) this.#result.kept.push({ path: join(folder, "tree"), reason });
      else await this.#reclaim("worktree", folder);
      if (reason && !this.#objects.has(project)) this.#objects.set(project, null);
      slot?.unlock();
    }
  }

  async #store(folder: string): Promise<void> {
    const project = basename(folder);
    const objects = this.#objects.get(project);
    if (objects === null || this.#hasUnreadableLog) return;
    if (!objects && Date.now() - fs.statSync(folder).mtimeMs < STORE_GRACE_MS) return;
    // A saved index may name objects that are about to go.
    if (!this.#isPreview) await removeTree(join(this.#folders.state, "indexes", project));
    if (!objects) return this.#reclaim("snapshots", folder);
    if (this.#isPreview) return;
    const before = bytesIn(folder);
    await pin(this.#storeOf(project), objects);
    await compactStore(this.#storeOf(project));
    const bytes = before - bytesIn(folder);
    if (bytes > 0) this.#result.reclaimable.push({ kind: "snapshots", path: folder, bytes });
  }
}
