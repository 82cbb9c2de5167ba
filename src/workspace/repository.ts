import { readFileSync, realpathSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { Failure, unlessMissing } from "../base/errors.ts";
import { oneLine } from "../base/text.ts";
import { Git } from "./git.ts";

/** Divisi's own use of the user's repository runs no hook or monitor, and waits briefly for locks that others hold. */
const FLAGS = [
  "core.hooksPath=/dev/null",
  "core.fsmonitor=false",
  "core.splitIndex=false",
  "core.sparseCheckout=false",
  "index.sparse=false",
  "core.safecrlf=false",
  "core.filesRefLockTimeout=3000",
  "core.packedRefsTimeout=3000",
].flatMap((setting) => ["-c", setting]);

export const IDENTITY = {
  GIT_AUTHOR_NAME: "Divisi",
  GIT_AUTHOR_EMAIL: "divisi@localhost",
  GIT_COMMITTER_NAME: "Divisi",
  GIT_COMMITTER_EMAIL: "divisi@localhost",
};

/** The user's repository. */
export interface Repository {
  root: string;
  /** Where Divisi was started: `root`, or a folder beneath it. */
  folder: string;
  gitDir: string;
  /** Differs from `gitDir` in a linked worktree. */
  commonDir: string;
  objectFormat: string;
  git: Git;
  /** The user's git settings, by lower-case key. */
  config(): Promise<Map<string, string>>;
}

export function gitVersionProblem(versionLine: string): string | undefined {
  const [major = 0, minor = 0] = /\d+\.\d+/.exec(versionLine)?.[0].split(".").map(Number) ?? [];
  if (major > 2 || (major === 2 && minor >= 38)) return undefined;
  return `Merging needs git 2.38 or later, and this is ${versionLine}. Upgrade git.`;
}

async function readConfig(root: string, env: Record<string, string>): Promise<Map<string, string>> {
  const entries = await new Git(root, env).fields(["config", "-z", "--list"]);
  return new Map(
    entries.map((entry) => {
      const [key = "", ...value] = entry.split("\n");
      return [key, value.length > 0 ? value.join("\n") : "true"];
    }),
  );
}

export async function findRepository(folder: string, env: Record<string, string>): Promise<Repository> {
  const questions = ["--show-toplevel", "--absolute-git-dir", "--git-common-dir", "--show-object-format"];
  const { code, stdout, stderr } = await new Git(folder, env).run(
    ["rev-parse", ...questions, "--verify", "-q", "HEAD"],
    {
      allow: [1, 128],
    },
  );
  if (code === 128 && !/not a git repository/i.test(stderr)) {
    throw new Failure("configuration", `git cannot work in ${folder}: ${oneLine(stderr, 600)}`);
  }
  if (code === 128) {
    throw new Failure(
      "configuration",
      `${folder} is not in a git repository, which Divisi needs to keep your files safe. Change to your project's ` +
        'folder, or make this one a repository: git init && git commit --allow-empty -m "Start"',
    );
  }
  const [root = "", gitDir = "", common = "", objectFormat = "sha1"] = stdout.toString().split("\n");
  if (code === 1) {
    throw new Failure(
      "configuration",
      `The repository at ${root} has no commit for agents' branches to start from. ` +
        'Make one (it may be empty): git commit --allow-empty -m "Start"',
    );
  }
  let config: Promise<Map<string, string>> | undefined;
  return {
    root,
    folder,
    gitDir,
    commonDir: realpathSync(resolve(folder, common)),
    objectFormat,
    git: new Git(root, { ...env, GIT_DIR: gitDir, GIT_WORK_TREE: root }, FLAGS),
    config: () => (config ??= readConfig(root, env)),
  };
}

/** The user's own ignore files, which snapshots honour besides the .gitignore files in the tree. */
export async function excludeFiles(repository: Repository, home: string, configHome: string): Promise<string[]> {
  const configured = (await repository.config()).get("core.excludesfile")?.replace(/^~\//, `${home}/`);
  return [
    resolve(repository.root, configured ?? join(configHome, "git/ignore")),
    join(repository.commonDir, "info/exclude"),
  ];
}

/** Read without starting git, since it is asked after every turn. Null when HEAD is detached, or in a reftable. */
export function branchOf({ gitDir }: Pick<Repository, "gitDir">): string | null {
  const head = unlessMissing(() => readFileSync(join(gitDir, "HEAD"), "utf8")) ?? "";
  return /^ref: refs\/heads\/(?!\.invalid$)(.+)$/m.exec(head)?.[1] ?? null;
}

/** Tells the commit that is checked out. It is asked after every snapshot, so git starts only if the files do not say. */
export function headReader({ gitDir, commonDir, git }: Repository): () => Promise<string | undefined> {
  const read = (...path: string[]): string => unlessMissing(() => readFileSync(join(...path), "utf8").trim()) ?? "";
  let packed: { stamp: string; commit: string } | undefined;
  return async () => {
    const head = read(gitDir, "HEAD");
    const ref = /^ref: (refs\/heads\/(?!\.invalid$).+)$/.exec(head)?.[1];
    const loose = ref ? read(commonDir, ref) : head;
    if (/^[\da-f]{40,}$/.test(loose)) return loose;
    const stat = ref && !loose ? statSync(join(commonDir, "packed-refs"), { throwIfNoEntry: false }) : undefined;
    const stamp = stat && `${ref} ${stat.ino} ${stat.ctimeMs}`;
    if (stamp && stamp === packed?.stamp) return packed.commit;
    const commit = await git.text(["rev-parse", "--verify", "-q", "HEAD"], { allow: [1, 128] });
    packed = stamp ? { stamp, commit } : undefined;
    return commit || undefined;
  };
}
