/** Condenses a check's output to its failures. Every parser reads all of it, as one command may run several tools. */
import { parseDiagnostics } from "./failures/diagnostics.ts";
import { parseGoTest } from "./failures/go.ts";
import { parseBunTest, parseJest, parseMocha, parseVitest } from "./failures/javascript.ts";
import { parseMaven } from "./failures/maven.ts";
import { parseNodeSpec, parseTap } from "./failures/node-test.ts";
import { parsePytest, parseUnittest } from "./failures/python.ts";
import { type Finding, type Place, Report } from "./failures/report.ts";
import { parseCargoTest } from "./failures/rust.ts";
import { parseCoverage, parseSteps } from "./failures/steps.ts";

export { missingProgram } from "./failures/missing.ts";
export type { Finding, Place };

const PARSERS = [
  parseDiagnostics,
  parseVitest,
  parseJest,
  parseBunTest,
  parseMocha,
  parseTap,
  parseNodeSpec,
  parsePytest,
  parseUnittest,
  parseGoTest,
  parseCargoTest,
  parseMaven,
  parseCoverage,
  // Last, as it accounts for what the others left unexplained.
  parseSteps,
];

/** Output that is not recognised has no findings, which says nothing about whether it failed. */
export function parseFailures(output: string, place: Place): Finding[] {
  const report = new Report(output, place);
  for (const parse of PARSERS) parse(report);
  return report.findings();
}
