/** Whether a name in new code means a given definition. There are no types to go by, so a plain name needs evidence. */
import { baseOf, folderOf, topicOf } from "../kinds.ts";
import { languageOf } from "../parse/languages.ts";
import type { Break } from "./breaks.ts";
import { familyOf, type Source, word, wordsOf } from "./source.ts";

const LINE_CHARS_MAX = 1_000;
const USES_MAX = 50;

/** Names of several words that the standard libraries have too. */
const STANDARD =
  /^(toString|valueOf|toJSON|forEach|indexOf|startsWith|endsWith|hashCode|compareTo|isEmpty|is_empty|to_string|as_str|as_ref|from_str|into_iter|iter_mut|get_mut|hasNext|getName|getValue|getKey|getId|getMessage|setUp|tearDown|ServeHTTP|(Unm|M)arshalJSON|__\w+__)$/;

const isDistinctive = (name: string): boolean =>
  /[a-z\d][A-Z]|[^_][_-][^_]|[A-Z]{2}[a-z]/.test(name) && !STANDARD.test(name);
const folded = (name: string): string => name.toLowerCase().replace(/[-_]/g, "");

/** Whether `module`, the last part of an import or a qualifier, can stand for the file at `path`. */
function standsFor(module: string, path: string): boolean {
  return [topicOf(path), baseOf(path).replace(/\..*$/, ""), ...folderOf(path).split("/")].some(
    (part) => folded(part) === folded(module),
  );
}

/** Whether the file imports the name from the definition's module, if it imports it at all. */
function importsFrom({ path, old }: Break, { text }: Source): boolean | undefined {
  const name = word(old.name);
  const python = `^[ \\t]*from +([\\w.]+) +import +(?:\\([^)]{0,2000}|[^\\n(]{0,500})${name}`;
  const script = `\\b(?:import|export|const)\\b[\\w\\s,{$]{0,2000}${name}[\\w\\s,}$]{0,2000}(?:from|= require\\()\\s*["']([^"'\\n]+)`;
  const family = familyOf(path);
  if (family !== "python" && family !== "javascript") return undefined;
  const from = new RegExp(family === "python" ? python : script, "m").exec(text)?.[1];
  if (from === undefined) return undefined;
  const last = from
    .replace(/\.[cm]?[jt]sx?$/, "")
    .split(/[./]/)
    .at(-1);
  // An index file or a package may pass it on, but a plain name is likelier to be another's.
  const isPackage = family === "javascript" && !/^(\.|node:)/.test(from);
  return !last || last === "index" || standsFor(last, path) || (isPackage && isDistinctive(old.name));
}

function isBoundLocally(name: string, { code }: Source): boolean {
  const bound = word(name);
  const forms = [
    `\\b(?:const|let|var|mut|for|as|def|function|fn)\\s+${bound}`,
    `^[ \\t]*${bound}\\s*:?=[^=]`,
    `[(,]\\s*${bound}\\s*:\\s`,
  ];
  return new RegExp(forms.join("|"), "m").test(code);
}

function isInstance(receiver: string, owner: string, { code }: Source): boolean {
  if (folded(receiver).endsWith(folded(owner))) return true;
  const [one, type] = [word(receiver), RegExp.escape(owner)];
  return new RegExp(
    `${one}[^\\n;.,()]{0,40}(?:\\w+\\.)?(?:\\b|New)${type}\\b|\\b${type}(?:<[^\\n]{0,80}>)?[ *&]+${one}`,
  ).test(code);
}

function mentions(name: string, { code }: Source): boolean {
  return new RegExp(word(name), "i").test(code);
}

/** Whether the name by itself, in the file at `path`, means the definition. */
function isInScope(broken: Break, path: string, source: Source): boolean {
  const { name, owner } = broken.old;
  const family = familyOf(path);
  const isHere = path === broken.path;
  const isNeighbour = folderOf(path) === folderOf(broken.path);
  const topic = topicOf(broken.path);
  if (owner) {
    if (family === "javascript" || family === "python" || family === "go") return false;
    return isHere || (isDistinctive(name) && mentions(owner, source));
  }
  const imported = isHere ? undefined : importsFrom(broken, source);
  if (imported !== undefined) return imported;
  if (isBoundLocally(name, source) && !(isHere && isDistinctive(name))) return false;
  if (family === "go") return isNeighbour;
  if (isHere || isDistinctive(name)) return true;
  if (family === "javascript" || family === "python") return false;
  if (family !== "rust") return isNeighbour || mentions(topic, source);
  return new RegExp(`\\buse\\b[^;]{0,500}${word(topic)}[^;]{0,500}(?:\\*|${word(name)})`).test(source.code);
}

/** Whether `receiver.name` means the definition. The receiver is empty where it is not a plain name. */
function isReachedThrough(receiver: string, broken: Break, path: string, source: Source): boolean {
  const { name, owner } = broken.old;
  const isHere = path === broken.path;
  if (owner && /^(this|self|Self|super|cls)$/.test(receiver)) return isHere || mentions(owner, source);
  // Without a parser, a method cannot be told from a function.
  if (isDistinctive(name) && (owner || !languageOf(broken.path))) return true;
  if (!receiver) return false;
  if (owner) return isInstance(receiver, owner, source);
  if (/^(super|crate)$/.test(receiver)) return isHere || isDistinctive(name);
  return standsFor(receiver, broken.path) || isAlias(receiver, broken.path, source);
}

/** Whether an import gives the definition's module this name. */
function isAlias(receiver: string, path: string, { text }: Source): boolean {
  const lines = text.match(
    new RegExp(`^.{0,200}(?:\\b(?:as|import|const) |\\t)${word(receiver)}(?: *$|;| from | = require| ").{0,200}`, "gm"),
  );
  return (lines ?? []).some((line) => wordsOf(line).some((one) => folded(one) === folded(topicOf(path))));
}

export function canReach({ path: home, reach }: Break, path: string): boolean {
  if (familyOf(home) !== familyOf(path)) return false;
  if (reach === "anywhere" || path === home) return true;
  if (reach === "file") return false;
  // A private item in Rust is seen by the modules below its own.
  return home.endsWith(".rs")
    ? path.startsWith(home.replace(/(\/(mod|lib|main))?\.rs$/, "/"))
    : folderOf(path) === folderOf(home);
}

/** The first of the lines that uses the definition. One that does more than import it comes first. */
export function firstUse(broken: Break, path: string, source: Source, lines: readonly number[]): number | undefined {
  const { name: wanted, owner } = broken.old;
  if (path !== broken.path && source.definitions.some((one) => one.name === wanted && !one.owner === !owner))
    return undefined;
  const code = source.code.split("\n");
  const pattern = new RegExp(word(wanted), "g");
  const isBare = isInScope(broken, path, source);
  const means = (left: string, right: string): boolean => {
    const access = /([\w$]*)(?:\([^()]*\))?\s*(?:(?<!\.)\??\.|::|->)$/.exec(left.slice(-100));
    if (access) return isReachedThrough(access[1] ?? "", broken, path, source);
    const isKey = /(^|[{(,])\s*$/.test(left) && /^(:(?!:)|=(?![=>]))/.test(right);
    return isBare && !isKey;
  };
  const defining = new Set(source.definitions.filter(({ name }) => name === wanted).map(({ line }) => line));
  const uses = lines
    .filter((number) => !defining.has(number) && code[number - 1]?.includes(wanted))
    .slice(0, USES_MAX)
    .filter((number) => {
      const line = (code[number - 1] ?? "").slice(0, LINE_CHARS_MAX);
      return line
        .matchAll(pattern)
        .some(({ 0: name, index }) => means(line.slice(0, index), line.slice(index + name.length)));
    });
  return uses.find((number) => !/^\s*(import|from|use)\b/.test(code[number - 1] ?? "")) ?? uses[0];
}
