/** The commands for workflows and reviews. */

import type { Command } from "commander";
import { DETACH, withAgentFlags, withModelFlags } from "./flags.ts";
import type { Run } from "./run.ts";

const SESSION = "a session's id or name (default: this folder's latest that ran a workflow)";
const TRUST = ["--trust-workspace", "apply this project's settings, roles and workflows in full"] as const;
const EVENTS = ["--json", "print one event per line, the last with the results"] as const;
const WORKFLOW_EXAMPLES = `
Examples:
  divisi workflow run migrate from=getUser to=loadUser
  divisi workflow run build-and-review task="add a --quiet flag"
  divisi workflow run fix-ci --check "npm test"
  divisi workflow run ./upgrade.yaml --dry-run
  divisi workflow resume                 go on after a kill, a pause or a failure`;
const REVIEW_EXAMPLES = `
Examples:
  divisi review                  the uncommitted changes, or else the current branch
  divisi review topic            a branch, a commit, or a range such as main..topic
  divisi review --base main      everything since main, uncommitted changes included
  git diff | divisi review -

Exits with 1 if a finding is serious, or if the review could not be done.`;

const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

export function addJobCommands(program: Command, run: Run): void {
  const workflow = program.command("workflow").description("run, check and list workflows");
  const load = (): Promise<typeof import("../workflow/run.ts")> => import("../workflow/run.ts");
  const inspect = (): Promise<typeof import("../workflow/inspect.ts")> => import("../workflow/inspect.ts");
  workflow.addHelpText("after", WORKFLOW_EXAMPLES);
  withAgentFlags(workflow.command("run").description("run a workflow to its end"))
    .argument("<workflow>", "a YAML file, or a name from divisi workflow list")
    .argument("[inputs...]", "each as NAME=VALUE")
    .option("--input <name=value>", "the same (repeatable)", collect)
    .option("--input-file <name=path>", "an input whose value is this file's text (repeatable)", collect)
    .option("--dry-run", "show the plan, and run nothing")
    .option("--name <name>", "name the session")
    .option(...DETACH)
    .option(...EVENTS)
    .addHelpText("after", WORKFLOW_EXAMPLES)
    .action((wanted, inputs, flags) => run(async () => (await load()).runWorkflow(wanted, inputs, flags)));
  workflow
    .command("list")
    .description("show the workflows that can be run by name")
    .option(...TRUST)
    .option("--json", "print an array")
    .action((flags) => run(async () => (await inspect()).listWorkflows(flags)));
  workflow
    .command("check")
    .description("say what is wrong with a workflow, without running it")
    .argument("<workflows...>", "files or names")
    .option(...TRUST)
    .action((wanted, flags) => run(async () => (await inspect()).checkWorkflows(wanted, flags)));
  workflow
    .command("schema")
    .description("print the JSON Schema of a workflow file")
    .action(() => run(async () => (await inspect()).printSchema()));
  workflow
    .command("status")
    .description("show how far a session's workflow has come, even while it runs")
    .argument("[session]", SESSION)
    .option("--json", "print JSON")
    .action((id, flags) => run(async () => (await inspect()).showStatus(id, flags)));
  workflow
    .command("pause")
    .description("let a running workflow finish the items that it has begun, and stop")
    .argument("[session]", SESSION)
    .action((id) => run(async () => (await load()).pauseWorkflow(id)));
  withAgentFlags(workflow.command("resume").description("go on with a workflow, and try what failed again"))
    .argument("[session]", SESSION)
    .option(...DETACH)
    .option(...EVENTS)
    .action((id, flags) => run(async () => (await load()).resumeWorkflow(id, undefined, flags)));
  withAgentFlags(workflow.command("retry").description("try one failed item or step again, even while the rest run"))
    .argument("<item>", "its name, such as apply-3, or its file")
    .option("--session <session>", SESSION)
    .option(...DETACH)
    .option(...EVENTS)
    .action((item, flags) => run(async () => (await load()).resumeWorkflow(flags.session, item, flags)));
}

export function addReviewCommand(program: Command, run: Run): void {
  withModelFlags(program.command("review").description("have a reviewer read a diff or a branch"))
    .argument("[target]", "a branch, a commit, a range, or - for a diff on stdin")
    .option("--base <ref>", "review what has changed since it left this branch")
    .option("--focus <text>", "what to look at most")
    .option("--role <role>", "who reviews (default: reviewer)")
    .option("-c, --continue", "in this folder's latest session, whose reviewer remembers its earlier reviews")
    .option("--resume <session>", "the same in another session")
    .option("--no-sandbox", "where no sandbox can start; the reviewer then runs no command")
    .option("--json", "print one event per line, the last with the findings")
    .addHelpText("after", REVIEW_EXAMPLES)
    .action((target, flags) => run(async () => (await import("../review.ts")).review(target, flags)));
}
