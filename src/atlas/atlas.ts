/** Keeps the index in step with whichever trees it is asked about. */

import { readFileSync, writeFileSync } from "node:fs";
import { unlessMissing } from "../base/errors.ts";
import type { Git } from "../workspace/git.ts";
import { Corpus, type Coverage } from "./corpus.ts";
import { ROLES, roleOf } from "./kinds.ts";
import { Manifest, type Privacy } from "./manifest.ts";
import { Shelf } from "./shelf.ts";
import { Builder } from "./store/builder.ts";
import { databasePath, isCorruption, removeDatabase, today } from "./store/database.ts";

export interface AtlasOptions {
  /** One for each project. */
  folder: string;
  /** For the git directory that has the trees. */
  git: Git;
}

export interface Asking {
  tree: string;
  privacy: Privacy;
  /** How long to wait for files that are not yet indexed, before answering without them. */
  waitMs: number;
  /** With more files than this to go, the wait would be in vain, and is skipped. */
  pendingMax?: number;
  signal?: AbortSignal;
  onProgress?(coverage: Coverage): void;
}

const CORPORA_MAX = 4;
const UNUSED_DAYS_MAX = 14;

export class Atlas {
  readonly #path: string;
  readonly #git: Git;
  #builder: Builder;
  #shelf: Shelf | undefined;
  /** Latest first. */
  #corpora: Corpus[] = [];
  #isClosed = false;

  constructor({ folder, git }: AtlasOptions) {
    this.#path = databasePath(folder);
    this.#git = git;
    this.#builder = new Builder({ databasePath: this.#path, gitEnv: git.env });
  }

  /** Puts a question to the tree's files. An index that turns out to be corrupt is thrown away and built again. */
  async ask<Answer>(asking: Asking, question: (corpus: Corpus) => Answer | Promise<Answer>): Promise<Answer> {
    let used: Shelf | undefined;
    try {
      const corpus = await this.#corpusFor(asking, (shelf) => {
        used = shelf;
      });
      return await question(corpus);
    } catch (error) {
      if (!isCorruption(error)) throw error;
      // Another question, or another process, may have replaced it already.
      if (!used?.index.isReplaced) await this.discard();
      return question(await this.#corpusFor(asking));
    }
  }

  async discard(): Promise<void> {
    const builder = this.#builder;
    this.#builder = new Builder({ databasePath: this.#path, gitEnv: this.#git.env });
    this.#shelf = undefined;
    removeDatabase(this.#path);
    await builder.close();
  }

  /** Drops old blobs that this tree does not have. Other branches' are kept for a while. */
  prune({ shelf, manifest }: Corpus): number {
    const unused = [...shelf.byId.values()].filter(
      ({ key, day }) => !manifest.paths.has(key) && day < today() - UNUSED_DAYS_MAX,
    );
    if (unused.length > 0) shelf.index.remove(unused.map(({ id }) => id));
    return unused.length;
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#builder.close();
  }

  /** One that goes stale is left to questions that are using it, and closes when it is collected. */
  #freshShelf(): Shelf {
    if (!this.#shelf || this.#shelf.isStale) {
      this.#shelf = new Shelf(this.#path);
      this.#builder.tried.clear();
    }
    this.#shelf.catchUp();
    return this.#shelf;
  }

  async #corpusFor(
    { tree, privacy, waitMs, pendingMax = Number.POSITIVE_INFINITY, signal, onProgress }: Asking,
    onShelf?: (shelf: Shelf) => void,
  ): Promise<Corpus> {
    const known = this.#corpora.find(({ manifest }) => manifest.tree === tree && manifest.privacy.id === privacy.id);
    const manifest = known?.manifest ?? (await Manifest.of(this.#git, tree, privacy, this.#corpora[0]?.manifest));
    if (!known) this.#forgetPrivate(manifest);
    const shelf = this.#freshShelf();
    onShelf?.(shelf);
    const builder = this.#builder;
    const corpus = known?.shelf === shelf ? known : new Corpus(manifest, shelf, builder.tried);
    this.#corpora = [corpus, ...this.#corpora.filter((each) => each.manifest !== manifest)].slice(0, CORPORA_MAX);
    if (corpus.coverage.pending === 0 || this.#isClosed) return corpus;
    const byRole = Map.groupBy(new Set(corpus.pending), (key): string => roleOf(manifest.paths.get(key)?.[0] ?? ""));
    builder.want(ROLES.flatMap((role) => byRole.get(role) ?? []));
    if (corpus.coverage.pending > pendingMax) return corpus;
    const over = AbortSignal.any([
      ...(signal ? [signal] : []),
      ...(Number.isFinite(waitMs) ? [AbortSignal.timeout(waitMs)] : []),
    ]);
    const ended = new Promise((resolve) => over.addEventListener("abort", resolve));
    while (corpus.coverage.pending > 0 && !over.aborted && builder.isBusy) {
      onProgress?.(corpus.coverage);
      await Promise.race([builder.progress(), ended]);
      shelf.catchUp();
    }
    builder.throwIfFailed();
    return corpus;
  }

  /**
   * A file may have been indexed before it became private. Blobs have no paths, so its earlier versions can be removed
   * only along with all else that this tree lacks.
   */
  #forgetPrivate({ excluded, paths, privacy }: Manifest): void {
    const shelf = this.#freshShelf();
    const record = `${this.#path}.rules`;
    const earlier = unlessMissing(() => readFileSync(record, "utf8"));
    if (earlier !== privacy.id) writeFileSync(record, privacy.id);
    const isStricter =
      earlier !== undefined && privacy.id.split("\n").some((rule) => rule && !earlier.split("\n").includes(rule));
    const holdsPrivate = excluded
      .values()
      .some(({ why, key }) => why === "private" && !paths.has(key) && shelf.byKey.has(key));
    const ids =
      isStricter || holdsPrivate ? [...shelf.byId.values()].flatMap(({ id, key }) => (paths.has(key) ? [] : id)) : [];
    if (ids.length === 0) return;
    shelf.index.remove(ids);
    shelf.index.scrub();
  }
}
