/** Failures from `node --test`, in either of its default forms, and from other runners that print TAP. */
import { type Location, linesBefore, type Report } from "./report.ts";
import { frameOf, lastError, messageOf } from "./stack.ts";

const FIELD_LINES_MAX = 4;
const DEPTH_MAX = 32;
/** Above an uncaught error Node shows its place, the line and a caret. */
const EXCERPT_LINES = 3;

/** The suites around the current test, told by their indentation. */
class Suites {
  #open: { indent: number; name: string }[] = [];

  fullName(indent: number, name: string): string {
    this.#open = this.#open.filter((suite) => suite.indent < indent);
    return [...this.#open.map((suite) => suite.name), name].join(" > ");
  }

  enter(indent: number, name: string): void {
    this.fullName(indent, name);
    if (this.#open.length < DEPTH_MAX) this.#open.push({ indent, name });
  }
}

/** A file that crashed is reported as a test named after it, below whatever it printed. */
function addCrash(report: Report, at: number, location: Location, printed: readonly string[]): void {
  const error = lastError(printed);
  const name = location.path ?? "node --test";
  const frame = frameOf(report, printed.slice(-error.length - EXCERPT_LINES));
  if (error.length > 0) report.broken(at, name, messageOf(error), frame ?? location);
  else report.opaque(at, name, "the test file exited with a failure", printed, location);
}

function fieldOf(yaml: readonly string[], key: string): string | undefined {
  const at = yaml.findIndex((line) => line.trimStart().startsWith(`${key}: `));
  const line = yaml[at];
  if (line === undefined) return undefined;
  const value = line.trimStart().slice(key.length + 2);
  if (!/^[|>]-?$/.test(value)) return value.replace(/^(['"`])(.*)\1$/, "$2");
  const below = yaml.slice(at + 1, at + 1 + FIELD_LINES_MAX);
  return messageOf(linesBefore(below, (next) => next.search(/\S/) <= line.search(/\S/)));
}

export function parseTap(report: Report): void {
  if (!report.has(/^(TAP version \d+|1\.\.\d+)$/)) return;
  const suites = new Suites();
  let found = 0;
  let printed: string[] = [];
  for (const { at, match, body } of report.blocks(
    /^( *)(# Subtest:|not ok \d+|ok \d+|TAP version|Bail out!)(?: -)? ?(.*)/,
  )) {
    const [, { length: indent } = "", verdict = "", title = ""] = match;
    if (verdict === "# Subtest:") {
      suites.enter(indent, title);
      continue;
    }
    if (verdict === "Bail out!") report.broken(at, "TAP", `Bail out! ${title}`);
    else if (verdict.startsWith("not") && !/(^| )# (TODO|SKIP)\b/i.test(title)) {
      const [, file, row] = /^(.+?):(\d+):\d+$/.exec(fieldOf(body, "location") ?? "") ?? [];
      const location = report.locate(file, row);
      const name = [location.path ?? [], suites.fullName(indent, title.replace(/ # time=.*/, ""))].flat().join(" > ");
      const isParent = fieldOf(body, "failureType") === "subtestsFailed";
      const isSuite = fieldOf(body, "type") === "suite";
      const own = body.filter((line) => !line.startsWith("#"));
      if (fieldOf(body, "exitCode") && !isParent) addCrash(report, at, location, printed);
      else if (!isParent) report.test(at, name, fieldOf(body, "error") ?? title, frameOf(report, own) ?? location);
      // Node's totals count a test whose subtests failed, and no suite.
      if (!isSuite) found++;
    }
    printed = body.flatMap((line) => (line.startsWith("# ") ? line.slice(2) : []));
  }
  const isPlanned = report.has(/^1\.\.\d+$/);
  report.reconcile("TAP", found, report.sum(/^# (?:fail|cancelled) +(\d+)$/) ?? (isPlanned ? 0 : undefined));
}

export function parseNodeSpec(report: Report): void {
  if (!report.has(/^ℹ (tests|fail) \d+$/)) return;
  const suites = new Suites();
  // The closing list has each failure's file, and the tree above it has the suites.
  const earlier = new Map<string, { fullName: string; printed: string[] }[]>();
  let printed = report.lines.slice(
    0,
    Math.max(
      0,
      report.lines.findIndex((line) => /^[▶✔✖] /.test(line)),
    ),
  );
  let isListing = false;
  let found = 0;
  let inTree = 0;
  for (const { at, match, body } of report.blocks(/^( *)([▶✔✖﹣⚠]) (.*)/, /^test at |^ℹ tests /)) {
    const [, { length: indent } = "", mark, text = ""] = match;
    const title = text.replace(/ \([\d.]+ms\)$/, "");
    const [, file, row] = /^test at (.+?):(\d+):\d+$/.exec(report.lines[at - 1] ?? "") ?? [];
    isListing = text === "failing tests:" || (isListing && file !== undefined);
    if (mark === "▶") suites.enter(indent, title);
    else if (mark === "✖" && text !== "failing tests:" && !/ms\) # /.test(text)) {
      if (isListing) {
        const { fullName = title, printed: before = [] } = earlier.get(title)?.shift() ?? {};
        const location = report.locate(file, row);
        const message = messageOf(body.filter((line) => line.startsWith(" ")));
        if (message === "'test failed'") addCrash(report, at, location, before);
        else report.test(at, `${report.nameOf(file ?? "")} > ${fullName}`, message, frameOf(report, body) ?? location);
        found++;
      } else {
        const namesakes = earlier.get(title) ?? [];
        namesakes.push({ fullName: suites.fullName(indent, title), printed });
        earlier.set(title, namesakes);
        inTree++;
      }
    }
    printed = body;
  }
  // A test whose subtests failed is in the totals and the tree, but not in the list.
  report.reconcile("node --test", found > 0 ? Math.max(found, inTree) : 0, report.sum(/^ℹ (?:fail|cancelled) (\d+)$/));
}
