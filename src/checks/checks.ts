/** Runs one check, and says what came of it. */
import type { Clock } from "../base/clock.ts";
import { clipMiddle, formatDuration, oneLine, plural } from "../base/text.ts";
import type { Payload } from "../log/schema.ts";
import type { CommandResult, RunOptions, Shell } from "../sandbox/shell.ts";
import type { Finding, Place } from "./failures.ts";

const READ_BYTES_MAX = 2 * 1024 * 1024;
const LOGGED_CHARS_MAX = 32_000;
const SHOWN_CHARS_MAX = 6_000;
const SHOWN_COMMAND_CHARS_MAX = 100;
const FINDINGS_MAX = 2_000;
const SHOWN_FINDINGS_MAX = 20;

export type CheckRun = Omit<Payload<"check.ran">, "tree">;
type Outcome = Omit<CheckRun, "ms">;

async function diagnose(
  { ending, output, isRefused, isCut }: CommandResult,
  place: Place,
  timeoutMs: number,
): Promise<Pick<CheckRun, "fault" | "findings">> {
  if (isRefused) return { fault: "was not allowed to run" };
  if (ending === "timeout") return { fault: `did not finish within ${formatDuration(timeoutMs)}` };
  if (typeof ending !== "number") return {};
  const { missingProgram, parseFailures } = await import("./failures.ts");
  const missing = missingProgram(ending, output);
  if (missing) return { fault: `could not run, because ${missing} is not installed` };
  // Only a whole list can show that a failure is not new.
  const findings = isCut ? [] : parseFailures(output, place);
  return findings.length > 0 && findings.length <= FINDINGS_MAX ? { findings: JSON.stringify(findings) } : {};
}

export async function runCheck(
  shell: Pick<Shell, "run">,
  place: Place,
  command: string,
  clock: Clock,
  options: RunOptions,
): Promise<CheckRun> {
  const began = clock.now();
  const result = await shell.run(command, { ...options, keptBytes: READ_BYTES_MAX });
  const { ending } = result;
  const ran = { command, ms: clock.now() - began, output: clipMiddle(result.output.trimEnd(), LOGGED_CHARS_MAX) };
  if (ending === 0) return { ...ran, passed: true };
  const why =
    ending === "timeout"
      ? `timed out after ${formatDuration(options.timeoutMs)}`
      : typeof ending === "number"
        ? `exit code ${ending}`
        : ending;
  const output = `${ran.output}\n[${why}]`.trimStart();
  return { ...ran, passed: false, output, ...(await diagnose(result, place, options.timeoutMs)) };
}

export const quoted = (commands: readonly string[]): string => commands.map((command) => `\`${command}\``).join(", ");

export const lacksProgram = ({ fault }: Outcome): boolean => fault?.startsWith("could not run") === true;

export function findingsOf({ findings }: Outcome): Finding[] {
  return findings?.startsWith("[{") ? JSON.parse(findings) : [];
}

/** Each of `others` accounts for one finding. */
export function without(findings: readonly Finding[], others: readonly Finding[]): Finding[] {
  const known = Map.groupBy(others, ({ id }) => id);
  return findings.filter(({ id }) => !known.get(id)?.pop());
}

export function describeFindings(findings: readonly Finding[]): string {
  const all = new Set(
    findings.map(
      ({ path, line, name, message }) =>
        `${path ? `${path}${line ? `:${line}` : ""}: ` : ""}${message}${name && name !== message ? ` (${oneLine(name, 200)})` : ""}`,
    ),
  );
  const lines = [...all].slice(0, SHOWN_FINDINGS_MAX);
  const more = all.size - lines.length;
  return [...lines, ...(more > 0 ? [`[And ${plural(more, "other")}.]`] : [])].join("\n");
}

/** A line of progress. A narrowed command can be long enough to push its result out of sight. */
export function describeRun({ command, passed, fault, ms, baseline }: CheckRun): string {
  return `${oneLine(command, SHOWN_COMMAND_CHARS_MAX)} ${baseline ? "(without the changes) " : ""}${fault ?? `${passed ? "passed" : "failed"} in ${formatDuration(ms)}`}`;
}

export function describeFailure(run: Outcome, aside = ""): string {
  const findings = findingsOf(run);
  const detail = findings.length > 0 ? describeFindings(findings) : clipMiddle(run.output, SHOWN_CHARS_MAX);
  return `\`${run.command}\` ${run.fault ?? "failed"}${aside}:\n${detail}`;
}
