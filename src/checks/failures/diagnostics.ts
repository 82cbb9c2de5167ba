/** Errors from compilers, type checkers and linters. */
import { linesBefore, type Report } from "./report.ts";

/** Forms that fit one line. The groups are the file, the line and the message. */
const ONE_LINE = [
  // tsc, plain and pretty
  /^([^\s:][^:]*?)\((\d+),\d+\): error (TS\d+: .*)/,
  /^([^\s:][^:]*):(\d+):\d+ - error (TS\d+: .*)/,
  /^()()error (TS\d+: .*)/,
  // pyright
  /^ {2}([^\s:][^:]*):(\d+):\d+ - error: (.*)/,
  // flake8, and ruff's concise form
  /^([^\s:][^:]*\.(?:pyi?|ipynb)):(?:cell \d+:)?(\d+):\d+: (?!(?:note|warning|error):)((?:[A-Z]+\d+:?|[\w-]+:) .*)/,
  // go build and go vet. A test's own logging gives no column.
  /^(?:vet: )?([^\s:][^:]*\.go):(\d+):\d+: (?!warning: )(.*)/,
  // gcc, clang, javac, mypy, esbuild and whatever follows them
  /^([^\s:[][^:]*):(\d+)(?::\d+){0,3}: (?:(?:fatal )?error|ERROR)(?:\[\w+\])?:? (.*)/,
  /^([^\s:]+\.pyi?)(): error: (.*)/,
  // Linkers and compiler drivers
  /^(?:\S*ld: )?([^\s:]+):(?:\(\S+\)|(\d+)): ((?:undefined reference|multiple definition) .*)/,
  /^()()(?:cc1\w*|g?cc|[gc]\+\+|clang\S*|ld\.\w+): (?:fatal )?error: (.*)/,
  // cargo, where there is no source line to show
  /^()()error: ((?:linking with|failed to run custom build command) .*)/,
];
/** ruff, biome, mypy, tsc and oxlint; eslint; pyright */
const TOTALS = [
  /^Found (?:\d+ warnings? and )?(\d+) errors?\b/,
  /^✖ \d+ problems? \((\d+) errors?,/,
  /^(\d+) errors?, \d+ warnings?, \d+ /,
];
const DETAIL_LINES_MAX = 2;
const WRAPPED_LINES_MAX = 30;

/** With `pretty`, mypy wraps a message at the margin, and then shows the source, indented, above a caret. */
function unwrapped(lines: readonly string[], at: number): string {
  const line = lines[at] ?? "";
  if (!/^[^\s:][^:]*\.pyi?(:\d+)+: error:/.test(line)) return line;
  const below = lines.slice(at + 1, at + 1 + WRAPPED_LINES_MAX);
  const end = below.findIndex((next) => /^ {4}|^[^\s:][^:]*\.pyi?(:\d+)*: (error|note):/.test(next));
  return end > 0 && /^ {4,}\^/.test(below[end + 1] ?? "") ? [line, ...below.slice(0, end)].join(" ") : line;
}

function parseOneLiners(report: Report): void {
  const { lines } = report;
  lines.forEach((first, at) => {
    if (!first.includes(":")) return;
    const line = unwrapped(lines, at);
    for (const form of ONE_LINE) {
      const [, file, row, message] = form.exec(line) ?? [];
      if (message === undefined) continue;
      // tsc and pyright give the reason on indented lines below, and Go what it has and wants.
      const below = lines.slice(at + 1, at + 1 + DETAIL_LINES_MAX);
      const reasons = linesBefore(below, (next) => !/^(\t\w|[ \u00a0]{2,6}["'A-Z][^:]*(: |$))/.test(next));
      const details = /\berror TS| - error: |\.go:/.test(line) ? reasons : [];
      report.diagnostic(at, file || undefined, row, [message.replace(" [*]", ""), ...details].join(" "));
      return;
    }
  });
}

/** rustc, clippy and ruff put the place on the line below the message. */
function parseArrows(report: Report): void {
  report.lines.forEach((line, at) => {
    const [, file, row] = /^ *--> ([^:]+):(?:cell \d+:)?(\d+):\d+$/.exec(line) ?? [];
    if (!file) return;
    const [, code, text] = /^(?:error(?:\[([\w-]+)\])?: )?(\S.*)/.exec(report.lines[at - 1] ?? "") ?? [];
    if (!text || /^(warning|note|help|info)[:[]/.test(text)) return;
    const label = report.lines
      .slice(at + 1, at + 12)
      .find((next) => /^ *\|[ |_-]*\^|^ *--> /.test(next))
      ?.match(/^ *\|[ |_-]*\^+ (expected .*)/)?.[1];
    const message = `${code ? `${code}: ` : ""}${text.replace(" [*]", "")}${label ? `: ${label}` : ""}`;
    report.diagnostic(at, file, row, message);
  });
}

function parseEslint(report: Report): void {
  const warningsFail = report.has(/^ESLint found too many warnings/);
  let file: string | undefined;
  report.lines.forEach((line, at) => {
    if (/^\.{0,2}\//.test(line)) file = line;
    const [, row, level, message] = /^ +(\d+):\d+ +(error|warning) +(\S.*)/.exec(line) ?? [];
    if (file && message && (level === "error" || warningsFail)) report.diagnostic(at, file, row, message);
  });
}

function parseBiome(report: Report): void {
  const marks = report.has(/^ {2}[×✖] Some warnings were emitted/) ? /^ {2}[×✖!⚠] (.*)/ : /^ {2}[×✖] (.*)/;
  report.lines.forEach((line, at) => {
    if (!line.endsWith("━")) return;
    const [, file, row, rule] = /^([^:━]+?)(?::(\d+):\d+)? ([\w/]+) (?: FIXABLE {2})?━/.exec(line) ?? [];
    const message = marks.exec(report.lines[at + 1] ?? "")?.[1];
    if (file && message) report.diagnostic(at, file, row, `${rule}: ${message}`);
  });
}

function parseOxlint(report: Report): void {
  report.lines.forEach((line, at) => {
    const [, file, row] = /^ +(?:╭─|,-)\[([^:]+):(\d+):\d+\]$/.exec(line) ?? [];
    const message = file && /^ {2}[×x] (.*)/.exec(report.lines[at - 1] ?? "")?.[1];
    if (message) report.diagnostic(at, file, row, message);
  });
}

/** A crate is compiled once for itself and once for its tests, and each error is shown once. */
function cargoTotal(report: Report): number {
  const crates = new Map<string, number>();
  for (const { match } of report.blocks(/^error: could not compile `([^`]+)`(?:.* due to (\d+) previous)?/, /^/)) {
    const [, name = "", count = 1] = match;
    crates.set(name, Math.max(crates.get(name) ?? 0, Number(count)));
  }
  return [...crates.values()].reduce((sum, count) => sum + count, 0);
}

export function parseDiagnostics(report: Report): void {
  const before = report.count;
  for (const parse of [parseOneLiners, parseArrows, parseEslint, parseBiome, parseOxlint]) parse(report);
  // Several tools word their totals alike, so they are held against the findings together.
  const total = TOTALS.reduce((sum, pattern) => sum + (report.sum(pattern) ?? 0), cargoTotal(report));
  report.reconcile("diagnostics", report.count - before, total, "diagnostic");
}
