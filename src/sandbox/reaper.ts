import { readdirSync, readFileSync } from "node:fs";

/**
 * Every process that Divisi starts carries this variable: the owner's id, then the job's. A process that leaves its
 * process group still has it, which is how it is found on Linux.
 */
export const JOB_VARIABLE = "DIVISI_JOB";
export const OWNER = crypto.randomUUID();

const SWEEPS_MAX = 5;

/** Its standard input closes when Divisi dies, however it dies. Then it kills what Divisi had running. */
const REAPER = `
groups=
while read -r sign id; do
  if [ "$sign" = + ]; then groups="$groups $id"; continue; fi
  kept=; for group in $groups; do [ "$group" = "$id" ] || kept="$kept $group"; done; groups=$kept
done
for group in $groups; do kill -s KILL -- "-$group"; done
for sweep in 1 2 3 4 5; do
  found=$(grep -ls "${JOB_VARIABLE}=$1" /proc/[0-9]*/environ)
  [ -n "$found" ] || break
  for file in $found; do pid=\${file#/proc/}; kill -s KILL "\${pid%/environ}"; done
done`;

let reaper: Bun.Subprocess<"pipe", "ignore", "ignore"> | undefined;

/** Call before starting anything that must not outlive this process. */
export function startReaper(): void {
  if (reaper) return;
  reaper = Bun.spawn(["/bin/sh", "-c", REAPER, "divisi-reaper", OWNER], {
    stdio: ["pipe", "ignore", "ignore"],
    cwd: "/",
    env: { PATH: `${process.env.PATH}:/usr/bin:/bin` },
    detached: true,
  });
  reaper.unref();
}

export function tellReaper(sign: "+" | "-", group: number): void {
  if (!reaper || reaper.exitCode !== null || reaper.signalCode !== null) return;
  reaper.stdin.write(`${sign} ${group}\n`);
  reaper.stdin.flush();
}

/** False if there was no such process. A negative id names a process group. */
export function signalProcess(id: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(id, signal);
  } catch {
    return false;
  }
}

function carries(pid: string, marker: string): boolean {
  try {
    return readFileSync(`/proc/${pid}/environ`).includes(marker);
  } catch {
    return false;
  }
}

/** Kills the processes of one job that have left its process group. */
export function killStrays(job: string): void {
  if (process.platform !== "linux") return;
  for (let sweep = 0; sweep < SWEEPS_MAX; sweep++) {
    const found = readdirSync("/proc").filter((pid) => /^\d+$/.test(pid) && carries(pid, `${JOB_VARIABLE}=${job}\0`));
    if (found.length === 0) return;
    for (const pid of found) signalProcess(Number(pid), "SIGKILL");
  }
}
