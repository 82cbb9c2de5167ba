/** The atlas of any commit of some clones, with nothing checked out. */

import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Atlas } from "../src/atlas/atlas.ts";
import type { Corpus } from "../src/atlas/corpus.ts";
import { History } from "../src/atlas/history.ts";
import { foldersFor } from "../src/base/paths.ts";
import { Git } from "../src/workspace/git.ts";

export function readLines<Line>(file: string): Line[] {
  return readFileSync(file, "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
}

export class Clones {
  readonly #folder: string;
  #open: { repo: string; atlas: Atlas } | undefined;

  constructor(folder: string) {
    this.#folder = folder;
  }

  git(repo: string): Git {
    const clone = join(this.#folder, repo.replace("/", "+"));
    return new Git(clone, {
      PATH: process.env.PATH ?? "",
      GIT_DIR: existsSync(join(clone, ".git")) ? join(clone, ".git") : clone,
    });
  }

  async ask<Answer>(
    repo: string,
    commit: string,
    question: (corpus: Corpus, history: History) => Promise<Answer>,
  ): Promise<Answer> {
    const git = this.git(repo);
    if (this.#open?.repo !== repo) {
      await this.close();
      this.#open = { repo, atlas: new Atlas({ folder: join(foldersFor(process.env).cache, "bench", repo), git }) };
    }
    const tree = await git.text(["rev-parse", `${commit}^{tree}`]);
    return this.#open.atlas.ask(
      { tree, privacy: { id: "", isPrivate: () => false }, waitMs: Infinity },
      async (corpus) => question(corpus, await History.of(git, commit, corpus)),
    );
  }

  async close(): Promise<void> {
    await this.#open?.atlas.close();
  }
}
