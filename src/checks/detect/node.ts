/** The checks of an npm, pnpm, yarn or Bun project. */
import { fitsWildcard } from "../../base/glob.ts";
import { objectOf, tryJson } from "../../base/json.ts";
import { type Check, KINDS, type Kind, type Project } from "./project.ts";

type Scripts = ReadonlyMap<string, string>;

const SCRIPT_CHARS_MAX = 2_000;
const SCRIPTS_MAX = 300;
/** Of each kind, the first that is safe to run is taken. */
const NAMES: Record<Kind, string[]> = {
  build: ["build"],
  types: ["typecheck", "type-check", "check-types", "check:types", "types:check", "test:types", "lint:types", "tsc"],
  lint: ["lint", "lint:check", "lint:ci", "check:lint", "test:lint"],
  test: ["test", "test:ci", "test:run", "test:unit"],
};
const MANAGERS = {
  pnpm: { lockfiles: ["pnpm-lock.yaml", "pnpm-workspace.yaml"], exec: "pnpm exec" },
  yarn: { lockfiles: ["yarn.lock"], exec: "yarn run" },
  bun: { lockfiles: ["bun.lock", "bun.lockb"], exec: "bun run" },
  npm: { lockfiles: ["package-lock.json", "npm-shrinkwrap.json"], exec: "npx --no-install" },
};
type Manager = keyof typeof MANAGERS;

/** Modes that never end, change files, or reach beyond the machine. */
const UNSAFE = [
  /(^|\s)--(watch|watchAll|fix|write|apply|update-?[sS]napshots?|update)(?![\w-]*[= ]false)(\s|=|-unsafe|$)/,
  /\b(tsc|rollup|webpack|mocha|babel|vitest|prettier)\s([^&|;]*\s)?-w(\s|$)/,
  /\b(jest|vitest|ava)\s([^&|;]*\s)?-u(\s|$)/,
  /\b(nodemon|semantic-release|gh-pages|vitest (watch|dev)|cypress open|git (push|commit)|docker push)(\s|$)/,
  /(^|\s)(publish|deploy)(\s|$)/,
];
const PLACEHOLDER = /no tests? specified|^\s*(echo\b[^&|;]*((&&|;)\s*exit \d+)?|exit \d+|true|:)?\s*$/i;
const TYPE_CHECKER = /(^|[\s/])(vue-tsc|tsc|tsgo|svelte-check)(\s|$)/;
const PLAIN_RUNNER = /^(?:(?:npx|pnpm(?: exec)?|yarn) )?((?:vitest|jest|mocha)(?: [\w@=:,./-]+)*)$/;

function manifestOf(project: Project, prefix = ""): Record<string, unknown> {
  return objectOf(tryJson(project.read(`${prefix}package.json`) || "{}"));
}

/** A workspace's packages leave the choice to a folder above them. */
function managerOf(project: Project): Manager {
  const managers = Object.keys(MANAGERS) as Manager[];
  for (const prefix of project.upwards) {
    const { packageManager } = manifestOf(project, prefix);
    const found =
      managers.find((name) => typeof packageManager === "string" && packageManager.startsWith(`${name}@`)) ??
      managers.find((name) => project.has(...MANAGERS[name].lockfiles.map((file) => prefix + file)));
    if (found) return found;
  }
  return "npm";
}

function scriptsOf({ scripts }: Record<string, unknown>): Scripts {
  const entries = Object.entries(objectOf(scripts)).slice(0, SCRIPTS_MAX);
  return new Map(
    entries.flatMap(([name, text]) => (typeof text === "string" ? [[name, text.slice(0, SCRIPT_CHARS_MAX)]] : [])),
  );
}

/** The scripts of the same package that a script's text runs. */
function calledBy(text: string, scripts: Scripts): string[] {
  const patterns = text.split(/&&|\|\||;/).flatMap((step) => {
    if (/\s(-r|--recursive|--filter|--workspaces?|--prefix|-C|--cwd)\b/.test(step)) return [];
    const several = /\b(?:npm-run-all|run-[sp])\s(.*)/.exec(step)?.[1];
    if (several) return several.replace(/["']/g, "").split(/\s+/);
    const calls = /\b(?:(?:npm|pnpm|yarn)[ :](?:run(?:-script)? )?|bun run |node --run )(?:-\S+ )*([\w:.*-]+)/g;
    return [...step.matchAll(calls)].map((match) => match[1] ?? "");
  });
  return [...scripts.keys()].filter((name) => patterns.some((pattern) => fitsWildcard(pattern, name)));
}

/** A script, its hooks and all that they run. */
function reachOf(name: string, scripts: Scripts): string[] {
  const reached = new Set([name]);
  for (const each of reached)
    for (const next of [`pre${each}`, `post${each}`, ...calledBy(scripts.get(each) ?? "", scripts)])
      if (scripts.has(next)) reached.add(next);
  return [...reached];
}

function isCheck(name: string, scripts: Scripts): boolean {
  if (PLACEHOLDER.test(scripts.get(name) ?? "")) return false;
  return !reachOf(name, scripts).some((each) => UNSAFE.some((mode) => mode.test(scripts.get(each) ?? "")));
}

/** npm-run-all also stops at the first failure, even of parallel steps. Of its steps, those in `others` come first. */
function stepsOf(text: string, others: readonly string[]): string[] {
  const listed = /^(?:npm-run-all|run-[sp])(?: (?:-[sp]|--parallel|--serial|--sequential))?((?: \w[\w:.-]*)+)$/;
  const names = listed.exec(text.trim())?.[1]?.trim().split(" ");
  if (!names) return text.split("&&").map((step) => step.trim());
  return names
    .toSorted((one, other) => Number(others.includes(other)) - Number(others.includes(one)))
    .map((name) => `npm run ${name}`);
}

/**
 * In `npm run lint && vitest`, an old lint error would hide every test, and the tests could not be narrowed.
 * Where all steps but the last are checks in their own right, this gives the last: a script's name or a runner's call.
 */
function lastStepOfTest(scripts: Scripts, others: readonly string[]): { script?: string; call?: string } | undefined {
  const steps = stepsOf(scripts.get("test") ?? "", others);
  const names = steps.map((step) => /^(?:(?:npm|bun) run|(?:pnpm|yarn)(?: run)?) ([\w:.-]+)$/.exec(step)?.[1] ?? "");
  if (steps.length < 2 || scripts.has("pretest") || scripts.has("posttest")) return undefined;
  if (!names.slice(0, -1).every((name) => others.includes(name))) return undefined;
  const script = names.at(-1) ?? "";
  if (scripts.has(script)) return others.includes(script) ? undefined : { script };
  const call = PLAIN_RUNNER.exec(steps.at(-1) ?? "")?.[1];
  return call ? { call } : undefined;
}

function needsTsc(project: Project, { dependencies, devDependencies }: Record<string, unknown>): boolean {
  const isDeclared = [dependencies, devDependencies].some((each) => "typescript" in objectOf(each));
  const config = isDeclared ? project.read("tsconfig.json") : "";
  // A file that only refers to other projects checks nothing without `--build`, which writes.
  return config !== "" && !/"files"\s*:\s*\[\s*\]/.test(config);
}

export function nodeChecks(project: Project): Check[] {
  if (!project.has("package.json")) return [];
  const manifest = manifestOf(project);
  const scripts = scriptsOf(manifest);
  const manager = managerOf(project);
  const { exec } = MANAGERS[manager];
  const chosen = new Map<Kind, string>();
  for (const kind of KINDS) {
    const name = NAMES[kind].find((each) => isCheck(each, scripts));
    if (name) chosen.set(kind, name);
  }
  const others = [chosen.get("types"), chosen.get("lint")].flatMap((name) => name ?? []);
  const last = chosen.get("test") === "test" ? lastStepOfTest(scripts, others) : undefined;
  if (last?.script) chosen.set("test", last.script);
  else if (last) chosen.delete("test");

  const reached = [...chosen.values()].flatMap((name) => reachOf(name, scripts));
  // One at a time, so that of two scripts that call each other one is left.
  for (const [kind, name] of chosen)
    if ([...chosen.values()].some((other) => other !== name && reachOf(other, scripts).includes(name)))
      chosen.delete(kind);
  const checks: Check[] = [...chosen].map(([kind, name]) => ({
    kind,
    // `bun test` is Bun's own runner, not the script.
    command: name === "test" && manager !== "bun" ? `${manager} test` : `${manager} run ${name}`,
  }));
  if (last?.call) checks.push({ kind: "test", command: `${exec} ${last.call}` });
  const hasTypes = reached.some((name) => NAMES.types.includes(name) || TYPE_CHECKER.test(scripts.get(name) ?? ""));
  if (!hasTypes && needsTsc(project, manifest)) checks.push({ kind: "types", command: `${exec} tsc --noEmit` });
  if (manager === "bun" && !scripts.has("test") && !chosen.has("test") && project.find(/[._](test|spec)\.[jt]sx?$/))
    checks.push({ kind: "test", command: "bun test" });
  return checks;
}
