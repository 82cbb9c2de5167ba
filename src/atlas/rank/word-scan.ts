/** Finds a text's words without making a string of each, since that would be most of a question's time. */

const [DIGIT, LETTER] = [1, 2];
/** Of each character, as `identifiers` in terms.ts reads it. */
const KINDS = new Uint8Array(0x10000)
  .fill(DIGIT, 48, 58)
  .fill(LETTER, 36, 37)
  .fill(LETTER, 65, 91)
  .fill(LETTER, 95, 96)
  .fill(LETTER, 97, 123)
  .fill(LETTER, 0xc0, 0x2000)
  .fill(LETTER, 0x3040, 0xd800);
const TABLE_BITS = 18;

/** Numbers each spelling by `numberOf`, which is asked about it once. Two words with one 32-bit hash count as one. */
export class WordScan {
  /** For each word of the latest text that has a number above 0: that number, its offset, and how many words came before. */
  found = new Int32Array(3 << 12);
  readonly #numberOf: (word: string) => number;
  /** Pairs of a hash and one more than its number. A word whose place is taken is simply asked about again. */
  readonly #table = new Int32Array(2 << TABLE_BITS);

  constructor(numberOf: (word: string) => number) {
    this.#numberOf = numberOf;
  }

  /** Returns how much of `found` is filled, and how many words there are in all. */
  scan(text: string): { filled: number; words: number } {
    const [kinds, table, length] = [KINDS, this.#table, text.length];
    if (this.found.length < 1.5 * length + 3) this.found = new Int32Array(2 * length + 3);
    const { found } = this;
    let filled = 0;
    let words = 0;
    for (let at = 0; at < length; at++) {
      let hash = text.charCodeAt(at);
      if (kinds[hash] !== LETTER) continue;
      const start = at;
      while (++at < length) {
        const code = text.charCodeAt(at);
        if (kinds[code] === 0) break;
        hash = (Math.imul(hash, 131) + code) | 0;
      }
      const slot = (Math.imul(hash, 0x9e3779b1) >>> (32 - TABLE_BITS)) << 1;
      if (table[slot] !== hash || table[slot + 1] === 0) {
        table[slot] = hash;
        table[slot + 1] = 1 + this.#numberOf(text.slice(start, at));
      }
      const number = (table[slot + 1] as number) - 1;
      if (number > 0) {
        found[filled++] = number;
        found[filled++] = start;
        found[filled++] = words;
      }
      words++;
    }
    return { filled, words };
  }
}
