/** How the evidence about a file adds up. `bench/localization.ts --fit` derives these; docs/performance.md has the method. */

export const SIGNALS = {
  lexical: ["file", "chunk", "chunks", "chunkName", "title", "phrase"],
  identifiers: ["defines"],
  paths: ["pathWords", "mentioned", "frame", "topFrame"],
  graph: ["usedByMatches", "usedByNamed", "testedByMatches"],
  history: ["changedAlike", "changedLikest"],
  vectors: ["similarity"],
  priors: ["size", "test", "aside", "text", "declares"],
} as const;

export type Signal = keyof typeof SIGNALS;
export type Feature = (typeof SIGNALS)[Signal][number];
export type Features = Record<Feature, number>;

export const WEIGHTS: Features = {
  file: 0.6,
  chunk: 1.9,
  chunks: 0.9,
  chunkName: 1.3,
  title: 1.5,
  phrase: 0.7,
  defines: 1.1,
  pathWords: 1.4,
  mentioned: 1.4,
  frame: 0.6,
  topFrame: 1,
  usedByMatches: 0.1,
  usedByNamed: 0.6,
  testedByMatches: 0.6,
  changedAlike: 1.5,
  changedLikest: 0.6,
  similarity: 0.6,
  size: 0,
  test: -4,
  aside: -1.5,
  text: -3,
  declares: -1,
};

export const FEATURES = Object.keys(WEIGHTS) as Feature[];
