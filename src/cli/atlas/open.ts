/** The code index for a command that has no session. */
import { rmSync } from "node:fs";
import type { Asking } from "../../atlas/atlas.ts";
import type { AtlasService } from "../../atlas/service.ts";
import { EXIT } from "../../base/errors.ts";
import { tryLock } from "../../base/lock.ts";
import { lockPathOf } from "../../host/catalog.ts";
import { standingOf } from "../../policy/ruling.ts";
import { mask, secretsIn } from "../../policy/secrets.ts";
import { noSandbox } from "../../sandbox/sandbox.ts";
import { loadSettings } from "../../settings/load.ts";
import { policyOf } from "../../settings/policy.ts";
import type { Settings } from "../../settings/schema.ts";
import { projectId } from "../../workspace/project.ts";
import { findRepository } from "../../workspace/repository.ts";
import type { Trees } from "../../workspace/workspace.ts";
import { GitWorkspaces } from "../../workspace/workspaces.ts";
import { onInterrupt } from "../interrupt.ts";
import { warn } from "../io.ts";
import { userFolders } from "../locate.ts";
import { keylessEnvironment } from "../repository-at.ts";
import { openAtlas } from "../session/atlas.ts";
import { ProgressBar } from "../view/progress.ts";

export interface AtlasFlags {
  json?: boolean;
  trustWorkspace?: boolean;
}

export interface Here {
  service: AtlasService;
  asking: Asking & { signal: AbortSignal };
  /** The folder's tree as it is by now. */
  snapshot(): Promise<string>;
  trees: Trees;
  settings: Settings;
  root: string;
  /** Untracked files too large for a snapshot, and nested repositories. */
  uncovered: string[];
  bar: ProgressBar;
}

/** A first question on a huge repository answers from what it has by then. */
const QUESTION_WAIT_MS = 120_000;

/** Opens the atlas on this folder as it is now, uncommitted edits included. */
export async function withAtlas(
  { trustWorkspace = false }: AtlasFlags,
  use: (here: Here) => Promise<void>,
): Promise<number> {
  const folders = userFolders();
  const env = keylessEnvironment();
  const repository = await findRepository(process.cwd(), env);
  const { root } = repository;
  const { settings, layers, warnings } = await loadSettings(folders, root, trustWorkspace);
  warnings.forEach(warn);
  const [project, session] = [projectId(repository), `atlas-${crypto.randomUUID()}`];
  // So that `divisi gc` leaves its folder alone.
  const lock = tryLock(lockPathOf(folders, session));
  const workspaces = new GitWorkspaces({
    id: project,
    session,
    repository,
    folders,
    sandbox: noSandbox,
    env,
    worktrees: { include: [] },
    writable: [],
  });
  const standing = standingOf({
    policy: policyOf(layers, () => false),
    mode: "onRequest",
    answers: [],
    sandboxed: false,
    home: folders.home,
  });
  const secrets = secretsIn(process.env);
  const atlas = openAtlas({
    folders,
    project,
    repository,
    git: workspaces.storeGit,
    settings: settings.atlas,
    standing: async () => standing,
    warn,
    mask: (text) => mask(text, secrets),
  });
  const interruption = new AbortController();
  const stopListening = onInterrupt(() => interruption.abort());
  const { signal } = interruption;
  const bar = new ProgressBar();
  try {
    const [{ tree, uncovered }, service, privacy] = await Promise.all([
      workspaces.home().snapshot(),
      atlas.service(),
      atlas.privacy(),
    ]);
    const onProgress: Asking["onProgress"] = ({ indexed, pending }) =>
      bar.show("Indexing", indexed, indexed + pending, "files");
    await use({
      service,
      asking: { tree, privacy, signal, onProgress, waitMs: QUESTION_WAIT_MS },
      snapshot: async () => (await workspaces.home().snapshot()).tree,
      trees: workspaces.trees,
      settings,
      root,
      uncovered,
      bar,
    });
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    bar.clear();
    await Promise.all([atlas.close(), workspaces.close([])]);
    lock?.release();
    rmSync(lockPathOf(folders, session), { force: true });
    stopListening();
  }
  return signal.aborted ? EXIT.interrupted : EXIT.done;
}
