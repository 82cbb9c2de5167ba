/** What Linux says of a process. */
import * as fs from "node:fs";

/** Nothing, if the process has just ended. */
export function readProc(path: string): string {
  try {
    return fs.readFileSync(`/proc/${path}`, "utf8");
  } catch {
    return "";
  }
}

export function descendantsOf(pid: number): number[] {
  const parents = fs
    .readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name))
    .map((name) => ({ child: Number(name), parent: Number(/^PPid:\s+(\d+)/m.exec(readProc(`${name}/status`))?.[1]) }));
  const below = (top: number): number[] =>
    parents.flatMap(({ child, parent }) => (parent === top ? [child, ...below(child)] : []));
  return below(pid);
}

export function procField(pid: number, file: string, field: string): number {
  return Number(new RegExp(`^${field}:\\s+(\\d+)`, "m").exec(readProc(`${pid}/${file}`))?.[1] ?? 0);
}

export const megabytes = (pid: number, file: string, field: string): number => procField(pid, file, field) / 1024;
