/** The YAML at the top of a Markdown file, as people write it. It loads `yaml`, so import it only on need. */
import { Failure } from "../base/errors.ts";
import { isObject } from "../base/json.ts";
import { nearest } from "../base/near.ts";
import { YamlFile } from "./yaml-file.ts";

/** A block, a comment, or text that is all in quotes. */
const IS_YAML_ALREADY = /^([|>#]|$)|^("(\\.|[^"\\])*("|$)|'(''|[^'])*('|$))\s*(#.*)?$/;

export interface Dialect {
  /** What the file holds, as in "role". */
  noun: string;
  keys: readonly string[];
  /** Those of the keys, in lower case, whose value is the rest of the line whatever YAML would make of it. */
  prose: readonly string[];
}

/** People, and Claude Code, write a description as prose, in which YAML trips over `: ` and stops at ` #`. */
function quoteProse(lines: string[], { keys, prose }: Dialect): string[] {
  const quoted = [...lines];
  // A key that is indented by mistake must not vanish into the prose.
  const continues = (line = ""): boolean =>
    /^\s+[^\s#]/.test(line) && !nearest(/^\s*([\w -]+):/.exec(line)?.[1] ?? "", keys);
  for (const [at, line] of lines.entries()) {
    const [, key = "", first = ""] = /^([\w-]+)\s*:(\s.*|$)/.exec(line) ?? [];
    if (!prose.includes(key.toLowerCase())) continue;
    let end = at + 1;
    while (continues(lines[end])) end++;
    const text = [first, ...lines.slice(at + 1, end)]
      .map((each) => each.trim())
      .join(" ")
      .trim();
    if (IS_YAML_ALREADY.test(text)) continue;
    quoted.fill("", at, end)[at] = `${key}: ${JSON.stringify(text)}`;
  }
  return quoted;
}

/** The lines of the two fences. `end` is -1 where there is no second. */
export function fencesOf(lines: string[]): { start: number; end: number; isOpened: boolean } {
  const isFence = (line = ""): boolean => /^---+\s*$/.test(line);
  const start = Math.max(
    0,
    lines.findIndex((line) => line.trim() !== ""),
  );
  return { start, end: lines.findIndex((line, at) => at > start && isFence(line)), isOpened: isFence(lines[start]) };
}

export function splitFrontMatter(file: string, lines: string[], dialect: Dialect): { yaml: YamlFile; body: string } {
  const { start, end, isOpened } = fencesOf(lines);
  if (!isOpened || end < 0)
    throw new Failure(
      "usage",
      `${file}, line ${start + 1}: a ${dialect.noun} begins with front matter. Put a line of --- above its keys, and another below them.`,
    );
  return {
    // Blank lines in place of the first fence keep the line numbers.
    yaml: new YamlFile(file, quoteProse(lines.slice(0, end).fill("", 0, start + 1), dialect)),
    body: lines
      .slice(end + 1)
      .join("\n")
      .trim(),
  };
}

/** The keys as written. How strictly they are read is up to each kind of file. */
export class FrontMatter {
  protected readonly yaml: YamlFile;
  protected readonly written: Record<string, unknown>;

  constructor(yaml: YamlFile) {
    this.yaml = yaml;
    const value = yaml.value ?? {};
    if (!isObject(value)) throw this.fault("", "the front matter is not a set of keys. Write each as KEY: VALUE");
    this.written = value;
  }

  fault(key: string, problem: string): Failure {
    return new Failure("usage", this.yaml.say([key], problem));
  }
}
