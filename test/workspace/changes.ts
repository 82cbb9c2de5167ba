/** Random changes of every kind to a few paths that get in each other's way. */
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import fc from "fast-check";

const PATHS = [
  "a",
  "a.txt",
  "a/b",
  "a/b/c",
  "a-b",
  "d/e.log",
  "d/é 报告",
  "build",
  "build/out",
  "d/build/x",
  ".github/y",
];
const RULES = ["*.log\n", "build/\n", "*\n", "*.log\n!e.log\n", ""];

function put(path: string, make: () => void): void {
  fs.mkdirSync(dirname(path), { recursive: true });
  fs.rmSync(path, { recursive: true, force: true });
  make();
}

const ACTIONS: Record<string, (path: string, other: string, number: number) => void> = {
  create: (path, _, number) => put(path, () => fs.writeFileSync(path, `${number}`)),
  overwrite: (path, _, number) => fs.writeFileSync(path, `${number}`),
  remove: (path) => fs.rmSync(path, { recursive: true }),
  folder: (path) => put(path, () => fs.mkdirSync(path)),
  link: (path, other) => put(path, () => fs.symlinkSync(other, path)),
  move: (path, other) => fs.renameSync(path, other),
  chmod: (path, _, number) => fs.chmodSync(path, number % 2 ? 0o755 : 0o744),
  ignore: (path, _, number) => fs.writeFileSync(join(dirname(path), ".gitignore"), RULES[number]!),
  repository: (path) => put(path, () => Bun.spawnSync(["git", "init", "-q", path])),
};

/** 600 of these make a folder count as large. */
export const filler = (count: number) =>
  Object.fromEntries(Array.from({ length: count }, (_, at) => [`${"long/".repeat(40)}${"name".repeat(50)}${at}`, ""]));

type Action = [name: string, path: string, other: string, number: number];

export function randomChanges(numRuns: number, seed: number): Action[][] {
  const names = Object.keys(ACTIONS).flatMap((name) => (/ignore|repository/.test(name) ? name : [name, name, name]));
  const path = fc.constantFrom(...PATHS);
  const action = fc.tuple(fc.constantFrom(...names), path, path, fc.nat(RULES.length - 1));
  return fc.sample(fc.array(action, { maxLength: 3 }), { numRuns, seed });
}

export function change(root: string, actions: Action[]): void {
  for (const [name, one, other, number] of actions) {
    try {
      ACTIONS[name]!(join(root, one), join(root, other), number);
    } catch {
      // Many make no sense where they fall.
    }
  }
}
