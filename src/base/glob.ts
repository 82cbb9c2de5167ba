import { dirname, isAbsolute, join, relative } from "node:path";
import { isWithin } from "./paths.ts";

const CACHED_GLOBS_MAX = 1000;
const globs = new Map<string, Bun.Glob>();

/** Whether the whole of `text` fits a pattern in which only `*` is special. It never backtracks. */
export function fitsWildcard(pattern: string, text: string): boolean {
  const [first = "", ...rest] = pattern.split("*");
  const last = rest.pop();
  if (last === undefined) return text === first;
  let at = first.length;
  for (const piece of rest) {
    at = text.indexOf(piece, at);
    if (at < 0) return false;
    at += piece.length;
  }
  return text.startsWith(first) && text.endsWith(last) && text.length - last.length >= at;
}

/**
 * Whether `path`, or a folder above it, fits a pattern. One that starts with / is absolute. Any other is about the
 * workspace at `root`: from its top if it has a slash before its end, and otherwise at any depth.
 */
export function fitsPath(pattern: string, root: string, path: string): boolean {
  const body = pattern.replace(/(?<=.)\/(\*\*)?$/, "");
  if (body.startsWith("../")) return fitsPath(join(root, body), root, path);
  const isRooted = isAbsolute(body);
  if (!isRooted && !isWithin(root, path)) return false;
  if (body === ".") return true;
  const anywhere = !pattern.slice(0, -1).includes("/");
  const wanted = anywhere ? `**/${body}` : body.replace(/^\.\//, "");
  const glob = globs.get(wanted) ?? new Bun.Glob(wanted);
  if (globs.size < CACHED_GLOBS_MAX) globs.set(wanted, glob);
  for (let part = isRooted ? path : relative(root, path); ; part = dirname(part)) {
    // A name such as app/[id] means itself too.
    if (glob.match(part) || part === wanted || (anywhere && `/${part}`.endsWith(`/${body}`))) return true;
    if (dirname(part) === part || dirname(part) === ".") return false;
  }
}
