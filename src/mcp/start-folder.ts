/** Where a stdio server starts. An unconfined one must not load code that an agent could have written. */
import { existsSync } from "node:fs";
import { basename, isAbsolute, resolve } from "node:path";
import { isWithin } from "../base/paths.ts";

interface Start {
  argv: string[];
  cwd: string;
  env: Record<string, string>;
}

/** Launchers that look for the package or module, or for settings that name code, in the folder that they start in. */
function prefersLocalCode([command = "", ...args]: readonly string[]): boolean {
  const program = basename(command);
  if (/^(npx|pnpx|bunx|uvx|pipx)$/.test(program)) return true;
  if (/^(npm|pnpm|yarn|bun|uv)$/.test(program) && /^(exec|dlx|x|tool)$/.test(args[0] ?? "")) return true;
  if (program === "bun") return args.some(isAbsolute) && !args.some((arg) => arg.startsWith("--config"));
  return /^python[\d.]*$/.test(program) && args.some((arg) => arg === "-m" || arg === "-c");
}

/** Such a launcher starts in /, with its relative paths made absolute. With `cwd` the user has chosen otherwise. */
export function startOf(
  program: { argv: string[]; cwd?: string; confined: boolean },
  root: string,
  env: Record<string, string>,
): Start {
  const { argv, cwd, confined } = program;
  if (confined || cwd !== undefined || !prefersLocalCode(argv)) return { argv, cwd: resolve(root, cwd ?? "."), env };
  // Only what looks like a path: a package's name must not turn into a folder that an agent made.
  const isPath = (arg: string): boolean =>
    /^\.\.?(\/|$)/.test(arg) ||
    (/^\w[\w./-]*\.(m?[jt]s|py|json|ya?ml|toml|db|sqlite3?)$/.test(arg) && existsSync(resolve(root, arg)));
  const PATH = (env.PATH ?? "")
    .split(":")
    .filter((folder) => isAbsolute(folder) && !(isWithin(root, folder) && root !== env.HOME))
    .join(":");
  return { argv: argv.map((arg) => (isPath(arg) ? resolve(root, arg) : arg)), cwd: "/", env: { ...env, PATH } };
}
