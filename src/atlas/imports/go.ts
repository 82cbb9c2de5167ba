import { folderOf } from "../kinds.ts";
import type { Import } from "../outline.ts";
import { ancestry, type Files, joined, nearest } from "./files.ts";

export class GoImports {
  /** The go.mod files that declare each module path. */
  private modules?: Map<string, string[]>;

  constructor(private readonly files: Files) {}

  resolve(from: string, { from: written }: Import): string[] {
    for (const folder of this.folders(from, written)) {
      const sources = this.files.within(folder).filter((path) => path.endsWith(".go") && !path.endsWith("_test.go"));
      if (sources.length > 0) return sources;
    }
    return [];
  }

  private folders(from: string, written: string): string[] {
    if (written.startsWith(".")) return [joined(folderOf(from), written)];
    this.modules ??= Map.groupBy(
      this.files.named("go.mod"),
      (path) => /^[ \t]*module[ \t]+"?([^\s"]+)/m.exec(this.files.read(path) ?? "")?.[1] ?? "",
    );
    const folders: string[] = [];
    for (const prefix of ancestry(written).slice(0, -1)) {
      const manifest = nearest(from, this.modules.get(prefix) ?? []);
      if (manifest) folders.push(joined(folderOf(manifest), written.slice(prefix.length)));
    }
    // Without modules a package is in a GOPATH's src folder.
    const homes = this.modules.size > 0 ? ["vendor"] : ["vendor", "src"];
    for (const above of ancestry(folderOf(from)))
      for (const home of homes) folders.push(joined(above, `${home}/${written}`));
    return folders;
  }
}
