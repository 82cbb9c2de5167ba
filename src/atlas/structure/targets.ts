/** What a list of names and paths stands for. */

import { Failure } from "../../base/errors.ts";
import { fitsPath } from "../../base/glob.ts";
import { listOf } from "../../base/text.ts";
import type { Corpus } from "../corpus.ts";
import { baseOf } from "../kinds.ts";
import { languageOf } from "../parse/languages.ts";
import { Sought } from "./uses.ts";

export interface Targets {
  files: string[];
  symbols: Sought[];
  /** About those that stand for nothing. */
  problem?: string;
}

/** A file, a folder or a glob from the repository's top; failing that, the end of some path. */
function filesNamed(corpus: Corpus, given: string): string[] {
  const { keys } = corpus.manifest;
  const path = given.replace(/^\.\//, "").replace(/\/$/, "");
  if (keys.has(path)) return [path];
  const isGlob = /[*?[{]/.test(path);
  const within = [...keys.keys()].filter((each) =>
    isGlob ? fitsPath(path, "/", `/${each}`) : path === "." || each.startsWith(`${path}/`),
  );
  return within.length > 0 ? within : corpus.withBase(baseOf(path)).filter((each) => each.endsWith(`/${path}`));
}

function isKnown(sought: Sought): boolean {
  // A library's function, or a name in a string or in a language that is not parsed, has uses and no definition.
  return sought.definitions.length > 0 || sought.users(true).some((path) => sought.linesIn(path, true).length > 0);
}

/** Throws only if none is known. With `within`, which is always a path, the others never are: `test` may be both. */
export function targetsOf(corpus: Corpus, given: readonly string[], within?: string): Targets {
  const [files, symbols] = [new Set(within ? filesNamed(corpus, within) : []), new Map<string, Sought>()];
  if (within && files.size === 0)
    throw new Failure("usage", `The index has no file in ${within}. Give a folder or glob from the repository's top.`);
  const unknown: string[] = [];
  for (const each of given.map((text) => text.trim().replace(/\(\)$|:\d+(-\d+)?$/, ""))) {
    const symbol = each
      .split(/::|[.#]/)
      .slice(-2)
      .join(".");
    const isName = /^[\p{L}_$][\p{L}\d_$]*(\.[\p{L}_$][\p{L}\d_$]*)?$/u.test(symbol) && !each.includes("/");
    const excluded = corpus.manifest.excluded.get(each);
    const isSymbol = within !== undefined || (isName && corpus.filesWhere("defined", symbol).length > 0);
    const named = isSymbol ? [] : filesNamed(corpus, each);
    for (const path of named) files.add(path);
    if (named.length > 0) continue;
    const sought = isName && !excluded && !languageOf(each) ? new Sought(corpus, symbol) : undefined;
    if (sought && isKnown(sought)) symbols.set(symbol, sought);
    else unknown.push(excluded ? `${each} (left out as ${excluded.why})` : each);
  }
  const more = corpus.coverage.pending > 0 ? " The index is still being built, so it may yet appear." : "";
  const problem = unknown.length > 0 ? `The index has no file or symbol named ${listOf(unknown)}.${more}` : undefined;
  if (problem && files.size + symbols.size === 0)
    throw new Failure(
      "usage",
      `${problem} Give a path from the repository's top, or a name as the code spells it. Ignored and very large files are not indexed.`,
    );
  return { files: [...files], symbols: [...symbols.values()], problem };
}
