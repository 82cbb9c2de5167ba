/** How code and questions are cut into the terms that are indexed. Changing this means raising the index's edition. */

/** A fresh one for each use, since it keeps its place. */
export const identifiers = (): RegExp => /[A-Za-z_$\u00c0-\u1fff\u3040-\ud7ff][\w$\u00c0-\u1fff\u3040-\ud7ff]*/g;

const PIECES = /[A-Z]+(?![a-z])|[A-Z]?[a-z\u00c0-\u1fff]+|\d+|[\u3040-\ud7ff]+/g;
const WORD_CHARS_MAX = 80;
const CACHED_WORDS_MAX = 100_000;
const STOP_WORDS = new Set(
  "a an and are as at be been but by can could did do does for from had has have how i if in into is it its me my no not of on or our should so than that the their them then there these they this to was we were what when where which while who why will with would you your".split(
    " ",
  ),
);

/** Only so far that parse, parses, parsed, parser and parsing meet. */
function stem(word: string): string {
  const singular = word.length > 3 ? word.replace(/ies$/, "y").replace(/(?<![sui])s$/, "") : word;
  const bare = singular.replace(/(?<=....)(?:ing|ed|er|ly|ion)$|(?<=...)e$/, "");
  return bare.length > 4 ? bare.replace(/([^s])\1$/, "$1") : bare;
}

function cut(word: string): string[] {
  // Scripts that are written without spaces are indexed by pairs of characters.
  const pieces = (word.match(PIECES) ?? []).flatMap((piece) =>
    piece >= "\u3040" && piece.length > 2
      ? Array.from({ length: piece.length - 1 }, (_, at) => piece.slice(at, at + 2))
      : piece.toLowerCase(),
  );
  const parts = pieces.filter((piece) => piece.length > 1 && !STOP_WORDS.has(piece) && !/^\d+$/.test(piece)).map(stem);
  return pieces.length > 1 && word < "\u3040" ? [...parts, stem(pieces.join(""))] : parts;
}

let cache = new Map<string, readonly string[]>();

/** An identifier's words, and for a compound also the whole, spelt so that getUser and get_user meet. */
export function termsOf(word: string): readonly string[] {
  let terms = cache.get(word);
  if (terms) return terms;
  terms = word.length > WORD_CHARS_MAX && word < "\u3040" ? [] : cut(word);
  if (cache.size >= CACHED_WORDS_MAX) cache = new Map();
  // A piece of a text would keep the whole text alive.
  cache.set(structuredClone(word), terms);
  return terms;
}

export const termsIn = (text: string): string[] => (text.match(identifiers()) ?? []).flatMap(termsOf);

/** The full-text index folds case, and a name's case matters. */
export const nameToken = (name: string): string => name.replace(/[A-Z$]/g, "$$$&");
