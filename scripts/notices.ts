/** The licence notices of the code that a release and the npm package carry and that is not Divisi's. */
import { readdirSync, readFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import catalog from "../src/models/catalog.json";

export const NOTICES_FILE = "THIRD-PARTY-NOTICES.txt";

const ROOT = join(import.meta.dir, "..");
const RULE = "=".repeat(80);
const LICENCE_FILE = /^(licen[cs]e|copying|notice|third.?party)/i;
/** The innermost package that a path lies in. */
const PACKAGE_FOLDER = /^.*node_modules\/(@[^/]+\/)?[^/]+/;

const ENTRIES: [path: string, target: Bun.Target][] = [
  ["src/cli/main.ts", "bun"],
  ["src/sdk/index.ts", "node"],
  ["src/web/main.tsx", "browser"],
  ["src/web/styles/page.css", "browser"],
];

interface Manifest {
  name: string;
  version: string;
  license?: string;
  author?: string | { name: string };
  repository?: string | { url: string };
}

interface Notice {
  title: string;
  text: string;
}

const manifestOf = (folder: string): Manifest => JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
const installed = (name: string): string => join(ROOT, "node_modules", name);

/** From the bundler, since the lock file also has packages that nothing imports. */
async function bundledFiles(): Promise<string[]> {
  const builds = ENTRIES.map(([path, target]) =>
    Bun.build({ entrypoints: [join(ROOT, path)], target, splitting: true, metafile: true }),
  );
  const paths = (await Promise.all(builds)).flatMap(({ metafile }) => Object.keys(metafile?.inputs ?? {}));
  return paths.map((path) => resolve(path)).filter((path) => path.startsWith(installed("/")));
}

export function noticeOf(folder: string): Notice {
  const { name, version, license, author, repository } = manifestOf(folder);
  const title = `${name} ${version}${license ? ` (${license})` : ""}`;
  const texts = readdirSync(folder, { withFileTypes: true })
    .filter((entry) => entry.isFile() && LICENCE_FILE.test(entry.name))
    .map((entry) => entry.name)
    .sort()
    .map((file) => readFileSync(join(folder, file), "utf8").replaceAll("\r\n", "\n").trimEnd());
  if (texts.length > 0) return { title, text: texts.join("\n\n") };
  if (!license) throw new Error(`${title} is bundled, and states no licence. Find out its terms, or do without it.`);
  const lines = [
    `No licence file comes with the package, which declares ${license}.`,
    author && `Author: ${typeof author === "string" ? author : author.name}`,
    repository && `Source: ${typeof repository === "string" ? repository : repository.url}`,
  ];
  return { title, text: lines.filter(Boolean).join("\n") };
}

/** Bun's own package has no licence file, but that of its types has the page on what Bun links. */
function bunNotice(): Notice {
  const types = installed("bun-types");
  const page = readFileSync(join(types, "docs/project/license.mdx"), "utf8").replace(/^---\n.*?\n---\n/s, "");
  const source = `Source: https://github.com/oven-sh/bun. This is from the documentation of Bun ${manifestOf(types).version}.`;
  return {
    title: `Bun ${Bun.version}`,
    text: `${source}\n\n${page.replace(/ {2,}/g, " ").replace(/-{4,}/g, "---").trim()}`,
  };
}

/** What reaches Divisi already built, without the licence files of its authors. */
function namedOnly(files: string[], isBinary: boolean): Notice {
  const grammars = files.flatMap((path) => /^(tree-sitter-.+)\.wasm$/.exec(basename(path))?.[1] ?? []);
  const lines = [
    `tree-sitter and the grammars ${[...new Set(grammars)].sort().join(", ")}: MIT. Source: https://github.com/tree-sitter`,
    isBinary &&
      "ripgrep: MIT or the Unlicense. It links PCRE2, Rust crates and, on Linux, musl, under their own licences. Source: https://github.com/BurntSushi/ripgrep",
    `The model catalog: ${catalog.source}. Source: https://models.dev`,
  ];
  return { title: "Named here without their licence texts", text: lines.filter(Boolean).join("\n\n") };
}

/** The npm package depends on Bun and ripgrep, where a binary contains them. */
export async function thirdPartyNotices(form: "binary" | "package"): Promise<string> {
  const isBinary = form === "binary";
  const files = await bundledFiles();
  const folders = new Set(files.flatMap((path) => PACKAGE_FOLDER.exec(path)?.[0] ?? []));
  if (isBinary) folders.add(installed("@vscode/ripgrep"));
  const packages = [...folders].map(noticeOf).sort((a, b) => (a.title < b.title ? -1 : 1));
  const notices = [...packages, ...(isBinary ? [bunNotice()] : []), namedOnly(files, isBinary)];
  const sections = [...Map.groupBy(notices, ({ text }) => text)].map(
    ([text, alike]) => `${RULE}\n${[...new Set(alike.map(({ title }) => title))].join("\n")}\n${RULE}\n\n${text}\n`,
  );
  const own = readFileSync(join(ROOT, "LICENSE"), "utf8");
  return [
    `Divisi's ${form} contains the work of others, listed below. Its own licence is:\n\n${own}`,
    ...sections,
  ].join("\n");
}
