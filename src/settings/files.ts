/** Where settings are kept, and reading one such file. */
import * as fs from "node:fs";
import { basename, join } from "node:path";
import { Failure, messageOf, unlessMissing } from "../base/errors.ts";
import { digest } from "../base/hash.ts";
import type { Folders } from "../base/paths.ts";

const FILE_BYTES_MAX = 1024 * 1024;

export const PROJECT_FILE = ".divisi/settings.json";
export const SERVERS_FILE = ".mcp.json";

export const userFileOf = ({ config }: Folders): string => join(config, "settings.json");

/** Kept with the user's settings, so that a cloned repository cannot bring answers of its own. */
export function answersFileOf({ config }: Folders, root: string): string {
  return join(
    config,
    "answers",
    `${basename(root)
      .replace(/[^\w.-]/g, "_")
      .slice(0, 40)}-${digest(root, 12)}.json`,
  );
}

/** The variable adds a file and replaces none, so setting it loosens nothing that the first one says. */
export function adminFiles(): string[] {
  const extra = process.env.DIVISI_ADMIN_SETTINGS;
  return ["/etc/divisi/settings.json", ...(extra ? [extra] : [])];
}

export function readBytes(file: string): Buffer | undefined {
  try {
    const stat = unlessMissing(() => fs.statSync(file));
    if (stat && (!stat.isFile() || stat.size > FILE_BYTES_MAX)) throw new Error("it is not a file of at most 1 MB");
    return stat && fs.readFileSync(file);
  } catch (error) {
    throw new Failure("configuration", `${file} cannot be read: ${messageOf(error)}. Repair or remove it.`);
  }
}
