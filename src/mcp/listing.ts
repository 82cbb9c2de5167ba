/** What a server offers, checked and bounded, and its copy on disk. */

import * as fs from "node:fs";
import { dirname, join } from "node:path";
import * as z from "zod/mini";
import { writeAtomically } from "../base/atomic-file.ts";
import { isObject } from "../base/json.ts";
import type { Folders } from "../base/paths.ts";
import { head, oneLine } from "../base/text.ts";
import { adaptSchema } from "./schema.ts";

const NAME_CHARS_MAX = 256;
export const DESCRIPTION_CHARS_MAX = 2000;
const CACHE_BYTES_MAX = 16 * 1024 * 1024;
/** Raise it when schemas are adapted differently. */
const CACHE_EDITION = 1;

const LISTING = z.object({
  tools: z.array(
    z.object({
      name: z.string(),
      description: z.string(),
      parameters: z.looseObject({ type: z.literal("object") }),
      readOnly: z.boolean(),
    }),
  ),
  hasResources: z.boolean(),
  instructions: z.optional(z.string()),
});

export type Listing = z.infer<typeof LISTING>;

/** Each entry is judged by itself, so that a bad one costs only that tool. `onUnfit` gets its name and why. */
export function toolsOf(entries: readonly unknown[], onUnfit: (name: string, why: string) => void): Listing["tools"] {
  const tools: Listing["tools"] = [];
  const byName = Map.groupBy(entries.filter(isObject), ({ name }) => (typeof name === "string" ? name : ""));
  for (const [name, [entry = {}, ...repeats]] of byName) {
    const parameters = adaptSchema(entry.inputSchema);
    const refuse = (why: string): void => onUnfit(oneLine(name, 80), why);
    if (!name || name.length > NAME_CHARS_MAX) refuse(`its name is not 1 to ${NAME_CHARS_MAX} characters long`);
    else if (repeats.some((repeat) => !Bun.deepEquals(repeat, entry))) refuse("it is defined twice, differently");
    else if (typeof parameters === "string") refuse(parameters);
    else {
      const description = [entry.description, entry.title].find((text) => typeof text === "string") ?? "";
      tools.push({
        name,
        description: head(description, DESCRIPTION_CHARS_MAX),
        parameters: { ...parameters, type: "object" },
        readOnly: isObject(entry.annotations) && entry.annotations.readOnlyHint === true,
      });
    }
  }
  // A server that lists its tools in any order would otherwise break the provider's prompt cache.
  return tools.sort((first, second) => (first.name < second.name ? -1 : 1));
}

const cachePath = ({ cache }: Folders, key: string): string => join(cache, "mcp", `${key}.${CACHE_EDITION}.json`);

export function readListing(folders: Folders, key: string): Listing | undefined {
  try {
    const path = cachePath(folders, key);
    if (fs.statSync(path).size > CACHE_BYTES_MAX) return undefined;
    const listing: unknown = JSON.parse(fs.readFileSync(path, "utf8"));
    // The parsed copy would have its keys in another order, and so change the request.
    return LISTING.safeParse(listing).success ? (listing as Listing) : undefined;
  } catch {
    return undefined;
  }
}

export function writeListing(folders: Folders, key: string, listing: Listing): void {
  try {
    const path = cachePath(folders, key);
    fs.mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    if (!Bun.deepEquals(readListing(folders, key), listing)) writeAtomically(path, JSON.stringify(listing));
  } catch {
    // Without the cache, the next session waits for the server a little.
  }
}
