/** The command line. Each command's code is loaded only when it runs. */

import { Argument, Command, CommanderError, Option } from "commander";
import { version } from "../../../package.json";
import { EXIT, Failure } from "../../base/errors.ts";
import { STDERR, STDOUT, write } from "../io.ts";
import { addAccessCommands } from "./access.ts";
import { addAtlasCommands } from "./atlas.ts";
import { addAuditCommands } from "./audit.ts";
import { addBackgroundCommands } from "./background.ts";
import { addEvalCommands } from "./eval.ts";
import { addExtensionCommands } from "./extension.ts";
import { DETACH, filled, GOAL, SESSION, wholeNumber, withAgentFlags, withCheckFlags, withModelFlags } from "./flags.ts";
import { addJobCommands, addReviewCommand } from "./job.ts";
import { addMcpCommands } from "./mcp.ts";
import { addModelCommands } from "./model.ts";
import type { Run } from "./run.ts";
import { addServeCommands } from "./serve.ts";

const EXAMPLES = `
Examples:
  divisi exec --check "npm test" "rename getUser to loadUser across the repo"
  divisi exec -w --check "pytest -q" "add type hints"     leave this folder alone and get a branch
  divisi exec --continue                                  finish a turn that was killed or interrupted
  divisi exec --detach "upgrade the framework"            in the background; see divisi attach and share
  divisi exec --continue "now update the docs"
  divisi exec --model compat/local --base-url http://127.0.0.1:8080/v1 "explain src/main.ts"
  git diff | divisi exec --json -                         read the prompt from stdin

Exit codes: 0 done, 1 failed, 2 usage, 3 configuration, 4 session in use, 130 interrupted.`;

const TASK_HINT = 'To run a task, use: divisi exec "PROMPT"';

function addInteractiveCommands(program: Command, run: Run): void {
  withAgentFlags(program)
    .argument("[prompt...]", "open the terminal interface, and start with this")
    .option("-c, --continue", "go on with this folder's latest session")
    .option(...GOAL)
    .action((words, flags) => {
      refuseMistypedCommand(program, words);
      return run(async () => (await import("../interactive.ts")).interactive(words, flags));
    });
  withAgentFlags(program.command("resume").description("open an earlier session in the terminal interface"))
    .argument("[session]", "its id or name (default: choose from a list)")
    .action((id, flags) => run(async () => (await import("../interactive.ts")).resumeInteractive(id, flags)));
  program
    .command("login")
    .description("choose a provider and a model, and store its key")
    .option("--model <provider/id>", "ask nothing, and read the key from stdin")
    .option("--base-url <url>", "the server's address, for compat")
    .action((flags) => run(async () => (await import("../models/login.ts")).login(flags)));
}

/** One word that is close to a command, or a command after a flag, is a slip and not a prompt to spend tokens on. */
function refuseMistypedCommand(program: Command, [word = "", ...rest]: string[]): void {
  const isNear = (name: string): boolean => {
    const same = [...word].findIndex((char, index) => char !== name[index]);
    const [typed, meant] = [word.slice(same < 0 ? word.length : same), name.slice(same < 0 ? word.length : same)];
    const swapped = `${typed[1]}${typed[0]}${typed.slice(2)}`;
    return [typed, typed.slice(1), swapped].includes(meant) || [typed, typed.slice(1)].includes(meant.slice(1));
  };
  const meant = word.length > 3 && rest.length <= 1 && program.commands.find((command) => isNear(command.name()));
  if (meant)
    throw new Failure(
      "usage",
      `Did you mean divisi ${meant.name()}? To use "${word}" as a prompt, put the whole prompt in quotes, or type it in.`,
    );
}

function addExecCommand(program: Command, run: Run): void {
  withAgentFlags(program.command("exec").description("run a task to its end: the answer on stdout, progress on stderr"))
    .argument("[prompt...]", "what to do, or - to read that from stdin")
    .addOption(new Option("-c, --continue", "go on with this folder's latest session").conflicts("resume"))
    .option("--resume <session>", "go on with a session, by id or name")
    .option("--name <name>", "name the session")
    .option(...GOAL)
    .option("--output-schema <file>", "answer with JSON that fits this JSON Schema", filled("a file"))
    .option(...DETACH)
    .option("--json", "print one event per line, the last with the whole answer")
    .addHelpText("after", EXAMPLES)
    .action((words, flags) =>
      run(async () => {
        (await import("../repository-at.ts")).expectRepositoryAt(process.cwd());
        return (await import("../exec.ts")).exec(words, flags);
      }),
    );
}

function addMaintenanceCommands(program: Command, run: Run): void {
  withCheckFlags(program.command("merge").description("check and land work that children left unmerged"))
    .argument("<children...>", "their names")
    .option("--force", "land it without checks or review; the log says unchecked")
    .option("--session <session>", SESSION[1])
    .option("--trust-workspace", "apply this project's .divisi/settings.json")
    .action((names, flags) => run(async () => (await import("../maintain.ts")).merge(names, flags)));
  withModelFlags(program.command("compact").description("replace a session's conversation with a summary"))
    .argument(...SESSION)
    .option("--focus <text>", "what the summary should dwell on")
    .action((id, flags) => run(async () => (await import("../maintain.ts")).compact(id, flags)));
}

function addHistoryCommands(program: Command, run: Run): void {
  const onSession = (name: string, description: string): Command =>
    program
      .command(name)
      .description(description)
      .argument(...SESSION);
  const record = wholeNumber(1, Number.MAX_SAFE_INTEGER);
  program
    .command("sessions")
    .description("list sessions, newest first")
    .option("--here", "only this folder's")
    .option("--search <text>", "only those with this in a name, prompt or reply")
    .option("--json", "print an array")
    .action((flags) => run(async () => (await import("../history/inspect.ts")).sessions(flags)));
  onSession("log", "print a session's events")
    .option("--agent <name>", "only this agent's")
    .option("--full", "whole texts, and not their first lines")
    .option("--json", "print one event per line")
    .action((id, flags) => run(async () => (await import("../history/inspect.ts")).log(id, flags)));
  onSession("replay", "run a session again from its log, with no model, and verify every step")
    .addOption(
      new Option("--request <record>", "print the request that was sent at this record")
        .argParser(record)
        .conflicts("into"),
    )
    .option("--into <folder>", "rebuild the workspace in this new folder")
    .option("--at <record>", "with --into: as of this record (default: the last)", record)
    .option("--agent <name>", "with --into: this child's worktree")
    .option("--json", "print the verdict as JSON")
    .action((id, flags) => run(async () => (await import("../history/replay.ts")).replayCommand(id, flags)));
  onSession("rewind", "take the conversation and the files back to a safe point")
    .addOption(new Option("--list", "list the safe points (the default)").conflicts("to"))
    .option("--to <point>", "go back to this one")
    .addOption(new Option("--only <what>", "go back with just one of the two").choices(["conversation", "files"]))
    .option("--dry-run", "show what would change, and stop")
    .option("--json", "print JSON")
    .action((id, flags) => run(async () => (await import("../history/rewind.ts")).rewindCommand(id, flags)));
  onSession("fork", "start a new session from a safe point of another, and print its id")
    .option("--at <point>", "a point from rewind --list (default: the end)")
    .option("-w, --worktree", "give the fork a worktree with the files of that moment")
    .action((id, flags) => run(async () => (await import("../history/fork.ts")).forkCommand(id, flags)));
  onSession("export", "write a session as Markdown or as one HTML page")
    .addOption(
      new Option("--format <format>", "default: by the output's extension, else markdown").choices([
        "markdown",
        "html",
      ]),
    )
    .option("-o, --output <file>", "write to this new file and not to stdout")
    .action((id, flags) => run(async () => (await import("../history/export.ts")).exportCommand(id, flags)));
  program
    .command("name")
    .description("name a session; the name then works in place of its id")
    .argument("<name>")
    .option("--session <session>", SESSION[1])
    .action((name, flags) => run(async () => (await import("../maintain.ts")).rename(name, flags)));
}

function addUpkeepCommands(program: Command, run: Run): void {
  program
    .command("gc")
    .description("show disk use and what can be reclaimed; unmerged work always stays")
    .option("-y, --yes", "reclaim it")
    .option("--json", "print JSON")
    .action((flags) => run(async () => (await import("../history/gc.ts")).gc(flags)));
  withModelFlags(program.command("doctor").description("check git, the sandbox, the settings and the model"))
    .option("--no-sandbox", "do not count a missing sandbox as a problem")
    .action((flags) => run(async () => (await import("../doctor.ts")).doctor(flags)));
  program
    .command("completions")
    .description("print a script that completes commands and flags")
    .addArgument(new Argument("<shell>").choices(["bash", "zsh", "fish"]))
    .action(async (shell: "bash" | "zsh" | "fish") =>
      write(STDOUT, `${(await import("./completions.ts")).COMPLETIONS[shell](program)}\n`),
    );
  program
    .command("demo")
    .description("watch a team at work on a small project, with a scripted model and no key")
    .option("--no-sandbox", "run the demo's commands without the sandbox")
    .option("--plain", "show it as divisi exec would, and not in the terminal interface")
    .action((flags) => run(async () => (await import("../demo/demo.ts")).demo(flags)));
}

const COMMANDS = [
  addInteractiveCommands,
  addExecCommand,
  addMaintenanceCommands,
  addBackgroundCommands,
  addJobCommands,
  addReviewCommand,
  addHistoryCommands,
  addServeCommands,
  addModelCommands,
  addEvalCommands,
  addExtensionCommands,
  addAuditCommands,
  addMcpCommands,
  addAccessCommands,
  addAtlasCommands,
  addUpkeepCommands,
];

export async function runProgram(args: string[]): Promise<number> {
  let code: number = EXIT.done;
  const run: Run = async (load) => {
    code = await load();
  };
  const program = new Command("divisi")
    .description("A coding agent that splits large changes among child agents and lands them checked.")
    .version(version)
    .enablePositionalOptions()
    .helpCommand(true)
    .exitOverride()
    .configureOutput({
      writeOut: (text) => write(STDOUT, text),
      writeErr: (text) => write(STDERR, text),
      outputError: () => {},
    });
  // Scripts run exec many times over, and need not wait for sixty other commands to be defined.
  for (const add of args[0] === "exec" ? [addExecCommand] : COMMANDS) add(program, run);
  program.addHelpText("after", `${EXAMPLES}\nNew here? Try divisi demo, then divisi doctor.`);
  try {
    await program.parseAsync(args, { from: "user" });
    return code;
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    if (error.exitCode === 0) return EXIT.done;
    if (error.code === "commander.help") return EXIT.usage;
    const hint = error.code === "commander.unknownCommand" ? `${TASK_HINT}\n` : "";
    throw new Failure("usage", `${error.message.replace(/^error: /, "")}\n${hint}Add --help for usage and examples.`);
  }
}
