/** Builds the runtime, the program as bytecode, ripgrep and the shared page into one file. */
import { copyFileSync, mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { packPage } from "../src/cli/background/page-files.ts";
import { findRipgrep } from "../src/tools/ripgrep.ts";

export const ROOT = join(import.meta.dir, "..");

/** For another platform than this one. The paths are of that platform's programs. */
export interface Platform {
  target: Bun.Build.CompileTarget;
  runtime: string;
  ripgrep: string;
}

export async function buildBinary(outfile: string, platform?: Platform): Promise<void> {
  mkdirSync(join(ROOT, "dist"), { recursive: true });
  const staging = mkdtempSync(join(ROOT, "dist/.compile-"));
  try {
    copyFileSync(platform?.ripgrep ?? (await findRipgrep(staging)), join(staging, "rg.bin"));
    await Bun.write(join(staging, "page.bin"), await packPage());
    const entry = join(staging, "entry.ts");
    const lines = [
      'import path from "./rg.bin" with { type: "file" };',
      'import page from "./page.bin" with { type: "file" };',
      "globalThis.embeddedRipgrep = path;",
      "globalThis.embeddedPage = page;",
      `require(${JSON.stringify(join(ROOT, "src/cli/main.ts"))});`,
    ];
    await Bun.write(entry, lines.join("\n"));
    await Bun.build({
      entrypoints: [entry],
      compile: {
        outfile,
        ...(platform && { target: platform.target, executablePath: platform.runtime }),
        // Left on, the binary would load the current folder's .env and run its bunfig.toml preload.
        autoloadDotenv: false,
        autoloadBunfig: false,
      },
      bytecode: true,
      minify: true,
    });
  } finally {
    rmSync(staging, { recursive: true });
  }
}
