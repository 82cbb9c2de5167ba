/**
 * How many of the definitions that a commit changed are in the pack built from its message, at its parent.
 * Usage: bin/bun bench/packs.ts REPOSITORIES COMMITS.jsonl
 */
import type { Corpus, Located } from "../src/atlas/corpus.ts";
import { roleOf } from "../src/atlas/kinds.ts";
import { rank } from "../src/atlas/rank/find.ts";
import { packFor } from "../src/atlas/structure/pack.ts";
import { Clones, readLines } from "./clones.ts";

const PACK_CHARS = 12_000;

/** Those that were there before: no index can hold one that the commit adds. */
function changedIn(corpus: Corpus, patch: string): Located[] {
  const found = new Map<object, Located>();
  let path = "";
  for (const line of patch.split("\n")) {
    path = /^diff --git a\/(\S+)/.exec(line)?.[1] ?? path;
    const [, from, count = "1"] = /^@@ -(\d+)(?:,(\d+))?/.exec(line) ?? [];
    const source = from && roleOf(path) === "source" ? corpus.source(path) : undefined;
    for (let at = Number(from); source && at < Number(from) + Math.max(1, Number(count)); at++) {
      const { definition } = source.chunkAt(at) ?? {};
      // Lines added after a definition's last are not within it.
      if (definition && at + Number(count === "0") <= definition.end) found.set(definition, { path, definition });
    }
  }
  return [...found.values()];
}

const [folder = "", file = ""] = process.argv.slice(2);
const clones = new Clones(folder);
const rows: Record<string, string | number>[] = [];
for (const { repo, commit } of readLines<{ repo: string; commit: string }>(file)) {
  const git = clones.git(repo);
  const [message, patch] = await Promise.all([
    git.text(["log", "-1", "--format=%B", commit]),
    git.text(["diff", "-U0", "--no-renames", `${commit}^`, commit]),
  ]);
  const row = await clones.ask(repo, `${commit}^`, async (corpus, history) => {
    const changed = changedIn(corpus, patch);
    const pack = await packFor(corpus, await rank(corpus, message, { history }), PACK_CHARS);
    const isQuoted = ({ path, definition }: Located): boolean =>
      !!pack?.quoted.some((each) => each.path === path && each.definition === definition);
    const isListed = ({ path, definition }: Located): boolean =>
      !!pack?.listed.some((each) => each.path === path && each.definition === definition);
    const files = [...new Set(changed.map(({ path }) => path))];
    return {
      changed: changed.length,
      quoted: changed.filter(isQuoted).length,
      quotedOrListed: changed.filter((each) => isQuoted(each) || isListed(each)).length,
      packChars: pack?.text.length ?? 0,
      filesChars: files.reduce((sum, path) => sum + (corpus.source(path)?.text.length ?? 0), 0),
    };
  });
  rows.push({ commit: `${repo} ${commit.slice(0, 8)}`, ...row });
}
console.table(rows);
console.log(
  Object.fromEntries(
    (["changed", "quoted", "quotedOrListed", "packChars", "filesChars"] as const).map((key) => [
      key,
      rows.reduce((sum, row) => sum + Number(row[key]), 0),
    ]),
  ),
);
await clones.close();
