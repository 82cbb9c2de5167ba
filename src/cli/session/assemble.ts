/** Wires a session to the real disk, git, sandbox and model. */

import * as fs from "node:fs";
import { resolve } from "node:path";
import { systemClock } from "../../base/clock.ts";
import { Failure } from "../../base/errors.ts";
import { collectNowAndThen } from "../../base/footprint.ts";
import type { Folders } from "../../base/paths.ts";
import { detectChecks } from "../../checks/detect.ts";
import { extensionsOf } from "../../extensions/extensions.ts";
import { changesSummary, checkpointPathOf, placeOf, saveSummary } from "../../host/catalog.ts";
import type { OpenSession } from "../../host/server/platform.ts";
import { effortOf } from "../../host/server/view/shapes.ts";
import { isUnfinished, Session } from "../../host/session.ts";
import { FORMAT_VERSION } from "../../log/record.ts";
import type { Event } from "../../log/schema.ts";
import { LEAD, newState } from "../../log/state.ts";
import { LogWriter } from "../../log/writer.ts";
import { runForUser } from "../../policy/commands.ts";
import type { Effort, EffortTier } from "../../protocol/view.ts";
import { expandHome, type LoadedSettings, loadSettings } from "../../settings/load.ts";
import { policyOf } from "../../settings/policy.ts";
import { isRevoked } from "../../settings/revocations.ts";
import type { Settings } from "../../settings/schema.ts";
import { findRipgrep } from "../../tools/ripgrep.ts";
import { type ProjectOptions, projectId } from "../../workspace/project.ts";
import { branchOf } from "../../workspace/repository.ts";
import { isChecker } from "../../workspace/workspace.ts";
import { GitWorkspaces } from "../../workspace/workspaces.ts";
import { warn as warnOnStderr } from "../io.ts";
import { userFolders } from "../locate.ts";
import { keylessEnvironment, repositoryAt } from "../repository-at.ts";
import { openAccess, requireGrants } from "./access.ts";
import { openAtlas } from "./atlas.ts";
import { checkPriced, chooseBudgets } from "./budgets.ts";
import { chooseLimits, isConfinedBy, loggableUrl } from "./configure.ts";
import { ModelSlot } from "./model-slot.ts";
import type { OpenOptions } from "./open-options.ts";
import { prepareSandbox } from "./sandbox.ts";
import { approvalModeFor, folderFor, modelFor, setupOf } from "./setup.ts";
import { requireSameProject, type Stored } from "./stored.ts";

const CHECK_SECONDS = 1800;
const BACKGROUND_CHUNKS = 2000;
const ENV_FILES = [".env", ".env.local", ".env.test"];

function placesOf(
  { worktrees, sandbox }: Settings,
  folders: Folders,
  root: string,
): Pick<ProjectOptions, "worktrees" | "writable" | "readable"> {
  const absolute = (paths: string[] = []): string[] => paths.map((path) => resolve(root, expandHome(path, folders)));
  return {
    worktrees: {
      dir: worktrees?.dir && expandHome(worktrees.dir, folders),
      include: worktrees?.include ?? ENV_FILES,
      setup: worktrees?.setup,
    },
    writable: absolute(sandbox?.writable),
    readable: absolute(sandbox?.readable),
  };
}

export async function assemble(id: string, stored: Stored | undefined, options: OpenOptions): Promise<OpenSession> {
  const { needs, given, onWarning: warn = warnOnStderr } = options;
  // A turn is finished under the project's rules that it began with.
  const wasTrusted =
    stored?.state.setup?.trusted && isUnfinished(stored.state) && fs.existsSync(stored.state.setup.folder);
  const flags = wasTrusted ? { ...options.flags, trustWorkspace: true } : options.flags;
  const folders = userFolders();
  const earlier = stored?.state.setup;
  if (flags.worktree && earlier && !earlier.worktree) {
    throw new Failure(
      "usage",
      `Session ${id} works in your own folder, so -w cannot apply. Use divisi fork ${id} -w to go on in a worktree.`,
    );
  }
  const folder = folderFor(stored, options, warn);
  const baseEnv = keylessEnvironment();
  const isConfined = needs.commands ? isConfinedBy(flags) : earlier?.sandbox !== false;
  const confine = prepareSandbox(isConfined, needs.commands === true, baseEnv);
  const repository = await repositoryAt(folder);
  const loaded: LoadedSettings = given
    ? { settings: given.settings, layers: [], serverFiles: {}, files: [], warnings: [], trust: "trusted" }
    : await loadSettings(folders, repository.root, flags.trustWorkspace ?? false, options.servers);
  const { settings, layers } = loaded;
  if (needs.model || needs.commands) for (const text of loaded.warnings) warn(text);
  const policy = policyOf(layers, (name) => isRevoked(folders, name));
  requireGrants(policy, flags.grant ?? []);
  const approvalMode = approvalModeFor({ ...options, flags }, stored, settings, policy);
  const money = chooseBudgets({ session: flags.budget, child: flags.childBudget }, earlier?.givenBudgets, layers);
  const onUnpriced = (name: string, isChange: boolean): void =>
    checkPriced(name, isChange ? { budgets: money.budgets } : money, warn);
  const slot = new ModelSlot(settings, { warn, onUnpriced }, given?.model);
  const setEffort = (tier: EffortTier | undefined): void => {
    slot.effort = tier ? effortOf(tier) : (flags.effort ?? settings.effort);
  };
  setEffort(stored?.state.effort);
  if (needs.model && !given) await slot.open(modelFor(options, stored), flags, stored?.state);
  const sandbox = await confine(settings.sandbox?.engine, policy, warn);
  const { guard, connections, env } = await openAccess({
    folders,
    root: repository.root,
    flags,
    loaded,
    wantsServers: !!(needs.model && needs.commands),
    fixedPolicy: given && policy,
    warn,
  });

  const hasHooks = (needs.model || needs.commands) && layers.some((layer) => layer.settings.hooks);
  const isHookless = flags.hooks === false || settings.disableAllHooks === true;
  const hooks = hasHooks ? (await import("../../settings/hooks.ts")).hooksOf(layers, isHookless, warn) : [];
  const setup = setupOf({ ...options, flags }, stored, {
    ...{ folder, settings, slot, money, hooks, approvalMode, isConfined },
    detect: () => detectChecks(repository.root, folder, baseEnv),
    warn,
  });
  const place = placeOf(folders, id);
  const header = stored?.header ?? {
    type: "session",
    version: FORMAT_VERSION,
    id,
    time: systemClock.now(),
    folder,
    project: projectId(repository),
  };
  const workspaces = new GitWorkspaces(
    {
      id: header.project,
      session: id,
      repository,
      folders,
      sandbox,
      env,
      ...placesOf(
        flags.disableShell ? { ...settings, worktrees: { ...settings.worktrees, setup: undefined } } : settings,
        folders,
        repository.root,
      ),
    },
    (owner, workspace) => ({
      run: (command, how) =>
        runForUser(session.services.gate, workspace, command, how, {
          agent: isChecker(owner) ? LEAD : owner,
          from: "check",
          reason: "It is the worktrees.setup command.",
        }),
    }),
  );
  const state = stored?.state ?? newState();
  if (stored && folder !== (earlier?.folder ?? header.folder)) await requireSameProject(workspaces, state, folder);
  const atlas =
    needs.model && settings.atlas?.enabled !== false
      ? openAtlas({
          folders,
          project: header.project,
          repository,
          git: workspaces.storeGit,
          settings: settings.atlas,
          backgroundChunks: BACKGROUND_CHUNKS,
          newlyIgnored: () => workspaces.newlyIgnored,
          warn,
          standing: () => session.services.gate.standing(),
          mask: (text) => session.services.gate.mask(text),
        })
      : undefined;
  const session: Session = new Session({
    place,
    checkpointPath: checkpointPathOf(folders, id),
    state,
    log: stored ? new LogWriter(place, stored.position) : LogWriter.create(place, header),
    setup,
    guard,
    connections,
    hooks,
    services: {
      session: id,
      clock: systemClock,
      workspaces,
      model: (name, effort) => (name === undefined && effort === undefined ? slot.model : slot.other(name, effort)),
      shelves: { root: repository.root, config: folders.config, isTrusted: loaded.trust === "trusted" },
      ...(!given && extensionsOf(folders, folder, repository, loaded)),
      ripgrep: () => findRipgrep(folders.cache),
      checkTimeoutMs: (settings.timeouts?.checkSeconds ?? CHECK_SECONDS) * 1000,
      install: settings.install,
      atlas,
      canAsk: options.canAsk,
      onProgress: options.onProgress ?? (() => {}),
    },
    onEvent(event: Event): void {
      // A new session has nothing to sum up yet, and the list reads its header.
      if (event.seq > 1 && changesSummary(event)) saveSummary(place, state);
      if (event.type === "model.requested" && !given) atlas?.buildSoon(() => state.lead.tree);
      if (event.type === "model.requested") collectNowAndThen();
      options.onEvent?.(event);
    },
    onAppend: options.onAppend,
  });
  if (needs.commands) {
    const rule = `approval mode ${approvalMode}, sandbox ${sandbox.name}`;
    const detail = { folder, model: slot.choice?.name ?? "", grants: setup.grants?.join() ?? "" };
    await session.services.gate.record({
      agent: LEAD,
      kind: "session",
      subject: "opened",
      decision: "allow",
      rule,
      detail,
    });
  }
  const accepts = given ? "off" : (flags.peers ?? settings.peers ?? "repository");
  return {
    session,
    peering: accepts === "off" ? undefined : { accepts, project: projectId(repository) },
    webhook: settings.webhook,
    get effort(): Effort | undefined {
      return slot.effort;
    },
    setEffort,
    branch: () => branchOf(repository),
    worktrees: () => workspaces.paths(),
    exhibitOf: (wanted) => workspaces.exhibitOf(wanted),
    async setModel(name: string): Promise<void> {
      const { signal } = session;
      // Read again, since the user may have just logged in.
      const latest = (await loadSettings(folders, repository.root, flags.trustWorkspace ?? false)).settings;
      const choice = await slot.change(name, latest, signal);
      await session.reopen({
        ...setup,
        limits: { ...chooseLimits(flags, latest, slot.model.contextTokens, setup.limits), budgets: money.budgets },
        baseUrl: loggableUrl(choice.baseUrl),
      });
    },
    close: () =>
      session
        .close()
        .finally(atlas?.close)
        .finally(() => slot.close()),
  };
}
