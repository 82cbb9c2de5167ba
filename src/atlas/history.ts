/** The latest commits as evidence: a question that reads like an earlier change is likely about the files that it touched. */
import type { Git } from "../workspace/git.ts";
import type { Corpus } from "./corpus.ts";
import type { Query } from "./rank/query.ts";
import { termsIn } from "./terms.ts";

interface Commit {
  terms: Set<string>;
  files: string[];
}

const COMMITS_MAX = 2000;
/** A commit that touches more, such as the first or a reformatting, says nothing about any one of them. */
const FILES_MAX = 12;
const MESSAGE_CHARS_MAX = 400;
const VOTERS = 30;
/** With fewer, the likest commit is like the question only by chance. */
const COMMITS_MIN = 20;
/** A partial clone must not go to the network for this. */
const OFFLINE = { env: { GIT_NO_LAZY_FETCH: "1", GIT_ALLOW_PROTOCOL: "" }, allow: [128] };

async function readCommits(
  git: Git,
  ids: readonly string[],
  { manifest }: Corpus,
): Promise<[id: string, terms: string, files: string][]> {
  const format = [
    "--no-walk=unsorted",
    "--stdin",
    "--no-renames",
    "--no-show-signature",
    "--name-only",
    "-z",
    "--format=%x01%H%x02%s %b%x02",
  ];
  const text = await git.text(["log", ...format], { ...OFFLINE, input: `${ids.join("\n")}\n` });
  return text
    .split("\x01")
    .slice(1)
    .map((entry) => {
      const [id = "", message = "", names = ""] = entry.split("\x02");
      const files = names
        .split("\0")
        .map((name) => name.replace(/^\n/, ""))
        .filter(Boolean);
      const kept = files.length > FILES_MAX ? [] : files.filter((path) => !manifest.privacy.isPrivate(path));
      return [id, [...new Set(termsIn(message.slice(0, MESSAGE_CHARS_MAX)))].join(" "), kept.join("\0")];
    });
}

export class History {
  readonly #commits: Commit[];
  readonly #byTerm = new Map<string, number[]>();

  private constructor(commits: Commit[]) {
    this.#commits = commits;
    for (const [at, { terms }] of commits.entries())
      for (const term of terms) this.#byTerm.getOrInsert(term, []).push(at);
  }

  /** Each commit is read once, and kept in the index. */
  static async of(git: Git, revision: string, corpus: Corpus): Promise<History> {
    const { sql } = corpus.shelf.index;
    const ids = (await git.text(["rev-list", "--no-merges", `--max-count=${COMMITS_MAX}`, revision, "--"], OFFLINE))
      .split("\n")
      .filter(Boolean);
    if (ids.length < COMMITS_MIN) return new History([]);
    const stored = sql.query<{ terms: string; files: Uint8Array }, [string]>(
      "SELECT terms, files FROM commits WHERE id = ?",
    );
    const missing = ids.filter((id) => !stored.get(id));
    const read = missing.length > 0 ? await readCommits(git, missing, corpus) : [];
    const insert = sql.query("INSERT OR IGNORE INTO commits VALUES (?, ?, ?)");
    if (read.length > 0)
      sql.transaction(() => read.map(([id, terms, files]) => insert.run(id, terms, Buffer.from(files)))).immediate();
    const rows = ids.flatMap((id) => stored.get(id) ?? []).filter(({ files }) => files.length > 0);
    return new History(
      rows.map(({ terms, files }) => ({
        terms: new Set(terms.split(" ")),
        files: Buffer.from(files).toString().split("\0"),
      })),
    );
  }

  /** For each file, the votes of the commits likest the question, and the likeness of the best of them, from 0 to 1. */
  votesFor({ terms }: Query): { total: Map<string, number>; best: Map<string, number> } {
    const commits = this.#commits;
    const scores = commits.map(() => 0);
    for (const [term, weight] of terms) {
      const having = this.#byTerm.get(term) ?? [];
      for (const at of having) scores[at] = (scores[at] ?? 0) + weight * Math.log(commits.length / having.length);
    }
    const voters = commits
      .map(({ terms: own, files }, at) => ({ files, score: (scores[at] ?? 0) / Math.sqrt(own.size + 8) }))
      .filter(({ score }) => score > 0)
      .sort((a, b) => b.score - a.score)
      .slice(0, VOTERS);
    const [total, best] = [new Map<string, number>(), new Map<string, number>()];
    for (const { files, score } of voters) {
      const likeness = score / (voters[0]?.score ?? 1);
      for (const path of files) {
        total.set(path, (total.get(path) ?? 0) + likeness ** 2 / Math.sqrt(files.length));
        best.set(path, Math.max(best.get(path) ?? 0, likeness));
      }
    }
    return { total, best };
  }
}
