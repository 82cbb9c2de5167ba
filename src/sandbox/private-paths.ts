/** What no agent may read, whatever the rules say: credentials, Divisi's own files, and the host's sockets. */
import { readdirSync } from "node:fs";
import { basename, dirname, isAbsolute, join } from "node:path";
import { type Environment, type Folders, isWithin } from "../base/paths.ts";
import { followLinks, linkFollower, type Mount, statOf } from "./view.ts";

const CREDENTIALS = "a store of credentials";
export const OWN_FILES = "Divisi's own data";
export const SOCKETS = "a place for the host's sockets";

const ADMIN_FOLDER = "/etc/divisi";
const LINKED_ENTRIES_MAX = 64;

/** Files that also say where packages come from, such as .npmrc and pip.conf, stay readable: installs need them. */
const IN_HOME = [
  ...[".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".oci", ".password-store", ".pki", ".mozilla"],
  ...[".netrc", ".git-credentials", ".git-credential-cache", ".pgpass", ".my.cnf", ".pypirc", ".vault-token"],
  ...[".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials", ".terraform.d/credentials.tfrc.json"],
  ...[
    ".claude.json",
    ".claude/.credentials.json",
    ".codex/auth.json",
    ".gemini/oauth_creds.json",
    ".pi/agent/auth.json",
  ],
  ...[".cache/huggingface/token", ".cache/git/credential", "Library/Keychains", "Library/Cookies"],
];
const IN_CONFIG = [
  ...["gh", "hub", "glab-cli", "gcloud", "doctl", "op", "rclone", "sops", "github-copilot"],
  ...["git/credentials", "containers/auth.json", "google-chrome", "chromium"],
];
const IN_DATA = ["keyrings", "kwalletd", "opencode/auth.json"];
const CREDENTIAL_VARIABLES = [
  ...["GNUPGHOME", "GH_CONFIG_DIR", "CLOUDSDK_CONFIG", "AZURE_CONFIG_DIR", "DOCKER_CONFIG", "KUBECONFIG", "NETRC"],
  ...["AWS_SHARED_CREDENTIALS_FILE", "GOOGLE_APPLICATION_CREDENTIALS"],
];
const SOCKETS_IN_HOME = [".colima", ".lima", ".orbstack/run", ".rd/docker.sock", ".1password"];
const SOCKETS_OF_SYSTEM = ["/run", "/var/run", "/var/snap/lxd/common/lxd/unix.socket", "/var/lib/incus/unix.socket"];

export interface Surroundings {
  env: Environment;
  folders: Folders;
  /** The user's folder. */
  root: string;
  /** Credential paths that the user has opened. */
  readable: readonly string[];
  /** Further folders of Divisi's own. */
  own: readonly string[];
}

/** A dotfile manager may link each file of a folder, and not the folder. */
function linksIn(folder: string): string[] {
  if (!statOf(folder)?.isDirectory()) return [];
  try {
    const links = readdirSync(folder, { withFileTypes: true }).filter((entry) => entry.isSymbolicLink());
    return links.slice(0, LINKED_ENTRIES_MAX).map(({ name }) => followLinks(join(folder, name)));
  } catch {
    return [];
  }
}

function named(env: Environment, variables: readonly string[]): string[] {
  return variables.flatMap((name) => env[name]?.replace(/^unix:\/\//, "").split(":") ?? []).filter(isAbsolute);
}

/** NixOS and some version managers keep programs under /run. */
function programsIn(folders: readonly string[], env: Environment): Mount[] {
  const prefixes = named(env, ["PATH"]).map((path) =>
    basename(path) === "bin" && !folders.includes(dirname(path)) ? dirname(path) : path,
  );
  return [...new Set(prefixes)]
    .filter((at) => !folders.includes(at) && folders.some((folder) => isWithin(folder, at)))
    .map((at) => ({ at, from: at, writable: false }));
}

/** For `interleave`. Paths that do not exist yet are listed too. */
export function privateMounts({ env, folders, root, readable, own }: Surroundings): Mount[] {
  const follow = linkFollower();
  const home = follow(folders.home);
  const under = (bases: string[], names: string[]): string[] =>
    [...new Set(bases.map(follow))].flatMap((base) => names.map((name) => join(base, name)));
  const resolved = (paths: string[]): string[] => {
    const real = paths.map(follow);
    return [...new Set([...real, ...real.flatMap(linksIn)])];
  };
  // A variable or a link may lead anywhere, and hiding these would leave nothing to work with.
  const isSpare = (path: string): boolean =>
    ![root, home, "/tmp"].some((needed) => isWithin(path, needed)) && !isWithin("/dev", path);
  const opened = resolved([...readable]);
  const isClosed = (path: string): boolean => !opened.some((each) => isWithin(each, path));
  // The user's skills are kept among the settings, and an agent must be able to read and run their files.
  const skills = follow(join(folders.config, "skills"));
  const config = resolved([folders.config]).filter((path, at) => at === 0 || path !== skills);
  const ownPaths = config.concat(
    [folders.data, folders.state, folders.cache, ADMIN_FOLDER, ...named(env, ["DIVISI_ADMIN_SETTINGS"]), ...own].map(
      follow,
    ),
  );
  const credentials = resolved([
    ...under([home], IN_HOME),
    ...under([dirname(folders.config), join(home, ".config")], IN_CONFIG),
    ...under([dirname(folders.data)], IN_DATA),
    ...named(env, CREDENTIAL_VARIABLES),
  ]).filter((path) => isSpare(path) && isClosed(path));
  const sockets = [
    ...SOCKETS_OF_SYSTEM,
    ...under([home], SOCKETS_IN_HOME),
    ...named(env, ["XDG_RUNTIME_DIR", "SSH_AUTH_SOCK", "DOCKER_HOST", "CONTAINER_HOST"]),
  ]
    .map(follow)
    .filter((path) => (path === "/run" || isSpare(path)) && isClosed(path));
  const reopened = opened.filter(
    (path) =>
      [...credentials, ...sockets].some((each) => isWithin(each, path)) &&
      !ownPaths.some((each) => isWithin(each, path)) &&
      !isWithin(root, path),
  );
  const hide = (paths: string[], hidden: string): Mount[] =>
    [...new Set(paths)].map((at) => ({ at, from: at, writable: false, hidden }));
  return [
    ...hide(sockets, SOCKETS),
    ...programsIn(sockets, env),
    ...reopened.map((at) => ({ at, from: at, writable: false })),
    ...(config.some((path) => isWithin(path, skills)) && statOf(skills)?.isDirectory()
      ? [{ at: skills, from: skills, writable: false }]
      : []),
    ...hide(credentials, CREDENTIALS),
    ...hide(
      ownPaths.filter((path) => !isWithin("/dev", path)),
      OWN_FILES,
    ),
  ];
}
