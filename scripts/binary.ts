/** Builds the runtime, the program as bytecode, ripgrep and the shared page into one file. */

import { copyFileSync, mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { EXTENSION_TOOLS } from "../src/agent/extensions.ts";
import { foldersFor } from "../src/base/paths.ts";
import { packPage } from "../src/cli/background/page-files.ts";
import { peerTools } from "../src/host/peers/tools.ts";
import { toolsOf } from "../src/host/toolset.ts";
import { findRipgrep } from "../src/tools/ripgrep.ts";
import { schemaKey } from "../src/tools/tool.ts";
import { recordOrder } from "./bytecode-order.ts";

export const ROOT = join(import.meta.dir, "..");

/** For another platform than this one. The paths are of that platform's programs. */
export interface Platform {
  target: Bun.Build.CompileTarget;
  runtime: string;
  ripgrep: string;
}

/** See src/base/footprint.ts. */
const JIT_RELUCTANCE = 1000;

/** Working these out would take a tenth of the time to the first request. */
function toolSchemas(): Record<string, unknown> {
  const { lead, child } = toolsOf({ atlas: true });
  const peers = peerTools(foldersFor({}), () => ({ id: "", folder: "", project: "" }));
  const specs = [...lead, ...child, ...EXTENSION_TOOLS.lead, ...peers].map(({ spec }) => spec);
  const schemas = Object.fromEntries(specs.map((spec) => [schemaKey(spec), spec.parameters]));
  const clash = specs.find((spec) => !Bun.deepEquals(schemas[schemaKey(spec)], spec.parameters));
  if (clash) throw new Error(`Two tools named ${clash.name} differ only in their arguments. Reword one's description.`);
  return schemas;
}

async function link(staging: string, outfile: string, platform?: Platform, bytecodeOrder?: string): Promise<void> {
  copyFileSync(platform?.ripgrep ?? (await findRipgrep(staging)), join(staging, "rg.bin"));
  await Bun.build({
    entrypoints: [join(staging, "entry.ts")],
    compile: {
      outfile,
      ...(platform && { target: platform.target, executablePath: platform.runtime }),
      // Left on, the binary would load the current folder's .env and run its bunfig.toml preload.
      autoloadDotenv: false,
      autoloadBunfig: false,
      bytecodeOrder,
      jitPolicy: JIT_RELUCTANCE,
    },
    bytecode: true,
    // So that what is imported lazily is also mapped lazily.
    format: "esm",
    splitting: true,
    minify: true,
  });
}

/** It is built twice. A short run of the first tells which code to lay out together in the second. */
export async function buildBinary(outfile: string, platform?: Platform): Promise<void> {
  mkdirSync(join(ROOT, "dist"), { recursive: true });
  const staging = mkdtempSync(join(ROOT, "dist/.compile-"));
  try {
    await Bun.write(join(staging, "page.bin"), await packPage());
    const lines = [
      'import path from "./rg.bin" with { type: "file" };',
      'import page from "./page.bin" with { type: "file" };',
      "globalThis.embeddedRipgrep = path;",
      "globalThis.embeddedPage = page;",
      `globalThis.embeddedSchemas = ${JSON.stringify(toolSchemas())};`,
      `await import(${JSON.stringify(join(ROOT, "src/cli/main.ts"))});`,
    ];
    await Bun.write(join(staging, "entry.ts"), lines.join("\n"));
    await link(staging, join(staging, "trial"));
    await link(staging, outfile, platform, await recordOrder(join(staging, "trial"), staging));
  } finally {
    rmSync(staging, { recursive: true });
  }
}
