import * as fs from "node:fs";
import { join } from "node:path";
import { namesInFolder } from "../base/files.ts";
import { type Lock, tryLock } from "../base/lock.ts";

/** What a pooled folder remembers between uses. */
export interface SlotRecord {
  /** SESSION/AGENT of its present or latest user. */
  owner?: string;
  /** It may hold work that is in no snapshot, so nobody else gets it. */
  held?: boolean;
  /** It was set up to the end, for this tree. */
  tree?: string;
  /** The copies of submodules and ignored files in it, which its snapshots leave out. */
  foreign?: string[];
}

/** One reusable worktree, locked by this process. */
export class Slot {
  readonly folder: string;
  readonly #lock: Lock;

  constructor(folder: string, lock: Lock) {
    this.folder = folder;
    this.#lock = lock;
  }

  get number(): number {
    return Number(this.folder.split("/").at(-1));
  }

  path(name: "tree" | "git" | "index" | "tmp" | "overlays" | "objects" | "copies" | "excludes"): string {
    return join(this.folder, name);
  }

  get record(): SlotRecord {
    return readRecord(this.folder);
  }

  set record(record: SlotRecord) {
    const path = join(this.folder, "slot.json");
    fs.mkdirSync(this.folder, { recursive: true });
    fs.writeFileSync(`${path}.draft`, JSON.stringify(record), { flush: record.held });
    fs.renameSync(`${path}.draft`, path);
  }

  unlock(): void {
    this.#lock.release();
  }
}

function readRecord(folder: string): SlotRecord {
  try {
    return JSON.parse(fs.readFileSync(join(folder, "slot.json"), "utf8"));
  } catch {
    return {};
  }
}

/** The worktrees of one project, which all of its sessions share. */
export class Pool {
  readonly folder: string;

  constructor(folder: string) {
    this.folder = folder;
  }

  list(): { folder: string; record: SlotRecord }[] {
    const names = namesInFolder(this.folder).filter((name) => /^\d+$/.test(name));
    return names
      .toSorted((a, b) => Number(a) - Number(b))
      .map((name) => ({ folder: join(this.folder, name), record: readRecord(join(this.folder, name)) }));
  }

  /** Undefined if a live process has it. The lock lies beside the folder, which can then be removed while locked. */
  lock(folder: string): Slot | undefined {
    const lock = tryLock(`${folder}.lock`);
    return lock && new Slot(folder, lock);
  }

  /** The one that `owner` had last, else a free one, else a new one. */
  acquire(owner: string): Slot {
    const known = this.list();
    const candidates = [
      ...known.filter(({ record }) => record.owner === owner),
      ...known.filter(({ record }) => !record.held),
    ];
    for (;;) {
      const folder = candidates.shift()?.folder ?? join(this.folder, String(this.#unusedNumber(known)));
      const slot = this.lock(folder);
      if (slot && (!slot.record.held || slot.record.owner === owner)) return slot;
      slot?.unlock();
      known.push({ folder, record: {} });
    }
  }

  #unusedNumber(known: readonly { folder: string }[]): number {
    let number = 1;
    while (known.some(({ folder }) => folder === join(this.folder, String(number)))) number++;
    return number;
  }
}
