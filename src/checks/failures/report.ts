/** What the parsers share: the output's lines, paths from the repository's top, and ids that hold between runs. */
import { posix } from "node:path";
import { digest } from "../../base/hash.ts";
import { isWithin } from "../../base/paths.ts";
import { head, oneLine, plural } from "../../base/text.ts";

export interface Finding {
  kind: "test" | "diagnostic";
  /** The same for the same failure on another tree, in another folder. */
  id: string;
  /** A test's. */
  name?: string;
  /** From the top of the repository. */
  path?: string;
  line?: number;
  message: string;
}

/** Absolute, as the command saw them. */
export interface Place {
  root: string;
  cwd: string;
}

export type Location = Pick<Finding, "path" | "line">;

/** The lines from one that a pattern matched up to the next such line. */
export interface Block {
  at: number;
  match: RegExpExecArray;
  body: string[];
}

const LINE_CHARS_MAX = 1_000;
const MESSAGE_CHARS_MAX = 300;
const TAIL_LINES = 20;
const LIBRARY = /(^|\/)(node_modules|site-packages|dist-packages|vendor|\.venv|\.cargo)\/|^<|^node:/;

export class Report {
  /** Without the blank ones, which no format depends on. */
  readonly lines: string[] = [];
  readonly #place: Place;
  readonly #found: { at: number; finding: Finding }[] = [];

  constructor(output: string, { root, cwd }: Place) {
    this.#place = { root: posix.resolve(root), cwd };
    for (const whole of output.split(/[\r\n]+/)) {
      const line = head(whole, LINE_CHARS_MAX).trimEnd();
      if (line) this.lines.push(line);
    }
  }

  get count(): number {
    return this.#found.length;
  }

  /** The lines of the output at which something was found. */
  get explained(): Set<number> {
    return new Set(this.#found.map(({ at }) => at));
  }

  has(pattern: RegExp): boolean {
    return this.lines.some((line) => pattern.test(line));
  }

  /** Adds up the pattern's groups over all lines. Undefined if no line matches. */
  sum(pattern: RegExp): number | undefined {
    let total: number | undefined;
    for (const line of this.lines)
      for (const group of pattern.exec(line)?.slice(1) ?? []) total = (total ?? 0) + Number(group ?? 0);
    return total;
  }

  /** A body also stops at a line that matches `end`. */
  blocks(start: RegExp, end?: RegExp): Block[] {
    const blocks: Block[] = [];
    let open: Block | undefined;
    this.lines.forEach((line, at) => {
      const match = start.exec(line);
      if (match) {
        open = { at, match, body: [] };
        blocks.push(open);
      } else if (open && end?.test(line)) open = undefined;
      else open?.body.push(line);
    });
    return blocks;
  }

  /** Nothing for a file that is not the project's own. */
  locate(file: string | undefined, line?: string, from = this.#place.cwd): Location {
    if (!file || /^(<|node:|native$)/.test(file)) return {};
    const { root } = this.#place;
    const absolute = posix.resolve(root, from, file.startsWith("file://") ? fromUrl(file) : file);
    const path = posix.relative(root, absolute);
    if (!isWithin(root, absolute) || LIBRARY.test(path) || !path) return {};
    return Number(line) > 0 ? { path, line: Number(line) } : { path };
  }

  /** How an id names a file, the project's or not. */
  nameOf(file: string): string {
    return this.locate(file).path ?? file;
  }

  /** The first of the project's own frames. The pattern's groups are a file and a line. */
  frame(lines: readonly string[], pattern: RegExp): Location | undefined {
    for (const line of lines) {
      const match = pattern.exec(line);
      const location = match && this.locate(match[1], match[2]);
      if (location?.path) return location;
    }
    return undefined;
  }

  test(at: number, name: string, message: string, location?: Location): void {
    this.#add(at, "test", this.#portable(name), message || name, location, this.#portable(name));
  }

  /** A file or suite that failed as a whole. Its cause is in its id: a new cause may stop more than the old one did. */
  broken(at: number, name: string, message: string, location?: Location): void {
    this.#add(at, "test", `${this.#portable(name)}: ${this.#stable(message)}`, message, location);
  }

  diagnostic(at: number, file: string | undefined, line: string | undefined, message: string): void {
    const location = this.locate(file, line);
    const id = `${file ? `${this.#portable(location.path ?? file)}: ` : ""}${this.#stable(message)}`;
    this.#add(at, "diagnostic", id, file && !location.path ? `${file}: ${message}` : message, location);
  }

  /** A failure that could not be taken apart. It is the same failure only where its output is the same. */
  opaque(at: number, name: string, message: string, evidence: readonly string[], location?: Location): void {
    const lines = evidence.map((line) => this.#stable(line)).sort();
    this.#add(at, "test", `${this.#portable(name)} #${digest(lines.join("\n"), 8)}`, message, location);
  }

  /** Holds what was found against the tool's own total. Findings with no total mean that it stopped early. */
  reconcile(tool: string, found: number, total: number | undefined, kind: Finding["kind"] = "test"): void {
    const at = this.lines.length;
    if (total !== undefined && total > found) {
      const message = `${tool}: ${plural(total - found, "more failure")} than could be read from the output`;
      this.#add(at, kind, message, message);
    } else if (total === undefined && found > 0)
      this.opaque(at, `${tool} stopped`, `${tool} stopped before it gave its totals`, this.lines.slice(-TAIL_LINES));
  }

  findings(): Finding[] {
    // Totals alone would make any two runs with as many failures look alike.
    if (this.#found.every(({ at }) => at === this.lines.length)) return [];
    return this.#found.toSorted((one, other) => one.at - other.at).map(({ finding }) => finding);
  }

  #add(at: number, kind: Finding["kind"], id: string, text: string, location?: Location, name?: string): void {
    const message = oneLine(this.#relative(text), MESSAGE_CHARS_MAX);
    this.#found.push({ at, finding: { kind, id, name, ...location, message } });
  }

  #relative(text: string): string {
    const { root } = this.#place;
    return root === "/" ? text : text.replaceAll(`file://${root}/`, "").replaceAll(`${root}/`, "");
  }

  /** Without what depends on where and when the command ran. */
  #portable(text: string): string {
    return this.#relative(text)
      .replaceAll(this.#place.root, this.#place.root === "/" ? "/" : ".")
      .replace(/(?<![\w.])(\/private)?\/(tmp|var\/folders)\/[^\s'"`:)\]]*/g, "<temp>")
      .replace(/\b0x[0-9a-f]{9,}\b/gi, "<address>");
  }

  /** Also without positions and durations, which in a test's name may be what tells it from its neighbour. */
  #stable(text: string): string {
    return this.#portable(text)
      .replace(/(\.[a-z]\w{0,5}):\d+(:\d+)?/g, "$1")
      .replace(/\b(line|column|col) \d+|\(\d+:\d+\)/g, "")
      .replace(/\+0x[0-9a-f]+|\b\d+(\.\d+)? ?(ms|s)\b/g, "")
      .replace(/\s+/g, " ")
      .trim();
  }
}

/** Those before the first that `isEnd`, or all. */
export function linesBefore(lines: readonly string[], isEnd: (line: string) => boolean): string[] {
  const end = lines.findIndex(isEnd);
  return lines.slice(0, end < 0 ? undefined : end);
}

function fromUrl(url: string): string {
  const path = url.slice("file://".length);
  try {
    return decodeURIComponent(path);
  } catch {
    return path;
  }
}
