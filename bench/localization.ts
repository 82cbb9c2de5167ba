/**
 * How often `divisi find` ranks the file that an issue's fix changed first, and in the top five.
 * Usage: bin/bun bench/localization.ts REPOSITORIES ISSUES.jsonl... [--ablate] [--vectors] [--fit]
 * REPOSITORIES has a clone for each `repo`, named OWNER+NAME. Indexes are kept under XDG_CACHE_HOME.
 */
import { basename } from "node:path";
import { openEmbedder } from "../src/atlas/embeddings/open.ts";
import { rank } from "../src/atlas/rank/find.ts";
import { FEATURES, SIGNALS, type Signal, WEIGHTS } from "../src/atlas/rank/weights.ts";
import { Vectors } from "../src/atlas/vectors.ts";
import { foldersFor } from "../src/base/paths.ts";
import { Clones, readLines } from "./clones.ts";
import { type Example, fit } from "./fit.ts";

interface Issue {
  repo: string;
  commit: string;
  query: string;
  file: string;
}

const flags = process.argv.slice(2).filter((arg) => arg.startsWith("--"));
const [folder = "", ...files] = process.argv.slice(2).filter((arg) => !arg.startsWith("--"));
const clones = new Clones(folder);
const embedder = flags.includes("--vectors")
  ? await openEmbedder({ settings: undefined, folders: foldersFor(process.env), env: process.env })
  : undefined;
if (typeof embedder === "string") throw new Error(embedder);
const vectors = embedder && new Vectors(embedder);
const signals = (Object.keys(SIGNALS) as Signal[]).filter((signal) => vectors || signal !== "vectors");
const variants: [string, Signal[]][] = [["all", []]];
if (flags.includes("--ablate"))
  variants.push(...signals.map((signal): [string, Signal[]] => [`without ${signal}`, [signal]]), [
    "lexical alone",
    signals.filter((signal) => signal !== "lexical"),
  ]);

const examples: Example[] = [];
for (const file of files) {
  const places = new Map(variants.map(([name]) => [name, [] as number[]]));
  for (const { repo, commit, query, file: fixed } of readLines<Issue>(file)) {
    await clones.ask(repo, commit, async (corpus, history) => {
      for (const [name, without] of variants) {
        const { candidates } = await rank(corpus, query, { vectors, history, without });
        const right = candidates.findIndex(({ path }) => path === fixed);
        places.get(name)?.push(right < 0 ? Infinity : right + 1);
        if (name === "all")
          examples.push({
            right,
            rows: candidates.map(({ features }) => FEATURES.map((each) => features[each])),
          });
      }
    });
  }
  for (const [name, all] of places) {
    const within = (top: number): string =>
      `${((100 * all.filter((place) => place <= top).length) / all.length).toFixed(1)}%`;
    console.log(
      `${basename(file)} (${all.length})  ${name.padEnd(20)} first ${within(1)}  top five ${within(5)}  top ten ${within(10)}`,
    );
  }
}
if (flags.includes("--fit")) {
  const weights = fit(
    examples,
    FEATURES.map((feature) => WEIGHTS[feature]),
  );
  console.log(Object.fromEntries(FEATURES.map((feature, at) => [feature, Number(weights[at]?.toFixed(1))])));
}
await Promise.all([clones.close(), vectors?.close()]);
