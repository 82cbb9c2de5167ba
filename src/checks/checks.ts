import type { Clock } from "../base/clock.ts";
import { clipMiddle, formatDuration } from "../base/text.ts";
import type { RunOptions, Shell } from "../sandbox/shell.ts";

const LOGGED_CHARS_MAX = 32_000;
const SHOWN_CHARS_MAX = 6_000;

export interface CheckRun {
  command: string;
  passed: boolean;
  ms: number;
  output: string;
}

export async function runCheck(
  shell: Pick<Shell, "run">,
  command: string,
  clock: Clock,
  options: RunOptions,
): Promise<CheckRun> {
  const began = clock.now();
  const { ending, output } = await shell.run(command, options);
  const why =
    ending === "timeout"
      ? `timed out after ${formatDuration(options.timeoutMs)}`
      : typeof ending === "number"
        ? `exit code ${ending}`
        : ending;
  const text = clipMiddle(output.trimEnd(), LOGGED_CHARS_MAX);
  return {
    command,
    passed: ending === 0,
    ms: clock.now() - began,
    output: ending === 0 ? text : `${text}\n[${why}]`.trimStart(),
  };
}

export function describeFailure({ command, output }: CheckRun): string {
  return `\`${command}\` failed:\n${clipMiddle(output, SHOWN_CHARS_MAX)}`;
}
