/** One indexed file, cut into chunks along its syntax. */
import { countUpTo, lineStartsOf } from "./offsets.ts";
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

export const chunkOf = (definition: Definition): Chunk => ({
  start: definition.start,
  end: definition.end,
  definition,
});

export const fullName = ({ owner, name }: Definition): string => (owner ? `${owner}.${name}` : name);

export class Source {
  readonly text: string;
  readonly outline: Outline;
  #starts: number[] | undefined;
  #chunks: Chunk[] | undefined;
  #chunkStarts: number[] | undefined;

  constructor({ text, outline }: { text: string; outline: Outline }) {
    this.text = text;
    this.outline = outline;
  }

  get #lineStarts(): number[] {
    // A closing newline begins no line.
    this.#starts ??= lineStartsOf(this.text.slice(0, -1));
    return this.#starts;
  }

  get lineCount(): number {
    return this.#lineStarts.length;
  }

  offsetOf(line: number): number {
    return this.#lineStarts[line - 1] ?? this.text.length;
  }

  lineAt(offset: number): number {
    return countUpTo(this.#lineStarts, offset);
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
    this.#chunkStarts ??= this.chunks.map(({ start }) => start);
    return this.chunks[countUpTo(this.#chunkStarts, line) - 1];
  }

  /** `name` may be Owner.name. */
  definitionsOf(name: string): Definition[] {
    return this.outline.definitions.filter(
      (each) => each.name === name || (each.owner !== undefined && name.endsWith(each.name) && fullName(each) === name),
    );
  }

  #isCode(offset: number): boolean {
    return countUpTo(this.outline.prose, offset) % 2 === 0;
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
