/**
 * The benchmarks that need no peer, on dist/divisi: npm run compile && npm run bench [-- NAME...]
 * `kernel` runs when KERNEL_DIR names its repository. The soak lasts SOAK_MINUTES, or else two.
 */
import { join } from "node:path";

const { KERNEL_DIR, SOAK_MINUTES } = process.env;
/** The arguments of each. */
const BENCHMARKS = new Map<string, string[]>([
  ["history", []],
  ["tui", []],
  ["host", []],
  ["sharing", []],
  ["scale", []],
  ["kernel", [KERNEL_DIR ?? ""]],
  ["soak", [SOAK_MINUTES || "2"]],
]);

const known = [...BENCHMARKS.keys()];
const runnable = known.filter((name) => name !== "kernel" || KERNEL_DIR);
const named = process.argv.slice(2);
const refused = named.find((name) => !runnable.includes(name));
if (refused !== undefined) {
  console.error(
    refused === "kernel"
      ? "Set KERNEL_DIR to a git repository of the Linux kernel."
      : `There is no benchmark "${refused}". They are: ${known.join(", ")}.`,
  );
  process.exit(2);
}

const failed: string[] = [];
for (const name of named.length > 0 ? named : runnable) {
  console.log(`\n== ${name}`);
  const command = ["sh", join(import.meta.dir, "../bin/bun"), join(import.meta.dir, `${name}.ts`)];
  const { success } = Bun.spawnSync([...command, ...(BENCHMARKS.get(name) ?? [])], {
    stdio: ["ignore", "inherit", "inherit"],
  });
  if (!success) failed.push(name);
}
if (failed.length > 0) {
  console.error(`\nFailed: ${failed.join(", ")}.`);
  process.exitCode = 1;
}
