import * as fs from "node:fs";
import { dirname, join, resolve } from "node:path";
import { digest } from "../base/hash.ts";
import { type Folders, isWithin } from "../base/paths.ts";
import { OWN_FILES, privateMounts } from "../sandbox/private-paths.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { cacheMounts, privateTmpMounts, realPathOf } from "../sandbox/shared-mounts.ts";
import { interleave, type Mount } from "../sandbox/view.ts";
import { Origins } from "./origins.ts";
import { Pool } from "./pool.ts";
import { excludeFiles, headReader, type Repository } from "./repository.ts";
import { Store } from "./store.ts";

/** Projects often have git ignore these, and a child needs the scripts of the skills that it loads and the hooks that guard it. */
const SCRIPT_FOLDERS = [".agents", ".claude", ".divisi"].flatMap((base) => [`${base}/skills`, `${base}/hooks`]);

export interface WorktreeSettings {
  dir?: string;
  /** Ignored files and folders that worktrees need, besides the usual dependency folders. */
  include: readonly string[];
  setup?: string;
}

export interface ProjectOptions {
  id: string;
  session: string;
  repository: Repository;
  folders: Folders;
  sandbox: Sandbox;
  /** The environment of commands. */
  env: Record<string, string>;
  worktrees: WorktreeSettings;
  /** More folders that commands may write in. */
  writable: readonly string[];
  /** Absolute paths of credentials that agents may read after all. */
  readable?: readonly string[];
}

export function projectId(repository: Repository): string {
  return digest(repository.commonDir, 12);
}

export function storeFolder(folders: Folders, project: string): string {
  return join(folders.data, "stores", project);
}

/** A session's temp files and private index. Of no use once the session has no process. */
export function runFolder(folders: Folders, session: string): string {
  return join(folders.state, "run", session);
}

export function madeFolder(path: string): string {
  fs.mkdirSync(path, { recursive: true, mode: 0o700 });
  return fs.realpathSync(path);
}

/** What the user's folder and the worktrees of one session have in common. */
export class Project {
  readonly options: ProjectOptions;
  readonly store: Store;
  readonly origins: Origins;
  readonly runFolder: string;
  #pool: Pool | undefined;
  #excludes: Promise<string> | undefined;
  #caches: Mount[] | undefined;
  #private: Mount[] | undefined;

  constructor(options: ProjectOptions) {
    const { folders, id, session, repository, env } = options;
    this.options = options;
    // The store is made later, but a place that cannot be written should be heard of now.
    fs.mkdirSync(dirname(storeFolder(folders, id)), { recursive: true, mode: 0o700 });
    this.runFolder = madeFolder(runFolder(folders, session));
    this.store = new Store(storeFolder(folders, id), join(this.runFolder, "scratch"), env.PATH ?? "", repository);
    this.origins = new Origins(this.store, session, headReader(repository));
  }

  get #poolPath(): string {
    const { folders, id, repository, worktrees } = this.options;
    return resolve(repository.root, worktrees.dir ?? join(folders.state, "worktrees"), id);
  }

  get pool(): Pool {
    if (this.#pool) return this.#pool;
    const { folders, worktrees } = this.options;
    const folder = madeFolder(this.#poolPath);
    fs.writeFileSync(join(folder, ".gitignore"), "*\n");
    // So that `divisi gc` finds a pool that the settings put elsewhere.
    if (worktrees.dir) fs.writeFileSync(join(madeFolder(join(folders.state, "pools")), digest(folder)), folder);
    this.#pool = new Pool(folder);
    return this.#pool;
  }

  /** The ignored paths that worktrees get. A link in a skill folder's place could lead anywhere. */
  included(): string[] {
    const { repository, worktrees } = this.options;
    const isReal = (path: string): boolean => realPathOf(join(repository.root, path)) === join(repository.root, path);
    return [...worktrees.include, ...SCRIPT_FOLDERS.filter(isReal)];
  }

  /** One file with all of the user's ignore patterns from outside the tree. */
  excludes = (): Promise<string> => {
    const { repository, folders } = this.options;
    this.#excludes ??= excludeFiles(repository, folders.home, dirname(folders.config)).then((files) => {
      const path = join(this.runFolder, "excludes");
      fs.writeFileSync(
        path,
        files.map((file) => (fs.existsSync(file) ? fs.readFileSync(file, "utf8") : "")).join("\n"),
      );
      return path;
    });
    return this.#excludes;
  };

  /** Where commands find the folder `from`, which is theirs for temp files. */
  temp(from: string): { at: string; from: string } {
    return { at: this.options.sandbox.remaps ? "/tmp" : from, from };
  }

  /** A workspace's `own` mounts, with all that surrounds them in any agent's view. */
  mounts(own: readonly Mount[], temp: string): Mount[] {
    const { sandbox, env, folders, repository, writable } = this.options;
    const open = (path: string): Mount => ({ at: path, from: path, writable: true });
    this.#caches ??= sandbox.name === "none" ? [] : cacheMounts(env, folders.home);
    const extra = writable.flatMap((path) => realPathOf(path) ?? []);
    this.#private ??= this.#privateMounts(extra);
    const closed = this.#private;
    const isOwnFile = (path: string): boolean =>
      closed.some(({ at, hidden }) => hidden === OWN_FILES && isWithin(at, path));
    const shared = [...this.#caches, ...extra.filter((path) => !isOwnFile(path)).map(open)];
    if (!sandbox.remaps) return interleave([...shared, ...own, open(temp)], closed);
    const needed = [
      repository.root,
      repository.commonDir,
      folders.home,
      folders.state,
      ...[env.PATH, env.VIRTUAL_ENV, env.CONDA_PREFIX].flatMap((paths) => paths?.split(":") ?? []),
    ];
    return interleave([...privateTmpMounts(temp, needed), ...shared, ...own], closed);
  }

  #privateMounts(writable: readonly string[]): Mount[] {
    const { sandbox, env, folders, repository, worktrees, readable = [] } = this.options;
    const own = worktrees.dir ? [this.#poolPath] : [];
    // Only what exists can be hidden, and a command may outlast the making of these.
    for (const folder of sandbox.name === "none" ? [] : [folders.config, folders.cache]) {
      try {
        madeFolder(folder);
      } catch {}
    }
    if (worktrees.dir) void this.pool;
    const surroundings = { env, folders, root: repository.root, readable, own };
    // A credential folder that the user has made writable is open, though not one that merely lies in such a folder.
    return privateMounts(surroundings).filter(({ at, hidden }) => hidden === OWN_FILES || !writable.includes(at));
  }
}
