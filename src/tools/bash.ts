import { relative } from "node:path";
import * as z from "zod/mini";
import { Failure } from "../base/errors.ts";
import { clipMiddle, oneLine } from "../base/text.ts";
import type { CommandResult, RunOptions, Shell } from "../sandbox/shell.ts";
import type { View } from "../sandbox/view.ts";
import { defineTool, described, type Tool } from "./tool.ts";

const TIMEOUT_SECONDS = 300;
const TIMEOUT_SECONDS_MAX = 3600;

export interface ShellContext {
  signal: AbortSignal;
  view: View;
  shell: Shell;
  sandboxed: boolean;
  /** Runs a command as the policy allows, or throws why not. */
  run(command: string, options: RunOptions, wish: { wantsOutside?: boolean; reason?: string }): Promise<CommandResult>;
  readOnly?: boolean;
  outputCharsMax: number;
}

/** Without a sandbox nothing else keeps a child that has learned the user's path from working there. */
function refuseMainCheckout(command: string, { mainCheckout, root, cwd }: View): void {
  if (!mainCheckout) return;
  const names = [mainCheckout, relative(cwd, mainCheckout)].filter((name) => !/^[./]*$/.test(name));
  const pattern = new RegExp(`(?<![\\w./-])(?:${names.map(RegExp.escape).join("|")})(?![\\w.-])([^\\s"';&|)]*)`);
  const found = pattern.exec(command.replaceAll(root, "."));
  if (!found) return;
  throw new Failure("usage", `Nothing ran: ${found[0]} is the user's checkout. Use your own copy, ${root}${found[1]}.`);
}

function remarks({ ending, spill, job, notes: more = [] }: CommandResult, seconds: number): string[] {
  const notes: string[] = [];
  if (ending === "timeout")
    notes.push(
      `Timed out after ${seconds}s and was killed. Raise timeout_seconds, or run it in the background with &.`,
    );
  else if (ending === "cancelled") notes.push("Interrupted before it finished, and killed.");
  else if (ending === "killed") notes.push("The shell was killed, or could not start.");
  else if (ending !== 0) notes.push(`Exit code ${ending}.`);
  if (job !== undefined)
    notes.push(`Job ${job} is still running in the background, writing to ${spill?.path}. The jobs tool stops it.`);
  else if (spill) notes.push(`${spill.whole ? "All" : "The first 8 MB"} of the output is in ${spill.path}.`);
  notes.push(...more);
  return notes.map((note) => `[${note}]`);
}

const bash = defineTool({
  name: "bash",
  kind: "write",
  description:
    "Run a shell command and get its output. Each call is a new shell in your working directory, with no stdin or " +
    "terminal. End a command with & to leave a server running.",
  input: z.object({
    command: z.string().check(z.minLength(1)),
    timeout_seconds: z.optional(described(z.number().check(z.positive()), `Default ${TIMEOUT_SECONDS}`)),
    outside_sandbox: z.optional(
      described(z.boolean(), "Ask to run with the user's own access, as git push, gh and Docker need"),
    ),
    reason: z.optional(described(z.string(), "Why, in a line. The user sees it if they are asked")),
  }),
  async run({ command, timeout_seconds = TIMEOUT_SECONDS, outside_sandbox, reason }, context: ShellContext) {
    const { signal, outputCharsMax } = context;
    if (outside_sandbox && context.readOnly)
      throw new Failure(
        "usage",
        "Nothing ran: in plan mode no command leaves the sandbox. Describe this step in your final reply instead.",
      );
    refuseMainCheckout(command, context.view);
    const seconds = Math.min(timeout_seconds, TIMEOUT_SECONDS_MAX);
    const result = await context.run(
      command,
      {
        signal,
        timeoutMs: seconds * 1000,
        keepBackground: true,
        readOnly: context.readOnly,
        spillOverChars: outputCharsMax,
      },
      { wantsOutside: outside_sandbox, reason: reason && oneLine(reason, 300) },
    );
    const lines = [clipMiddle(result.output, outputCharsMax).trimEnd(), ...remarks(result, seconds)];
    return { text: lines.filter(Boolean).join("\n") || "[No output. Exit code 0.]", failed: result.ending !== 0 };
  },
});

const jobs = defineTool({
  name: "jobs",
  kind: "read",
  description: "List your background commands, or stop one.",
  input: z.object({ stop: z.optional(described(z.number(), "Job number")) }),
  async run({ stop }, { shell }: ShellContext) {
    const isKnown = shell.jobs().some(({ id }) => id === stop);
    if (isKnown) await shell.stop(stop);
    const running = shell
      .jobs()
      .map(({ id, command, outputPath }) => `Job ${id}: ${oneLine(command, 200)} (output in ${outputPath})`);
    const outcome = stop === undefined ? [] : [isKnown ? `Stopped job ${stop}.` : `Job ${stop} is not running.`];
    return { text: [...outcome, running.join("\n") || "No background jobs are running."].join("\n") };
  },
});

export const SHELL_TOOLS: Tool<ShellContext>[] = [bash, jobs];
