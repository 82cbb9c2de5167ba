/** One JSON message a line. This runs on Node too, for the SDK. */
import { tryJson } from "../base/json.ts";

export const FRAME_BYTES_MAX = 10 * 1024 * 1024;
/** Of a frame that is too large, enough is kept to find its id. */
const START_BYTES = 512;
const NEWLINE = 10;
const RETURN = 13;
const LEADING_ID = /^\s*\{(?:\s*"\w+"\s*:\s*(?:"[^"\\]*"|[\w.+-]+)\s*,)*?\s*"id"\s*:\s*(-?\d+|"[^"\\]*")\s*[,}]/;

export type Frame =
  | { kind: "json"; value: unknown; bytes: number }
  | { kind: "malformed"; problem: string }
  | { kind: "oversized"; start: string };

/** The id of an oversized frame. Only one that comes before any nested value is surely the frame's own. */
export function idAtStart(start: string): string | number | null {
  const id = tryJson(LEADING_ID.exec(start)?.[1] ?? "");
  return typeof id === "string" || typeof id === "number" ? id : null;
}

const decoder = new TextDecoder("utf-8", { fatal: true });

function parse(line: Buffer): Frame | undefined {
  try {
    const text = decoder.decode(line);
    return text.trim() ? { kind: "json", value: JSON.parse(text), bytes: line.length } : undefined;
  } catch (error) {
    return { kind: "malformed", problem: (error as Error).message };
  }
}

/** Cuts a stream of bytes into frames, and never holds more than one frame's worth. */
export class FrameReader {
  readonly #bytesMax: number;
  #parts: Uint8Array[] = [];
  #bytes = 0;

  constructor(bytesMax = FRAME_BYTES_MAX) {
    this.#bytesMax = bytesMax;
  }

  *push(chunk: Uint8Array): Generator<Frame> {
    let from = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, from)) {
      this.#keep(chunk.subarray(from, end));
      from = end + 1;
      yield* this.end();
    }
    this.#keep(chunk.subarray(from));
  }

  /** What is left counts as a line. */
  *end(): Generator<Frame> {
    const line = Buffer.concat(this.#parts);
    const bytes = this.#bytes - Number(line.length === this.#bytes && line.at(-1) === RETURN);
    this.#parts = [];
    this.#bytes = 0;
    const frame: Frame | undefined =
      bytes > this.#bytesMax ? { kind: "oversized", start: line.toString("utf8", 0, START_BYTES) } : parse(line);
    if (frame) yield frame;
  }

  #keep(part: Uint8Array): void {
    const room = this.#bytesMax + 1 - this.#bytes;
    if (room > 0 && part.length > 0) this.#parts.push(part.subarray(0, room));
    this.#bytes += part.length;
  }
}
