/** The commands for skills, memory and importing. */

import { Argument, type Command } from "commander";
import type { Run } from "./run.ts";

const TRUST = ["--trust-workspace", "apply this project's own settings"] as const;

export function addExtensionCommands(program: Command, run: Run): void {
  program
    .command("skills")
    .description("list skills and custom commands")
    .command("list", { isDefault: true })
    .description("list those that apply here, and name any that are broken")
    .option("--json", "print an object with skills and problems")
    .option("--workspace <folder>", "for this folder instead of the current one")
    .option(...TRUST)
    .action((flags) => run(async () => (await import("../extensions.ts")).listSkills(flags)));
  const memory = program.command("memory").description("read or edit the notes that agents keep on this project");
  memory
    .command("show", { isDefault: true })
    .description("print the notes")
    .option("--json", "print an object with path, text and enabled")
    .option(...TRUST)
    .action((flags) => run(async () => (await import("../extensions.ts")).showMemory(flags)));
  memory
    .command("edit")
    .description("open the notes in $EDITOR")
    .option(...TRUST)
    .action((flags) => run(async () => (await import("../extensions.ts")).editMemory(flags)));
  program
    .command("import")
    .description("preview and copy servers, rules and hooks from other agents")
    .addArgument(new Argument("[agents...]", "by default all").choices(["claude", "codex", "muse"]))
    .option("--apply", "copy them into your settings and this project's")
    .option("--json", "print an object with items")
    .action((agents, flags) => run(async () => (await import("../import.ts")).importSettings(agents, flags)));
}
