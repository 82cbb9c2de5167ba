/** Writes dist/divisi-VERSION.tgz: the launcher, one bundle that depends only on the runtime and ripgrep, and the SDK. */
import { cpSync, mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import manifest from "../package.json";
import { PACKED_PAGE, packPage } from "../src/cli/background/page-files.ts";
import { NOTICES_FILE, thirdPartyNotices } from "./notices.ts";
import { sdkTypes } from "./sdk-types.ts";

const root = join(import.meta.dir, "..");
const destination = resolve(process.argv[2] ?? join(root, "dist"));
mkdirSync(destination, { recursive: true });
const staging = mkdtempSync(join(destination, ".package-"));
try {
  await Bun.build({
    entrypoints: [join(root, "src/cli/main.ts")],
    outdir: join(staging, "bundle"),
    target: "bun",
    splitting: true,
    minify: true,
  });
  await Bun.write(join(staging, "bundle", PACKED_PAGE), await packPage());
  // As deep as its sources, from where it finds bin/divisi. Node's `require` loads it too, from 20.19 on.
  await Bun.build({
    entrypoints: [join(root, "src/sdk/index.ts")],
    outdir: join(staging, "bundle/sdk"),
    target: "node",
  });
  await Bun.write(join(staging, "bundle/sdk/index.d.ts"), await sdkTypes(join(root, "src/sdk")));
  const exports = {
    ...manifest.exports,
    "./sdk": { types: "./bundle/sdk/index.d.ts", default: "./bundle/sdk/index.js" },
  };
  for (const name of ["bin", "docs", "examples", "schemas", "README.md", "LICENSE"])
    cpSync(join(root, name), join(staging, name), { recursive: true });
  await Bun.write(join(staging, NOTICES_FILE), await thirdPartyNotices("package"));
  const { scripts: _scripts, devDependencies: _dev, files: _files, ...shipped } = manifest;
  const dependencies = { "@vscode/ripgrep": manifest.dependencies["@vscode/ripgrep"] };
  await Bun.write(join(staging, "package.json"), `${JSON.stringify({ ...shipped, exports, dependencies }, null, 2)}\n`);
  await Bun.$`npm pack --silent --pack-destination ${destination}`.cwd(staging).quiet();
  console.log(join(destination, `divisi-${manifest.version}.tgz`));
} finally {
  rmSync(staging, { recursive: true });
}
