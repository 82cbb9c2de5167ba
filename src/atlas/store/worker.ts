/** A worker process: reads batches of keys on stdin, indexes those blobs, and answers each batch with a line. */
import { writeFileSync } from "node:fs";
import { getPriority, setPriority } from "node:os";
import { messageOf } from "../../base/errors.ts";
import type { Language } from "../outline.ts";
import { analyse, bytesMaxFor } from "./analyse.ts";
import { type Analysis, Index, isCorruption } from "./database.ts";

const NICENESS = 10;
/** Of content in memory at once. */
const GROUP_BYTES_MAX = 2_000_000;

const oidOf = (key: string): string => key.slice(0, key.indexOf(":"));
const languageIn = (key: string): Language | undefined =>
  (key.slice(key.indexOf(":") + 1) || undefined) as Language | undefined;

function catFile(mode: string, keys: readonly string[]): Buffer {
  const input = Buffer.from(keys.map((key) => `${oidOf(key)}\n`).join(""));
  const { success, stdout, stderr } = Bun.spawnSync(["git", "cat-file", mode, "--buffer"], { stdin: input });
  if (!success) throw new Error(`git cat-file failed: ${stderr}`);
  return stdout;
}

async function indexBatch(index: Index, wanted: readonly string[]): Promise<void> {
  // Another Divisi may be at the same work.
  const keys = wanted.filter((key) => !index.has(key));
  if (keys.length === 0) return;
  const sizes = catFile("--batch-check=%(objectsize)", keys).toString().split("\n");
  const results: [string, Analysis | string][] = [];
  const readable = keys.filter((key, at) => {
    const size = Number(sizes[at]);
    if (size > bytesMaxFor(languageIn(key))) results.push([key, "too large"]);
    return size <= bytesMaxFor(languageIn(key));
  });
  let [group, bytes]: [string[], number] = [[], 0];
  for (const key of readable) {
    group.push(key);
    bytes += Number(sizes[keys.indexOf(key)]);
    if (bytes < GROUP_BYTES_MAX) continue;
    index.add(await analyseAll(group));
    [group, bytes] = [[], 0];
  }
  index.add([...results, ...(await analyseAll(group))]);
}

async function analyseAll(readable: readonly string[]): Promise<[string, Analysis | string][]> {
  const results: [string, Analysis | string][] = [];
  const output = readable.length > 0 ? catFile("--batch=%(objectsize)", readable) : Buffer.alloc(0);
  let at = 0;
  for (const key of readable) {
    const start = output.indexOf(10, at) + 1;
    const end = start + Number(output.toString("latin1", at, start - 1));
    results.push([key, await analyse(output.subarray(start, end), languageIn(key))]);
    at = end + 1;
  }
  return results;
}

function giveWay(): void {
  if (getPriority() < NICENESS) setPriority(NICENESS);
  try {
    // Linux shares the processor among sessions first, and this process has one of its own.
    writeFileSync("/proc/self/autogroup", String(NICENESS), { flag: "r+" });
  } catch {
    // Not on this system.
  }
}

/** It ends when its input does, so it cannot outlive Divisi by more than one batch. */
export async function serveBatches(databasePath: string): Promise<never> {
  giveWay();
  let index: Index | undefined;
  for await (const line of console) {
    if (!line) continue;
    try {
      if (index?.isReplaced) index.close();
      if (!index || index.isReplaced) index = new Index(databasePath);
      await indexBatch(index, JSON.parse(line));
      console.log(JSON.stringify({ bytes: process.memoryUsage.rss() }));
    } catch (error) {
      console.log(JSON.stringify({ problem: messageOf(error), isCorrupt: isCorruption(error) }));
    }
  }
  index?.close();
  process.exit(0);
}
