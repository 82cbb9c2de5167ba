/** Writes dist/divisi: the runtime, the program as bytecode, ripgrep and the shared page, in one file for this platform. */
import { copyFileSync, mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { packPage } from "../src/cli/background/page-files.ts";
import { findRipgrep } from "../src/tools/ripgrep.ts";

const root = join(import.meta.dir, "..");
const outfile = process.argv[2] ?? join(root, "dist/divisi");
mkdirSync(join(root, "dist"), { recursive: true });
const staging = mkdtempSync(join(root, "dist/.compile-"));
try {
  copyFileSync(await findRipgrep(staging), join(staging, "rg.bin"));
  await Bun.write(join(staging, "page.bin"), await packPage());
  const entry = join(staging, "entry.ts");
  const lines = [
    'import path from "./rg.bin" with { type: "file" };',
    'import page from "./page.bin" with { type: "file" };',
    "globalThis.embeddedRipgrep = path;",
    "globalThis.embeddedPage = page;",
    `require(${JSON.stringify(join(root, "src/cli/main.ts"))});`,
  ];
  await Bun.write(entry, lines.join("\n"));
  await Bun.build({
    entrypoints: [entry],
    // Left on, the binary would load the current folder's .env and run its bunfig.toml preload.
    compile: { outfile, autoloadDotenv: false, autoloadBunfig: false },
    bytecode: true,
    minify: true,
  });
  console.log(outfile);
} finally {
  rmSync(staging, { recursive: true });
}
