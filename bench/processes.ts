/** What Linux says of a process. */
import * as fs from "node:fs";

const TICK_MS = 10;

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

/** PSS divides shared pages among their users, so that a sum over processes counts each once. */
export const treeMegabytes = (pid: number): number =>
  [pid, ...descendantsOf(pid)].reduce((sum, each) => sum + megabytes(each, "smaps_rollup", "Pss"), 0);

/** With that of the children that it has waited for. */
export function cpuMs(pid: number): number {
  const ticks = readProc(`${pid}/stat`).split(") ").at(-1)?.split(" ").slice(11, 15) ?? [];
  return ticks.reduce((sum, each) => sum + Number(each), 0) * TICK_MS;
}

export const atlasWorkersOf = (pid: number): number[] =>
  descendantsOf(pid).filter((child) => readProc(`${child}/cmdline`).includes("--atlas-worker"));
