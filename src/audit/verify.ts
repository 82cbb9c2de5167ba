/** Reads the whole trail once, oldest first, and finds where it is not as it was written. It takes no lock. */
import { type Anchor, anchorPath, readAnchor, wasPowerCut } from "./anchor.ts";
import { filePath, type Line, linesOfFile, listFiles, type Mark, START, sizeOf } from "./files.ts";
import { type AuditRecord, isSealed, parseRecord } from "./record.ts";

const FINDINGS_MAX = 100;

export interface Problem {
  kind: "edited" | "removed" | "reordered" | "cut" | "fileRemoved" | "fileEmptied" | "trailRemoved" | "anchorLost";
  file: string;
  /** The first record concerned. */
  record: number;
  text: string;
}

export interface Verdict {
  ok: boolean;
  folder: string;
  records: number;
  /** The end of the chain, to compare with a copy elsewhere. */
  last: { seq: number; hash: string } | null;
  /** The first hundred. */
  problems: Problem[];
  /** What crashes left, which is not damage. */
  notes: string[];
}

/** Numbers that the chain skipped. They count as removed unless they turn up later. */
interface Gap {
  from: number;
  to: number;
  found: number;
  problem: Problem;
}

const span = (from: number, to: number): string => (from === to ? `Record ${from} is` : `Records ${from} to ${to} are`);

export class Inspection {
  readonly #folder: string;
  readonly #problems: Problem[] = [];
  readonly #notes: string[] = [];
  readonly #gaps: Gap[] = [];
  #last: Mark = START;
  /** Unsealed lines since `#last`. Each may be a record that was edited, or one that was put in. */
  #unsealed = 0;
  #records = 0;
  /** The record that the anchor vouches for. */
  #end: Mark = START;

  constructor(folder: string) {
    this.#folder = folder;
  }

  /** Every line that reads as a record, whether or not it is intact. */
  *records(): Generator<{ text: string; record: AuditRecord }> {
    // Writers make the anchor before any file and move it after each record, hence this order.
    const hadFiles = listFiles(this.#folder).length > 0;
    const anchor = readAnchor(this.#folder);
    if (anchor) this.#end = this.#endOf(anchor);
    else if (hadFiles) this.#report("anchorLost", anchorPath(this.#folder), 0, "The anchor is missing or damaged.");
    const files = listFiles(this.#folder);
    for (const file of files) {
      for (const line of linesOfFile(this.#folder, file)) {
        const record = line.isTorn ? undefined : parseRecord(line.text);
        if (line.isTorn) this.#note(`${this.#path(file)} ends in an unfinished write, which was skipped.`);
        else if (record && isSealed(line.text)) this.#follow(record, line);
        else this.#reportUnsealed(line);
        if (!record) continue;
        this.#records++;
        yield { text: line.text, record };
      }
    }
    if (files.length === 0 && this.#end.seq > 0) {
      const text = `The whole trail is gone, but its anchor says that it ended at record ${this.#end.seq}.`;
      this.#report("trailRemoved", this.#folder, 1, text);
    } else if (this.#last.seq + this.#unsealed < this.#end.seq) this.#reportGap(this.#end.seq, this.#end.file, true);
  }

  /** Complete once `records` has been read to its end. */
  verdict(): Verdict {
    const { seq, hash } = this.#last;
    return {
      ok: this.#problems.length === 0,
      folder: this.#folder,
      records: this.#records,
      last: seq > 0 ? { seq, hash } : null,
      problems: this.#problems,
      notes: this.#notes,
    };
  }

  #endOf(anchor: Anchor): Mark {
    if (!wasPowerCut(this.#folder, anchor)) return anchor.last;
    this.#note(`The machine went down before the records after ${anchor.synced.seq} had all reached the disk.`);
    return anchor.synced;
  }

  #follow({ seq, hash, prev, notice }: AuditRecord, { file, offset }: Line): void {
    const last = this.#last;
    if (seq <= last.seq) {
      this.#reportStray(seq, file);
      return;
    }
    if (seq > last.seq + this.#unsealed + 1) this.#reportGap(seq - 1, file, false);
    else if (seq === last.seq + 1 && prev !== last.hash) {
      const text = `Record ${seq} does not follow from record ${last.seq}: one of the two was rewritten.`;
      this.#report("edited", this.#path(last.file), Math.max(1, last.seq), text);
    }
    if (seq === this.#end.seq && hash !== this.#end.hash)
      this.#report("edited", this.#path(file), seq, `Record ${seq} is not the one that the anchor names.`);
    if (notice === "anchorLost") {
      const text = `The anchor was missing or damaged when record ${seq} was written, so records before it may be gone.`;
      this.#report("anchorLost", this.#path(file), seq, text);
    }
    if (notice === "powerCut")
      this.#note(`The machine went down before record ${seq}, and unsynced records were lost.`);
    this.#last = { seq, hash, file, offset };
    this.#unsealed = 0;
  }

  #reportUnsealed({ file }: Line): void {
    const seq = this.#last.seq + ++this.#unsealed;
    this.#report("edited", this.#path(file), seq, `The line in the place of record ${seq} does not match its hash.`);
  }

  /** A record whose number the chain has passed: one that a gap lacks, or a copy. */
  #reportStray(seq: number, file: number): void {
    const gap = this.#gaps.find(({ from, to }) => from <= seq && seq <= to);
    if (gap && ++gap.found === gap.to - gap.from + 1) {
      const text = `${span(gap.from, gap.to)} out of order.`;
      Object.assign(gap.problem, { kind: "reordered", file: this.#path(file), text });
    } else if (!gap) this.#report("reordered", this.#path(file), seq, `Record ${seq} is repeated or out of order.`);
  }

  /** The records after `#last`, up to `to`, should have come by this point in `file`. */
  #reportGap(to: number, file: number, isAtEnd: boolean): void {
    const from = this.#last.seq + this.#unsealed + 1;
    const [kind, where, how] = this.#causeOfGap(file, isAtEnd);
    const problem = this.#report(kind, this.#path(where), from, `${span(from, to)} missing${how}.`);
    if (problem) this.#gaps.push({ from, to, found: 0, problem });
  }

  #causeOfGap(file: number, isAtEnd: boolean): [Problem["kind"], file: number, how: string] {
    const first = this.#last.seq > 0 ? this.#last.file + 1 : 1;
    for (let each = first; each <= file; each++) {
      const size = sizeOf(this.#folder, each);
      if (size === undefined) return ["fileRemoved", each, ": this file was removed"];
      if (size === 0) return ["fileEmptied", each, ": this file was emptied"];
    }
    if (isAtEnd) return ["cut", file, " from the end of the trail"];
    if (file === this.#last.file) return ["removed", file, ""];
    return ["cut", this.#last.file, " from the end of this file or the start of the next"];
  }

  #report(kind: Problem["kind"], file: string, record: number, text: string): Problem | undefined {
    if (this.#problems.length >= FINDINGS_MAX) return undefined;
    this.#problems.push({ kind, file, record, text });
    return this.#problems.at(-1);
  }

  #note(text: string): void {
    if (this.#notes.length < FINDINGS_MAX && this.#notes.at(-1) !== text) this.#notes.push(text);
  }

  #path(file: number): string {
    return filePath(this.#folder, file);
  }
}

export function verifyTrail(folder: string): Verdict {
  const inspection = new Inspection(folder);
  for (const _ of inspection.records());
  return inspection.verdict();
}
