import * as z from "zod/mini";
import { Failure } from "../base/errors.ts";
import { clipMiddle, formatDuration, oneLine } from "../base/text.ts";
import type { JobReport } from "../sandbox/background.ts";
import type { Shell } from "../sandbox/shell.ts";
import type { ShellContext } from "./shell-context.ts";
import { defineTool, described, type ToolResult } from "./tool.ts";

const WAIT_SECONDS_MAX = 600;
const ANSWER_SECONDS = 5;
const INPUT_CHARS_MAX = 16_000;
const END_OF_INPUT = "\x04";

function listing(shell: Shell): string {
  const lines = shell
    .jobs()
    .map(({ id, command, outputPath }) => `Job ${id}: ${oneLine(command, 200)} (output in ${outputPath})`);
  return lines.join("\n") || "No background jobs are running.";
}

function unknownJob(id: number, shell: Shell): Failure {
  return new Failure("usage", `There is no job ${id}. Jobs end when Divisi exits.\n${listing(shell)}`);
}

function stateOf({ id, ending, startedAt }: JobReport): string {
  if (ending === undefined) return `Job ${id} is still running, after ${formatDuration(Date.now() - startedAt)}.`;
  if (ending === "stopped") return `Job ${id} was stopped.`;
  return ending === "ended" ? `Job ${id} has ended.` : `Job ${id} ended with exit code ${ending}.`;
}

function whyClosed(job: JobReport, { readOnly }: ShellContext): string | undefined {
  if (job.ending !== undefined) return `job ${job.id} is no longer running. Call jobs without input for its output`;
  if (job.typed === undefined)
    return `job ${job.id} has no open stdin. Only a command started with background: true, and no &, has one`;
  if (readOnly && !job.readOnly)
    return `job ${job.id} can change files, and you now may not. You can still read or stop it`;
  return undefined;
}

async function write(id: number, input: string, context: ShellContext): Promise<void> {
  const job = context.shell.peek(id);
  if (!job) throw unknownJob(id, context.shell);
  const why =
    input.length > INPUT_CHARS_MAX
      ? `input is over ${INPUT_CHARS_MAX} characters. Send it in parts`
      : input.includes("\x03")
        ? "a job has no terminal, so Ctrl-C does nothing. Use stop"
        : whyClosed(job, context);
  if (why) throw new Failure("usage", `Nothing was written: ${why}.`);
  const isLast = input.endsWith(END_OF_INPUT);
  const text = isLast ? input.slice(0, -1) : input.replace(/\n?$/, "\n");
  await context.admitInput(job, text);
  context.shell.write(id, text, isLast);
}

async function stopJob(id: number, shell: Shell): Promise<ToolResult> {
  const isRunning = shell.jobs().some((job) => job.id === id);
  if (isRunning) await shell.stop(id);
  return { text: `${isRunning ? `Stopped job ${id}.` : `Job ${id} is not running.`}\n${listing(shell)}` };
}

export const jobs = defineTool({
  name: "jobs",
  // A job changes files while it is written to or waited for, so a snapshot must follow.
  kind: "write",
  description: "List your background commands, get one's new output, or stop one.",
  input: () =>
    z.object({
      job: z.optional(z.number()),
      input: z.optional(described(z.string(), "A line for its stdin")),
      wait_seconds: z.optional(described(z.number(), "For it to end")),
      stop: z.optional(described(z.number(), "Job number")),
    }),
  async run({ job: id, input, wait_seconds, stop }, context: ShellContext) {
    const { shell, signal, outputCharsMax } = context;
    // Some models fill in what they mean to leave out, with 0 and "".
    if (stop) return stopJob(stop, shell);
    if (!id && (input || wait_seconds))
      throw new Failure("usage", `Nothing was done: say which job, with job.\n${listing(shell)}`);
    if (!id) return { text: listing(shell) };
    if (input) await write(id, input, context);
    const seconds = Math.min(wait_seconds || (input ? ANSWER_SECONDS : 0), WAIT_SECONDS_MAX);
    const report = await shell.read(id, { signal, waitMs: seconds * 1000, untilAnswer: !wait_seconds });
    if (!report) throw unknownJob(id, shell);
    const output = clipMiddle(context.mask(report.output), outputCharsMax).trimEnd();
    const more = report.output.length > outputCharsMax ? ` Its output is also in ${report.outputPath}.` : "";
    return { text: output ? `${output}\n[${stateOf(report)}${more}]` : `[No new output. ${stateOf(report)}]` };
  },
});
