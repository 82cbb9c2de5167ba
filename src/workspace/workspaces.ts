import * as fs from "node:fs";
import { join } from "node:path";
import { removeTree } from "../base/remove.ts";
import { allOf } from "../base/wait.ts";
import type { Exhibit } from "../log/schema.ts";
import { startReaper } from "../sandbox/reaper.ts";
import { Branches } from "./branches.ts";
import { findExtras, foreignPaths, withoutHidden } from "./dependencies.ts";
import type { Folder } from "./folder.ts";
import type { Git } from "./git.ts";
import { openHome } from "./home.ts";
import type { Slot } from "./pool.ts";
import { listRefs } from "./private-git.ts";
import { Project, type ProjectOptions } from "./project.ts";
import { snapshotOfSlot } from "./reclaim.ts";
import { Revisions, type Wanted } from "./revisions.ts";
import { GitTrees } from "./trees.ts";
import { isChecker, type Trees, type Work, type Workspace, type Workspaces } from "./workspace.ts";
import { createHistory, furnish, type Outfit, openWorktree, runSetup } from "./worktree.ts";

type Guarded = (owner: string, workspace: Workspace) => Pick<Workspace["shell"], "run">;

/** The real workspaces of one session: the user's folder, and worktrees from the project's pool. */
export class GitWorkspaces implements Workspaces {
  readonly trees: Trees;
  readonly #project: Project;
  readonly #branches: Branches;
  readonly #guarded: Guarded;
  readonly #slots = new Map<string, Slot>();
  readonly #folders = new Map<string, Promise<Folder>>();
  #home: ReturnType<typeof openHome> | undefined;
  #canOverlay: Promise<boolean> | undefined;
  /** Children that start together share one look at the user's folder. */
  readonly #outfit = sharedWhilePending(() => this.#survey());
  readonly #refs = sharedWhilePending(() => listRefs(this.#project.options.repository));

  /** `guarded` gives the shell through which the `worktrees.setup` command runs. */
  constructor(options: ProjectOptions, guarded: Guarded = (_, { shell }) => shell) {
    this.#guarded = guarded;
    this.#project = new Project(options);
    this.#branches = new Branches(options.repository, this.#project.store, this.#project.origins);
    this.trees = new GitTrees(this.#project.store);
  }

  /** For the git directory that holds every snapshot. */
  get storeGit(): Git {
    return this.#project.store.git;
  }

  get newlyIgnored(): readonly string[] {
    return this.#home?.folder.newlyIgnored ?? [];
  }

  home(): Folder {
    this.#home ??= openHome(this.#project);
    return this.#home.folder;
  }

  /** Without `wanted`, both sides are the user's files as they are. */
  async exhibitOf(wanted?: Wanted): Promise<Exhibit> {
    const { tree } = await this.home().snapshot();
    if (!wanted)
      return { title: "the diff that the user gives below, which may or may not be applied", base: tree, tree };
    return new Revisions(this.#project.options.repository, this.#project.store, tree).exhibit(wanted);
  }

  checkOut(owner: string, base: string, tree: string, signal = new AbortController().signal): Promise<Workspace> {
    return this.#hold(owner, async (previous) => {
      await previous?.close();
      return this.#build(owner, base, tree, signal);
    });
  }

  reopen(owner: string, base: string, tree: string, signal = new AbortController().signal): Promise<Workspace> {
    return this.#hold(owner, async (previous) => {
      if (previous?.exists) return previous;
      await previous?.close();
      const slot = this.#slotOf(owner);
      const { record } = slot;
      const parts = ["tree", "git", "index"] as const;
      if (record.held && record.tree && parts.every((name) => fs.existsSync(slot.path(name)))) {
        return openWorktree(this.#project, slot, await this.#outfit(), base);
      }
      return this.#build(owner, base, tree, signal);
    });
  }

  async release(owner: string, keep = false): Promise<string | undefined> {
    const folder = await this.#folders.get(owner)?.catch(() => undefined);
    this.#folders.delete(owner);
    await folder?.shell.stop();
    const slot = this.#slots.get(owner) ?? this.#leftBy(owner);
    if (slot && !keep) slot.record = { ...slot.record, held: false, tree: await this.#finalTree(slot, folder) };
    await folder?.close();
    if (!slot) return undefined;
    this.#slots.delete(owner);
    slot.unlock();
    return keep ? slot.path("tree") : undefined;
  }

  publish(work: Work): Promise<string> {
    return this.#branches.publish(work);
  }

  unpublish(work: Pick<Work, "branch" | "id">): Promise<void> {
    return this.#branches.unpublish(work);
  }

  /** The worktrees that this session holds, by owner. */
  paths(): Map<string, string> {
    const prefix = this.#key("");
    const held = this.#project.pool.list().filter(({ record }) => record.held && record.owner?.startsWith(prefix));
    return new Map(held.map(({ record, folder }) => [record.owner?.slice(prefix.length) ?? "", join(folder, "tree")]));
  }

  async close(holders: readonly string[]): Promise<void> {
    for (const owner of new Set([...this.#slots.keys(), ...this.paths().keys()]))
      await this.release(owner, holders.includes(owner));
    await this.#home?.close();
    await removeTree(this.#project.runFolder);
  }

  /** What `divisi gc` compares a free worktree with, to see whether someone has put anything there since. */
  async #finalTree(slot: Slot, folder: Folder | undefined): Promise<string | undefined> {
    const snapshot = folder
      ? folder.snapshot()
      : slot.record.tree
        ? snapshotOfSlot(slot, this.#project.store)
        : undefined;
    return (await snapshot?.catch(() => undefined))?.tree;
  }

  #key(owner: string): string {
    return `${this.#project.options.session}/${owner}`;
  }

  /** The worktree that an earlier process of this session held for `owner`. */
  #leftBy(owner: string): Slot | undefined {
    const { pool } = this.#project;
    const left = pool.list().find(({ record }) => record.held && record.owner === this.#key(owner));
    return left && pool.lock(left.folder);
  }

  #slotOf(owner: string): Slot {
    const slot = this.#slots.get(owner) ?? this.#project.pool.acquire(this.#key(owner));
    this.#slots.set(owner, slot);
    return slot;
  }

  /** One owner's requests take turns. */
  #hold(owner: string, open: (previous: Folder | undefined) => Promise<Folder>): Promise<Folder> {
    const next = Promise.resolve(this.#folders.get(owner)).then(open, () => open(undefined));
    this.#folders.set(owner, next);
    return next;
  }

  async #build(owner: string, base: string, tree: string, signal: AbortSignal): Promise<Folder> {
    startReaper();
    const project = this.#project;
    const slot = this.#slotOf(owner);
    const isSameOwner = slot.record.owner === this.#key(owner) && slot.record.tree !== undefined && !isChecker(owner);
    slot.record = { owner: this.#key(owner), held: true };
    const [survey, refs] = [this.#outfit(), this.#refs()];
    await allOf([
      survey,
      refs,
      furnish(project, slot, tree, survey, isSameOwner),
      this.#branches.baseOrHead(base).then(async (head) => createHistory(project, slot, head, await refs)),
    ]);
    const outfit = await survey;
    const folder = await openWorktree(project, slot, outfit, base, tree);
    const { setup } = project.options.worktrees;
    if (setup) await runSetup(this.#guarded(owner, folder), setup, signal);
    slot.record = { owner: this.#key(owner), held: true, tree, foreign: foreignPaths(outfit.extras) };
    return folder;
  }

  async #survey(): Promise<Outfit> {
    const { repository, sandbox } = this.#project.options;
    const home = this.home();
    const found = await findExtras(repository.root, await home.ignored(), repository.git, this.#project.included());
    const extras = withoutHidden(found, home.view);
    if (extras.folders.length === 0) return { extras, overlays: false };
    this.#canOverlay ??= sandbox.canOverlay(this.#project.pool.folder);
    return { extras, overlays: await this.#canOverlay };
  }
}

function sharedWhilePending<Result>(work: () => Promise<Result>): () => Promise<Result> {
  let pending: Promise<Result> | undefined;
  return () =>
    (pending ??= work().finally(() => {
      pending = undefined;
    }));
}
