import * as z from "zod/mini";
import { Failure } from "../../base/errors.ts";
import { head, listOf, oneLine, plural } from "../../base/text.ts";
import type { FileContext } from "../file-context.ts";
import { described, type Tool } from "../tool.ts";
import { firstChunkOf } from "./disk.ts";
import { binaryKind } from "./encoding.ts";
import { bodyCharsMax, defineFileTool, wholeNumber } from "./file-tool.ts";
import { missingFile, onOneLine } from "./folder.ts";
import { type RipgrepOutput, runRipgrep } from "./ripgrep.ts";
import { type Scope, scopeOf } from "./search-scope.ts";
import { type Target, targetToRead } from "./target.ts";

const TIMEOUT_MS = 30_000;
const FILE_LIST_BYTES_MAX = 32 * 1024 * 1024;
const LINE_LIST_BYTES_MAX = 4 * 1024 * 1024;
const PATTERN_CHARS_MAX = 10_000;
const MATCHES_SHOWN_MAX = 200;
const FILES_SHOWN_MAX = 500;
const CONTEXT_LINES_MAX = 20;
const LINE_CHARS_MAX = 300;
const LOOK_AROUND_OR_BACKREFERENCE = /\(\?<?[=!]|\\[1-9]/;

const input = () =>
  z.object({
    pattern: described(z.string(), 'Regex, matched within one line. "" lists files instead'),
    path: z.optional(described(z.string(), "File or folder. Default: the working folder")),
    glob: z.optional(described(z.string(), "File filter, such as *.{ts,tsx}, src/**/*.py or !*.md")),
    ignore_case: z.optional(z.boolean()),
    files_only: z.optional(described(z.boolean(), "Name the matching files, without their lines")),
    context: z.optional(described(wholeNumber(0), "Lines to show around each match")),
    include_ignored: z.optional(described(z.boolean(), "Also search what .gitignore excludes")),
  });

type Query = z.infer<ReturnType<typeof input>>;
type Ripgrep = (args: string[], outputBytesMax: number) => Promise<RipgrepOutput>;

interface Hit {
  file: string;
  matchingLines: number;
}

function patternArgs({ pattern, ignore_case }: Query): string[] {
  // Without --crlf, `$` never matches in a file with Windows line endings.
  const flags = ["--crlf", "--with-filename", "--null"];
  if (ignore_case) flags.push("--ignore-case");
  // --engine=auto would also hand PCRE2 the mistakes that the default engine explains, and it finds nothing silently.
  if (LOOK_AROUND_OR_BACKREFERENCE.test(pattern)) flags.push("--pcre2");
  return [...flags, "-e", pattern];
}

function throwIfFailed(stderr: string): void {
  if (/^rg: the literal .* is not allowed/.test(stderr)) {
    throw new Failure(
      "usage",
      "A pattern cannot match a line break. Search for one line, and set context to see more.",
    );
  }
  // A complaint that starts with a path is about that file alone.
  if (stderr === "" || /^rg: \.?\//.test(stderr)) return;
  if (!/regex|pattern/i.test(stderr)) {
    throw new Failure("failed", `ripgrep failed: ${oneLine(stderr, 300)} Use grep in bash instead.`);
  }
  const reason = /^error: (.*)/m.exec(stderr)?.[1] ?? oneLine(stderr.slice("rg: ".length), 200);
  throw new Failure(
    "usage",
    `pattern is not a valid regex: ${reason}. Put a backslash before each of ( ) [ ] { } . * + ? | ^ $ \\ that is ` +
      'meant literally. To find files by name, use glob with the pattern "".',
  );
}

/** Finds the files in parallel and sorts them afterwards, because ripgrep's own --sort uses one thread. */
async function findFiles(query: Query, scope: Scope, ripgrep: Ripgrep): Promise<RipgrepOutput & { hits: Hit[] }> {
  const isListing = query.pattern === "";
  const mode = isListing ? ["--files", "--null"] : ["--count", ...patternArgs(query)];
  const output = await ripgrep([...mode, ...scope.args], FILE_LIST_BYTES_MAX);
  throwIfFailed(output.stderr);
  const hits = [...output.stdout.matchAll(isListing ? /([^\0]+)\0/gy : /([^\0]+)\0(\d+)\r?\n/gy)]
    .map(([, file = "", count]) => ({ file, matchingLines: Number(count ?? 0) }))
    .filter(({ file }) => scope.includes(file))
    .sort((a, b) => (a.file < b.file ? -1 : 1));
  return { ...output, hits };
}

function showFiles(hits: readonly Hit[], scope: Scope, charsMax: number): string[] {
  const lines: string[] = [];
  let chars = 0;
  for (const { file } of hits.slice(0, FILES_SHOWN_MAX)) {
    const name = onOneLine(scope.nameOf(file));
    chars += name.length + 1;
    if (chars > charsMax) break;
    lines.push(name);
  }
  if (lines.length === hits.length) return lines;
  return [...lines, `[The first ${lines.length} of ${plural(hits.length, "file")}. Narrow it with path or glob.]`];
}

async function showLines(
  query: Query,
  hits: Hit[],
  scope: Scope,
  ripgrep: Ripgrep,
  charsMax: number,
): Promise<string[]> {
  let total = 0;
  const files: string[] = [];
  for (const { file, matchingLines } of hits) {
    if (total < MATCHES_SHOWN_MAX) files.push(file);
    total += matchingLines;
  }
  const layout = ["--threads=1", "--line-number", "--no-context-separator", `--max-count=${MATCHES_SHOWN_MAX}`];
  // Clipping by ripgrep only saves work: it counts bytes, and marks the cut in words of its own.
  const clipping = [`--max-columns=${LINE_CHARS_MAX * 4}`, "--max-columns-preview", "--text"];
  const context = `--context=${Math.min(query.context ?? 0, CONTEXT_LINES_MAX)}`;
  const args = [...layout, ...clipping, context, ...patternArgs(query), "--", ...files];
  const { stdout } = await ripgrep(args, LINE_LIST_BYTES_MAX);
  const lines: string[] = [];
  let chars = 0;
  let shown = 0;
  for (const [, file = "", number, mark, text = ""] of stdout.matchAll(/([^\0]+)\0(\d+)([:-])([^\n]*?)\r?\n/gy)) {
    const clipped = text.length > LINE_CHARS_MAX ? `${head(text, LINE_CHARS_MAX)} [... line clipped]` : text;
    const line = `${onOneLine(scope.nameOf(file))}${mark}${number}${mark}${clipped}`;
    chars += line.length + 1;
    if (chars > charsMax || (mark === ":" && shown === MATCHES_SHOWN_MAX)) break;
    if (mark === ":") shown++;
    lines.push(line);
  }
  if (shown >= total) return lines;
  const found = `${plural(total, "matching line")} in ${plural(hits.length, "file")}`;
  return [...lines, `[Showing ${shown} of ${found}. Narrow the pattern, path or glob, or set files_only.]`];
}

/** Names the usual slips, since a model takes an empty result as proof that nothing is there. */
function nothingFound({ pattern, glob, include_ignored }: Query, target: Target): string {
  const isFolder = target.stats?.isDirectory();
  const place =
    (target.name === "." ? "the working folder" : target.name) + (glob && isFolder ? ` for glob ${glob}` : "");
  const sentences = [`No ${pattern === "" ? "files" : "matches"} in ${place}.`];
  if (/(?<!\\)\w[([]/.test(pattern)) sentences.push("If ( or [ is meant literally, put a backslash before it.");
  if (pattern.includes("\\|")) sentences.push("\\| is a literal bar: for alternatives write a|b.");
  if (glob && /^[^{]*[, |]/.test(glob)) sentences.push("For several globs write {a,b}.");
  if (isFolder && !include_ignored) sentences.push("Ignored files were skipped: set include_ignored to add them.");
  return sentences.join(" ");
}

function caveats({ stoppedBy, stderr }: RipgrepOutput, query: Query, scope: Scope): string[] {
  const notes: string[] = [];
  if (stoppedBy) notes.push(`[Incomplete: the search reached its ${stoppedBy} limit. Give a narrower path.]`);
  const warning = oneLine(stderr.replaceAll(`${scope.hostFolder}/`, ""), 160);
  // A warning about an ignore file in a folder above would name it by its path on the host.
  if (warning.startsWith("rg: ./")) notes.push(`[Some files may have been missed. ${warning}]`);
  if (query.include_ignored && scope.unsearched.length > 0) {
    notes.push(`[Searched only when given as path: ${listOf(scope.unsearched, 5)}.]`);
  }
  return notes;
}

async function checkQuery({ pattern }: Query, target: Target, context: FileContext): Promise<void> {
  if (!target.stats) throw await missingFile(context.view, target, "Leave out path to search the working folder.");
  if (target.hostPath === "/") throw new Failure("usage", "/ is too much to search. Give a folder below it.");
  if (pattern.includes("\0") || pattern.length > PATTERN_CHARS_MAX) {
    throw new Failure(
      "usage",
      `pattern holds a NUL or is over ${PATTERN_CHARS_MAX} characters. Search for a part of it.`,
    );
  }
  const kind = target.stats.isFile() && pattern !== "" && binaryKind(await firstChunkOf(target, context.signal));
  if (kind) throw new Failure("failed", `${target.name} is ${kind}, and only text is searched. Use bash for it.`);
}

export const search: Tool<FileContext> = defineFileTool({
  name: "search",
  kind: "read",
  description:
    "Search file contents with ripgrep, giving path:line:text, or list files by glob. " +
    "Covers hidden files; skips .git, ignored files and binary content.",
  input,
  async run(query, context) {
    const { view, signal } = context;
    const target = await targetToRead(context, query.path || ".");
    await checkQuery(query, target, context);
    const scope = scopeOf(view, target, query.glob ?? "", query.include_ignored ?? false);
    const executable = await context.ripgrep();
    const ripgrep: Ripgrep = (args, outputBytesMax) =>
      runRipgrep({ executable, args, cwd: scope.hostFolder, signal, timeoutMs: TIMEOUT_MS, outputBytesMax });
    const found = await findFiles(query, scope, ripgrep);
    const notes = caveats(found, query, scope);
    const charsMax = bodyCharsMax(context);
    let lines: string[];
    if (found.hits.length === 0) lines = [nothingFound(query, target)];
    else if (query.pattern === "" || query.files_only) lines = showFiles(found.hits, scope, charsMax);
    else lines = await showLines(query, found.hits, scope, ripgrep, charsMax);
    return { text: [...lines, ...notes].join("\n"), touched: target.path };
  },
});
