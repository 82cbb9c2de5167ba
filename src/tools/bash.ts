import { relative } from "node:path";
import * as z from "zod/mini";
import { Failure } from "../base/errors.ts";
import { clipMiddle, oneLine } from "../base/text.ts";
import type { CommandResult } from "../sandbox/shell.ts";
import type { View } from "../sandbox/view.ts";
import { jobs } from "./jobs.ts";
import type { ShellContext } from "./shell-context.ts";
import { defineTool, described, type Tool } from "./tool.ts";

const TIMEOUT_SECONDS = 300;
const TIMEOUT_SECONDS_MAX = 3600;

/** Without a sandbox nothing else keeps a child that has learned the user's path from working there. */
function refuseMainCheckout(command: string, { mainCheckout, root, cwd }: View): void {
  if (!mainCheckout) return;
  const names = [mainCheckout, relative(cwd, mainCheckout)].filter((name) => !/^[./]*$/.test(name));
  const pattern = new RegExp(`(?<![\\w./-])(?:${names.map(RegExp.escape).join("|")})(?![\\w.-])([^\\s"';&|)]*)`);
  const found = pattern.exec(command.replaceAll(root, "."));
  if (!found) return;
  throw new Failure("usage", `Nothing ran: ${found[0]} is the user's checkout. Use your own copy, ${root}${found[1]}.`);
}

function remarks(
  { ending, spill, job, notes: more = [] }: CommandResult,
  seconds: number,
  { background, lacksJobs }: { background?: boolean; lacksJobs?: boolean },
): string[] {
  const notes: string[] = [];
  if (ending === "timeout")
    notes.push(
      `Timed out after ${seconds}s and was killed. Raise timeout_seconds${lacksJobs ? "" : ", or set background"}.`,
    );
  else if (ending === "cancelled") notes.push("Interrupted before it finished, and killed.");
  else if (ending === "killed") notes.push("The shell was killed, or could not start.");
  else if (ending === "background" && !background)
    notes.push("The user sent this command to the background. It has not finished.");
  else if (ending !== 0 && ending !== "background") notes.push(`Exit code ${ending}.`);
  const input = background && ending === "background" ? ' sends it input ("\\u0004" ends that),' : "";
  if (job !== undefined)
    notes.push(
      `Job ${job} is still running in the background, writing to ${spill?.path}. ` +
        (lacksJobs ? "" : `The jobs tool gets its new output, waits for it,${input} or stops it. `) +
        "You are not told when it ends.",
    );
  else if (spill) notes.push(`${spill.whole ? "All" : "The first 8 MB"} of the output is in ${spill.path}.`);
  notes.push(...more);
  return notes.map((note) => `[${note}]`);
}

const bash = defineTool({
  name: "bash",
  kind: "write",
  description:
    "Run a shell command and get its output. Each call is a new shell in your working directory, with no stdin or " +
    "terminal.",
  input: () =>
    z.object({
      command: z.string().check(z.minLength(1)),
      timeout_seconds: z.optional(described(z.number().check(z.positive()), `Default ${TIMEOUT_SECONDS}`)),
      background: z.optional(described(z.boolean(), "Leave it running as a job, with a stdin")),
      outside_sandbox: z.optional(
        described(z.boolean(), "Ask to run with the user's own access, as git push, gh and Docker need"),
      ),
      reason: z.optional(described(z.string(), "Why, in a line. The user sees it if they are asked")),
    }),
  async run(
    { command, timeout_seconds = TIMEOUT_SECONDS, background, outside_sandbox, reason },
    context: ShellContext,
  ) {
    const { signal, outputCharsMax, lacksJobs } = context;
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
        background,
        call: context.cause,
        readOnly: context.readOnly,
        spillOverChars: outputCharsMax,
      },
      { wantsOutside: outside_sandbox, reason: reason && oneLine(reason, 300) },
    );
    const lines = [
      clipMiddle(result.output, outputCharsMax).trimEnd(),
      ...remarks(result, seconds, { background, lacksJobs }),
    ];
    const failed = result.ending !== 0 && result.ending !== "background";
    return { text: lines.filter(Boolean).join("\n") || "[No output. Exit code 0.]", failed };
  },
});

export const SHELL_TOOLS: Tool<ShellContext>[] = [bash, jobs];
