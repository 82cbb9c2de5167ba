import { KEY_VARIABLES } from "../models/select.ts";
import { commandEnvironment } from "../sandbox/environment.ts";
import { Git } from "../workspace/git.ts";
import { findRepository, type Repository } from "../workspace/repository.ts";

/** What a program that Divisi starts may see: the user's environment, without the providers' keys. */
export const keylessEnvironment = (): Record<string, string> => commandEnvironment(process.env, KEY_VARIABLES);

const EXPECTED_MS_MAX = 1000;
let expected: { folder: string; at: number; found: Promise<Repository> } | undefined;

/** Lets git look while the rest of Divisi loads. */
export function expectRepositoryAt(folder: string): void {
  expected = { folder, at: Date.now(), found: repositoryAt(folder) };
  expected.found.catch(() => {});
}

export function repositoryAt(folder: string): Promise<Repository> {
  const early = expected;
  expected = undefined;
  const isUsable = early?.folder === folder && Date.now() - early.at < EXPECTED_MS_MAX;
  return isUsable ? early.found : findRepository(folder, keylessEnvironment());
}

/** Undefined outside a repository. */
export async function projectRoot(): Promise<string | undefined> {
  const git = new Git(process.cwd(), keylessEnvironment());
  const { code, stdout } = await git.run(["rev-parse", "--show-toplevel"], { allow: [128] });
  return code === 0 ? stdout.toString().replace(/\n$/, "") : undefined;
}
