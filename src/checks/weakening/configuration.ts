/** Which files, and which parts of files, decide what the checks do. */
import { basename } from "node:path";
import { isObject, objectOf, tryJson } from "../../base/json.ts";

/** A label and the text that it stands for. Labels come from the patterns here, never freely from a file. */
type Section = [label: string, text: string];

const FOLLOWED_MAX = 200;

const WHOLE_FOLDERS =
  /^\.github\/(workflows|actions)\/|(^|\/)(\.divisi|\.agents\/agents)\/|(^|\/)\.config\/nextest\.toml$/;
const WHOLE_FILES = [
  /^[tj]sconfig([.-].*)?\.json$|^biome\.jsonc?$|^\.(eslintrc|mocharc|nycrc|c8rc|oxlintrc)(\.\w+)?$|^\.eslintignore$/,
  /^(eslint|jest|vitest|playwright|cypress|karma|ava)(\.[\w-]+)?\.(config|conf|workspace|setup)(\.[\w-]+)?\.([cm]?[jt]s|json)$/,
  /^\.?(pytest\.(ini|toml)|ruff\.toml|mypy\.ini|flake8|pylintrc|coveragerc|clippy\.toml|golangci\.\w+)$/,
  /^(pyrightconfig\.json|tox\.ini|noxfile\.py|mocha\.opts|checkstyle\.xml|\.gitlab-ci\.yml|\.pre-commit-config\.yaml)$/,
];
const CHECK_NAME =
  /^(?:pre|post)?(tests?|lint|check|type-?check|types|tsc|build|compile|verify|validate|vet|ci)(?=$|[:_.-])/;
const RUNNER_KEY = /^(jest|vitest|mocha|ava|tap|nyc|c8|xo|eslintConfig|eslintIgnore)$/;
const TOOL_TABLE =
  /^(?:tool[.:])?(?:pytest|ruff|mypy|pyright|pylint|flake8|coverage|tox)\b|^(?:workspace\.)?lints\b|^profile\.test\b|^test$|^alias$/;

/** A definition, with all those that it names, and those that they name. */
function withUsed(name: string, definitions: Map<string, string>): string {
  const reached = new Set([name]);
  for (const one of reached)
    for (const word of definitions.get(one)?.match(/[\w./-]+(?::[\w.-]+)*/g) ?? [])
      if (definitions.has(word) && reached.size < FOLLOWED_MAX) reached.add(word);
  return [...reached].map((one) => `${one}=${definitions.get(one)}`).join("\n");
}

function checksAmong(definitions: Map<string, string>, prefix: string): Section[] {
  const names = [...definitions.keys()].filter((name) => CHECK_NAME.test(name)).sort();
  return names.slice(0, FOLLOWED_MAX).map((name) => {
    const stem = CHECK_NAME.exec(name)?.[0];
    return [`${prefix}${stem}${stem === name ? "" : "*"}`, withUsed(name, definitions)];
  });
}

function packageSections(text: string): Section[] {
  const manifest = tryJson(text.trim() || "{}");
  if (manifest === undefined) return [["invalid JSON", text]];
  if (!isObject(manifest)) return [];
  const scripts = Object.entries(objectOf(manifest.scripts));
  const runners = Object.entries(manifest).filter(([key]) => RUNNER_KEY.test(key));
  return [
    ...checksAmong(new Map(scripts.map(([name, command]) => [name, JSON.stringify(command)])), "scripts."),
    ...runners.map(([key, value]): Section => [key, JSON.stringify(value)]),
  ];
}

function linesOf(text: string): string[] {
  return text.split(/\r?\n/).filter((line) => !/^\s*(#|$)/.test(line));
}

/** TOML and INI. */
function tableSections(text: string): Section[] {
  let table = "";
  return linesOf(text).flatMap((line): Section[] => {
    table = /^\s*\[\[?([\w.:*," -]+)\]\]?\s*(#.*)?$/.exec(line)?.[1] ?? table;
    const key = /^\s*([\w.-]+)\s*=/.exec(line)?.[1] ?? "";
    const isSwitch =
      /^(package|lib|bin|workspace)$/.test(table) && /^(autotests|test|doctest|harness|default-members)$/.test(key);
    const label = isSwitch ? key : (TOOL_TABLE.exec(table) ?? TOOL_TABLE.exec(`${table}.${key}`))?.[0];
    return label ? [[label, line.replace(/\s#[^"']*$/, "")]] : [];
  });
}

function makeSections(text: string): Section[] {
  const definitions = new Map<string, string>();
  let names: string[] = [];
  for (const line of linesOf(text.replace(/\\\r?\n/g, " "))) {
    const heading = line.startsWith("\t") ? undefined : /^([^:=]*)[:=]/.exec(line);
    if (heading) names = heading[1]?.match(/[\w./-]+/g)?.filter((name) => !/^(export|override)$/.test(name)) ?? [];
    const rest = line.slice(heading?.[0].length ?? 0).replace(/\s##.*/, "");
    for (const name of names.slice(0, FOLLOWED_MAX)) definitions.set(name, `${definitions.get(name) ?? ""} ${rest}`);
  }
  return checksAmong(definitions, "");
}

/** Hooks that choose which tests run, or what counts as passing. */
function conftestSections(text: string): Section[] {
  const hook = /^(?:def )?(collect_ignore|pytest_(?:ignore_collect|collect|pycollect|runtest|sessionfinish|configure))/;
  let label: string | undefined;
  return linesOf(text).flatMap((line): Section[] => {
    if (/^[^\s)\]]/.test(line)) label = hook.exec(line)?.[1];
    const found = label ?? /\bcollect_ignore|\b(?:pytest|mark)\.(?:skip|xfail)/.exec(line)?.[0];
    return found ? [[found, line]] : [];
  });
}

function pomSections(text: string): Section[] {
  const xml = text.replace(/<!--[\s\S]*?(-->|$)/g, "");
  const plugins = xml.split("<plugin>").flatMap((rest): Section[] => {
    const plugin = rest.split("</plugin>")[0] ?? "";
    const label =
      /^(?:(?!<artifactId>)[\s\S]){0,300}<artifactId>(?:maven-)?(surefire|failsafe|checkstyle|jacoco|spotbugs|pmd)-/.exec(
        plugin,
      )?.[1];
    return label ? [[label, plugin.replace(/<version>[^<]*<\/version>/g, "")]] : [];
  });
  const switches = xml.matchAll(/<(skipTests|skipITs|maven\.test|surefire|checkstyle\.skip)[\w.]*>[^<]*/g);
  return [...plugins, ...switches.map(([setting, label = ""]): Section => [label, setting])];
}

/** The `test` block of a Vite configuration or a Gradle build, to the line that closes it. */
function testBlocks(text: string): Section[] {
  const blocks = text.matchAll(
    /^([ \t]*)(?:test:?|tasks\.(?:test|\w+[(<]["']?[Tt]est\b.{0,40}?)) *\{(?:.*\},?$|[\s\S]*?(?:^\1\}|(?![\s\S])))/gm,
  );
  return [...blocks.map(([block]): Section => ["test", block])];
}

const READERS: [RegExp, (text: string) => Section[]][] = [
  [/^package\.json$/, packageSections],
  [/^(pyproject\.toml|setup\.cfg|Cargo\.toml|bunfig\.toml)$/, tableSections],
  [/^([Mm]akefile|GNUmakefile)$/, makeSections],
  [/^conftest\.py$/, conftestSections],
  [/^pom\.xml$/, pomSections],
  [/^(vite\.config\.[cm]?[jt]s|build\.gradle(\.kts)?)$/, testBlocks],
];

/** Whether all of a file is check configuration, or it must be read to tell. */
export function configurationOf(path: string): "whole" | "part" | undefined {
  const name = basename(path);
  if (WHOLE_FOLDERS.test(path) || WHOLE_FILES.some((pattern) => pattern.test(name))) return "whole";
  return READERS.some(([pattern]) => pattern.test(name)) ? "part" : undefined;
}

/** The labels of the sections that differ in more than layout. */
export function changedSections(path: string, before: string, after: string): string[] {
  const read = READERS.find(([pattern]) => pattern.test(basename(path)))?.[1];
  const [old, now] = [before, after].map((text) => Map.groupBy(read?.(text) ?? [], ([label]) => label));
  const content = (sections: Section[] | undefined): string | undefined =>
    sections
      ?.map(([, text]) => text)
      .join("")
      .replace(/\s+/g, "")
      .replace(/,(?=[\]})])/g, "");
  const labels = new Set([...(old?.keys() ?? []), ...(now?.keys() ?? [])]);
  return [...labels].filter((label) => content(old?.get(label)) !== content(now?.get(label)));
}
