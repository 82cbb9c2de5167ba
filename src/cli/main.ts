import { EXIT } from "../base/errors.ts";
import { expectHeavyWork } from "../base/footprint.ts";
import { toFailure } from "./failure.ts";
import { inform, printJson } from "./io.ts";
import { runProgram } from "./program/program.ts";

const args = process.argv.slice(2);

/** `exec --json` ends with a result line whatever goes wrong, even if its command line cannot be parsed. */
function owesResult(): boolean {
  const runsTurn =
    /^(exec|attach|review|workflow (run|resume|retry)) /.test(args.join(" ")) && !args.includes("--dry-run");
  return runsTurn && args.find((arg) => arg === "--json" || arg === "--") === "--json";
}

function exitWith(error: unknown): never {
  const { kind, message } = toFailure(error);
  const exitCode = EXIT[kind];
  inform(`divisi: ${message}`);
  try {
    if (owesResult()) printJson({ type: "result", outcome: "failed", exitCode, answer: "", error: message });
  } finally {
    // Stdout may be a file on the disk that is full.
    process.exit(exitCode);
  }
}

process.on("uncaughtException", exitWith);
process.on("unhandledRejection", exitWith);
if (!/^(exec|host work) /.test(args.join(" "))) expectHeavyWork();
if (args[0] === "--atlas-worker")
  import("../atlas/store/worker.ts").then(({ serveBatches }) => serveBatches(args[1] ?? ""));
else runProgram(args).then((code) => process.exit(code), exitWith);
