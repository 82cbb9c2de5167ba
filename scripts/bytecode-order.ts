/** Runs a binary through a short task against a scripted model, and has it record which of its code that used. */
import { join } from "node:path";
import { bash, solo } from "../test/support/script.ts";
import { World } from "../test/support/world.ts";

const RUN_MS_MAX = 120_000;

/** Returns the path of the record. */
export async function recordOrder(binary: string, folder: string): Promise<string> {
  const path = join(folder, "bytecode.order");
  const world = new World();
  try {
    world.model(solo(bash("echo 1 >> a"), bash("echo 2 >> a; seq 500"), "Done."));
    const child = Bun.spawn([binary, "exec", "--no-sandbox", "Count."], {
      cwd: world.repo,
      env: { ...world.env, BUN_BYTECODE_ORDER_OUT: path },
      stdio: ["ignore", "ignore", "pipe"],
      timeout: RUN_MS_MAX,
    });
    const [code, complaint] = await Promise.all([child.exited, child.stderr.text()]);
    if (code !== 0) throw new Error(`The binary failed its trial run, with exit code ${code}:\n${complaint}`);
    return path;
  } finally {
    await world.destroy();
  }
}
