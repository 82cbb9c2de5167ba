/** Fits the ranking's weights: a softmax over each issue's candidates, with a penalty that keeps them small. */

export interface Example {
  /** Which row is the file that the fix changed; -1 if none is. */
  right: number;
  rows: number[][];
}

const ROUNDS = 1500;
const RATE = 0.5;
const PENALTY = 0.004;

export function fit(all: readonly Example[], start: readonly number[]): number[] {
  const examples = all.filter(({ right }) => right >= 0);
  let weights = [...start];
  for (let round = 0; round < ROUNDS; round++) {
    const slope = weights.map((weight) => -PENALTY * weight);
    for (const { rows, right } of examples) {
      const odds = rows.map((row) => Math.exp(row.reduce((sum, value, at) => sum + value * (weights[at] ?? 0), 0)));
      const total = odds.reduce((sum, each) => sum + each, 0);
      for (const [index, row] of rows.entries()) {
        const error = (Number(index === right) - (odds[index] ?? 0) / total) / examples.length;
        for (let at = 0; at < row.length; at++) slope[at] = (slope[at] ?? 0) + error * (row[at] ?? 0);
      }
    }
    weights = weights.map((weight, at) => weight + RATE * (slope[at] ?? 0));
  }
  return weights;
}
