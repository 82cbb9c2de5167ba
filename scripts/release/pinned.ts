/** Fetches the packages of other platforms, which `npm ci` leaves out, exactly as package-lock.json pins them. */
import { createHash } from "node:crypto";
import { mkdtempSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Failure } from "../../src/base/errors.ts";

const LOCK = join(import.meta.dir, "../../package-lock.json");
const commandMsMax = 10 * 60_000;

export interface Pin {
  name: string;
  version: string;
  integrity: string;
}

export function pinOf(name: string): Pin {
  const packages: Record<string, Partial<Pin>> = JSON.parse(readFileSync(LOCK, "utf8")).packages;
  const { version, integrity } = packages[`node_modules/${name}`] ?? {};
  if (!version || !integrity)
    throw new Failure("failed", `package-lock.json does not pin ${name}. Restore it from git, or run npm install.`);
  return { name, version, integrity };
}

function run(command: string[], cwd: string): string {
  const { success, exitedDueToTimeout, stdout, stderr } = Bun.spawnSync(command, { cwd, timeout: commandMsMax });
  if (success) return stdout.toString().trim();
  const cause = exitedDueToTimeout ? `It took over ${commandMsMax / 60_000} minutes.` : stderr.toString().trim();
  throw new Failure("failed", `${command.join(" ")} failed. Check the network and the disk, then retry.\n${cause}`);
}

/** Unpacks one file of a package under `scratch`, and returns its path. */
export function fetchPinned({ name, version, integrity }: Pin, file: string, scratch: string): string {
  const folder = mkdtempSync(join(scratch, "package-"));
  // npm knows the user's registry, proxy and cache.
  const pack = ["npm", "pack", "--loglevel=error", "--prefer-offline", "--ignore-scripts", `${name}@${version}`];
  const tarball = join(folder, run([...pack, "--pack-destination", folder], folder));
  const found = `sha512-${createHash("sha512").update(readFileSync(tarball)).digest("base64")}`;
  if (!integrity.split(" ").includes(found))
    throw new Failure(
      "failed",
      `${name}@${version} has integrity ${found}, but package-lock.json pins ${integrity}. Check npm's registry setting.`,
    );
  run(["tar", "-xzf", tarball, `package/${file}`], folder);
  return join(folder, "package", file);
}
