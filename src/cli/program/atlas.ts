/** The commands of the code index. */

import { Argument, type Command, InvalidArgumentError } from "commander";
import type { Run } from "./run.ts";

const EXAMPLES = `
Examples:
  divisi atlas map "add retries to the HTTP client"
  divisi atlas outline src/client.ts
  divisi atlas symbol Client.request
  divisi atlas impact src/client.ts
  divisi atlas split getUser --parts 4
  divisi atlas split --pattern 'console\\.log' src/
  divisi atlas pack "make Client.request retry on 503"`;

function count(most: number): (value: string) => number {
  return (value) => {
    if (/^[1-9]\d*$/.test(value) && Number(value) <= most) return Number(value);
    throw new InvalidArgumentError(`Give a whole number from 1 to ${most}.`);
  };
}

export function addAtlasCommands(program: Command, run: Run): void {
  const add = (name: string, description: string): Command =>
    program
      .command(name)
      .description(description)
      .option("--json", "print JSON")
      .option("--trust-workspace", "apply this project's .divisi/settings.json");
  add("index", "build the code index, or bring it up to date")
    .option("--embeddings", "also embed every chunk, first fetching the local model if need be")
    .option("-y, --yes", "with --embeddings: fetch without asking")
    .option("--rebuild", "throw the index away first")
    .action((flags) => run(async () => (await import("../atlas/build.ts")).index(flags)));
  add("find", "rank the definitions that a question or a bug report is about")
    .argument("<query...>", "the text, or - to read it from stdin")
    .option("--limit <n>", "how many files (default: 10)", count(200))
    // A report may well begin with a dash.
    .allowUnknownOption()
    .action((words, flags) => run(async () => (await import("../atlas/query.ts")).find(words, flags)));
  add("atlas", "show the code's structure, as agents see it")
    .addArgument(new Argument("<question>").choices(["map", "outline", "symbol", "impact", "split", "pack"]))
    .argument("[targets...]", "paths, globs or symbols; for map and pack, the task, or - for stdin")
    .option("--pattern <regex>", "for split: the lines that fit this")
    .option("--parts <n>", "for split: how many clusters", count(256))
    .option("--tokens <n>", "the most to print (default: 2000 for map, 3000 for pack, else 25000)", count(1e6))
    .addHelpText("after", EXAMPLES)
    .action((ask, targets, flags) =>
      run(async () => (await import("../atlas/query.ts")).structure(ask, targets, flags)),
    );
}
