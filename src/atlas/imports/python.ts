import { baseOf, folderOf } from "../kinds.ts";
import type { Import } from "../outline.ts";
import { ancestry, type Files, joined } from "./files.ts";

const forms = ["/__init__.py", ".py", "/__init__.pyi", ".pyi", ".pyx"];

export class PythonImports {
  private readonly roots = new Map<string, string[]>();
  /** The folders that hold each top-level package. */
  private homes?: Map<string, string[]>;

  constructor(private readonly files: Files) {}

  resolve(from: string, { from: written, names = [] }: Import): (string | undefined)[] {
    const dots = written.length - written.replace(/^\.+/, "").length;
    const path = written.slice(dots).replaceAll(".", "/");
    const roots = dots > 0 ? [joined(folderOf(from), "../".repeat(dots - 1))] : this.rootsFor(from, path);
    for (const root of roots) {
      const base = joined(root, path);
      const own = path === "" ? this.files.first([joined(base, "__init__.py")]) : this.module(base);
      const found = names.length > 0 ? names.map((name) => this.module(joined(base, name)) ?? own) : [own];
      if (found.some((file) => file !== undefined && file !== from)) return found;
    }
    return [];
  }

  private module(base: string): string | undefined {
    return this.files.first(forms.map((form) => base + form));
  }

  private isPackage(folder: string): boolean {
    return folder !== "" && (this.files.has(`${folder}/__init__.py`) || this.files.has(`${folder}/__init__.pyi`));
  }

  /** A package's own folder is not on the path: there, `import types` is the standard module and not the sibling. */
  private rootsFor(from: string, path: string): string[] {
    const folder = folderOf(from);
    const near = this.roots.getOrInsertComputed(folder, () =>
      ancestry(folder)
        .filter((above) => !this.isPackage(above))
        .flatMap((above) => [above, joined(above, "src"), joined(above, "lib")])
        .filter((root) => !this.isPackage(root)),
    );
    this.homes ??= Map.groupBy(
      this.files
        .named("__init__.py")
        .map(folderOf)
        .filter((home) => !ancestry(folderOf(home)).some((above) => this.isPackage(above))),
      baseOf,
    );
    return [...near, ...(this.homes.get(path.split("/")[0] as string) ?? []).map(folderOf)];
  }
}
