import { existsSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { isWithin } from "../../base/paths.ts";
import { locate, type View } from "../../sandbox/view.ts";
import { isInMainCheckout, nameOf, type Target } from "./target.ts";

/** Which files one search covers. A `file` is a path as ripgrep prints it, relative to `hostFolder`. */
export interface Scope {
  hostFolder: string;
  /** The arguments that choose files, ending with the path. */
  args: string[];
  includes(file: string): boolean;
  nameOf(file: string): string;
  /** Mounts below the folder. What ripgrep meets at these paths on the host is not what the agent has there. */
  unsearched: string[];
}

function isInRepository(hostFolder: string): boolean {
  if (existsSync(join(hostFolder, ".git"))) return true;
  return hostFolder !== "/" && isInRepository(dirname(hostFolder));
}

/**
 * Reads a glob as .gitignore would, against any spelling of a path. It is not left to ripgrep,
 * where a glob overrides the ignore rules.
 */
function globFilter(glob: string): (spellings: string[]) => boolean {
  const isNegated = glob.startsWith("!");
  const body = glob.slice(isNegated ? 1 : 0).replace(/\/$/, "");
  const pattern = body.includes("/") ? body.replace(/^\.\//, "") : `**/${body}`;
  const globs = [new Bun.Glob(pattern)];
  // A plain name also stands for what is in that folder, but `src/*` stays one level deep.
  if (!/\*[^/]*$/.test(pattern)) globs.push(new Bun.Glob(`${pattern}/**`));
  return (spellings) => spellings.some((path) => globs.some((each) => each.match(path))) !== isNegated;
}

/** Spares ripgrep the files that the glob would drop anyway. */
function extensionArgs(glob: string): string[] {
  const extension = /^(?!!).*\*(\.\w+)$/.exec(glob)?.[1];
  return extension ? [`--type-add=wanted:*${extension}`, "--type=wanted"] : [];
}

function ignoreArgs(hostFolder: string, includeIgnored: boolean): string[] {
  if (includeIgnored) return ["--no-ignore"];
  // Inside a repository, --no-require-git would also apply the .gitignore files above its top.
  return isInRepository(hostFolder) ? ["--no-ignore-global"] : ["--no-ignore-global", "--no-require-git"];
}

export function scopeOf(view: View, target: Target, glob: string, includeIgnored: boolean): Scope {
  if (!target.stats?.isDirectory()) {
    const args = ["--", `./${basename(target.hostPath)}`];
    return {
      hostFolder: dirname(target.hostPath),
      args,
      includes: () => true,
      nameOf: () => target.name,
      unsearched: [],
    };
  }
  const { path, hostPath } = target;
  const covered = view.mounts
    .map(({ at }) => at)
    .filter((at) => isWithin(path, at) && locate(view, at).hostPath !== join(hostPath, relative(path, at)));
  const passesGlob = glob ? globFilter(glob) : undefined;
  return {
    hostFolder: hostPath,
    args: ["--hidden", "--glob=!.git", ...ignoreArgs(hostPath, includeIgnored), ...extensionArgs(glob), "--", "./"],
    includes(file) {
      const whole = join(path, file);
      if (covered.some((at) => isWithin(at, whole)) || isInMainCheckout(view, whole) || target.isPrivate(whole))
        return false;
      if (!passesGlob) return true;
      const inFolder = file.slice("./".length);
      if (/^!?\//.test(glob)) return passesGlob([whole, `/${inFolder}`]);
      // Models write a glob from the working folder as often as from `path`.
      return passesGlob(isWithin(view.cwd, whole) ? [inFolder, nameOf(view, whole)] : [inFolder]);
    },
    nameOf: (file) => nameOf(view, join(path, file)),
    unsearched: covered.filter((at) => basename(at) !== ".git").map((at) => nameOf(view, at)),
  };
}
