/** Reads a command line with bash's grammar, and lists all that it would run and write. */
import { basename } from "node:path";
import { type Command, forEachChild, parse, type Redirect, type SyntaxNode, type Word, type WordPart } from "unbash";

export interface Argument {
  /** Without its quotes. An expansion is left as it was written. */
  value: string;
  /** Its value is known only when it runs. */
  isDynamic: boolean;
  /** It may then become several words. */
  maySplit: boolean;
}

export interface Part {
  /** Assignments before the program, such as CI=1. */
  settings: string[];
  words: Argument[];
  /** Found within another part's arguments, as after `sudo` or `sh -c`. Rules can stop it, and none need allow it. */
  isInner: boolean;
}

export interface CommandLine {
  parts: Part[];
  reads: Argument[];
  writes: Argument[];
  /** Why it could not be read whole. */
  problem?: string;
}

const NESTING_MAX = 8;
const WRAPPED_WORDS_MAX = 24;
const SHELL = /^(ba|da|z|k|a)?sh$/;
/** Programs that run their arguments. Each has options of its own, so several words may be the program. */
const WRAPPER =
  /^(sudo|doas|su|env|nice|ionice|nohup|setsid|timeout|time|xargs|parallel|command|builtin|exec|stdbuf|watch|flock|chroot|unshare|strace|busybox|npx|bunx|script)$/;
/** The same, after a subcommand. */
const RUNNER =
  /^((uv|poetry|pdm|pipenv|conda|rye|hatch) run|(npm|pnpm|yarn|bundle|mise|direnv) (exec|dlx)|git (submodule|bisect|rebase))$/;
const TAKES_OPERAND = /^(flock|chroot|su|direnv)$/;
const RUNS_TEXT = /^(su|env|watch|flock|script|parallel|trap|alias)$/;
const UNKNOWN: Argument = { value: "$…", isDynamic: true, maySplit: true };
const FIXED_PARTS = ["Literal", "SingleQuoted", "AnsiCQuoted"];

export const programOf = ({ words: [first] }: Pick<Part, "words">): string => basename(first?.value ?? "");

export function textOf({ settings, words }: Part): string {
  return [...settings, ...words.map(({ value }) => (/^[^\s'"]+$/.test(value) ? value : JSON.stringify(value)))].join(
    " ",
  );
}

function isFixed(part: WordPart): boolean {
  return part.type === "DoubleQuoted" || part.type === "LocaleString"
    ? part.parts.every(isFixed)
    : FIXED_PARTS.includes(part.type);
}

function argumentOf({ value, parts = [] }: Word): Argument {
  const open = parts.filter((part) => !isFixed(part));
  const maySplit = open.some(({ type, text }) => type !== "DoubleQuoted" || text.includes("@"));
  return { value, isDynamic: open.length > 0, maySplit };
}

/** Syntax that can set a variable such as PATH, or run text, without being a command. It is a part that no rule allows. */
function hasHiddenEffects(node: SyntaxNode): boolean {
  if (node.type === "ParameterExpansion") {
    const { prefix, index, operation } = node;
    const isPlain =
      !operation ||
      /^(Remove|Replace|CaseModification)$/.test(operation.type) ||
      (operation.type === "Default" && !operation.operator.endsWith("="));
    return prefix === "!" || index !== undefined || !isPlain;
  }
  return /^(Arithmetic(Command|Expansion|For)|TestCommand|For|Select|Function|Coproc|FileDescriptorVariable)$/.test(
    node.type,
  );
}

class Reader {
  readonly line: CommandLine = { parts: [], reads: [], writes: [] };

  script(source: string, depth: number): void {
    if (depth > NESTING_MAX) this.line.problem ??= "it is nested too deeply";
    else this.#visit(parse(source), depth);
  }

  #visit(node: SyntaxNode, depth: number): void {
    // Text within an argument may never have been meant for bash.
    if (node.type === "Script" && node.errors?.[0] && depth === 0) this.line.problem ??= node.errors[0].message;
    else if (node.type === "Command") this.#command(node, depth);
    else if (node.type === "Redirect") this.#redirect(node);
    else if (hasHiddenEffects(node))
      this.line.parts.push({ settings: [`(${node.type})`], words: [], isInner: depth > 0 });
    else if ((node.type === "CommandExpansion" || node.type === "ProcessSubstitution") && !node.script)
      this.line.problem ??= "it is nested too deeply";
    forEachChild(node, (child) => this.#visit(child, depth));
  }

  #redirect({ operator, target }: Redirect): void {
    if (!target || (operator.endsWith("&") && /^(\d+-?|-)$/.test(target.value))) return;
    if (/^\/dev\/(null|stdout|stderr|stdin)$/.test(target.value)) return;
    (operator === "<" ? this.line.reads : this.line.writes).push(argumentOf(target));
  }

  #command({ name, prefix, args, redirects }: Command, depth: number): void {
    const settings = prefix.flatMap((each) => (each.type === "Assignment" ? each.text : []));
    const words = [...(name ? [name] : []), ...args].map((each) =>
      each.type === "Word" ? argumentOf(each) : { value: each.text, isDynamic: false, maySplit: false },
    );
    if (settings.length + words.length === 0) return;
    const input = redirects.flatMap((each) =>
      each.type === "HereDoc" ? each.body.text : each.type === "HereString" ? (each.target?.value ?? []) : [],
    );
    this.line.parts.push({ settings, words, isInner: depth > 0 });
    this.#lookInside(words, input, depth);
    for (const inner of wrappedBy(words)) {
      this.line.parts.push({ settings: [], words: inner, isInner: true });
      this.#lookInside(inner, input, depth);
    }
  }

  /** Follows text that the part hands to a shell. */
  #lookInside(words: Argument[], input: string[], depth: number): void {
    const program = programOf({ words });
    const args = words.slice(1);
    const unknown = (): void => void this.line.parts.push({ settings: [], words: [UNKNOWN], isInner: true });
    let scripts: string[] = [];
    if (program === "eval") scripts = [args.map(({ value }) => value).join(" ")];
    else if (RUNS_TEXT.test(program) || (program === "git" && isRunner(words)))
      scripts = args.flatMap(({ value }) => (/\s/.test(value) ? value.replace(/^[\w-]+=|^-S/, "") : []));
    else if (program === "git" && args.some(({ value }) => /^(-c)?alias\.\S+=/i.test(value))) unknown();
    else if (SHELL.test(program) || program === "source" || program === ".") {
      const isInline = args.some(({ value }) => /^-[a-z]*c/.test(value));
      scripts = isInline ? args.flatMap(({ value }) => (value.startsWith("-") ? [] : value)) : input;
      // Its text may come down a pipe, or from a file that this line has just written.
      if (!isInline) unknown();
    }
    for (const script of scripts) this.script(script, depth + 1);
  }
}

const isRunner = (words: Argument[]): boolean => RUNNER.test(`${programOf({ words })} ${words[1]?.value}`);

function wrappedBy(words: Argument[], depth = 0): Argument[][] {
  const program = programOf({ words });
  if (program === "find")
    return words.flatMap(({ value }, index) => {
      const rest = /^-(exec|ok)(dir)?$/.test(value) ? words.slice(index + 1) : [];
      return rest.length > 0
        ? [rest, ...(programOf({ words: rest }) === "find" ? [] : wrappedBy(rest, depth + 1))]
        : [];
    });
  const skipped = isRunner(words) ? (/^(foreach|run)$/.test(words[2]?.value ?? "") ? 3 : 2) : 1;
  if ((skipped === 1 && !WRAPPER.test(program)) || (program === "command" && /^-[vV]$/.test(words[1]?.value ?? "")))
    return [];
  const fed = /^(xargs|parallel)$/.test(program) ? [UNKNOWN] : [];
  const found: Argument[][] = [];
  let operands = TAKES_OPERAND.test(program) ? 1 : 0;
  for (const [at, word] of words.slice(0, WRAPPED_WORDS_MAX).entries()) {
    if (at < skipped || /^-|^\w+=|^\d/.test(word.value)) continue;
    const rest = [...words.slice(at), ...fed];
    found.push(rest, ...(depth < NESTING_MAX / 2 ? wrappedBy(rest, depth + 1) : []));
    // After an option it may have been that option's value, and the program is yet to come.
    if (!/^-(?![0ri-]$)[^=]*$/.test(words[at - 1]?.value ?? "") && operands-- === 0) break;
  }
  return found;
}

export function readCommandLine(command: string): CommandLine {
  const reader = new Reader();
  try {
    reader.script(command, 0);
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    reader.line.problem ??= "it is nested too deeply";
  }
  return reader.line;
}
