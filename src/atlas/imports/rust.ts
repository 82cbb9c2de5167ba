import { baseOf, folderOf } from "../kinds.ts";
import type { Import } from "../outline.ts";
import { ancestry, type Files, joined, nearest } from "./files.ts";

/** A module's file, and the folder that holds its child modules. */
interface Module {
  file: string | undefined;
  folder: string;
}

function setting(manifest: string, section: string, key: string): string | undefined {
  const table = manifest.split(/^[ \t]*\[/m).find((part) => part.startsWith(`${section}]`));
  return new RegExp(`^[ \\t]*${key}[ \\t]*=[ \\t]*["']([^"'\\n]+)`, "m").exec(table ?? "")?.[1];
}

export class RustImports {
  /** The root file of each library, by the name that code uses. */
  private crates?: Map<string, string[]>;
  private roots = new Set<string>();

  constructor(private readonly files: Files) {}

  resolve(from: string, { from: written, names }: Import): (string | undefined)[] {
    const path = written.split("::");
    return (names ?? ["self"]).map((name) => this.follow(from, name === "self" ? path : [...path, name]));
  }

  private libraries(): Map<string, string[]> {
    if (this.crates) return this.crates;
    this.crates = new Map();
    for (const path of this.files.named("Cargo.toml")) {
      const manifest = this.files.read(path) ?? "";
      const name = setting(manifest, "lib", "name") ?? setting(manifest, "package", "name");
      const root = joined(folderOf(path), setting(manifest, "lib", "path") ?? "src/lib.rs");
      if (!name || !this.files.has(root)) continue;
      this.crates.getOrInsertComputed(name.replaceAll("-", "_"), () => []).push(root);
      this.roots.add(root);
    }
    // Built without Cargo, a crate goes by its folder's name.
    if (this.files.named("Cargo.toml").length === 0)
      for (const root of this.files.named("lib.rs"))
        this.crates.getOrInsertComputed(baseOf(folderOf(root).replace(/\/src$/, "")), () => []).push(root);
    return this.crates;
  }

  private isRoot(file: string): boolean {
    this.libraries();
    if (this.roots.has(file) || /(^|\/)(lib|main)\.rs$|(^|\/)src\/bin\/[^/]+$/.test(file)) return true;
    const target = /^(|.*\/)(?:(?:tests|examples|benches)\/[^/]+|build\.rs)$/.exec(file);
    return target !== null && this.files.has(`${target[1]}Cargo.toml`);
  }

  private own(file: string): Module {
    return { file, folder: this.isRoot(file) || baseOf(file) === "mod.rs" ? folderOf(file) : file.slice(0, -3) };
  }

  private rootIn(folder: string): string | undefined {
    const usual = this.files.first([joined(folder, "lib.rs"), joined(folder, "main.rs")]);
    return usual ?? (this.roots.size > 0 ? this.files.within(folder).find((path) => this.roots.has(path)) : undefined);
  }

  private fileOf(folder: string): string | undefined {
    return this.files.first([`${folder}.rs`, `${folder}/mod.rs`]);
  }

  private crate(from: string): Module | undefined {
    if (this.isRoot(from)) return this.own(from);
    const folder = ancestry(folderOf(from)).find((above) => this.rootIn(above));
    return folder === undefined ? undefined : { file: this.rootIn(folder), folder };
  }

  private start(from: string, first: string): Module | undefined {
    if (first === "crate") return this.crate(from);
    const own = this.own(from);
    if (first === "self" || first === "super" || this.fileOf(joined(own.folder, first))) return own;
    const library = nearest(from, this.libraries().get(first) ?? []);
    return library ? { file: library, folder: folderOf(library) } : undefined;
  }

  /** The deepest module along the path that has a file. The rest of the path names an item in it. */
  private follow(from: string, path: string[]): string | undefined {
    const first = path[0] as string;
    const start = this.start(from, first);
    if (!start) return undefined;
    let { file, folder } = start;
    const local = first === "super" || (file === from && first !== "crate" && first !== "self");
    for (const segment of local ? path : path.slice(1)) {
      folder = segment === "super" ? folderOf(folder) : joined(folder, segment.replace(/^r#/, ""));
      file = this.fileOf(folder) ?? (segment === "super" ? this.rootIn(folder) : file);
    }
    return file;
  }
}
