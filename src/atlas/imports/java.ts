import { baseOf, folderOf } from "../kinds.ts";
import type { Import } from "../outline.ts";
import { type Files, nearest } from "./files.ts";

export class JavaImports {
  private folders?: Map<string, string[]>;
  private readonly packages = new Map<string, string[]>();

  constructor(private readonly files: Files) {}

  resolve(from: string, { from: written }: Import): (string | undefined)[] {
    const wildcard = written.endsWith(".*");
    const parts = (wildcard ? written.slice(0, -2) : written).split(".");
    // A static member or a nested class is in the file of a shorter name.
    for (let length = parts.length; length > 1; length--) {
      const file = nearest(from, this.files.endingIn(`${parts.slice(0, length).join("/")}.java`));
      if (file) return [file];
    }
    return wildcard ? this.inPackage(parts.join("/")) : [];
  }

  /** A package can be spread over several source roots. */
  private inPackage(path: string): string[] {
    const sources = (paths: readonly string[]): string[] => paths.filter((one) => /\/[^/-]+\.java$/.test(one));
    return this.packages.getOrInsertComputed(path, () => {
      this.folders ??= Map.groupBy(new Set(sources(this.files.paths).map(folderOf)), baseOf);
      const folders = (this.folders.get(baseOf(path)) ?? []).filter((folder) => `/${folder}`.endsWith(`/${path}`));
      const main = folders.filter((folder) => !`/${folder}`.includes("/src/test/"));
      return (main.length > 0 ? main : folders).flatMap((folder) => sources(this.files.within(folder)));
    });
  }
}
