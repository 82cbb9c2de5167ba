/** The flags of `divisi audit`. Its code is in audit.ts, loaded only when it runs. */
import { type Command, InvalidArgumentError } from "commander";

const MOMENTS = `
A moment is a date (2027-01-31), a time (2027-01-31T18:00, local unless it ends in Z or +01:00) or an age (7d, 12h, 15m).`;

/** An empty value is usually a shell variable that was not set, and must not pass for a filter that nothing fits. */
function name(value: string): string {
  if (value.trim()) return value;
  throw new InvalidArgumentError("Give a name.");
}

export function addAuditCommands(program: Command, run: (load: () => Promise<number>) => Promise<void>): void {
  const audit = program.command("audit").description("verify, export or ship the record of every policy decision");
  audit
    .command("verify")
    .description("find records that were edited, removed or reordered")
    .option("--json", "print the verdict as JSON")
    .action((flags) => run(async () => (await import("../access/audit.ts")).verify(flags)));
  audit
    .command("export")
    .description("print records as JSON lines, oldest first")
    .option("--grant <name>", "only those made under this grant", name)
    .option("--agent <name>", "only this agent's", name)
    .option("--session <id>", "only this session's; the start of an id will do", name)
    .option("--since <moment>", "only those from this moment on")
    .option("--until <moment>", "only those up to this moment")
    .option("--json", "changes nothing: the output is always JSON lines")
    .addHelpText("after", MOMENTS)
    .action((flags) => run(async () => (await import("../access/audit.ts")).exportRecords(flags)));
  audit
    .command("ship")
    .description("send the collector every record that it lacks, and say what is left")
    .option("--all", "send the whole trail again")
    .option("--json", "print the outcome as JSON")
    .action((flags) => run(async () => (await import("../access/audit-ship.ts")).ship(flags)));
}
