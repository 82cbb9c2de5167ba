/** Failures from Maven: javac, surefire, and any other goal. */
import { posix } from "node:path";
import { type Block, type Location, linesBefore, type Report } from "./report.ts";

const DETAIL_LINES_MAX = 3;
const GOAL = /^\[ERROR\] Failed to execute goal (?:(\S+) \(\S+\) )?on project ([^\s:]+):(.*)/;
const MODULE_OR_TEST =
  /^\[INFO\] --- \S+ (?:\(\S+\) )?@ (\S+) ---$|^(?:\[ERROR\] )?(?!Tests run:|\[)(\S.*?)(?: --)? Time elapsed: [\d.,]+ s(?:ec)? +<<< (?:FAILURE|ERROR)!$/;

/** Maven repeats the compiler's errors when it sums up. */
function parseCompiler(report: Report): void {
  const seen = new Set<string>();
  const start = /^\[ERROR\] ([^:]+\.\w+):\[(\d+)(?:,\d+)?\] (?:error: )?(.*)/;
  for (const { at, match, body } of report.blocks(start, /^(?!(\[ERROR\] )? {2}(symbol|required|found|reason):)/)) {
    const [line, file, row, message] = match;
    const details = body.slice(0, DETAIL_LINES_MAX).map((each) => each.replace("[ERROR]", ""));
    if (!seen.has(line)) report.diagnostic(at, file, row, [message, ...details].join(" "));
    seen.add(line);
  }
  report.reconcile("javac", seen.size, report.sum(/^\[INFO\] (\d+) errors?$/) ?? 0, "diagnostic");
}

/** A frame names a class and a file. Its path follows from Maven's layout, as long as it is the test's own class. */
function locate(report: Report, test: string, folder: string, trace: readonly string[]): Location {
  for (const line of trace) {
    const [, method = "", file, row] = /^\tat (?:\S*\/)?([\w.$<>]+)\((\w+\.(?:java|kt)):(\d+)\)/.exec(line) ?? [];
    const owner = method.slice(0, method.lastIndexOf(".")).split("$")[0] ?? "";
    const isOwn = owner !== "" && (test === owner || test.startsWith(`${owner}.`) || test.startsWith(`${owner}$`));
    if (!file || !isOwn) continue;
    const sources = file.endsWith(".kt") ? "src/test/kotlin" : "src/test/java";
    return report.locate(posix.join(folder, sources, ...owner.split(".").slice(0, -1), file), row);
  }
  return {};
}

function parseSurefire(report: Report, goals: readonly Block[]): void {
  const folders = new Map<string | undefined, string | undefined>();
  for (const { match, body } of goals) {
    const reports = body.map((line) => / (?:to|See) (\/.*)\/target\/\w+-reports /.exec(line)?.[1]);
    folders.set(match[2], reports.find(Boolean));
  }
  let module: string | undefined;
  let found = 0;
  for (const { at, match, body } of report.blocks(MODULE_OR_TEST, /^\[(INFO|WARNING|ERROR)\]|^Results ?:/)) {
    module = match[1] ?? module;
    if (!match[2]) continue;
    // Surefire 2 writes method(Class).
    const test = match[2].trim().replace(/^([^.(]+)\(([\w$]+\.[\w.$]+)\)$/, "$2.$1");
    const message = linesBefore(body.slice(0, DETAIL_LINES_MAX), (line) => line.startsWith("\tat ")).join(" ");
    const folder = folders.get(module) ?? (module ? undefined : folders.values().next().value) ?? ".";
    report.test(at, test, message, locate(report, test, folder, body));
    found++;
  }
  const totals = /^(?:\[\w+\] )?Tests run: \d+, Failures: (\d+), Errors: (\d+), Skipped: \d+(?:, Flakes: \d+)?$/;
  report.reconcile("surefire", found, report.sum(totals));
}

/**
 * Other plugins list their complaints in forms of their own, and not always as errors. The warnings of a goal that
 * passed are left out: the compiler's, for one, show only when it has something to compile.
 */
function evidenceOf({ lines }: Report, goals: readonly Block[]): string[] {
  const failed = new Set(goals.map(({ match: [, goal = "", module] }) => `${goal.split(":").at(-1)} ${module}`));
  let isFailing = false;
  return lines.filter((line) => {
    const [, goal, module] = /^\[INFO\] --- \S*:([^\s:]+) (?:\(\S+\) )?@ (\S+) ---$/.exec(line) ?? [];
    if (goal) isFailing = failed.has(`${goal} ${module}`);
    return line.startsWith("[ERROR] ") || (isFailing && /^\[WARN(ING)?\] /.test(line));
  });
}

export function parseMaven(report: Report): void {
  if (!report.has(/^\[ERROR\] /)) return;
  const goals = report.blocks(GOAL, /^\[ERROR\] -> \[Help/);
  parseCompiler(report);
  parseSurefire(report, goals);
  const hasDetails = report.count > 0;
  const others: { at: number; text: string }[] = [];
  for (const { at, match, body } of goals) {
    const [, goal = "dependencies", module, text = ""] = match;
    const crashed = body.indexOf("[ERROR] Crashed tests:");
    const name = `${module} ${goal.replace(/^[^:]*:([^:]*):[^:]*:/, "$1:")}`;
    const stop = [text, ...body].find((line) =>
      /The forked VM terminated|There was a(n error| timeout) in the fork/.test(line),
    );
    if (stop) {
      const test = crashed < 0 ? "" : (body[crashed + 1] ?? "");
      report.broken(at, name, `${stop} ${test}`.replaceAll("[ERROR] ", ""));
    } else if (
      !hasDetails ||
      !/^ (Compilation failure|There are test failures)/.test(text + (body[0]?.slice(7) ?? ""))
    ) {
      others.push({ at, text: `${name}:${text}` });
    }
  }
  if (others[0])
    report.opaque(others[0].at, "maven", others.map(({ text }) => text).join("; "), evidenceOf(report, goals));
}
