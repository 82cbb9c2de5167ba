/** The commands and flags about what agents may do. */

import { type Command, InvalidArgumentError, Option } from "commander";
import { type BudgetFlag, parseBudget } from "../session/budgets.ts";
import type { Run } from "./run.ts";

const TRUST = ["--trust-workspace", "apply this project's .divisi/settings.json"] as const;
const EXAMPLES = `
Examples:
  divisi explain 'git diff | head && git clean -fd'
  divisi explain --outside 'git push origin main'
  divisi explain --host example.com
  divisi explain --write .env
  divisi explain --tool mail/send --grant triage --args '{"to": ["a@example.com"]}'`;

const modeOption = (): Option =>
  new Option(
    "--approval-mode <mode>",
    "when to ask (default: onRequest, to leave the sandbox or destroy work)",
  ).choices(["allowAll", "onRequest", "promptUnmatched", "denyUnmatched"]);

function addBudget(text: string, earlier: BudgetFlag = {}): BudgetFlag {
  const budget = parseBudget(text);
  if (budget) return { ...earlier, ...budget };
  throw new InvalidArgumentError(
    "Give usd, tokens, steps or seconds, each with a number above 0 or none, as in usd=5,steps=200.",
  );
}

function listing(pattern: RegExp, wanted: string): (value: string, earlier?: string[]) => string[] {
  return (value, earlier = []) => {
    if (pattern.test(value)) return [...earlier, value];
    throw new InvalidArgumentError(`Give ${wanted}.`);
  };
}

export function withHostFlag(command: Command): Command {
  const host = /^(\*|(\*\.)?[\w.-]+|\[[\da-f:.]+\])(:\d{1,5})?$/i;
  return command.option(
    "--allow-host <host>",
    "let sandboxed commands reach this host (repeatable)",
    listing(host, "a host such as example.com or *.example.com"),
  );
}

export function withAccessFlags(command: Command): Command {
  return command
    .addOption(modeOption())
    .option("--yolo", "no sandbox and no prompts; deny rules, grants and the audit trail still hold")
    .option(
      "--grant <name>",
      "hold the lead to this grant, in place of its own MCP access (repeatable)",
      listing(/\S/, "a grant's name"),
    )
    .option("--budget <unit=amount>", "stop the session at this much: usd, tokens, steps or seconds", addBudget)
    .option("--child-budget <unit=amount>", "the same for each child", addBudget);
}

export function addAccessCommands(program: Command, run: Run): void {
  withHostFlag(program.command("explain").description("say which rule decides a command, host, path or MCP call"))
    .argument("[command...]", "a shell command, in quotes")
    .option("--outside", "as if the agent asked to run it outside the sandbox")
    .option("--host <host>", "a connection to this host, with or without a port")
    .option("--read <path>", "reading this file")
    .option("--write <path>", "changing this file")
    .option("--tool <server/tool>", "a call to this MCP tool, by the lead")
    .option("--grant <name>", "with --tool: by an agent that holds this grant")
    .option("--args <json>", "with --tool: these arguments")
    .option("--read-only", "with --tool: the server marks it read-only (divisi mcp list says)")
    .option("--session <session>", "count this session's mode and answers too")
    .addOption(modeOption())
    .option("--no-sandbox", "as with --no-sandbox")
    .option("--yolo", "as with --yolo")
    .option(...TRUST)
    .option("--json", "print JSON")
    .addHelpText("after", EXAMPLES)
    .action((words, flags) => run(async () => (await import("../access/explain.ts")).explain(words, flags)));
  const grant = program.command("grant").description("list, revoke and restore grants of MCP tools");
  grant
    .command("list", { isDefault: true })
    .description("show each grant and whether it is in force")
    .option(...TRUST)
    .option("--json", "print an array")
    .action((flags) => run(async () => (await import("../access/grants.ts")).listGrants(flags)));
  for (const [name, description] of [
    ["revoke", "stop a grant, from the next call of every running session"],
    ["restore", "undo a revocation"],
  ] as const)
    grant
      .command(name)
      .description(description)
      .argument("<name>")
      .action((wanted) =>
        run(async () => (await import("../access/grants.ts")).changeGrant(wanted, name === "revoke")),
      );
}
