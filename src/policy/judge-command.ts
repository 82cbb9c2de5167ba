/** Judges a command line part by part. The gravest part decides. */
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { locate, type View } from "../sandbox/view.ts";
import type { Rule } from "../settings/access-schema.ts";
import { expandHome } from "../settings/load.ts";
import { type Fit, fitBroadly, isSpeltIn, onlyLooks, partOf, startsWith, suggestRule } from "./command-match.ts";
import { lossFrom, type Place } from "./destructive.ts";
import { judgePath, nameIn, type Use } from "./judge-path.ts";
import { byMode, byRules, combine, isStrict, type Ruling, rulesOf, rulingBy, type Standing } from "./ruling.ts";
import { type Argument, type CommandLine, type Part, programOf, readCommandLine, textOf } from "./shell-parts.ts";

export interface CommandRequest {
  command: string;
  view: View;
  wantsOutside?: boolean;
  /** The user wrote it, as they do a check, so it needs no rule to allow it. */
  isUsers?: boolean;
  /** Plan mode: nothing leaves the sandbox. */
  staysInside?: boolean;
}

export interface CommandRuling extends Ruling {
  outside: boolean;
  /** Each part, redirect and named path with its own ruling. */
  steps: (Ruling & { text: string })[];
  /** Its programs and their subcommands, without arguments, which may hold anything. */
  outline: string;
}

const READS_NO_FILE = /^(echo|printf|test|\[|git check-ignore|git rm --cached) /;
const FOLDERS_MAX = 8;
const OUTLINE_PARTS_MAX = 12;
const HAS_SUBCOMMANDS = /^(git|gh|npm|pnpm|yarn|bun|pip3?|uv|poetry|cargo|go|docker|kubectl|make|mvn|gradle)$/;

/** Trims or adds to another part's output, and can name no file. */
function isHarmless(part: Part): boolean {
  const [name, ...args] = part.words;
  const isPlain = args.every(({ value }) => /^(-[ncl]|[-+]?\d+)$/.test(value));
  const isEcho = name?.value === "echo" && args.every(({ isDynamic }) => !isDynamic);
  return part.settings.length === 0 && (isEcho || (/^(head|tail|wc|cat|true)$/.test(name?.value ?? "") && isPlain));
}

/** With `at`, as of that part. Otherwise a word may be meant from any folder that the line visits. */
function placeOf({ home }: Standing, { root, cwd }: View, { parts }: CommandLine, at?: Part): Place {
  const spell = (word: string): string => expandHome(word.replace(/^\$\{?HOME\}?(?=\/|$)/, "~"), { home });
  const visited = [cwd];
  const earlier = at ? parts.slice(0, parts.indexOf(at)) : parts;
  for (const part of earlier.filter((each) => programOf(each) === "cd").slice(0, FOLDERS_MAX))
    visited.push(resolve(visited.at(-1) ?? cwd, spell(part.words.at(-1)?.value ?? ".")));
  const folders = at ? visited.slice(-1) : visited;
  return { root, pathsOf: (word) => [...new Set(folders.map((folder) => resolve(folder, spell(word))))] };
}

/** A rule may stand for a part whose words are not all known. Nobody can tell, so a person must; with no prompts, deny holds. */
function inDoubt(standing: Standing, fits: (command: string) => boolean, doubt: string): Ruling | undefined {
  const hasPrompts = standing.mode !== "allowAll";
  const by = standing.policy.rules.find(
    ({ effect, origin, rule }) =>
      rule.command !== undefined &&
      !rule.outside &&
      (effect === "deny" || (effect === "ask" && (hasPrompts || origin === "admin"))) &&
      fits(rule.command),
  );
  if (!by) return undefined;
  const why = `${doubt}, so it may be what the ${by.effect} rule ${JSON.stringify(by.rule)} in ${by.file} is about`;
  const isFinal = by.effect === "deny" && (by.origin === "admin" || !hasPrompts || standing.mode === "denyUnmatched");
  return { decision: isFinal ? "deny" : "ask", why };
}

class Judge {
  readonly #standing: Standing;
  readonly #request: CommandRequest;
  readonly #line: CommandLine;
  readonly #place: Place;
  readonly outside: boolean;

  constructor(standing: Standing, request: CommandRequest, line: CommandLine) {
    this.#standing = standing;
    this.#request = request;
    this.#line = line;
    this.#place = placeOf(standing, request.view, line);
    this.outside = standing.sandboxed && !request.staysInside && (request.wantsOutside || this.#isSentOutside());
  }

  /** Rules take a command outside only if they speak for all of it. */
  #isSentOutside(): boolean {
    const { parts, writes, reads, problem } = this.#line;
    // An answer was to an agent that asked to go outside, and takes nothing there unasked.
    const senders = rulesOf(this.#standing).filter(
      ({ effect, origin, rule }) => effect !== "deny" && rule.outside && (origin !== "answer" || this.#request.isUsers),
    );
    const own = parts.filter((part) => !part.isInner && !isHarmless(part));
    return (
      !problem &&
      !this.#standing.policy.enforce.sandbox &&
      writes.length + reads.length === 0 &&
      own.length > 0 &&
      own.every((part) => senders.some(({ rule }) => startsWith(rule.command ?? "", part)))
    );
  }

  #offer(part: Part, isEnough: (rule: string) => boolean = () => true): Rule[] | undefined {
    // Outside, a rule for cat or cd would open every file.
    const command = part.isInner || (this.outside && onlyLooks(part)) ? undefined : suggestRule(part, isEnough);
    return command === undefined ? undefined : [this.outside ? { command, outside: true } : { command }];
  }

  unmatched(offer: Rule[] | undefined, what: string): Ruling {
    const { mode, sandboxed } = this.#standing;
    if (this.outside) return byMode(this.#standing, "it would run outside the sandbox", offer);
    if (this.#request.isUsers) return { decision: "allow", why: "the user gave this command" };
    if (mode !== "onRequest") return byMode(this.#standing, `no rule allows ${what}`, offer);
    return { decision: "allow", why: sandboxed ? "it runs in the sandbox" : "the user turned the sandbox off" };
  }

  /** Each call is a new shell, so a variable holds a rule's words only if the line itself puts them there. */
  #suspects(rule: string, fit: Fit): boolean {
    return !this.#request.isUsers && (fit === "likely" || (fit === "maybe" && isSpeltIn(rule, this.#request.command)));
  }

  part(part: Part): Ruling | undefined {
    const standing = this.#standing;
    const covers = (rule: string, asking: Rule): boolean => fitBroadly(asking.command ?? "", partOf(rule)) === "yes";
    const allows = ({ command, outside }: Rule): boolean =>
      command !== undefined && (outside === true || !this.outside) && startsWith(command, part);
    const stops = ({ command, outside }: Rule): boolean =>
      command !== undefined && (!outside || this.outside) && fitBroadly(command, part) === "yes";
    const ruled = byRules(
      standing,
      ({ effect, rule }) => (effect === "allow" ? allows(rule) : stops(rule)),
      (asking) => this.#offer(part, (rule) => covers(rule, asking)),
      (answer, asking) => covers(answer.command ?? "", asking),
    );
    if (ruled?.decision === "deny") return ruled;
    const doubt = inDoubt(
      standing,
      (rule) => this.#suspects(rule, fitBroadly(rule, part)),
      "some of its words are known only when it runs",
    );
    if (doubt) return { ...doubt, advice: "If it is something else, write its program and arguments out in full." };
    const loss = this.#request.isUsers
      ? undefined
      : lossFrom(part, placeOf(standing, this.#request.view, this.#line, part));
    if (loss) {
      // A broad rule, such as one for all of git, was not written with this in mind.
      const spellsOut = (rule: string): boolean => lossFrom(partOf(rule), this.#place) === loss;
      const by = rulesOf(standing).find(
        ({ effect, rule }) => effect === "allow" && allows(rule) && spellsOut(rule.command ?? ""),
      );
      const own = by ? rulingBy(by) : byMode(standing, `it ${loss}`, this.#offer(part, spellsOut));
      return ruled?.decision === "ask" ? combine([ruled, own], own) : own;
    }
    if (ruled || part.isInner) return ruled;
    if (this.outside && isHarmless(part) && !isStrict(standing.mode)) return undefined;
    return this.unmatched(this.#offer(part), "this command");
  }

  /** `isSure` is for a redirect. Any other word counts as a path only if there is such a file. */
  path({ value }: Argument, use: Use, isSure: boolean): Ruling | undefined {
    const { view } = this.#request;
    const names = this.#place.pathsOf(value.replace(/^--?[\w-]+=|^@/, "")).flatMap((path) => {
      try {
        const found = locate(view, path);
        return isSure || existsSync(found.hostPath) ? [path, found.path] : [];
      } catch {
        // A word that is no path at all.
        return [];
      }
    });
    const ruled = judgePath(this.#standing, view.root, names, use);
    return ruled?.decision === "allow" && (!isSure || this.outside) ? undefined : ruled;
  }

  redirect(target: Argument, use: Use): Ruling | undefined {
    const ruled = this.path(target, use, true);
    const isTrusted = ruled && (ruled.decision !== "allow" || !target.isDynamic);
    if (isTrusted || (use === "read" && !this.outside)) return ruled;
    const [path = "", other] = this.#place.pathsOf(target.value);
    const isPlain = !target.isDynamic && !other && !this.outside && /^[\w./ -]+$/.test(path);
    const write = nameIn(this.#request.view.root, path).replace(/^(?!\/)/, "./");
    return this.unmatched(isPlain ? [{ write }] : undefined, "its redirect");
  }

  unreadable(): Ruling {
    const what = "it cannot be parsed as a shell command";
    const ruling =
      inDoubt(this.#standing, (rule) => this.#suspects(rule, "maybe"), what) ??
      (this.#request.isUsers ? this.unmatched(undefined, "this command") : byMode(this.#standing, what, undefined));
    return { ...ruling, advice: `Correct its syntax (${this.#line.problem}), or put it in a script.` };
  }
}

function outlineOf({ parts }: CommandLine): string {
  const outlines = parts.flatMap((part) => {
    const [program, next = ""] = [programOf(part), part.words[1]?.value];
    if (part.isInner || !/^[\w.+-]{1,32}$/.test(program)) return [];
    return HAS_SUBCOMMANDS.test(program) && /^[a-z-]{1,20}$/.test(next) ? `${program} ${next}` : program;
  });
  return [...new Set(outlines)].slice(0, OUTLINE_PARTS_MAX).join("; ");
}

export function judgeCommand(standing: Standing, request: CommandRequest): CommandRuling {
  const line = readCommandLine(request.command);
  const judge = new Judge(standing, request, line);
  const step = (text: string, ruling: Ruling | undefined): CommandRuling["steps"] =>
    ruling ? [{ ...ruling, text }] : [];
  const hasPathRules = standing.policy.rules.some(({ rule }) => rule.path !== undefined);
  const named = hasPathRules
    ? line.parts
        .filter((part) => !READS_NO_FILE.test(textOf({ ...part, settings: [] })))
        .flatMap(({ words }) => words)
        .filter(({ value }) => !/^--(exclude|ignore)/.test(value))
    : [];
  const confinement = standing.offline
    ? "Divisi is offline"
    : standing.policy.enforce.sandbox && "your administrator keeps every command in the sandbox";
  const steps = [
    ...step("outside the sandbox", judge.outside && confinement ? { decision: "deny", why: confinement } : undefined),
    ...line.parts.flatMap((part) => step(textOf(part), judge.part(part))),
    ...line.writes.flatMap((target) => step(`> ${target.value}`, judge.redirect(target, "write"))),
    ...line.reads.flatMap((target) => step(`< ${target.value}`, judge.redirect(target, "read"))),
    ...named.flatMap((word) => step(word.value, judge.path(word, "read", false))),
    ...(line.problem ? step(request.command, judge.unreadable()) : []),
  ];
  const whole = combine(steps, judge.unmatched(undefined, "this command"));
  return { ...whole, outside: judge.outside, steps, outline: outlineOf(line) };
}
