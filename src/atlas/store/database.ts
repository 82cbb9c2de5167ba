/** The index of one project: a row for each blob, whichever worktrees and branches hold it. It is only a cache. */
import { Database } from "bun:sqlite";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { errorCode, messageOf } from "../../base/errors.ts";
import type { Import, Outline } from "../outline.ts";
import { nameToken } from "../terms.ts";

/** Raise this when the tables, the terms or the outlines change. Each edition has a file of its own. */
const EDITION = 1;
const LOCK_WAIT_MS = 30_000;
const MERGED_PAGES = 2000;
const TOKENS = `content='', contentless_delete=1, tokenize="ascii tokenchars '_$.'"`;
const SCHEMA = `
CREATE TABLE IF NOT EXISTS blobs(id INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT NOT NULL UNIQUE, lines INTEGER NOT NULL, skipped TEXT, day INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS contents(id INTEGER PRIMARY KEY, outline BLOB NOT NULL, text BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS imports(id INTEGER PRIMARY KEY, list TEXT NOT NULL);
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(title, body, ${TOKENS});
CREATE VIRTUAL TABLE IF NOT EXISTS names USING fts5(tokens, detail=none, ${TOKENS});
CREATE TABLE IF NOT EXISTS commits(id TEXT PRIMARY KEY, terms TEXT NOT NULL, files BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS vectors(id INTEGER PRIMARY KEY AUTOINCREMENT, model TEXT NOT NULL, blob INTEGER NOT NULL, line INTEGER NOT NULL, digest TEXT NOT NULL, signs BLOB NOT NULL, vector BLOB NOT NULL, UNIQUE(blob, model, line));
CREATE INDEX IF NOT EXISTS vectors_by_digest ON vectors(digest);`;

export interface Analysis {
  text: string;
  lines: number;
  outline: Outline;
  titleTerms: string;
  bodyTerms: string;
  /** Each identifier of its code, and each name that it defines again with a dot before it. */
  names: string;
}

export interface Blob {
  id: number;
  /** The git blob's id and the language that it was read as. */
  key: string;
  lines: number;
  skipped: string | null;
  /** When it was indexed, in days since 1970. */
  day: number;
}

export class Corrupt extends Error {}

export const today = (): number => Math.floor(Date.now() / 86_400_000);
export const databasePath = (folder: string): string => join(folder, `index-${EDITION}.sqlite`);

export function isCorruption(error: unknown): boolean {
  const isMalformed = /no such (table|column)|vtable constructor|invalid fts5 file format/.test(messageOf(error));
  return (
    error instanceof Corrupt || /^SQLITE_(CORRUPT|NOTADB|IOERR_SHORT_READ)/.test(errorCode(error) ?? "") || isMalformed
  );
}

export function removeDatabase(path: string): void {
  for (const suffix of ["", "-wal", "-shm"]) fs.rmSync(path + suffix, { force: true });
}

const pack = (text: string): Uint8Array => Bun.zstdCompressSync(text, { level: 1 });
const phrase = (token: string): string => `"${token.replaceAll('"', '""')}"`;

/** Changing the journal's mode does not wait for a lock as other statements do. */
function create(sql: Database): void {
  for (const deadline = Date.now() + LOCK_WAIT_MS; ; Bun.sleepSync(10)) {
    try {
      sql.run("PRAGMA page_size = 8192; PRAGMA journal_mode = WAL");
      sql.transaction(() => sql.run(SCHEMA)).immediate();
      return;
    } catch (error) {
      if (!errorCode(error)?.startsWith("SQLITE_BUSY") || Date.now() > deadline) throw error;
    }
  }
}

export class Index {
  readonly sql: Database;
  readonly #path: string;
  readonly #inode: number;

  constructor(path: string) {
    fs.mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    this.#path = path;
    this.sql = new Database(path);
    try {
      this.sql.run(
        `PRAGMA busy_timeout = ${LOCK_WAIT_MS}; PRAGMA synchronous = NORMAL; PRAGMA cache_size = -16000; PRAGMA journal_size_limit = 33554432`,
      );
      if (!this.sql.query("SELECT 1 FROM sqlite_schema WHERE name = 'vectors_by_digest'").get()) create(this.sql);
      this.#inode = fs.statSync(path).ino;
    } catch (error) {
      this.sql.close();
      throw error;
    }
  }

  /** Another process has rebuilt the index, or someone has cleared the cache. */
  get isReplaced(): boolean {
    return fs.statSync(this.#path, { throwIfNoEntry: false })?.ino !== this.#inode;
  }

  /** Goes up whenever rows are removed. */
  get epoch(): number {
    return Number(this.sql.query("PRAGMA user_version").values()[0]?.[0]);
  }

  blobsAfter(id: number): Blob[] {
    return this.sql
      .query<Blob, [number]>("SELECT id, key, lines, skipped, day FROM blobs WHERE id > ? ORDER BY id")
      .all(id);
  }

  has(key: string): boolean {
    return this.sql.query("SELECT 1 FROM blobs WHERE key = ?").get(key) !== null;
  }

  /** All or none, so a kill leaves no blob half indexed. A string is why that blob was skipped. */
  add(results: readonly [key: string, result: Analysis | string][]): void {
    const { sql } = this;
    const packed = results.map(([, result]) =>
      typeof result === "string" ? [] : [pack(JSON.stringify(result.outline)), pack(result.text)],
    );
    const insert = (): void => {
      for (const [index, [key, result]] of results.entries()) {
        const isSkipped = typeof result === "string";
        const { changes, lastInsertRowid: id } = sql
          .query("INSERT OR IGNORE INTO blobs(key, lines, skipped, day) VALUES (?, ?, ?, ?)")
          .run(key, isSkipped ? 0 : result.lines, isSkipped ? result : null, today());
        if (changes === 0 || isSkipped) continue;
        sql.query("INSERT INTO contents VALUES (?, ?, ?)").run(id, ...(packed[index] ?? []));
        if (result.outline.imports.length > 0)
          sql.query("INSERT INTO imports VALUES (?, ?)").run(id, JSON.stringify(result.outline.imports));
        sql
          .query("INSERT INTO words(rowid, title, body) VALUES (?, ?, ?)")
          .run(id, result.titleTerms, result.bodyTerms);
        if (result.names) sql.query("INSERT INTO names(rowid, tokens) VALUES (?, ?)").run(id, result.names);
      }
    };
    sql.transaction(insert).immediate();
  }

  remove(ids: readonly number[]): void {
    const rows = [
      "blobs WHERE id",
      "contents WHERE id",
      "imports WHERE id",
      "words WHERE rowid",
      "names WHERE rowid",
      "vectors WHERE blob",
    ];
    this.sql.run("PRAGMA secure_delete = ON");
    const removeAll = (): void => {
      for (const each of rows) for (const id of ids) this.sql.query(`DELETE FROM ${each} = ?`).run(id);
      this.sql.run(`PRAGMA user_version = ${this.epoch + 1}`);
    };
    this.sql.transaction(removeAll).immediate();
  }

  /** Undefined if another process has just removed it. */
  content(id: number): { text: string; outline: Outline } | undefined {
    const row = this.sql
      .query<{ outline: Uint8Array; text: Uint8Array }, [number]>("SELECT outline, text FROM contents WHERE id = ?")
      .get(id);
    try {
      return row
        ? {
            text: Bun.zstdDecompressSync(row.text).toString(),
            outline: JSON.parse(Bun.zstdDecompressSync(row.outline).toString()),
          }
        : undefined;
    } catch (error) {
      throw new Corrupt(messageOf(error));
    }
  }

  imports(id: number): Import[] {
    const row = this.sql.query<{ list: string }, [number]>("SELECT list FROM imports WHERE id = ?").get(id);
    try {
      return row ? JSON.parse(row.list) : [];
    } catch (error) {
      throw new Corrupt(messageOf(error));
    }
  }

  countWith(term: string): number {
    return Number(this.sql.query("SELECT count(*) FROM words WHERE words MATCH ?").values(phrase(term))[0]?.[0]);
  }

  withTerm(term: string): number[] {
    return this.sql
      .query("SELECT rowid FROM words WHERE words MATCH ?")
      .values(phrase(term))
      .map(([id]) => Number(id));
  }

  /** Each blob that has the term, with its BM25 score for it. */
  scores(term: string): [id: number, score: number][] {
    return this.sql.query("SELECT rowid, -bm25(words, 4, 1) FROM words WHERE words MATCH ?").values(phrase(term)) as [
      number,
      number,
    ][];
  }

  withName(how: "defined" | "referenced", name: string, countMax: number): number[] {
    // Such as a test's title or an operator, which would be several tokens.
    if (/[^\w$.\u00c0-\ud7ff]/.test(name)) return [];
    const rows = this.sql
      .query("SELECT rowid FROM names WHERE names MATCH ? LIMIT ?")
      .values(phrase(nameToken(how === "defined" ? `.${name}` : name)), countMax);
    return rows.map(([id]) => Number(id));
  }

  /** After a large build, each lookup would otherwise visit many segments. */
  tidy(): void {
    for (const table of ["words", "names"]) {
      // A step at a time, so that no other process waits long for the lock.
      const step = this.sql.query(`INSERT INTO ${table}(${table}, rank) VALUES ('merge', ?)`);
      const changes = (): number => Number(this.sql.query("SELECT total_changes()").values()[0]?.[0]);
      for (let [pages, before] = [-MERGED_PAGES, -2]; changes() - before >= 2; pages = MERGED_PAGES) {
        before = changes();
        step.run(pages);
      }
    }
  }

  /** Removed words linger in old segments and in the journal. */
  scrub(): void {
    this.sql.run("DELETE FROM commits");
    for (const table of ["words", "names"]) this.sql.run(`INSERT INTO ${table}(${table}) VALUES ('optimize')`);
    this.sql.run("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)");
  }

  close(): void {
    this.sql.close();
  }
}
