/** Collects what is found in one file as offsets, and turns those into lines and signatures. */
import { shorten } from "../../base/text.ts";
import { countUpTo, lineStartsOf } from "../offsets.ts";
import type { Definition, Import, Outline } from "../outline.ts";
import type { Node } from "./runtime.ts";

const SIGNATURE_CHARS_MAX = 200;
const HEADING_CHARS_MAX = 2_000;
/** How far a walk descends through containers and wrappers. */
export const DEPTH_MAX = 64;

export type Kind = Definition["kind"];

export interface Found {
  name: string;
  kind: Kind;
  owner?: string | undefined;
  /** Where it starts, decorators included, and ends. */
  from: number;
  to: number;
  nameAt: number;
  headingFrom: number;
  headingTo: number;
}

export interface Shape {
  owner?: string | undefined;
  /** The statement around the node, such as an export. */
  outer?: Node | undefined;
  /** Where its decorators start, when they come before the node. */
  from?: number | undefined;
  /** What ends the heading. The node's `body` by default. */
  body?: Node | null | undefined;
}

export function children(node: Node | null | undefined): Node[] {
  return (node?.namedChildren ?? []) as Node[];
}

export function field(node: Node | null | undefined, name: string): Node | null {
  return node?.childForFieldName(name) ?? null;
}

function clip(text: string): string {
  return shorten(text, SIGNATURE_CHARS_MAX);
}

export class Outliner {
  readonly imports: Import[] = [];
  private readonly found: Found[] = [];
  private readonly prose: number[] = [];
  private readonly commentStarts: number[] = [];
  private readonly commentEnds: number[] = [];

  constructor(readonly text: string) {}

  /** The original text: the tree may be of a skeleton. */
  textOf(node: Node): string {
    return this.text.slice(node.startIndex, node.endIndex);
  }

  /** Literals and comments must come in order. Those that touch or nest are merged. */
  literal(from: number, to: number): void {
    const end = this.prose.at(-1) ?? -1;
    if (to <= from || to <= end) return;
    if (from <= end) this.prose[this.prose.length - 1] = to;
    else this.prose.push(from, to);
  }

  comment(from: number, to: number): void {
    const end = this.trimmed(from, to);
    this.literal(from, end);
    this.commentStarts.push(from);
    this.commentEnds.push(end);
  }

  add(found: Found): void {
    if (found.name) this.found.push(found);
  }

  define(node: Node, name: Node | null | undefined, kind: Kind, shape: Shape = {}): void {
    if (!name) return;
    const outer = shape.outer ?? node;
    const to = outer.endIndex;
    this.add({
      name: this.textOf(name),
      kind,
      owner: shape.owner,
      from: shape.from ?? outer.startIndex,
      to,
      nameAt: name.startIndex,
      headingFrom: this.undecorated(outer, node),
      headingTo: (shape.body ?? field(node, "body"))?.startIndex ?? to,
    });
  }

  finish(): Outline {
    const starts = lineStartsOf(this.text);
    this.found.sort((a, b) => a.from - b.from || b.to - a.to);
    const definitions = this.found.map((found): Definition => {
      const definition: Definition = {
        name: clip(found.name),
        kind: found.kind,
        start: countUpTo(starts, this.withCommentAbove(found.from)),
        end: countUpTo(starts, this.trimmed(found.nameAt + 1, found.to) - 1),
        line: countUpTo(starts, found.nameAt),
        signature: this.signature(found),
      };
      if (found.owner) definition.owner = clip(found.owner);
      return definition;
    });
    return { definitions, imports: this.imports, prose: this.prose };
  }

  private undecorated(outer: Node, node: Node): number {
    if (this.text[outer.startIndex] !== "@") return outer.startIndex;
    for (const parent of [outer, node]) {
      const parts = parent.children.flatMap((part) => (part?.type === "modifiers" ? part.children : [part]));
      const first = parts.find((part) => part && !/decorator$|annotation$|comment$/.test(part.type));
      if (first) return first.startIndex;
    }
    return outer.startIndex;
  }

  private trimmed(from: number, to: number): number {
    let end = to;
    while (end > from && this.text.charCodeAt(end - 1) <= 32) end--;
    return end;
  }

  private withCommentAbove(from: number): number {
    let start = from;
    for (let index = countUpTo(this.commentEnds, from) - 1; index >= 0; index--) {
      const end = this.commentEnds[index] as number;
      if (start - end > SIGNATURE_CHARS_MAX || !/^[ \t\r]*(\n[ \t]*)?$/.test(this.text.slice(end, start))) break;
      const opening = this.commentStarts[index] as number;
      let indent = opening;
      while (this.text[indent - 1] === " " || this.text[indent - 1] === "\t") indent--;
      // One that trails code is about that code.
      if (indent > 0 && this.text[indent - 1] !== "\n") break;
      start = opening;
    }
    return start;
  }

  private signature({ headingFrom, headingTo }: Found): string {
    const to = Math.min(headingTo, headingFrom + HEADING_CHARS_MAX);
    let heading = "";
    let at = headingFrom;
    for (let index = countUpTo(this.commentEnds, at); (this.commentStarts[index] ?? to) < to; index++) {
      heading += `${this.text.slice(at, this.commentStarts[index])} `;
      at = this.commentEnds[index] as number;
    }
    heading = (heading + this.text.slice(at, to)).replace(/(?:\\\r?\n|\s)+/g, " ").trim();
    return clip(/[;:={]$/.test(heading) ? heading.slice(0, -1).trimEnd() : heading);
  }
}
