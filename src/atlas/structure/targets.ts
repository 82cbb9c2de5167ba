/** What a list of names and paths stands for. */
import { Failure } from "../../base/errors.ts";
import { fitsPath } from "../../base/glob.ts";
import { listOf } from "../../base/text.ts";
import type { Corpus } from "../corpus.ts";
import { baseOf } from "../kinds.ts";

export interface Targets {
  files: string[];
  /** Each a name, or Owner.name. */
  symbols: string[];
}

export const lastName = (symbol: string): string => symbol.slice(symbol.lastIndexOf(".") + 1);

/** A file, a folder or a glob from the repository's top; failing that, the end of some path. */
export function filesNamed(corpus: Corpus, given: string): string[] {
  const { keys } = corpus.manifest;
  const path = given.replace(/^\.\//, "").replace(/\/$/, "");
  if (keys.has(path)) return [path];
  const isGlob = /[*?[{]/.test(path);
  const within = [...keys.keys()].filter((each) =>
    isGlob ? fitsPath(path, "/", `/${each}`) : path === "." || each.startsWith(`${path}/`),
  );
  return within.length > 0 ? within : corpus.withBase(baseOf(path)).filter((each) => each.endsWith(`/${path}`));
}

export function targetsOf(corpus: Corpus, given: readonly string[]): Targets {
  const targets: Targets = { files: [], symbols: [] };
  const unknown: string[] = [];
  for (const each of given.map((text) => text.trim().replace(/\(\)$/, ""))) {
    const symbol = each
      .split(/::|[.#]/)
      .slice(-2)
      .join(".");
    const isName = /^[\p{L}_$~][\p{L}\d_$]*(\.[\p{L}_$~][\p{L}\d_$]*)?$/u.test(symbol) && !each.includes("/");
    const isDefined = (name: string): boolean => corpus.filesWhere("defined", name).length > 0;
    const files = isName && isDefined(symbol) ? [] : filesNamed(corpus, each);
    if (files.length > 0) targets.files = targets.files.concat(files);
    else if (isName && isDefined(symbol)) targets.symbols.push(symbol);
    // A module's name before the dot is no owner, and a library's function has uses and no definition.
    else if (isName && corpus.filesWhere("referenced", lastName(symbol)).length > 0 && !/\.\w{1,3}$/.test(symbol))
      targets.symbols.push(lastName(symbol));
    else
      unknown.push(
        corpus.manifest.excluded.has(each) ? `${each} (left out as ${corpus.manifest.excluded.get(each)?.why})` : each,
      );
  }
  if (unknown.length > 0) {
    const more = corpus.coverage.pending > 0 ? " The index is still being built, so it may yet appear." : "";
    throw new Failure(
      "usage",
      `The index has no file or symbol named ${listOf(unknown)}.${more} Give a path from the repository's top, or a name as the code spells it.`,
    );
  }
  return { files: [...new Set(targets.files)], symbols: [...new Set(targets.symbols)] };
}
