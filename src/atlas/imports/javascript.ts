import { isBuiltin } from "node:module";
import { parse } from "jsonc-parser/lib/esm/main.js";
import { folderOf } from "../kinds.ts";
import type { Import } from "../outline.ts";
import { ancestry, type Files, joined, nearest } from "./files.ts";

const extensions = [".ts", ".tsx", ".js", ".jsx", ".mts", ".cts", ".mjs", ".cjs", ".d.ts", ".json", ".vue", ".svelte"];
const sourcesOf: Record<string, string[]> = {
  js: [".ts", ".tsx", ".jsx", ".d.ts"],
  jsx: [".tsx"],
  mjs: [".mts", ".d.mts"],
  cjs: [".cts", ".d.cts"],
};
const NESTING_MAX = 8;

type Json = Record<string, unknown>;

interface Options {
  baseUrl?: string;
  paths?: { folder: string; patterns: Json };
}

function object(value: unknown): Json {
  return typeof value === "object" && value !== null ? (value as Json) : {};
}

/** Every string in a value, such as the targets under each condition of `exports`. */
function strings(value: unknown, depth = 0): string[] {
  if (typeof value === "string") return [value];
  return depth > NESTING_MAX ? [] : Object.values(object(value)).flatMap((inner) => strings(inner, depth + 1));
}

/** The targets for a name in a table whose keys may have one `*`. An exact key wins, then the longest prefix. */
function mapped(patterns: Json, name: string): string[] {
  if (Object.hasOwn(patterns, name)) return strings(patterns[name]);
  const keys = Object.keys(patterns).sort((a, b) => b.indexOf("*") - a.indexOf("*"));
  return keys.flatMap((key) => {
    const [before = "", after] = key.split("*");
    if (after === undefined || !name.startsWith(before) || !name.slice(before.length).endsWith(after)) return [];
    const middle = name.slice(before.length, name.length - after.length);
    return strings(patterns[key]).map((target) => target.replaceAll("*", () => middle));
  });
}

export class JavaScriptImports {
  private readonly parsed = new Map<string, Json>();
  private readonly options = new Map<string, Options>();
  private packages?: Map<unknown, string[]>;

  constructor(private readonly files: Files) {}

  resolve(from: string, imported: Import): (string | undefined)[] {
    const written = imported.from.replace(/\?.*/, "");
    const folder = folderOf(from);
    if (/^\.\.?(\/|$)/.test(written)) {
      const base = joined(folder, written);
      const file = /(^|\/)\.{0,2}$/.test(written) ? this.index(base) : this.file(base);
      return [file ?? this.inPackage(joined(base, "package.json"), "")];
    }
    const { baseUrl, paths } = this.options.getOrInsertComputed(folder, () => this.optionsFor(folder));
    const aliases = paths ? mapped(paths.patterns, written).map((to) => joined(baseUrl ?? paths.folder, to)) : [];
    if (baseUrl !== undefined) aliases.push(joined(baseUrl, written));
    return [this.firstFile(aliases) ?? (isBuiltin(written) ? undefined : this.byPackage(from, written))];
  }

  private json(path: string): Json {
    return this.parsed.getOrInsertComputed(path, () => {
      try {
        return object(parse(this.files.read(path) ?? ""));
      } catch {
        // Nested too deeply for the stack.
        return {};
      }
    });
  }

  private index(folder: string): string | undefined {
    const base = joined(folder, "index");
    return this.files.first(extensions.map((extension) => base + extension));
  }

  private file(base: string): string | undefined {
    const [, stem, compiled = ""] = /^(.*)\.(jsx|[mc]?js)$/.exec(base) ?? [];
    const sources = (sourcesOf[compiled] ?? []).map((extension) => stem + extension);
    return this.files.first([base, ...sources, ...extensions.map((extension) => base + extension)]) ?? this.index(base);
  }

  private firstFile(bases: string[]): string | undefined {
    return bases.map((base) => this.file(base)).find((file) => file !== undefined);
  }

  private above(folder: string, names: string[]): string | undefined {
    return this.files.first(ancestry(folder).flatMap((one) => names.map((name) => joined(one, name))));
  }

  private optionsFor(folder: string): Options {
    const path = this.above(folder, ["tsconfig.json", "jsconfig.json"]);
    if (!path) return {};
    const own = this.configured(path, new Set());
    if (own.paths || own.baseUrl !== undefined) return own;
    // A solution file leaves its options to the projects that it refers to.
    const referred = strings(this.json(path).references).map((to) => joined(folderOf(path), to));
    return referred.map((to) => this.configured(to, new Set())).find((options) => options.paths) ?? {};
  }

  private configured(path: string, seen: Set<string>): Options {
    if (seen.has(path) || seen.size > NESTING_MAX) return {};
    seen.add(path);
    const folder = folderOf(path);
    const config = this.json(path);
    const options: Options = {};
    for (const parent of strings(config.extends)) {
      const file = this.files.first([joined(folder, parent), joined(folder, `${parent}.json`)]);
      if (file) Object.assign(options, this.configured(file, seen));
    }
    const { baseUrl, paths } = object(config.compilerOptions);
    if (typeof baseUrl === "string") options.baseUrl = joined(folder, baseUrl);
    if (paths) options.paths = { folder, patterns: object(paths) };
    return options;
  }

  private byPackage(from: string, written: string): string | undefined {
    if (written.startsWith("#")) {
      const own = this.above(folderOf(from), ["package.json"]);
      return own && this.source(own, mapped(object(this.json(own).imports), written));
    }
    this.packages ??= Map.groupBy(
      this.files.named("package.json").filter((path) => !path.includes("node_modules/")),
      (path) => this.json(path).name,
    );
    const name = written.split("/", written.startsWith("@") ? 2 : 1).join("/");
    const manifest = nearest(from, this.packages.get(name) ?? []);
    return manifest && this.inPackage(manifest, written.slice(name.length + 1));
  }

  private inPackage(manifest: string, subpath: string): string | undefined {
    if (!this.files.has(manifest)) return undefined;
    const { exports, source, module, main, types } = this.json(manifest);
    const table = Object.keys(object(exports))[0]?.startsWith(".") ? object(exports) : { ".": exports };
    const targets = mapped(table, subpath ? `./${subpath}` : ".");
    const usual = subpath
      ? [subpath, `src/${subpath}`]
      : [...strings([source, module, main, types]), "src/index", "index"];
    return this.source(manifest, [...targets, ...usual]);
  }

  /** A manifest names built files, which are seldom committed: prefer the source that each would come from. */
  private source(manifest: string, targets: string[]): string | undefined {
    const bases = targets.flatMap((target) => {
      const unbuilt = target.replace(/^(\.\/)?(dist|build|lib|out)\/((esm|cjs|es|types|src)\/)?/, "src/");
      return unbuilt === target ? [target] : [unbuilt.replace(/(\.d)?\.[mc]?[jt]s$/, ""), target];
    });
    return this.firstFile(bases.map((base) => joined(folderOf(manifest), base)));
  }
}
