/** Failures from `cargo test`. The compiler's own errors are diagnostics. */
import { type Location, linesBefore, type Report } from "./report.ts";

const MESSAGE_LINES_MAX = 3;
const TARGET = /^ +(?:Running (?:unittests )?(.+) \(.*\/([^/]+)-[0-9a-f]{16}\)|Doc-tests (\S+))$/;

function describe(report: Report, body: readonly string[]): { message: string; location?: Location | undefined } {
  const at = body.findIndex((line) => /^thread .* panicked at /.test(line));
  // Before Rust 1.73 the message came first, in quotes.
  const [, inline, file, row] = /panicked at (?:'(.*)', )?([^:']+):(\d+):\d+:?$/.exec(body[at] ?? "") ?? [];
  const below = body.slice(at + 1, at + 1 + MESSAGE_LINES_MAX);
  const said = linesBefore(below, (line) => /^(note: run with|stack backtrace:)/.test(line));
  const location = report.locate(file, row);
  return {
    message: inline ?? said.join(" "),
    location: location.path ? location : report.frame(body, /^ +at (\.\/[^:]+):(\d+):\d+$/),
  };
}

/** One test binary's output, up to its totals. Its closing list is the only place that names every failure. */
function parseResult(report: Report, at: number, target: string, lines: readonly string[]): number {
  const bodies = new Map<string, string[]>();
  const list = lines.lastIndexOf("failures:");
  let body: string[] | undefined;
  for (const line of lines.slice(0, list)) {
    const name = /^---- (.+) stdout ----$/.exec(line)?.[1];
    if (name) {
      body = [];
      bodies.set(name, body);
    } else body?.push(line);
  }
  const names = list < 0 ? [] : lines.slice(list + 1).map((line) => line.trim());
  for (const name of names) {
    const { message, location } = describe(report, bodies.get(name) ?? []);
    // A doctest's own positions are those of a generated program.
    const [, file, item, row] = /^(.+?\.rs) - (.*)\(line (\d+)\)/.exec(name) ?? [];
    if (file) report.test(at, `${target}${file} ${item}`.trim(), message, report.locate(file, row));
    else report.test(at, target + name, message, location);
  }
  return names.length;
}

export function parseCargoTest(report: Report): void {
  const { lines } = report;
  let target = "";
  let from = 0;
  let found = 0;
  let isExplained = false;
  lines.forEach((line, at) => {
    const [heading, file, binary, crate] = TARGET.exec(line) ?? [];
    const rerun = /^error: (?:doc)?test failed, to rerun pass (.*)/.exec(line)?.[1];
    if (heading) target = crate ? `${crate} doc ` : `${binary} ${file} `;
    else if (line.startsWith("test result: FAILED.")) found += parseResult(report, at, target, lines.slice(from, at));
    else if (rerun && !isExplained) {
      // The binary crashed, or has a harness of its own.
      const said = lines.slice(from, at).filter((each) => !/^running \d+ tests?$| \.\.\. (ok|ignored)/.test(each));
      const cause = /\((?:signal|exit status): [^()]*\)$/.exec(lines[at + 2] ?? "")?.[0] ?? "";
      const message = `test binary ${rerun} stopped ${cause} ${said.slice(-MESSAGE_LINES_MAX).join(" ")}`;
      const evidence = [cause, ...said.map((each) => each.replace(/' \(\d+\)/, "'"))];
      report.opaque(at, `${target}${rerun}`, message, evidence, describe(report, said).location);
    } else if (!rerun && !line.startsWith("test result: ok.")) return;
    isExplained = line.startsWith("test result: FAILED.");
    from = at + 1;
  });
  report.reconcile("cargo test", found, report.sum(/^test result: FAILED\. \d+ passed; (\d+) failed/));
}
