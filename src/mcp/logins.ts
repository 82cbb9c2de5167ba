/** OAuth logins on disk: a file for each server URL, whose tokens are sent nowhere else. */
import * as fs from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { writeAtomically } from "../base/atomic-file.ts";
import { Failure } from "../base/errors.ts";
import { digest } from "../base/hash.ts";
import { waitForLock } from "../base/lock.ts";
import type { Folders } from "../base/paths.ts";
import { titleOf } from "./target.ts";

/** Longer than any holder can take over its one request. */
const LOCK_WAIT_MS = 45_000;
const LOCK_POLL_MS = 25;
/** A token is renewed when this much of its life has gone. */
const LIFE_SHARE = 0.9;

const LOGIN = z.object({
  version: z.literal(1),
  issuer: z.string(),
  tokenEndpoint: z.string(),
  authMethods: z.optional(z.array(z.string())),
  resource: z.string(),
  client: z.object({
    client_id: z.string(),
    client_secret: z.optional(z.string()),
    token_endpoint_auth_method: z.optional(z.string()),
  }),
  accessToken: z.string(),
  refreshToken: z.optional(z.string()),
  renewAt: z.optional(z.number()),
});

export type Login = z.infer<typeof LOGIN>;

const loginsFolder = ({ config }: Folders): string => join(config, "mcp-logins");
const pathOf = (folders: Folders, url: string): string => join(loginsFolder(folders), `${digest(url, 32)}.json`);

export function loginAdvice(server: string, problem: string): Failure {
  return new Failure("configuration", `${titleOf(server)} ${problem}. Run: divisi mcp login ${server}`);
}

export function tokenFields(tokens: {
  access_token: string;
  refresh_token?: string;
  expires_in?: number;
}): Pick<Login, "accessToken" | "refreshToken" | "renewAt"> {
  return {
    accessToken: tokens.access_token,
    refreshToken: tokens.refresh_token,
    renewAt: tokens.expires_in ? Date.now() + tokens.expires_in * 1000 * LIFE_SHARE : undefined,
  };
}

/** A damaged file is no login, and the next login replaces it. */
export function readLogin(folders: Folders, url: string): Login | undefined {
  try {
    return LOGIN.parse(JSON.parse(fs.readFileSync(pathOf(folders, url), "utf8")));
  } catch {
    return undefined;
  }
}

export function writeLogin(folders: Folders, url: string, login: Login): void {
  const path = pathOf(folders, url);
  // A replacement takes the mode of the file that it replaces, so a token is never readable by others.
  fs.closeSync(fs.openSync(path, "a", 0o600));
  fs.chmodSync(path, 0o600);
  writeAtomically(path, `${JSON.stringify(LOGIN.parse(login), null, 2)}\n`);
}

/** False if there was none. */
export function removeLogin(folders: Folders, url: string): boolean {
  const existed = fs.existsSync(pathOf(folders, url));
  fs.rmSync(pathOf(folders, url), { force: true });
  return existed;
}

/** Every change to a login is made in here. */
export async function withLoginLock<Result>(
  folders: Folders,
  url: string,
  change: () => Result | Promise<Result>,
): Promise<Result> {
  const lock = await waitForLock(`${pathOf(folders, url)}.lock`, { waitMs: LOCK_WAIT_MS, pollMs: LOCK_POLL_MS });
  if (!lock)
    throw new Failure(
      "failed",
      "Another Divisi process is stuck renewing an MCP login. Resume or end it, and try again.",
    );
  try {
    return await change();
  } finally {
    lock.release();
  }
}
