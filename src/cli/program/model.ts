import { type Command, InvalidArgumentError, Option } from "commander";
import { withOfflineFlag } from "./offline-flag.ts";
import type { Run } from "./run.ts";

const FALLBACKS_MAX = 8;

export function addModelCommands(program: Command, run: Run): void {
  const models = program
    .command("models")
    .description("list the models that you can use now, with their size, prices and abilities")
    .argument("[words...]", "only those whose names have all of these")
    .option("--all", "also those that you have no key for, or that call no tools")
    .option("--refresh [source]", "first update the catalog from models.dev, or from a URL or file of its api.json")
    .option("--json", "print an array");
  withOfflineFlag(models, "only those on this machine")
    .option("--trust-workspace", "apply this project's .divisi/settings.json")
    .action((words, flags) => run(async () => (await import("../models/list.ts")).listModels(words, flags)));
}

function addFallbacks(list: string, earlier: string[] | false = []): string[] {
  const names = [...(earlier || []), ...list.split(",").map((name) => name.trim())];
  if (names.includes("")) throw new InvalidArgumentError("Give PROVIDER/ID, or several with commas between.");
  if (names.length > FALLBACKS_MAX) throw new InvalidArgumentError(`Give at most ${FALLBACKS_MAX}.`);
  return names;
}

/** For every command that runs agents. */
export function withRoutingFlags(command: Command): Command {
  return command
    .addOption(new Option("--effort <level>", "how hard the model reasons").choices(["low", "medium", "high"]))
    .option("--fallback <provider/id>", "use this model while those before it are down (repeatable)", addFallbacks)
    .option("--no-fallback", "use none of the fallbacks in the settings");
}
