/** The structural questions, which the `atlas` tool and the command of that name share. */

import { Failure } from "../base/errors.ts";
import type { Git } from "../workspace/git.ts";
import { describeImpact, describeOutline, describeSplit, describeSymbol } from "./answers.ts";
import type { Corpus } from "./corpus.ts";
import type { History } from "./history.ts";
import { rank } from "./rank/find.ts";
import { impactOf } from "./structure/impact.ts";
import { mapOf } from "./structure/map.ts";
import { packFor } from "./structure/pack.ts";
import { matchesOf, split, touchpointsOf } from "./structure/split.ts";
import { targetsOf } from "./structure/targets.ts";
import { definitionsOf, usersOf, usesIn } from "./structure/uses.ts";

export interface Question {
  ask: "map" | "outline" | "symbol" | "impact" | "split" | "pack";
  /** Paths from the repository's top, globs and symbols; for `map` and `pack`, the task's words. */
  targets: readonly string[];
  pattern?: string;
  parts?: number;
  charsMax: number;
}

export interface Answer {
  text: string;
  /** All of it, whatever the budget. */
  data(): unknown;
}

export async function answer(
  corpus: Corpus,
  git: Git,
  question: Question,
  history: () => Promise<History>,
): Promise<Answer> {
  const { ask, pattern, parts, charsMax } = question;
  const task = question.targets.join(" ").trim();
  if (!task && ask !== "map" && !(ask === "split" && pattern))
    throw new Failure(
      "usage",
      `${ask} needs ${ask === "pack" ? "a task" : ask === "split" ? "targets or a pattern" : "targets"}. Give some and ask again.`,
    );
  if (ask === "map" || ask === "pack") {
    const ranking = task ? await rank(corpus, task, { history: await history() }) : undefined;
    const pack = ask === "pack" && ranking ? await packFor(corpus, ranking, charsMax) : undefined;
    const text = ask === "map" ? mapOf(corpus, ranking, charsMax) : (pack?.text ?? "");
    return { text, data: () => pack ?? { text } };
  }
  const targets = targetsOf(corpus, question.targets);
  const { files, symbols } = targets;
  if (ask === "impact") {
    const impact = impactOf(corpus, targets);
    return { text: describeImpact(impact, charsMax), data: () => impact };
  }
  if (ask === "split") {
    const result = split(
      corpus,
      touchpointsOf(corpus, targets, pattern ? await matchesOf(git, corpus, pattern) : undefined),
      parts,
    );
    return { text: describeSplit(result, charsMax), data: () => result };
  }
  // Whichever of the two was asked, a file gets its outline and a symbol its definition.
  const share = charsMax / (symbols.length + Math.min(1, files.length));
  const texts = [
    ...(files.length > 0 ? [describeOutline(corpus, files, share)] : []),
    ...symbols.map((symbol) => describeSymbol(corpus, symbol, share)),
  ];
  const symbolData = (symbol: string): object => {
    const definitions = definitionsOf(corpus, symbol);
    const uses = usersOf(
      corpus,
      symbol,
      definitions.map(({ path }) => path),
    ).flatMap((path) => usesIn(corpus, path, symbol));
    return {
      symbol,
      definitions: definitions.map(({ path, definition }) => ({ path, ...definition })),
      uses: uses.map(({ within, ...use }) => ({ ...use, within: within?.name })),
    };
  };
  return {
    text: texts.join("\n\n"),
    data: () => [
      ...files.map((path) => ({ path, definitions: corpus.source(path)?.outline.definitions ?? [] })),
      ...symbols.map(symbolData),
    ],
  };
}
