/** Completes the name of a file from a few of its letters. */

/** Lower is better: a match in the file's name, then in its path, then its letters in order; shorter paths first. */
function rank(path: string, query: string, scattered: RegExp): number {
  const lower = path.toLowerCase();
  const name = lower.slice(lower.lastIndexOf("/") + 1);
  const tier = [name.startsWith(query), name.includes(query), lower.includes(query), scattered.test(lower)].indexOf(
    true,
  );
  return tier < 0 ? Number.POSITIVE_INFINITY : tier * 10_000 + path.length;
}

export function bestMatches(paths: readonly string[], query: string): string[] {
  const wanted = query.toLowerCase();
  // Each gap excludes the letter that follows it, so the pattern cannot backtrack.
  const scattered = new RegExp(
    `^${Array.from(wanted, (char) => `[^${RegExp.escape(char)}]*${RegExp.escape(char)}`).join("")}`,
  );
  return paths
    .map((path) => ({ path, rank: rank(path, wanted, scattered) }))
    .filter(({ rank }) => Number.isFinite(rank))
    .sort((a, b) => a.rank - b.rank)
    .map(({ path }) => path);
}
