/**
 * Writes dist/release: a compressed binary for each platform, install.sh, the licence notices and SHA256SUMS.
 * Usage: npm run release [-- URL], where URL is the folder that they will be published in.
 */
import { mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Failure } from "../src/base/errors.ts";
import { buildBinary, ROOT } from "./binary.ts";
import { NOTICES_FILE, thirdPartyNotices } from "./notices.ts";
import { expectPlatform, type PlatformName, withSoundSignature } from "./release/executable.ts";
import { installerFor, writeSums } from "./release/files.ts";
import { fetchPinned, pinOf } from "./release/pinned.ts";

const RUNTIMES: [PlatformName, string][] = [
  ["linux-x64", "@oven/bun-linux-x64"],
  ["linux-arm64", "@oven/bun-linux-aarch64"],
  ["darwin-x64", "@oven/bun-darwin-x64"],
  ["darwin-arm64", "@oven/bun-darwin-aarch64"],
];

async function build(platform: PlatformName, runtimePackage: string, scratch: string): Promise<Buffer> {
  const pin = pinOf(runtimePackage);
  // Bytecode is of use only to the version that wrote it.
  if (pin.version !== Bun.version)
    throw new Failure("failed", `This is Bun ${Bun.version}, but package-lock.json pins ${pin.version}. Run npm ci.`);
  const runtime = fetchPinned(pin, "bin/bun", scratch);
  const ripgrep = fetchPinned(pinOf(`@vscode/ripgrep-${platform}`), "bin/rg", scratch);
  const ripgrepBytes = readFileSync(ripgrep);
  expectPlatform(ripgrepBytes, platform, "ripgrep");

  const outfile = join(scratch, "divisi");
  await buildBinary(outfile, { target: `bun-${platform}`, runtime, ripgrep });
  const binary = readFileSync(outfile);
  expectPlatform(binary, platform, "The binary");
  if (!binary.includes(ripgrepBytes))
    throw new Failure("failed", `The binary for ${platform} lacks that platform's ripgrep. See scripts/binary.ts.`);
  return platform.startsWith("darwin") ? withSoundSignature(binary) : binary;
}

async function release(url: string | undefined): Promise<void> {
  const installer = installerFor(url);
  const destination = join(ROOT, "dist/release");
  mkdirSync(join(ROOT, "dist"), { recursive: true });
  const scratch = mkdtempSync(join(ROOT, "dist/.release-"));
  try {
    // Moved into place at the end, so that dist/release never holds part of a release.
    const staged = join(scratch, "release");
    mkdirSync(staged);
    writeFileSync(join(staged, NOTICES_FILE), await thirdPartyNotices("binary"));
    for (const [platform, runtimePackage] of RUNTIMES) {
      console.error(`Building ${platform}`);
      const binary = await build(platform, runtimePackage, mkdtempSync(join(scratch, `${platform}-`)));
      writeFileSync(join(staged, `divisi-${platform}.gz`), Bun.gzipSync(new Uint8Array(binary)));
    }
    writeFileSync(join(staged, "install.sh"), installer, { mode: 0o755 });
    writeSums(staged);
    rmSync(destination, { recursive: true, force: true });
    renameSync(staged, destination);
    console.log(destination);
  } finally {
    rmSync(scratch, { recursive: true });
  }
}

try {
  await release(process.argv[2]);
} catch (error) {
  if (!(error instanceof Failure)) throw error;
  console.error(error.message);
  process.exitCode = 1;
}
