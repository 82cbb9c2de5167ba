/** Where no overlay can be mounted, a dependency folder is copied, and the copy is kept for as long as it is true. */
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { Failure, unlessMissing } from "../base/errors.ts";
import { digest } from "../base/hash.ts";
import { removeTree } from "../base/remove.ts";
import { oneLine } from "../base/text.ts";
import { JOB_VARIABLE, OWNER } from "../sandbox/reaper.ts";
import { isPlain } from "./dependencies.ts";
import type { Slot } from "./pool.ts";
import { relocate } from "./relocate.ts";

const COPY_TIMEOUT_MS = 30 * 60_000;
/** Tools write these as they run, which does not make a copy stale. */
const CACHE_NAMES = [".cache", ".vite", ".vite-temp", "__pycache__"];

async function run(argv: string[], cwd?: string): Promise<{ ok: boolean; output: string }> {
  const child = Bun.spawn(argv, {
    cwd,
    stdio: ["ignore", "pipe", "pipe"],
    env: { PATH: `${process.env.PATH}:/usr/bin:/bin`, LC_ALL: "C", [JOB_VARIABLE]: OWNER },
    timeout: COPY_TIMEOUT_MS,
  });
  const [stdout, stderr, code] = await Promise.all([child.stdout.text(), child.stderr.text(), child.exited]);
  return { ok: code === 0, output: stdout + stderr };
}

/** Changes when a file in the folder comes, goes, or is written after `stamp` was. */
async function fingerprint(folder: string, stamp: string): Promise<string> {
  const skipCaches = CACHE_NAMES.flatMap((name) => ["-name", name, "-prune", "-o"]);
  // Each file is printed once, and a second time if it is newer.
  const { output } = await run([
    "find",
    `${folder}/`,
    ...skipCaches,
    "!",
    "-type",
    "d",
    "-print",
    "-cnewer",
    stamp,
    "-print",
  ]);
  return digest(output);
}

/** What was written to a copy's caches is its last owner's. False if some of it could not be removed. */
async function emptyCaches(copy: string, stamp: string): Promise<boolean> {
  const inCaches = CACHE_NAMES.flatMap((name) => ["-o", "-name", name, "-o", "-path", `*/${name}/*`]).slice(1);
  return (await run(["find", ".", "(", ...inCaches, ")", "!", "-type", "d", "-cnewer", stamp, "-delete"], copy)).ok;
}

/** `seenAt` is the path at which commands see the worktree. Links and scripts in the copy are pointed there. */
export async function copyDependency(root: string, slot: Slot, path: string, seenAt: string): Promise<void> {
  const tree = slot.path("tree");
  const [source, copy] = [unlessMissing(() => fs.realpathSync(join(root, path))), join(tree, path)];
  if (!source || !isPlain(tree, path)) return;
  const recordPath = join(slot.path("copies"), digest(path));
  const stamp = `${recordPath}.stamp`;
  const describe = async (): Promise<string> =>
    [seenAt, ...(await Promise.all([fingerprint(source, stamp), fingerprint(copy, stamp)]))].join("\n");
  const recorded = unlessMissing(() => fs.readFileSync(recordPath, "utf8"));
  // A link to the user's own folder would pass for a perfect copy.
  const isKept = recorded !== undefined && unlessMissing(() => fs.lstatSync(copy))?.isDirectory();
  if (isKept && recorded === (await describe()) && (await emptyCaches(copy, stamp))) return;

  await Promise.all([removeTree(recordPath), removeTree(copy)]);
  for (const folder of [dirname(copy), slot.path("copies")]) fs.mkdirSync(folder, { recursive: true });
  const flags = process.platform === "darwin" ? ["-Rpc"] : ["-a", "--no-preserve=ownership", "--reflink=auto"];
  const { ok, output } = await run(["cp", ...flags, source, copy]);
  if (!ok) throw new Failure("failed", `${path} could not be copied: ${oneLine(output, 400)}`);
  if (seenAt !== root) relocate(copy, source, root, seenAt);
  fs.writeFileSync(stamp, "stamp");
  fs.writeFileSync(recordPath, await describe());
}
