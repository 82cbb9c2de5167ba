/** The atlas's answers in words, the same for a model and for a person. Each keeps to its budget and says what it left out. */

import { Failure } from "../base/errors.ts";
import { clipMiddle, oneLine, plural } from "../base/text.ts";
import type { Corpus } from "./corpus.ts";
import { languageOf } from "./parse/languages.ts";
import type { Hit, Place } from "./rank/hits.ts";
import { fullName } from "./source.ts";
import type { Impact } from "./structure/impact.ts";
import type { Split } from "./structure/split.ts";
import type { Sought } from "./structure/uses.ts";

const BODY_LINES_MAX = 80;
const USES_PER_FILE_MAX = 5;
const NOTE_CHARS = 100;

/** Lines are made only until the room is used up. `more` says what was left out after so many. */
function within(lines: Iterable<string>, charsMax: number, more: (shown: number) => string): string[] {
  const kept: string[] = [];
  let chars = NOTE_CHARS;
  for (const line of lines) {
    chars += line.length + 1;
    if (chars > charsMax) return [...kept, more(kept.length)];
    kept.push(line);
  }
  return kept;
}

function describePlace({ start, end, name, signature }: Place): string {
  return `${start}-${end}  ${name?.includes(".") ? `${name.slice(0, name.lastIndexOf("."))}: ` : ""}${oneLine(signature, 140)}`;
}

export function describeHits(hits: readonly Hit[]): string {
  const lines = hits.flatMap((hit) => [
    `${hit.path}:${describePlace(hit)}`,
    ...hit.also.map((place) => `    ${describePlace(place)}`),
  ]);
  return lines.join("\n") || "Nothing in the index matches. Try other words, or search for exact text.";
}

export function describeOutline(corpus: Corpus, paths: readonly string[], charsMax: number): string {
  const outlineOf = (path: string): string[] => {
    const source = corpus.source(path);
    if (!source)
      return [
        `${path}: not indexed (${corpus.shelf.byKey.get(corpus.manifest.keys.get(path) ?? "")?.skipped ?? "not yet"})`,
      ];
    const ends: number[] = [];
    const rows = source.outline.definitions.map(({ start, end, signature }) => {
      while ((ends.at(-1) ?? Infinity) < end || (ends.at(-1) ?? Infinity) <= start) ends.pop();
      return `${"  ".repeat(ends.push(end))}${start}-${end}  ${oneLine(signature, 140)}`;
    });
    return [
      `${path} (${plural(source.lineCount, "line")}${rows.length > 0 ? "" : languageOf(path) ? ", no definitions" : ", in a language that the index does not parse: read it instead"})`,
      ...rows,
    ];
  };
  return within(
    paths.values().flatMap(outlineOf),
    charsMax,
    () => "[Cut short. Name fewer files, or read the rest of this one.]",
  ).join("\n");
}

export function describeSymbol(corpus: Corpus, sought: Sought, charsMax: number): string {
  const { symbol, definitions: found } = sought;
  const headings = found.map(
    ({ path, definition }) => `${path}:${describePlace({ ...definition, name: fullName(definition) })}`,
  );
  const [only, other] = found;
  const end = only && Math.min(only.definition.end, only.definition.start + BODY_LINES_MAX - 1);
  const body =
    only && end && !other
      ? [
          clipMiddle(corpus.source(only.path)?.lines(only.definition.start, end) ?? "", charsMax / 3),
          ...(end < only.definition.end ? [`[Goes on to line ${only.definition.end}.]`] : []),
        ]
      : [];
  const top = [
    `${symbol} ${found.length > 0 ? "is defined at:" : "has no definition in the languages that the index parses."}`,
    ...within(headings, charsMax / 3, (shown) => `[${found.length - shown} more. Give Owner.name to narrow it.]`),
    ...body,
  ].join("\n");
  const users = sought.users();
  let files = 0;
  const rows = users.values().flatMap((path) => {
    const uses = sought.usesIn(path);
    const lines = uses
      .slice(0, USES_PER_FILE_MAX)
      .map(({ line, text, within }) => `  ${line}${within ? ` in ${fullName(within)}` : ""}: ${oneLine(text, 120)}`);
    const rest = uses.slice(USES_PER_FILE_MAX).map(({ line }) => line);
    files++;
    return uses.length > 0
      ? [
          [
            path,
            ...lines,
            ...(rest.length > 0 ? [oneLine(`also ${rest.join(", ")}`, 200).replace(/^/, "  ")] : []),
          ].join("\n"),
        ]
      : [];
  });
  const uses = within(
    rows,
    charsMax - top.length - NOTE_CHARS,
    () => `[${plural(users.length - files + 1, "more file")}. The split question lists every one.]`,
  );
  return `${top}\n\n${uses.length > 0 ? `Used, by name, in:\n${uses.join("\n")}` : "No other indexed code has this name."}`;
}

export function describeImpact({ direct, indirect, tests, closeTests }: Impact, charsMax: number): string {
  const sections: [string, string[], number][] = [
    ["Depend on it directly", direct, 0.4],
    ["Tests that use it or bear its name", tests.slice(0, closeTests), 0.3],
    ["Depend on it through other imports, nearest first", indirect, 0.12],
    ["Tests that reach it through other imports", tests.slice(closeTests), 0.12],
  ];
  const shown = sections
    .filter(([, paths]) => paths.length > 0)
    .map(([title, paths, share]) =>
      [
        `${title} (${paths.length}):`,
        ...within(paths, charsMax * share, (count) => `[${paths.length - count} more]`),
      ].join("\n"),
    );
  return (
    shown.join("\n\n") ||
    "No import or name in the index leads to it. It may still be loaded by a path or by reflection."
  );
}

export function describeSplit({ clusters, imports, crossing }: Split, charsMax: number): string {
  const all = clusters.flatMap(({ files }) => files);
  if (all.length === 0)
    throw new Failure(
      "usage",
      "Nothing matches, so there is nothing to split. Check the symbols, the paths and the pattern.",
    );
  const sizeOf = (files: typeof all): string => {
    const points = files.reduce((sum, { lines }) => sum + lines.length, 0);
    return `${points > 0 ? `${plural(points, "line")} in ` : ""}${plural(files.length, "file")}`;
  };
  const render = (linesMax: number): string[] =>
    clusters.map(({ files, after }, at) => {
      const rows = files.map(
        ({ path, lines, defines }) =>
          `${path}${lines.length === 0 ? "" : lines.length > linesMax ? ` (${plural(lines.length, "line")})` : `:${lines.join(",")}`}${defines ? " (defines it)" : ""}`,
      );
      const shown =
        linesMax > 0
          ? rows
          : within(
              rows,
              charsMax / clusters.length - NOTE_CHARS,
              (count) => `[${files.length - count} more. Narrow it with a folder among the targets.]`,
            );
      return [
        `## ${at + 1}: ${sizeOf(files)}${after.length > 0 ? `; imports from ${after.join(", ")}` : ""}`,
        ...shown,
      ].join("\n");
    });
  const heading = `${sizeOf(all)}, as ${plural(clusters.length, "cluster")} in dependency order. ${crossing} of the ${plural(imports, "import")} among them cross clusters.`;
  const texts = [Infinity, 8, 0].values().map((linesMax) => [heading, ...render(linesMax)].join("\n\n"));
  return texts.find((text) => text.length <= charsMax) ?? [heading, ...render(0)].join("\n\n");
}
