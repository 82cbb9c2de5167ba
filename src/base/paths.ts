import { homedir } from "node:os";
import { isAbsolute, join } from "node:path";

export type Environment = Readonly<Record<string, string | undefined>>;

export interface Folders {
  home: string;
  config: string;
  data: string;
  state: string;
  cache: string;
}

export function foldersFor(env: Environment): Folders {
  const home = env.HOME || homedir();
  const under = (variable: string, fallback: string): string => {
    const base = env[variable];
    return join(base && isAbsolute(base) ? base : join(home, fallback), "divisi");
  };
  return {
    home,
    config: under("XDG_CONFIG_HOME", ".config"),
    data: under("XDG_DATA_HOME", ".local/share"),
    state: under("XDG_STATE_HOME", ".local/state"),
    cache: under("XDG_CACHE_HOME", ".cache"),
  };
}

/** Whether `path` is `folder` or lies beneath it. Both are normalised, and both absolute or both relative. */
export function isWithin(folder: string, path: string): boolean {
  return (
    path.startsWith(folder) && (path.length === folder.length || path[folder.length] === "/" || folder.endsWith("/"))
  );
}

export const credentialsPath = ({ config }: Folders): string => join(config, "credentials.json");

export function outermost(paths: readonly string[]): string[] {
  return [...new Set(paths)].filter((path) => !paths.some((other) => other !== path && isWithin(other, path)));
}
