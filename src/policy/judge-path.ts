import { relative } from "node:path";
import { fitsPath } from "../base/glob.ts";
import { isWithin } from "../base/paths.ts";
import type { Access } from "../sandbox/access.ts";
import type { Rule } from "../settings/access-schema.ts";
import { expandHome } from "../settings/load.ts";
import { byRules, type Ruling, rulesOf, type Standing } from "./ruling.ts";

export type Use = "read" | "write";

/** Undefined where no rule speaks. `paths` are one file's absolute names: as it was given, and with links followed. */
export function judgePath(standing: Standing, root: string, paths: readonly string[], use: Use): Ruling | undefined {
  const fits = ({ path, write }: Rule): boolean => {
    const pattern = path ?? (use === "write" ? write : undefined);
    return pattern !== undefined && paths.some((each) => fitsPath(expandHome(pattern, standing), root, each));
  };
  return byRules(
    standing,
    ({ rule }) => fits(rule),
    (asking) => [asking],
    (answer, asking) => Bun.deepEquals(answer, asking),
  );
}

export const nameIn = (root: string, path: string): string =>
  isWithin(root, path) ? relative(root, path) || "." : path;

/** What a command is kept from. A path that is to be asked about is closed too, unless its rule is among `opened`. */
export function closedPaths(standing: Standing, opened: readonly Rule[] = []): Pick<Access, "hidden" | "frozen"> {
  const rules = rulesOf(standing);
  const answers = rules.flatMap(({ origin, effect, rule }) => (origin === "answer" && effect === "allow" ? rule : []));
  const isAmong = (list: readonly Rule[], rule: Rule): boolean => list.some((each) => Bun.deepEquals(each, rule));
  const closed = rules.filter(({ effect, origin, rule }) => {
    if (effect !== "ask") return effect === "deny";
    return !isAmong(opened, rule) && (origin === "admin" || !(standing.mode === "allowAll" || isAmong(answers, rule)));
  });
  const patterns = (key: "path" | "write"): string[] =>
    closed.flatMap(({ rule }) => rule[key] ?? []).map((pattern) => expandHome(pattern, standing));
  return { hidden: patterns("path"), frozen: patterns("write") };
}
