/** A repository at a glance: its folders, then its files and their headings in order of importance to a task. */
import { oneLine, plural } from "../../base/text.ts";
import type { Corpus } from "../corpus.ts";
import { folderOf, roleOf } from "../kinds.ts";
import type { Definition } from "../outline.ts";
import { chunksOf } from "../rank/chunks.ts";
import type { Ranking } from "../rank/find.ts";
import { graphOf } from "./graph.ts";

const FOLDERS_SHARE = 0.2;
const FOLDER_ROWS_MAX = 40;
const SEEDS = 12;
/** Without a task, this many files spread over the repository stand for all of it. */
const SAMPLE_MAX = 3000;
const HEADINGS_MAX = 6;
const WEIGHED_HEADINGS_MAX = 16;
const SIGNATURE_CHARS_MAX = 110;

/** The largest folder is opened, again and again, until there are enough. */
function foldersOf(corpus: Corpus, charsMax: number): string {
  const open = (prefix: string, paths: string[]): [string, string[]][] => [
    ...Map.groupBy(paths, (path) => path.slice(0, path.indexOf("/", prefix.length) + 1) || `${prefix}*`),
  ];
  const rowsMax = Math.min(FOLDER_ROWS_MAX, Math.floor(charsMax / 25));
  let rows = open("", [...corpus.manifest.keys.keys()]);
  for (let round = 0; round < 8; round++) {
    const [largest] = rows.filter(([name]) => !name.endsWith("*")).sort(([, a], [, b]) => b.length - a.length);
    if (!largest || largest[1].length < corpus.manifest.keys.size / 3) break;
    rows = [...rows.filter((row) => row !== largest), ...open(...largest)];
  }
  const shown = rows.sort(([, a], [, b]) => b.length - a.length).slice(0, rowsMax);
  const more = rows.length > shown.length ? `, and ${rows.length - shown.length} smaller` : "";
  const list = shown.sort(([a], [b]) => (a < b ? -1 : 1)).map(([name, paths]) => `${name} ${paths.length}`);
  return `${plural(corpus.manifest.keys.size, "file")}, ${plural(corpus.coverage.lines, "line")}. Files by folder: ${list.join(", ")}${more}`;
}

function rankFiles(corpus: Corpus, ranking: Ranking | undefined): string[] {
  const isCode = (path: string): boolean => roleOf(path) === "source";
  const leaders = ranking?.candidates.filter(({ path }) => isCode(path)).slice(0, SEEDS) ?? [];
  const all = leaders.length > 0 ? [] : [...corpus.manifest.keys.keys()].filter(isCode);
  const sample = all
    .filter((_, at) => at % Math.ceil(all.length / SAMPLE_MAX) === 0)
    .map((path) => [path, Math.log2(2 + (corpus.blobOf(path)?.lines ?? 0))] as const);
  const seeds = new Map([...sample, ...leaders.map(({ path }, place) => [path, 1 / (1 + place)] as const)]);
  // Imports alone would put tiny utilities first, and one folder's files before all others.
  const weighed = [...graphOf(corpus).rank(seeds)].map(
    ([path, rank]) =>
      [
        path,
        (leaders.length > 0 ? rank : Math.sqrt(rank)) * Math.min(600, corpus.blobOf(path)?.lines ?? 0) ** 0.7,
      ] as const,
  );
  const folders = Map.groupBy(
    weighed.sort(([, a], [, b]) => b - a),
    ([path]) => folderOf(path),
  );
  const ranks = [...folders.values()]
    .flatMap((files) => files.map(([path, weight], place) => [path, weight / Math.sqrt(1 + place)] as const))
    .sort(([, a], [, b]) => b - a)
    .map(([path]) => path);
  return [...new Set([...leaders.slice(0, 3).map(({ path }) => path), ...ranks])].filter(isCode);
}

/** What matches the task, then what the rest of the repository uses most. */
function headingsOf(corpus: Corpus, path: string, ranking: Ranking | undefined): Definition[] {
  const candidate = ranking?.candidates.find((each) => each.path === path);
  const matching =
    ranking && candidate
      ? chunksOf(corpus, ranking, candidate)
          .flatMap(({ chunk }) => chunk.definition ?? [])
          .slice(0, HEADINGS_MAX - 2)
      : [];
  const all = corpus.source(path)?.outline.definitions ?? [];
  const isMain = ({ name, kind }: Definition): boolean =>
    /^(type|function|method)$/.test(kind) && !name.startsWith("_");
  const main = all.some(isMain) ? all.filter(isMain) : all.filter(({ kind }) => kind !== "module");
  const weighed = main
    .sort((a, b) => b.end - b.start - (a.end - a.start))
    .slice(0, WEIGHED_HEADINGS_MAX)
    .map((definition) => ({
      definition,
      users:
        corpus.filesWhere("referenced", definition.name, 50).slice(0, 100).length /
        Math.max(1, corpus.filesWhere("defined", definition.name, 10).length) ** 2,
    }));
  const worth = ({ definition: { start, end }, users }: (typeof weighed)[number]): number =>
    Math.log(1 + users) * Math.log(2 + end - start);
  const used = weighed.sort((a, b) => worth(b) - worth(a)).map(({ definition }) => definition);
  return [...new Set([...matching, ...used])].slice(0, HEADINGS_MAX).sort((a, b) => a.line - b.line);
}

export function mapOf(corpus: Corpus, ranking: Ranking | undefined, charsMax: number): string {
  let text = oneLine(foldersOf(corpus, charsMax * FOLDERS_SHARE), charsMax);
  let misses = 0;
  for (const path of rankFiles(corpus, ranking)) {
    const headings = headingsOf(corpus, path, ranking).map(
      ({ line, owner, kind, signature }) =>
        `\n  ${line} ${owner && kind === "method" ? `${owner}: ` : ""}${oneLine(signature, SIGNATURE_CHARS_MAX)}`,
    );
    const entry = headings.length > 0 ? `\n${path}${headings.join("")}` : "";
    if (text.length + entry.length <= charsMax) text += entry;
    else if (++misses === 3) break;
  }
  return text;
}
