import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { errorCode } from "../base/errors.ts";
import { namesInFolder } from "../base/files.ts";
import { removeTree } from "../base/remove.ts";
import { Git } from "./git.ts";
import { RecentDiffs } from "./recent-diffs.ts";
import { IDENTITY, type Repository } from "./repository.ts";

/** Outranks every .gitattributes file, so that a snapshot holds the bytes that are on disk. */
const ATTRIBUTES = "* -text !eol -filter -ident -working-tree-encoding !merge !diff !conflict-marker-size\n";
/** Never part of a change, even in a project that forgot to ignore them. Without a slash a link matches too. */
export const ALWAYS_IGNORED = "node_modules\n.venv\n__pycache__/\n.pytest_cache/\n/.divisi/worktrees/\n";

function configFor(objectFormat: string): string {
  const isDefault = objectFormat === "sha1";
  return [
    "[core]",
    `repositoryformatversion = ${isDefault ? 0 : 1}`,
    "bare = false",
    "logAllRefUpdates = false",
    "quotePath = false",
    "looseCompression = 1",
    "fsync = loose-object",
    "fsyncMethod = batch",
    "[gc]",
    "auto = 0",
    "[merge]",
    "directoryRenames = false",
    ...(isDefault ? [] : ["[extensions]", `objectFormat = ${objectFormat}`]),
    "",
  ].join("\n");
}

/** Hard links cost no space, spare the first snapshot from storing every file, and outlast the user's `git gc`. */
function borrowPacks(fromObjects: string, toObjects: string): void {
  const names = namesInFolder(join(fromObjects, "pack"));
  for (const pack of names.filter((name) => name.endsWith(".pack"))) {
    try {
      for (const name of [pack, pack.replace(/pack$/, "idx")]) {
        fs.linkSync(join(fromObjects, "pack", name), join(toObjects, "pack", name));
      }
    } catch {
      // On another file system the store just keeps its own copy of each file.
    }
  }
}

type Origin = Pick<Repository, "objectFormat" | "commonDir">;

/** Divisi's own git directory for one project. It holds every snapshot, and reads none of the user's configuration. */
export class Store {
  readonly folder: string;
  readonly git: Git;
  readonly diffs = new RecentDiffs();
  readonly #scratch: string;
  #origin: Origin | undefined;

  /** `scratch` is for short-lived files. With `origin`, the store is made when it is first used. */
  constructor(folder: string, scratch: string, path: string, origin?: Origin) {
    this.#origin = origin;
    this.folder = folder;
    this.#scratch = scratch;
    const env = {
      ...IDENTITY,
      PATH: path,
      GIT_DIR: folder,
      GIT_CONFIG_GLOBAL: "/dev/null",
      GIT_CONFIG_NOSYSTEM: "1",
      GIT_ATTR_NOSYSTEM: "1",
      GIT_LITERAL_PATHSPECS: "1",
    };
    this.git = new Git(folder, env, [], () => this.#prepare());
  }

  get objects(): string {
    this.#prepare();
    return join(this.folder, "objects");
  }

  #prepare(): void {
    if (this.#origin) this.#create(this.#origin);
    this.#origin = undefined;
  }

  #create({ objectFormat, commonDir }: Origin): void {
    if (fs.existsSync(join(this.folder, "HEAD"))) return;
    fs.mkdirSync(dirname(this.folder), { recursive: true, mode: 0o700 });
    const draft = fs.mkdtempSync(`${this.folder}.draft-`);
    for (const folder of ["objects/pack", "refs", "info"]) fs.mkdirSync(join(draft, folder), { recursive: true });
    const files = {
      config: configFor(objectFormat),
      "info/attributes": ATTRIBUTES,
      "info/exclude": ALWAYS_IGNORED,
      HEAD: "ref: refs/heads/unused\n",
    };
    for (const [name, content] of Object.entries(files)) fs.writeFileSync(join(draft, name), content, { flush: true });
    borrowPacks(join(commonDir, "objects"), join(draft, "objects"));
    try {
      fs.renameSync(draft, this.folder);
    } catch (error) {
      fs.rmSync(draft, { recursive: true });
      if (errorCode(error) !== "ENOTEMPTY" && errorCode(error) !== "EEXIST") throw error;
    }
  }

  async inScratch<Result>(use: (folder: string) => Promise<Result>): Promise<Result> {
    const folder = join(this.#scratch, crypto.randomUUID());
    fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
    try {
      return await use(folder);
    } finally {
      await removeTree(folder);
    }
  }
}
