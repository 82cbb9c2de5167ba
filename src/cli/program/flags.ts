/** The flags that several commands share. */
import { type Command, InvalidArgumentError, Option } from "commander";
import { withAccessFlags, withHostFlag } from "./access.ts";
import { withRoutingFlags } from "./model.ts";
import { withOfflineFlag } from "./offline-flag.ts";

export const DETACH = ["--detach", "run it in the background host, and print the session's id"] as const;
export const SESSION = ["[session]", "a session's id or name (default: this folder's latest)"] as const;

export function wholeNumber(least: number, most: number): (value: string) => number {
  return (value) => {
    if (/^\d+$/.test(value) && Number(value) >= least && Number(value) <= most) return Number(value);
    throw new InvalidArgumentError(`Give a whole number from ${least} to ${most}.`);
  };
}

/** An empty value is usually a shell variable that was not set, and must not pass for the default. */
export function filled(wanted: string): (value: string) => string {
  return (value) => {
    if (value.trim()) return value;
    throw new InvalidArgumentError(`Give ${wanted}.`);
  };
}

function addCheck(command: string, earlier: string[] = []): string[] {
  return [...earlier, filled('a command, such as "npm test"')(command)];
}

function addRole(role: string, earlier: string[] = []): string[] {
  return [...earlier, filled("a role's name")(role)];
}

export const GOAL = [
  "--goal <condition>",
  "keep working until this is verified; '$ COMMAND' means until that succeeds",
  filled("a condition"),
] as const;

export function withModelFlags(command: Command): Command {
  command
    .option("--model <provider/id>", "a provider, then the model's id; divisi models lists them", filled("PROVIDER/ID"))
    .option("--base-url <url>", "send model requests to this address", filled("a URL"));
  return withOfflineFlag(command).option("--trust-workspace", "apply this project's .divisi/settings.json");
}

export function withCheckFlags(command: Command): Command {
  return withHostFlag(command)
    .option("--check <command>", "must pass before work is accepted, in place of those detected (repeatable)", addCheck)
    .addOption(new Option("--no-checks", "run no checks, and accept work unchecked").conflicts("check"))
    .option("--no-hooks", "run none of your own or the project's hooks")
    .option("--no-sandbox", "run commands with all of your own access");
}

export function withAgentFlags(command: Command): Command {
  const ownCount = command.options.length;
  withRoutingFlags(withAccessFlags(withModelFlags(withCheckFlags(command))))
    .option("-w, --worktree", "leave this folder untouched and put the result on a branch")
    .addOption(
      new Option("--peers <which>", "whose messages need no consent (default: repository)").choices([
        "repository",
        "all",
        "off",
      ]),
    )
    .option("--no-children", "the lead does all of the work itself")
    .option("--review", "have a standing reviewer read every diff")
    .option("--reviewer <role>", "the same, by this role (repeatable)", addRole)
    .option("--max-agents <n>", "children at work at once (default: cores minus 2, from 2 to 16)", wholeNumber(1, 256))
    .option("--max-steps <n>", "model calls that the lead may make in one turn (default: 2000)", wholeNumber(1, 1e9));
  // They are also kept as they were typed, for the background host to start a session's process with.
  for (const option of command.options.slice(ownCount))
    command.on(`option:${option.name()}`, (value?: string) => {
      const earlier = command.getOptionValue("agentArgs") ?? [];
      command.setOptionValue("agentArgs", [...earlier, value === undefined ? option.long : `${option.long}=${value}`]);
    });
  return command;
}
