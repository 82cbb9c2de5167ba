/** Questions to the code index from the command line. */

import { existsSync } from "node:fs";
import { relative, resolve } from "node:path";
import type { Question } from "../../atlas/questions.ts";
import { Failure } from "../../base/errors.ts";
import { CHARS_PER_TOKEN } from "../../log/messages.ts";
import { inform, print, printJson, readStdin, warn } from "../io.ts";
import { type AtlasFlags, withAtlas } from "./open.ts";

const TOKENS: Partial<Record<Question["ask"], number>> = { map: 2000, pack: 3000 };

const textOf = (words: string[]): Promise<string> | string => (words.join(" ") === "-" ? readStdin() : words.join(" "));

export async function find(words: string[], flags: AtlasFlags & { limit?: number }): Promise<number> {
  const slip = words.length > 1 ? words.find((word) => /^--[a-z-]+$/.test(word)) : undefined;
  if (slip)
    throw new Failure(
      "usage",
      `find has no option ${slip}. If it is part of the query, put the whole query in quotes.`,
    );
  const query = await textOf(words);
  if (!query.trim())
    throw new Failure(
      "usage",
      'The query is empty. Say what to look for, as in: divisi find "where are retries decided"',
    );
  return withAtlas(flags, async ({ service, asking, bar }) => {
    const { hits, text, gap, withoutVectors } = await service.find(asking, query, flags.limit ?? 10);
    bar.clear();
    if (flags.json) printJson(hits, 2);
    else print(text);
    if (gap) warn(`${gap} divisi index finishes it.`);
    if (withoutVectors) inform(`Ranked without vectors. ${withoutVectors}`);
  });
}

export async function structure(
  ask: Question["ask"],
  given: string[],
  flags: AtlasFlags & { pattern?: string; parts?: number; tokens?: number },
): Promise<number> {
  const isTask = ask === "map" || ask === "pack";
  const words = isTask ? [await textOf(given)] : given;
  return withAtlas(flags, async ({ service, asking, root, bar }) => {
    const targets = words.map((word) =>
      !isTask && /[./]/.test(word) && existsSync(word) ? relative(root, resolve(word)) || "." : word,
    );
    const charsMax = (flags.tokens ?? TOKENS[ask] ?? 25_000) * CHARS_PER_TOKEN;
    const { text, data, gap } = await service.answer(asking, {
      ask,
      targets,
      pattern: flags.pattern,
      parts: flags.parts,
      charsMax,
    });
    bar.clear();
    if (flags.json) printJson(data(), 2);
    else print(text || "The index has nothing on that task.");
    if (gap) warn(`${gap} divisi index finishes it.`);
  });
}
