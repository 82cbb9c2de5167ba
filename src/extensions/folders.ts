/** Finds and reads the files that a project or a user keeps in folders of one kind. */
import * as fs from "node:fs";
import { extname, join, parse } from "node:path";
import { errorCode, Failure, messageOf } from "../base/errors.ts";
import { namesInFolder } from "../base/files.ts";
import { isWithin } from "../base/paths.ts";
import { formatBytes } from "../base/text.ts";

export const WORKFLOW_BYTES_MAX = 256 * 1024;

export interface Where {
  root: string;
  /** Divisi's own settings folder. */
  config: string;
  isTrusted: boolean;
}

export interface Folder {
  path: string;
  origin: "project" | "user";
}

/** The folder whose files win comes first. */
export function foldersOf({ root, config }: Where, kind: "agents" | "workflows"): Folder[] {
  return [
    { path: join(root, ".divisi", kind), origin: "project" },
    { path: join(root, ".agents", kind), origin: "project" },
    { path: join(config, kind), origin: "user" },
  ];
}

export function unreadable(path: string, error: unknown): Failure {
  if (error instanceof Failure) return error;
  return new Failure("usage", `${path} cannot be read (${errorCode(error) ?? messageOf(error)}). Repair or remove it.`);
}

export function filesIn(folder: Folder, extensions: readonly string[]): { file: string; stem: string }[] {
  try {
    return namesInFolder(folder.path)
      .filter((name) => !name.startsWith(".") && extensions.includes(extname(name).toLowerCase()))
      .sort()
      .map((name) => ({ file: join(folder.path, name), stem: parse(name).name }));
  } catch (error) {
    throw unreadable(folder.path, error);
  }
}

export function checkSize(file: string, bytes: number, bytesMax: number): void {
  if (bytes > bytesMax) throw new Failure("usage", `${file} is larger than ${formatBytes(bytesMax)}. Shorten it.`);
}

/** Returns the real path. A project's must be in the project, or a repository could put any file in a prompt. */
export function requireInside(folder: Folder, { root }: Pick<Where, "root">, path: string): string {
  const real = fs.realpathSync(path);
  if (folder.origin === "user" || isWithin(fs.realpathSync(root), real)) return real;
  throw new Failure("usage", `${path} is a link that leads out of the project. Put the file itself there.`);
}

export function readIn(folder: Folder, where: Pick<Where, "root">, file: string, bytesMax: number): Buffer {
  try {
    const real = requireInside(folder, where, file);
    const stats = fs.statSync(real);
    if (!stats.isFile()) throw new Failure("usage", `${file} is not a file. Rename or remove it.`);
    checkSize(file, stats.size, bytesMax);
    return fs.readFileSync(real);
  } catch (error) {
    throw unreadable(file, error);
  }
}
