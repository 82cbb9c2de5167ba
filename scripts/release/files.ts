/** The files that are published beside the binaries. */
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Failure } from "../../src/base/errors.ts";

const BLANK = "published_url=''";

/** install.sh, downloading from `url` unless told otherwise. With none, it has to be told. */
export function installerFor(url: string | undefined): string {
  const script = readFileSync(join(import.meta.dir, "../../install.sh"), "utf8");
  if (url === undefined) return script;
  // Only characters that cannot end the shell's quotes.
  if (!/^https?:\/\/[\w.~:/@%+-]+$/.test(url))
    throw new Failure("usage", `${url} is not a plain http(s) address. Give the folder that will hold SHA256SUMS.`);
  if (!script.includes(BLANK)) throw new Failure("failed", `install.sh has lost its line ${BLANK}. Put it back.`);
  return script.replace(BLANK, `published_url='${url}'`);
}

/** Covers every file in the folder, in the format of `sha256sum`. */
export function writeSums(folder: string): void {
  const names = readdirSync(folder).filter((name) => name !== "SHA256SUMS");
  const lines = names.sort().map((name) => `${Bun.SHA256.hash(readFileSync(join(folder, name)), "hex")}  ${name}\n`);
  writeFileSync(join(folder, "SHA256SUMS"), lines.join(""));
}
