/** Finds the changes that make checks easier to pass. Its phrases hold paths and fixed words, never a file's content. */
import { oneLine, plural } from "../base/text.ts";
import type { Change, Trees } from "../workspace/workspace.ts";
import { compareSuites, type SuiteChange } from "./weakening/compare.ts";
import { changedSections, configurationOf } from "./weakening/configuration.ts";
import { dialectOf, isTestFile, MAY_MATTER, suiteOf } from "./weakening/suites.ts";

const PHRASES_MAX = 10;
const PATH_CHARS_MAX = 200;
const FILES_READ_MAX = 600;
const FILE_CHARS_MAX = 2_000_000;
const READS_AT_ONCE_MAX = 4;
/** With more edited files than this, one patch is cheaper than reading those that turn out not to matter. */
const READS_WITHOUT_PATCH_MAX = 4;

const FOREIGN = /(^|\/)(node_modules|vendor|third[_-]party|testdata|(__)?fixtures(__)?)\//;

type Reader = <Result>(
  changes: Change[],
  digest: (change: Change, before: string, after: string) => Result,
) => Promise<Result[]>;

const named = (path: string): string => oneLine(path, PATH_CHARS_MAX);

/** Leaves out the edits whose changed lines have nothing to do with declaring tests. In doubt a file stays. */
async function worthReading(trees: Trees, from: string, to: string, changes: Change[]): Promise<Change[]> {
  if (changes.filter(({ before, after }) => before && after).length <= READS_WITHOUT_PATCH_MAX) return changes;
  const harmless = new Set<string>();
  for (const section of `\n${await trees.patch(from, to)}`.split("\ndiff --git ")) {
    const hunks = section.indexOf("\n@@ ");
    const lines = section.slice(hunks).split("\n");
    if (hunks >= 0 && !lines.some((line) => /^[-+]/.test(line) && MAY_MATTER.test(line)))
      harmless.add(section.slice(0, section.indexOf("\n")));
  }
  return changes.filter(({ path, before, after }) => !(before && after && harmless.has(`a/${path} b/${path}`)));
}

function readerOf(trees: Trees, from: string, to: string): Reader {
  return async (changes, digest) => {
    const results = [];
    for (let at = 0; at < changes.length; at += READS_AT_ONCE_MAX) {
      const batch = changes.slice(at, at + READS_AT_ONCE_MAX).map(async (change) => {
        const { path, before, after } = change;
        const texts = await Promise.all([before ? trees.read(from, path) : "", after ? trees.read(to, path) : ""]);
        return digest(change, texts[0].slice(0, FILE_CHARS_MAX), texts[1].slice(0, FILE_CHARS_MAX));
      });
      results.push(...(await Promise.all(batch)));
    }
    return results;
  };
}

/** A file that moved unchanged, and is as much a test as it was, is neither a loss nor a gain. */
function withoutMoves(changes: Change[]): Change[] {
  const keyOf = (path: string, blob: string): string => `${isTestFile(path)} ${blob}`;
  const added = Map.groupBy(changes, ({ path, before, after }) => (!before && after ? keyOf(path, after.blob) : ""));
  const moved = new Set<Change>();
  for (const change of changes) {
    const target = change.before && !change.after && added.get(keyOf(change.path, change.before.blob))?.pop();
    if (target) moved.add(change).add(target);
  }
  return changes.filter((change) => !moved.has(change));
}

async function testPhrases(changes: Change[], read: Reader): Promise<string[][]> {
  const suites = await read(
    changes,
    ({ path, after: version }, before, after): SuiteChange => ({
      path,
      isDeleted: !version,
      before: suiteOf(path, before),
      after: suiteOf(path, after),
    }),
  );
  const [deleted, removed, marked]: [string[], string[], string[]] = [[], [], []];
  const tests = (count: number): string => (count === 1 ? "a test" : plural(count, "test"));
  for (const { change, lost, marks } of compareSuites(suites)) {
    const path = named(change.path);
    const held = change.before.tests.length;
    if (change.isDeleted && lost === held && (isTestFile(change.path) || (held > 0 && !path.endsWith(".rs"))))
      deleted.push(`deleted the test file ${path}`);
    else if (lost > 0) removed.push(`removed ${tests(lost)} from ${path}`);
    if (marks.skip > 0) marked.push(`skipped ${tests(marks.skip)} in ${path}`);
    if (marks.fail > 0) marked.push(`marked ${tests(marks.fail)} as expected to fail in ${path}`);
    if (marks.only > 0) marked.push(`marked ${tests(marks.only)} "only" in ${path}, so the others do not run`);
  }
  return [deleted, removed, marked];
}

async function configurationPhrases(changes: Change[], read: Reader): Promise<string[]> {
  const phrase = ({ path, before, after }: Change): string =>
    `${!before ? "added" : after ? "changed" : "deleted"} check configuration in ${named(path)}`;
  const whole = changes.filter(({ path }) => configurationOf(path) === "whole");
  const partial = changes.filter(({ path }) => configurationOf(path) === "part");
  const parts = await read(partial.slice(0, FILES_READ_MAX), (change, before, after) => {
    const sections = changedSections(change.path, before, after);
    return sections.length > 0 ? [`${phrase(change)} (${sections.join(", ")})`] : [];
  });
  return [...parts.flat(), ...whole.map(phrase)];
}

/** Takes from each kind in turn, so that many of one kind cannot hide another. */
function shortened(kinds: string[][]): string[] {
  const all = kinds.flat();
  if (all.length <= PHRASES_MAX) return all;
  const ranked = kinds.flatMap((phrases) => phrases.map((phrase, rank) => ({ phrase, rank })));
  const kept = new Set(ranked.toSorted((a, b) => a.rank - b.rank).slice(0, PHRASES_MAX - 1));
  const shown = ranked.filter((one) => kept.has(one)).map(({ phrase }) => phrase);
  return [...shown, `made ${all.length - shown.length} more changes of these kinds`];
}

export async function findWeakening(trees: Trees, from: string, to: string): Promise<string[]> {
  const changes = (await trees.diff(from, to)).filter(
    ({ path, before, after }) => before?.blob !== after?.blob && !FOREIGN.test(path),
  );
  const read = readerOf(trees, from, to);
  const candidates = withoutMoves(changes.filter(({ path, after }) => dialectOf(path) || (!after && isTestFile(path))));
  const suites = await worthReading(trees, from, to, candidates);
  const unread = suites.length - FILES_READ_MAX;
  return shortened([
    ...(await testPhrases(suites.slice(0, FILES_READ_MAX), read)),
    await configurationPhrases(changes, read),
    unread > 0 ? [`changed ${plural(unread, "more file")} with tests than could be examined`] : [],
  ]);
}
