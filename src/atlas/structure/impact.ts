/** Which files and tests depend on some files or symbols. */
import type { Corpus } from "../corpus.ts";
import { folderOf, isProse, roleOf, topicOf } from "../kinds.ts";
import { graphOf } from "./graph.ts";
import type { Targets } from "./targets.ts";

export interface Impact {
  /** Files that import a target or use a name from one, tests aside. */
  direct: string[];
  /** Files that reach one only through other imports, nearest first. */
  indirect: string[];
  /** Those that use a target or bear its name come first. */
  tests: string[];
  /** How many of `tests` do. */
  closeTests: number;
}

const EXAMINED_FILES_MAX = 50;
const EXAMINED_NAMES_MAX = 300;
const USERS_MAX = 300;

/** Imports alone miss a package's own files, C's linking, and names that an index file passes on. */
function usersOfFile(corpus: Corpus, path: string): string[] {
  const graph = graphOf(corpus);
  const definitions = corpus.source(path)?.outline.definitions ?? [];
  const isShared = ({ owner, kind, signature }: (typeof definitions)[number]): boolean =>
    (!owner || path.endsWith(".go")) &&
    !(path.endsWith(".rs") && !signature.startsWith("pub") && kind !== "macro") &&
    kind !== "test" &&
    kind !== "declaration" &&
    !(/\.c(c|pp)?$/.test(path) && (kind !== "function" || /^static\b/.test(signature)));
  const names = new Set(definitions.filter(isShared).map(({ name }) => name));
  const users = new Set<string>();
  for (const name of [...names].slice(0, EXAMINED_NAMES_MAX)) {
    const isDistinct =
      name.length > 7 && /_|[a-z][A-Z]/.test(name) && corpus.filesWhere("defined", name, 4).length === 1;
    const isUnique = isDistinct && /\.c(c|pp)?$/.test(path);
    const unparsed = isDistinct
      ? corpus.filesWording(name).filter((each) => roleOf(each) === "text" && !isProse(each))
      : [];
    for (const each of unparsed) if (corpus.source(each)?.linesUsing(name).length) users.add(each);
    const all = corpus.filesWhere("referenced", name, isUnique ? undefined : USERS_MAX);
    const isVisible = (user: string): boolean =>
      graph.closeness(user, path) > 0 &&
      !corpus
        .source(user)
        ?.definitionsOf(name)
        .some(({ kind }) => kind !== "declaration");
    for (const user of isUnique ? all : all.slice(0, USERS_MAX))
      if (!users.has(user) && (isUnique || isVisible(user))) users.add(user);
  }
  return [...users];
}

export function impactOf(corpus: Corpus, { files, symbols }: Targets): Impact {
  const graph = graphOf(corpus);
  const definers = symbols.map(({ definitions }) => definitions.map(({ path }) => path));
  const near = new Set([
    ...symbols.flatMap((sought) =>
      sought
        .users()
        .filter((path) => (!sought.qualifier && roleOf(path) !== "text") || sought.linesIn(path).length > 0),
    ),
    // Go imports a whole package, so there only a name shows which file is used.
    ...files.flatMap((path, at) => (path.endsWith(".go") && at < EXAMINED_FILES_MAX ? [] : graph.importersOf(path))),
    ...files.slice(0, EXAMINED_FILES_MAX).flatMap((path) => usersOfFile(corpus, path)),
  ]);
  const namesakes = [...files.slice(0, EXAMINED_FILES_MAX), ...definers.flat()].flatMap((path) => {
    const tests = corpus.withTopic(topicOf(path)).filter((each) => roleOf(each) === "test");
    return tests.filter((test) => tests.length === 1 || near.has(test) || folderOf(test).startsWith(folderOf(path)));
  });
  const own = new Set(files);
  // A set is visited in order of insertion, so this is a breadth-first search.
  const reached = new Set([...namesakes, ...near]);
  const closeCount = reached.size;
  for (const path of files) for (const importer of graph.importersOf(path)) reached.add(importer);
  for (const path of reached) for (const importer of graph.importersOf(path)) reached.add(importer);
  const isTest = (path: string): boolean => roleOf(path) === "test";
  const [close = [], far = []] = [[...reached].slice(0, closeCount), [...reached].slice(closeCount)].map((paths) =>
    paths.filter((path) => !own.has(path)),
  );
  return {
    direct: close.filter((path) => !isTest(path)).sort(),
    indirect: far.filter((path) => !isTest(path)),
    tests: [...close, ...far].filter(isTest),
    closeTests: close.filter(isTest).length,
  };
}
