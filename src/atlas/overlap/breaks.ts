/** The definitions that an edit removed, renamed or gave another signature. */
import type { Definition } from "../outline.ts";
import { languageOf } from "../parse/languages.ts";
import { familyOf, type Source, word } from "./source.ts";

export interface Break {
  path: string;
  old: Definition;
  /** What took its place, under any name. */
  now: Definition | undefined;
  /** Where code could use it. */
  reach: "file" | "folder" | "anywhere";
}

export interface Edit {
  breaks: Break[];
  /** The definitions whose names are new to the file. */
  gained: Definition[];
}

/** What can be written either way without a caller's noticing. */
const NOISE =
  /\bpub\([^)]*\)|\b(?:export|default|declare|pub|public|protected|private|function|const|let|var|final|override|synchronized|inline|extern|mut(?= \w+:))\b/g;

export const idOf = ({ owner, name }: Definition): string => `${owner ?? ""}.${name}`;

/** A signature without its name and layout. A value's or a type's is mostly body, so there it is nothing. */
function shapeOf({ kind, name, signature }: Definition): string {
  if (kind === "variable" || kind === "type" || kind === "module") return "";
  return signature
    .replace(/^func \([^)]*\)/, "func")
    .replace(/= (async )?(\w+) =>$/, "= $1($2)")
    .replace(new RegExp(`${word(name)}(?: ?[=:](?!:))?`), "")
    .replace(NOISE, "")
    .replace(/\s+/g, "")
    .replace(/[,;](?=[)\]}>]|$)|=>$/g, "")
    .replace(/[;]/g, ",")
    .replaceAll("'", '"');
}

export function isAlike(one: Definition, other: Definition): boolean {
  const [a, b] = [shapeOf(one), shapeOf(other)];
  // A long signature is cut, at a place that depends on its layout.
  const isCut = a.endsWith("…") || b.endsWith("…");
  const length = isCut ? Math.min(a.length, b.length) - 2 : undefined;
  return a.slice(0, length) === b.slice(0, length) || !a || !b;
}

function isExported({ name, signature }: Definition, { code }: Source): boolean {
  const listed = `\\bexport\\s*(?:type\\s*)?\\{[^}]{0,4000}${word(name)}|\\bexport\\s*(?:default|=)\\s*${word(name)}`;
  return /\bexport\b/.test(signature) || !/^(import|export)\b/m.test(code) || new RegExp(listed).test(code);
}

function reachOf(path: string, definition: Definition, source: Source): Break["reach"] {
  const { name, owner, signature } = definition;
  const family = languageOf(path) && familyOf(path);
  if (family === "go") return /^\p{Lu}/u.test(name) ? "anywhere" : "folder";
  if (family === "rust") return owner || /^(pub|macro_rules)\b/.test(signature) ? "anywhere" : "folder";
  if (family === "c") return !owner && /^static\b/.test(signature) && !/\.h\w*$/.test(path) ? "file" : "anywhere";
  if (family === "javascript" && !owner) return isExported(definition, source) ? "anywhere" : "file";
  return family && /^private\b/.test(signature) ? "file" : "anywhere";
}

/** Whether the file still has the name, by importing, aliasing or exporting it. */
function passesOn(name: string, { code }: Source): boolean {
  const listed = `\\b(?:import|export|use)\\b(?:[^;\\n{(]{0,200}\\{[^}]{0,4000}|\\s*\\([^)]{0,4000}|[^;\\n{(=:]{0,200}|[\\w: ]{0,200})`;
  return new RegExp(`${listed}${word(name)}\\s*(?:[,;})\\n]|from\\b|$)`).test(code);
}

/** What a definition that is gone was renamed to, if that is plain. */
function successorOf(old: Definition, gone: Definition[], gained: Definition[]): Definition | undefined {
  const peers = (all: Definition[]): Definition[] =>
    all.filter(({ kind, owner }) => kind === old.kind && owner === old.owner);
  const alike = peers(gained).filter((one) => isAlike(old, one));
  const inPlace = alike.find(({ line }) => line === old.line);
  if (inPlace || peers(gone).length > 1) return inPlace;
  return alike.length === 1 ? alike[0] : peers(gained).find(({ line }) => line === old.line);
}

const GONE_MAX = 200;

export function editOf(path: string, before: Source, after: Source): Edit {
  const [olds, nows] = [Map.groupBy(before.definitions, idOf), Map.groupBy(after.definitions, idOf)];
  const gained = after.definitions.filter((definition) => !olds.has(idOf(definition)));
  const gone = before.definitions.filter((definition) => !nows.has(idOf(definition))).slice(0, GONE_MAX);
  const breaks: Break[] = [];
  const add = (old: Definition, now: Definition | undefined): void => {
    breaks.push({ path, old, now, reach: reachOf(path, old, before) });
  };
  for (const old of gone) {
    // A member of a renamed type, or one that moved to a base class, is still there to be called.
    const remains = old.owner
      ? gained.some((one) => one.name === old.name && isAlike(old, one))
      : passesOn(old.name, after);
    if (!remains) add(old, successorOf(old, gone, gained));
  }
  for (const [id, overloads] of olds) {
    const current = nows.get(id) ?? [];
    const lacks = (all: Definition[], wanted: Definition): boolean =>
      !all.some((one) => one.signature === wanted.signature || isAlike(one, wanted));
    const old = current.length > 0 && overloads.find((one) => lacks(current, one));
    if (old && languageOf(path))
      add(
        old,
        current.find((one) => lacks(overloads, one)),
      );
    const [first, now] = [overloads[0], current[0]];
    if (old || !first || !now || first.signature === now.signature) continue;
    if (reachOf(path, first, before) === "anywhere" && reachOf(path, now, after) === "file") add(first, now);
  }
  return { breaks, gained };
}
