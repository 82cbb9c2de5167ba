/** The index as one tree sees it. Every question is put to one of these, so each agent is answered from its own files. */

import { plural } from "../base/text.ts";
import { baseOf, topicOf } from "./kinds.ts";
import type { Manifest } from "./manifest.ts";
import type { Definition } from "./outline.ts";
import type { Shelf } from "./shelf.ts";
import type { Source } from "./source.ts";
import type { Blob } from "./store/database.ts";
import { termsOf } from "./terms.ts";

export interface Coverage {
  indexed: number;
  pending: number;
  lines: number;
  /** By reason. */
  skipped: Record<string, number>;
}

export interface Located {
  path: string;
  definition: Definition;
}

const ROWS_MAX = 1_000_000;

export function describeGap({ indexed, pending }: Coverage): string | undefined {
  return pending > 0
    ? `The index is still being built: this covers ${indexed} of ${plural(indexed + pending, "file")}.`
    : undefined;
}

export class Corpus {
  readonly manifest: Manifest;
  readonly shelf: Shelf;
  /** Blobs that could not be indexed, and are not being waited for. */
  readonly #tried: ReadonlySet<string>;
  #byBase: Map<string, string[]> | undefined;
  #byTopic: Map<string, string[]> | undefined;
  #coverage: { at: number; value: Coverage; pending: string[] } | undefined;

  constructor(manifest: Manifest, shelf: Shelf, tried: ReadonlySet<string>) {
    this.manifest = manifest;
    this.shelf = shelf;
    this.#tried = tried;
  }

  get coverage(): Coverage {
    // What a worker has finished since the last look would otherwise count as unreadable.
    if (this.#coverage?.pending.length !== 0) this.shelf.catchUp();
    const at = this.shelf.byId.size + this.#tried.size;
    if (this.#coverage?.at === at) return this.#coverage.value;
    const known = this.#coverage?.value;
    const value: Coverage = { indexed: 0, pending: 0, lines: 0, ...known, skipped: { ...known?.skipped } };
    const skip = (why: string): void => void Object.assign(value.skipped, { [why]: (value.skipped[why] ?? 0) + 1 });
    if (!known) for (const { why } of this.manifest.excluded.values()) skip(why);
    const pending: string[] = [];
    for (const key of this.#coverage?.pending ?? this.manifest.keys.values()) {
      const blob = this.shelf.byKey.get(key);
      if (blob && !blob.skipped) value.indexed++;
      else if (blob || this.#tried.has(key)) skip(blob?.skipped ?? "unreadable");
      else pending.push(key);
      value.lines += blob?.lines ?? 0;
    }
    value.pending = pending.length;
    this.#coverage = { at, value, pending };
    return value;
  }

  /** The keys of what is not indexed yet. */
  get pending(): readonly string[] {
    return this.coverage.pending > 0 ? (this.#coverage?.pending ?? []) : [];
  }

  blobOf(path: string): Blob | undefined {
    const blob = this.shelf.byKey.get(this.manifest.keys.get(path) ?? "");
    return blob?.skipped ? undefined : blob;
  }

  pathsOf(id: number): readonly string[] {
    return this.manifest.paths.get(this.shelf.byId.get(id)?.key ?? "") ?? [];
  }

  source(path: string): Source | undefined {
    const blob = this.blobOf(path);
    return blob && this.shelf.source(blob.id);
  }

  withBase(name: string): readonly string[] {
    this.#byBase ??= Map.groupBy(this.manifest.keys.keys(), baseOf);
    return this.#byBase.get(name) ?? [];
  }

  withTopic(topic: string): readonly string[] {
    this.#byTopic ??= Map.groupBy(this.manifest.keys.keys(), topicOf);
    return this.#byTopic.get(topic) ?? [];
  }

  /** With `countMax` it may stop at about that many, which is enough to know that a name is common. */
  filesWhere(how: "defined" | "referenced", name: string, countMax = ROWS_MAX): string[] {
    // The index also holds blobs of other trees.
    const share = Math.max(1, this.shelf.byId.size / this.manifest.paths.size);
    const rowsMax = share > 1.5 ? ROWS_MAX : Math.ceil(1.1 * share * countMax) + 1;
    const paths: string[] = [];
    for (const id of this.shelf.index.withName(how, name, rowsMax))
      for (const path of this.pathsOf(id)) paths.push(path);
    return paths;
  }

  /** All that have this word anywhere, among some that only have one like it. */
  filesWording(name: string): string[] {
    const term = termsOf(name).at(-1);
    return term ? this.shelf.index.withTerm(term).flatMap((id) => this.pathsOf(id)) : [];
  }

  definitionsIn(paths: readonly string[], name: string): Located[] {
    return paths.flatMap(
      (path) =>
        this.source(path)
          ?.definitionsOf(name)
          .map((definition) => ({ path, definition })) ?? [],
    );
  }
}
