/** Commands that destroy what may exist nowhere else. */
import { dirname, join } from "node:path";
import { isWithin } from "../base/paths.ts";
import { fitBroadly } from "./command-match.ts";
import { type Part, programOf } from "./shell-parts.ts";

/** Each with the options that make it harmless. */
const GIT_DESTROYERS: [command: string, loses: string, unless?: string[]][] = [
  ["git reset --hard", "discards uncommitted changes"],
  ["git clean", "deletes untracked files", ["-n", "--dry-run"]],
  ["git stash drop", "deletes stashed work"],
  ["git stash clear", "deletes stashed work"],
  ["git checkout -f", "discards uncommitted changes"],
  ["git checkout --force", "discards uncommitted changes"],
  ["git checkout .", "discards uncommitted changes"],
  ["git switch -f", "discards uncommitted changes"],
  ["git switch --discard-changes", "discards uncommitted changes"],
  ["git restore . --worktree", "discards uncommitted changes"],
  ["git restore .", "discards uncommitted changes", ["--staged", "-S"]],
  ["git branch -D", "deletes a branch that may be unmerged"],
  ["git branch -df", "deletes a branch that may be unmerged"],
  ["git branch --delete --force", "deletes a branch that may be unmerged"],
  ["git worktree remove -f", "deletes a worktree with its changes"],
  ["git worktree remove --force", "deletes a worktree with its changes"],
  ["git reflog expire", "forgets commits that no branch holds"],
  ["git push -f", "overwrites commits on the remote"],
  ["git push --force", "overwrites commits on the remote"],
  ["git push --force-with-lease", "overwrites commits on the remote"],
  ["git push +*", "overwrites commits on the remote"],
];

export interface Place {
  root: string;
  /** The absolute paths that a word of the command may name. */
  pathsOf(word: string): string[];
}

function reachesGit(word: string, { root, pathsOf }: Place): boolean {
  const spelt = word.replace(/^\$\{?PWD\}?|^\$\(pwd\)/, ".");
  if (/(^|\/)\.git\/*(\*|objects\/*\*?|refs\/*\*?)?$/.test(spelt) && !/^(\/tmp\/|\$\{?TMPDIR)/.test(spelt)) return true;
  const git = join(root, ".git");
  // A shell's * skips names that start with a dot.
  const namesGit = (path: string): boolean =>
    dirname(path) === root && /\/[.{][^/]*$/.test(path) && new Bun.Glob(path).match(git);
  return pathsOf(spelt).some(
    (path) => isWithin(path, git) || namesGit(path) || (isWithin(git, path) && !path.endsWith(".lock")),
  );
}

function removesGit(part: Part, place: Place): boolean {
  const program = programOf(part);
  const args = part.words.slice(1).map(({ value }) => value);
  if (program === "find") {
    const deletes = args.includes("-delete") || args.includes("rm");
    const isSparing = args.some((word) => ["-prune", "-not", "!"].includes(word));
    const isChoosy = args.some((word) => /^-(i?name|i?path|i?regex|empty|mtime|mmin|newer|size)$/.test(word));
    return (
      deletes && !isSparing && args.some((word) => (isChoosy ? /(^|\/)\.git$/.test(word) : reachesGit(word, place)))
    );
  }
  const operands = args.filter((word) => word !== "" && !word.startsWith("-"));
  if (program === "mv") return operands.slice(0, -1).some((word) => reachesGit(word, place));
  return /^(rm|shred|unlink|trash)$/.test(program) && operands.some((word) => reachesGit(word, place));
}

/** What this part would destroy, in words. */
export function lossFrom(part: Part, place: Place): string | undefined {
  if (removesGit(part, place)) return "deletes the repository's history";
  if (programOf(part) !== "git") return undefined;
  const words = part.words.map((word) => (/^(\.\/|:\/|\*)$/.test(word.value) ? { ...word, value: "." } : word));
  const fits = (rule: string): boolean => fitBroadly(rule, { ...part, words }) === "yes";
  return GIT_DESTROYERS.find(
    ([command, , unless = []]) => fits(command) && !unless.some((option) => fits(`git ${option}`)),
  )?.[1];
}
