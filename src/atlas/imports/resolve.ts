import type { Import, Language } from "../outline.ts";
import { Includes } from "./c.ts";
import { Files } from "./files.ts";
import { GoImports } from "./go.ts";
import { JavaImports } from "./java.ts";
import { JavaScriptImports } from "./javascript.ts";
import { PythonImports } from "./python.ts";
import { RustImports } from "./rust.ts";

const IMPORT_CHARS_MAX = 1_000;

interface Resolver {
  resolve(from: string, imported: Import): readonly (string | undefined)[];
}

/** Paths are relative to the repository's root, with forward slashes. It caches, so make a new one when they change. */
export class ImportResolver {
  private readonly resolvers: Record<Language, Resolver>;

  constructor(paths: readonly string[], read: (path: string) => string | undefined) {
    const files = new Files(paths, read);
    const javascript = new JavaScriptImports(files);
    const c = new Includes(files);
    this.resolvers = {
      typescript: javascript,
      tsx: javascript,
      javascript,
      python: new PythonImports(files),
      go: new GoImports(files),
      rust: new RustImports(files),
      java: new JavaImports(files),
      c,
      cpp: c,
    };
  }

  /** The repository's files that an import means, never `from` itself. None for a standard or third-party one. */
  resolve(from: string, language: Language, imported: Import): string[] {
    if (imported.from === "" || imported.from.length > IMPORT_CHARS_MAX) return [];
    const found = this.resolvers[language].resolve(from, imported);
    const others = found.filter((path): path is string => path !== undefined && path !== from);
    return others.length > 1 ? [...new Set(others)] : others;
  }
}
