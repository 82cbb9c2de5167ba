/** One indexed file, cut into chunks along its syntax. */
import type { Definition, Outline } from "./outline.ts";
import { identifiers } from "./terms.ts";

/** Lines from 1, inclusive. A class is the chunks of its members, and its own lines between them. */
export interface Chunk {
  start: number;
  end: number;
  definition?: Definition;
}

const CHUNK_LINES_MAX = 80;
const TEXT_LINES_MIN = 12;
const TEXT_LINES_MAX = 40;

function lastAtOrBefore(count: number, valueAt: (index: number) => number, wanted: number): number {
  let [low, high] = [-1, count - 1];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (valueAt(middle) <= wanted) low = middle;
    else high = middle - 1;
  }
  return low;
}

export const fullName = ({ owner, name }: Definition): string => (owner ? `${owner}.${name}` : name);

export class Source {
  readonly text: string;
  readonly outline: Outline;
  #starts: number[] | undefined;
  #chunks: Chunk[] | undefined;

  constructor({ text, outline }: { text: string; outline: Outline }) {
    this.text = text;
    this.outline = outline;
  }

  get #lineStarts(): number[] {
    if (this.#starts) return this.#starts;
    const starts = [0];
    for (let at = this.text.indexOf("\n"); at >= 0 && at + 1 < this.text.length; at = this.text.indexOf("\n", at + 1))
      starts.push(at + 1);
    this.#starts = starts;
    return starts;
  }

  get lineCount(): number {
    return this.#lineStarts.length;
  }

  offsetOf(line: number): number {
    return this.#lineStarts[line - 1] ?? this.text.length;
  }

  lineAt(offset: number): number {
    const starts = this.#lineStarts;
    return lastAtOrBefore(starts.length, (index) => starts[index] ?? 0, offset) + 1;
  }

  lines(start: number, end: number): string {
    return this.text.slice(this.offsetOf(start), this.offsetOf(end + 1)).trimEnd();
  }

  get chunks(): Chunk[] {
    if (this.#chunks) return this.#chunks;
    const owners = new Array<Definition | undefined>(this.lineCount + 1).fill(undefined);
    for (const definition of this.outline.definitions) owners.fill(definition, definition.start, definition.end + 1);
    const isBlank = (line: number): boolean =>
      this.offsetOf(line + 1) - this.offsetOf(line) <= 2 && !this.lines(line, line);
    const chunks: Chunk[] = [];
    let open: Chunk | undefined;
    for (let line = 1; line <= this.lineCount; line++) {
      const definition = owners[line];
      const length = open ? line - open.start : 0;
      const isFull = definition
        ? length >= CHUNK_LINES_MAX
        : length >= TEXT_LINES_MAX || (length >= TEXT_LINES_MIN && isBlank(line));
      if (open && open.definition === definition && !isFull) open.end = line;
      else {
        open = isBlank(line) ? undefined : { start: line, end: line, definition };
        if (open) chunks.push(open);
      }
    }
    this.#chunks = chunks;
    return chunks;
  }

  chunkAt(line: number): Chunk | undefined {
    const { chunks } = this;
    return chunks[lastAtOrBefore(chunks.length, (index) => chunks[index]?.start ?? 0, line)];
  }

  /** `name` may be Owner.name. */
  definitionsOf(name: string): Definition[] {
    return this.outline.definitions.filter(
      (each) => each.name === name || (each.owner !== undefined && name.endsWith(each.name) && fullName(each) === name),
    );
  }

  #isCode(offset: number): boolean {
    const { prose } = this.outline;
    return lastAtOrBefore(prose.length, (index) => prose[index] ?? 0, offset) % 2 !== 0;
  }

  /** The lines whose code has this identifier, or with `inProse` whose comments or strings do. */
  linesUsing(name: string, inProse = false): number[] {
    const { text } = this;
    const lines = new Set<number>();
    for (let at = name ? text.indexOf(name) : -1; at >= 0; at = text.indexOf(name, at + name.length)) {
      const isWhole = !/[\w$\u00c0-\u1fff\u3040-\ud7ff]/.test((text[at - 1] ?? "") + (text[at + name.length] ?? ""));
      if (isWhole && (inProse || this.#isCode(at))) lines.add(this.lineAt(at));
    }
    return [...lines];
  }

  /** The identifiers in the code of these lines, in order of first use. */
  namesIn({ start, end }: Pick<Chunk, "start" | "end">): string[] {
    const from = this.offsetOf(start);
    const found = this.text.slice(from, this.offsetOf(end + 1)).matchAll(identifiers());
    return [...new Set(found.filter(({ index }) => this.#isCode(from + index)).map(([name]) => name))];
  }
}
