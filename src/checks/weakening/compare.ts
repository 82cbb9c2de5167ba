/** Follows each test through a change, across moves and renames, to find those that are gone or newly marked. */
import type { MarkKind, Suite, Test } from "./suites.ts";

export interface SuiteChange {
  path: string;
  isDeleted: boolean;
  before: Suite;
  after: Suite;
}

export interface Weakened {
  change: SuiteChange;
  lost: number;
  marks: Record<MarkKind, number>;
}

const COMPARISONS_MAX = 200_000;
/** The share of their words that two tests have in common if one is the other renamed. */
const LIKENESS_IN_FILE_MIN = 0.6;
const LIKENESS_ELSEWHERE_MIN = 0.75;

function likeness(one: Test, other: Test): number {
  return (2 * one.words.intersection(other.words).size) / (one.words.size + other.words.size);
}

/** Which old test each new one continues. The surest evidence is used first. */
function ancestry(changes: SuiteChange[]): Map<Test, Test> {
  const ancestors = new Map<Test, Test>();
  const continued = new Set<Test>();
  let comparisons = 0;
  const link = (old: Test, heir: Test | undefined): void => {
    if (!heir) return;
    ancestors.set(heir, old);
    continued.add(old);
  };
  const olds = (group: SuiteChange[]): Test[] =>
    group.flatMap(({ before }) => before.tests).filter((test) => !continued.has(test));
  const heirs = (group: SuiteChange[]): Test[] =>
    group.flatMap(({ after }) => after.tests).filter((test) => !ancestors.has(test));
  const byName = (group: SuiteChange[]): void => {
    const named = Map.groupBy(heirs(group), ({ name }) => name);
    for (const old of olds(group)) link(old, named.get(old.name)?.shift());
  };
  const byWords = (group: SuiteChange[], likenessMin: number): void => {
    const free = new Set(heirs(group));
    for (const old of olds(group)) {
      let best: { heir?: Test; score: number } = { score: likenessMin };
      for (const heir of free) {
        // Past the limit, any new test is taken for the old one: counts are still right.
        const score = comparisons++ < COMPARISONS_MAX ? likeness(old, heir) : 1;
        if (score > best.score) best = { heir, score };
        if (score === 1) break;
      }
      link(old, best.heir);
      if (best.heir) free.delete(best.heir);
    }
  };
  for (const change of changes) byName([change]);
  byName(changes);
  for (const change of changes) byWords([change], LIKENESS_IN_FILE_MIN);
  byWords(changes, LIKENESS_ELSEWHERE_MIN);
  return ancestors;
}

export function compareSuites(changes: SuiteChange[]): Weakened[] {
  const ancestors = ancestry(changes);
  const continued = new Set(ancestors.values());
  const oldMarks = Map.groupBy(
    changes.flatMap(({ path, before }) => before.marks.map(({ kind, test }) => ({ kind, on: test ?? path }))),
    ({ on }) => on,
  );
  /** Uses up an old mark, so that each excuses only one. */
  const take = (on: Test | string | undefined, kind: MarkKind): boolean => {
    const marks = (on && oldMarks.get(on)) || [];
    const at = marks.findIndex((mark) => mark.kind === kind);
    return at >= 0 && marks.splice(at, 1).length > 0;
  };
  return changes.map((change) => {
    const marks = { skip: 0, only: 0, fail: 0 };
    const fresh = change.after.marks.filter(({ kind, test }) => !take(test ? ancestors.get(test) : change.path, kind));
    for (const { kind, test } of fresh) {
      const isNew = test && !ancestors.has(test);
      // A suite's mark is counted on its first test, and passes to a new one that is put in front.
      if (isNew && change.before.marks.some((old) => old.kind === kind && take(old.test, kind))) continue;
      // In Rust this is how a new test asks for a panic.
      if (!(isNew && kind === "fail" && change.path.endsWith(".rs"))) marks[kind]++;
    }
    return { change, lost: change.before.tests.filter((test) => !continued.has(test)).length, marks };
  });
}
