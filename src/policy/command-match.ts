/** Whether a rule is about a part of a command. A rule that allows is read narrowly, and one that stops, broadly. */
import { basename } from "node:path";
import { fitsWildcard } from "../base/glob.ts";
import { type Argument, type Part, programOf } from "./shell-parts.ts";

/** These hang on words whose values are known only when it runs: just the subcommand or the program, or more. */
export type Fit = "yes" | "likely" | "maybe" | "no";

const SUBCOMMAND = /^[a-z][\w:-]*$/i;
const PLAIN_WORD = /^[\w@%+=:,./~^-]+$/;
const LEADING_WORDS_MAX = 3;
/** They run nothing else and write no file, whatever their arguments. */
const ONLY_LOOKS = /^(ls|cat|head|tail|wc|grep|pwd|echo|cd|diff|stat|which|true|sleep)$/;

function wordsOf(rule: string): string[] {
  return (rule.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? []).map((word) => word.replace(/"([^"]*)"|'([^']*)'/g, "$1$2"));
}

/** A rule's own words, as if they were a command. */
export function partOf(rule: string): Part {
  const words = wordsOf(rule).map((value) => ({ value, isDynamic: false, maySplit: false }));
  return { settings: [], words, isInner: false };
}

/** The part starts with exactly these words. An assignment before it counts, since that can change what runs. */
export function startsWith(rule: string, { settings, words }: Part): boolean {
  const given = [...settings.map((value) => ({ value, isDynamic: /[$`]/.test(value) })), ...words];
  return wordsOf(rule).every((wanted, index, all) => {
    const word = given[index];
    if (wanted === "*" && index === all.length - 1) return true;
    return word !== undefined && !word.isDynamic && fitsWildcard(wanted, word.value);
  });
}

const isOption = (word: string): boolean => /^-./.test(word) && word !== "--";

function hasOption(wanted: string, args: readonly Argument[]): boolean {
  const given = args.map(({ value }) => value).filter(isOption);
  if (given.some((option) => fitsWildcard(wanted, option) || option.startsWith(`${wanted}=`))) return true;
  // git and GNU tools accept the start of a long option, and short ones in any grouping.
  if (wanted.startsWith("--")) return given.some((option) => /^--../.test(option) && wanted.startsWith(option));
  const letters = given.filter((option) => /^-[a-z]+$/i.test(option)).join("");
  return wanted.length <= 4 && [...wanted].every((letter) => letters.includes(letter));
}

/** Where a subcommand may stand: after options, any of which may have taken a value. */
function subcommandPlaces(args: readonly Argument[]): number[] {
  const places: number[] = [];
  for (const [index, { value }] of args.entries()) {
    if (value.startsWith("-") || value.startsWith("+")) continue;
    places.push(index);
    if (!/^-(?!-no-|-bare$|[pP]$)[^=]+$/.test(args[index - 1]?.value ?? "")) break;
  }
  return places;
}

function hasInOrder(wanted: readonly string[], args: readonly Argument[]): boolean {
  let found = 0;
  for (const { value } of args) if (found < wanted.length && fitsWildcard(wanted[found] ?? "", value)) found++;
  return found === wanted.length;
}

function fitArguments(wanted: readonly string[], args: readonly Argument[]): Fit {
  const operands = wanted.filter((word) => !isOption(word) && word !== "*");
  const hasOptions = wanted.filter(isOption).every((option) => hasOption(option, args));
  const isOpen = args.some(({ isDynamic }) => isDynamic);
  const [first = "", ...others] = operands;
  if (!SUBCOMMAND.test(first)) return hasOptions && hasInOrder(operands, args) ? "yes" : isOpen ? "maybe" : "no";
  const places = subcommandPlaces(args);
  const at = places.find((index) => args[index]?.value === first);
  if (at === undefined) return args[places.at(-1) ?? -1]?.isDynamic ? "likely" : "no";
  return hasOptions && hasInOrder(others, args.slice(at + 1)) ? "yes" : isOpen ? "maybe" : "no";
}

/** The part runs this program, by any path, with this subcommand and these options in any place. */
export function fitBroadly(rule: string, part: Part): Fit {
  if (startsWith(rule, part)) return "yes";
  const [program = "", ...wanted] = wordsOf(rule).filter((word, index) => index > 0 || !/^\w+=/.test(word));
  const [name, ...args] = part.words;
  if (!name) return "no";
  const hasKnownName = !name.isDynamic || /\/[\w.-]+$/.test(name.value);
  if (hasKnownName) return fitsWildcard(basename(program), programOf(part)) ? fitArguments(wanted, args) : "no";
  const fit = fitArguments(wanted, args);
  return fit === "yes" && wanted.length > 0 ? "likely" : name.maySplit || fit !== "no" ? "maybe" : "no";
}

/** Whether every word of the rule is somewhere in the text. */
export function isSpeltIn(rule: string, text: string): boolean {
  const bare = text.replace(/["'\\]/g, "");
  return wordsOf(rule)
    .flatMap((word) => word.split("*"))
    .every((word) => !word || new RegExp(`(?<![\\w-])${RegExp.escape(word)}(?![\\w-])`).test(bare));
}

export const onlyLooks = (part: Part): boolean => ONLY_LOOKS.test(programOf(part));

/** The words of a rule that would allow this part and its like, if any can. `isEnough` may ask for all of them. */
export function suggestRule(part: Part, isEnough: (rule: string) => boolean): string | undefined {
  const words = [...part.settings, ...part.words.map(({ value, isDynamic }) => (isDynamic ? "$" : value))];
  const [program = "", ...args] = words;
  const end = args.findIndex((word) => !SUBCOMMAND.test(word));
  const leading = [program, ...args.slice(0, end < 0 ? undefined : end)].slice(0, LEADING_WORDS_MAX);
  const brief = ONLY_LOOKS.test(program)
    ? [program]
    : leading.length > 1 && part.settings.length === 0
      ? leading
      : words;
  return [brief, words]
    .filter((chosen) => chosen.every((word) => PLAIN_WORD.test(word)))
    .map((chosen) => chosen.join(" "))
    .find(isEnough);
}
