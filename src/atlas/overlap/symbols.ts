/** Matches the definitions that one child broke against the lines that another added, reading each version once. */
import type { FileVersion } from "../../log/schema.ts";
import type { Change, Trees } from "../../workspace/workspace.ts";
import type { Definition } from "../outline.ts";
import { type Break, type Edit, editOf, idOf, isAlike } from "./breaks.ts";
import { Memo } from "./memo.ts";
import { addedLines, familyOf, type Source, sourceOf, wordsOf } from "./source.ts";
import { canReach, firstUse } from "./uses.ts";

export interface Side {
  name: string;
  base: string;
  tree: string;
  changes: Change[];
}

export interface Clash {
  broken: Break;
  path: string;
  line: number;
}

interface Addition {
  lines: number[];
  words: Set<string>;
}

const FILES_MAX = 200;
const FILE_CHARS_MAX = 500_000;
/** For each side, counting both versions of each file. */
const SIDE_CHARS_MAX = 8_000_000;
const CANDIDATES_MAX = 200;
const CACHED_CHARS_MAX = 16_000_000;
const CACHED_ITEMS_MAX = 200_000;
const CACHED_WORDS_MAX = 1_000_000;

const NOTHING: Source = { text: "", code: "", definitions: [] };

const keyOf = ({ path, before, after }: Change): string => `${before?.blob} ${after?.blob} ${path}`;
const isFile = (version: FileVersion): boolean => !version || version.mode.startsWith("100");

function codeIn({ changes }: Side): Change[] {
  return changes
    .filter(
      ({ path, before, after }) => familyOf(path) && isFile(before) && isFile(after) && before?.blob !== after?.blob,
    )
    .slice(0, FILES_MAX);
}

export class Symbols {
  readonly #trees: Trees;
  readonly #texts = new Memo<string | undefined>(CACHED_CHARS_MAX, (text) => (text?.length ?? 0) + 200);
  readonly #sources = new Memo<Source | undefined>(CACHED_CHARS_MAX, (source) => 3 * (source?.text.length ?? 0) + 200);
  /** What follows is small, and outlives the texts that it came from. */
  readonly #edits = new Memo<Edit & { chars: number }>(
    CACHED_ITEMS_MAX,
    (edit) => edit.breaks.length + edit.gained.length + 2,
  );
  readonly #additions = new Memo<Addition & { chars: number }>(
    CACHED_WORDS_MAX,
    ({ lines, words }) => lines.length + words.size + 10,
  );
  readonly #uses = new Memo<number | undefined>(CACHED_ITEMS_MAX, () => 4);
  readonly #held = new Memo<boolean>(CACHED_ITEMS_MAX, () => 4);

  constructor(trees: Trees) {
    this.#trees = trees;
  }

  /** One for each name. */
  async clashes(changer: Side, user: Side, clashesMax: number): Promise<Clash[]> {
    const families = new Set(codeIn(user).flatMap(({ path, after }) => (after ? [familyOf(path)] : [])));
    const changes = codeIn(changer).filter(({ path }) => families.has(familyOf(path)));
    const edits = await each(
      changes.filter(({ before }) => before),
      (change) => this.#edit(changer, change),
    );
    const breaks = edits.flatMap(([, edit]) => edit.breaks);
    if (breaks.length === 0) return [];
    const additions = await each(
      codeIn(user).filter(({ after }) => after),
      (change) => this.#addition(user, change),
    );
    const clashes = new Map<string, Clash>();
    let candidates = 0;
    for (const found of breaks) {
      const { name } = found.old;
      const [first = name] = wordsOf(name);
      for (const [change, { words, lines }] of additions) {
        if (clashes.has(name) || !words.has(first) || !canReach(found, change.path)) continue;
        if (clashes.size >= clashesMax || candidates++ >= CANDIDATES_MAX) return [...clashes.values()];
        const line = await this.#use(found, user, change, lines);
        const broken = line && (await this.#unlessMoved(found, changer, changes));
        if (line && broken && (await this.#reliesOn(broken, user, changer)))
          clashes.set(name, { broken, path: change.path, line });
      }
    }
    return [...clashes.values()];
  }

  /** A definition that turns up in another file is broken only if its signature changed on the way. */
  async #unlessMoved(broken: Break, changer: Side, changes: Change[]): Promise<Break | undefined> {
    if (broken.now?.name === broken.old.name) return broken;
    const namesakes = await this.#gained(broken, changer, changes);
    if (namesakes.some((one) => isAlike(broken.old, one))) return undefined;
    return { ...broken, now: namesakes.find((one) => idOf(one) === idOf(broken.old)) ?? broken.now };
  }

  async #gained({ path, old }: Break, side: Side, changes: Change[]): Promise<Definition[]> {
    const related = changes.filter((change) => change.after && familyOf(change.path) === familyOf(path));
    const edits = await each(related, (change) => this.#edit(side, change));
    return edits
      .flatMap(([, { gained }]) => gained)
      .filter(({ name, owner }) => name === old.name && !owner === !old.owner);
  }

  /** False if the user has the change already, or has defined that name for itself. */
  async #reliesOn(broken: Break, user: Side, changer: Side): Promise<boolean> {
    const { path, old } = broken;
    const gained = await this.#gained(broken, user, codeIn(user));
    if (gained.some((one) => idOf(one) === idOf(old))) return false;
    const change = user.changes.find((one) => one.path === path);
    if (!change && user.base === changer.base) return true;
    const version = change ? change.after?.blob : `${user.base}:${path}`;
    if (!version) return false;
    return this.#held.get(`${version} ${idOf(old)} ${old.signature}`, async () => {
      const source = await this.#source(user.tree, path, version);
      return source?.definitions.some((one) => idOf(one) === idOf(old) && isAlike(one, old)) ?? false;
    });
  }

  #use(broken: Break, user: Side, change: Change, lines: number[]): Promise<number | undefined> {
    return this.#uses.get(`${keyOf(change)} ${broken.path} ${idOf(broken.old)}`, async () => {
      const source = await this.#source(user.tree, change.path, change.after?.blob);
      return source && firstUse(broken, change.path, source, lines);
    });
  }

  #edit({ base, tree }: Side, change: Change): Promise<Edit & { chars: number }> {
    return this.#edits.get(keyOf(change), async () => {
      const { path } = change;
      const [before, after] = await Promise.all([
        this.#source(base, path, change.before?.blob),
        this.#source(tree, path, change.after?.blob),
      ]);
      if (!before || !after) return { breaks: [], gained: [], chars: FILE_CHARS_MAX };
      // A substring keeps the whole of its text alive, and a copy does not.
      return {
        ...JSON.parse(JSON.stringify(editOf(path, before, after))),
        chars: before.text.length + after.text.length,
      };
    });
  }

  #addition({ base, tree }: Side, change: Change): Promise<Addition & { chars: number }> {
    return this.#additions.get(keyOf(change), async () => {
      const { path } = change;
      const [before, after] = await Promise.all([
        this.#text(base, path, change.before?.blob),
        this.#text(tree, path, change.after?.blob),
      ]);
      if (before === undefined || after === undefined) return { lines: [], words: new Set(), chars: FILE_CHARS_MAX };
      const added = addedLines(before, after);
      const words = new Set(wordsOf([...added.values()].join("\n")));
      return {
        lines: [...added.keys()],
        words: new Set([...words].join(" ").split(" ")),
        chars: before.length + after.length,
      };
    });
  }

  /** `version` names the content, and is undefined where there is no file. The result is undefined if it is too large. */
  async #text(tree: string, path: string, version: string | undefined): Promise<string | undefined> {
    if (!version) return "";
    return this.#texts.get(version, async () => {
      const text = await this.#trees.read(tree, path);
      return text.length > FILE_CHARS_MAX || text.includes("\0") ? undefined : text;
    });
  }

  async #source(tree: string, path: string, version: string | undefined): Promise<Source | undefined> {
    if (!version) return NOTHING;
    return this.#sources.get(`${version} ${path}`, async () => {
      const text = await this.#text(tree, path, version);
      return text === undefined ? undefined : sourceOf(path, text);
    });
  }
}

/** Examines the changes in order, until a side's share of text is used up. */
async function each<Result extends { chars: number }>(
  changes: Change[],
  examine: (change: Change) => Promise<Result>,
): Promise<[Change, Result][]> {
  const results: [Change, Result][] = [];
  let chars = 0;
  for (const change of changes) {
    if (chars > SIDE_CHARS_MAX) break;
    const result = await examine(change);
    chars += result.chars;
    results.push([change, result]);
  }
  return results;
}
