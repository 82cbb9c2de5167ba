/** Reads a task that a person wrote: task.yaml, beside the folders repo, hidden and solution. */
import { existsSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import * as z from "zod/mini";
import { messageOf } from "../../base/errors.ts";
import { findCommit } from "../../eval/copy.ts";
import { filesIn, type Task } from "../../eval/task.ts";
import { testPathsOf } from "../../eval/test-paths.ts";
import { linesOf, type Problem, YamlFile } from "../../extensions/yaml-file.ts";
import { seconds, text, texts } from "../../settings/fields.ts";
import { readBytes } from "../../settings/files.ts";
import { expandHome } from "../../settings/load.ts";
import { explain } from "../../settings/parse.ts";
import { userFolders } from "../locate.ts";

const CHECK_SECONDS = 600;

const TASK = z.strictObject({
  prompt: text,
  check: text,
  expect: z.optional(text),
  checkSeconds: seconds,
  setup: z.optional(text),
  repository: z.optional(text),
  commit: z.optional(z.union([text, z.number()])),
  editable: texts,
  protected: texts,
});
type Given = z.infer<typeof TASK>;

function parse(yaml: YamlFile): Given {
  const parsed = TASK.safeParse(yaml.value ?? {}, { reportInput: true });
  if (!parsed.success)
    throw yaml.refusal(
      parsed.error.issues.map((issue): Problem => {
        const { path, problem } = explain(TASK, issue);
        return { path, text: `${path.length > 0 ? `"${path.join(".")}"` : "the file"} ${problem}` };
      }),
    );
  // "Fix issue #12" would quietly become "Fix issue".
  if (/^#\S/.test(yaml.commentAfter(["prompt"]) ?? ""))
    throw yaml.refusal([
      { path: ["prompt"], text: "YAML reads the rest from # as a comment. Put the prompt below a |" },
    ]);
  return parsed.data;
}

async function startOf(yaml: YamlFile, { repository, commit }: Given, folder: string): Promise<Task["start"]> {
  const refuse = (key: string, text: string): Error => yaml.refusal([{ path: [key], text }]);
  const hasFolder = existsSync(join(folder, "repo"));
  if (repository === undefined) {
    if (commit !== undefined) throw refuse("commit", '"commit" needs a "repository"');
    if (!hasFolder)
      throw refuse("repository", 'the task has no files. Make a folder repo beside it, or name a "repository"');
    return { files: filesIn(join(folder, "repo")) };
  }
  const path = resolve(folder, expandHome(repository, userFolders()));
  try {
    return { repository: path, commit: (await findCommit(path, yaml.typed(["commit"], commit ?? "HEAD"))).commit };
  } catch (error) {
    throw refuse("repository", messageOf(error));
  }
}

function patternOf(yaml: YamlFile, source: string | undefined): RegExp | undefined {
  try {
    return source === undefined ? undefined : new RegExp(source.trim(), "m");
  } catch (error) {
    throw yaml.refusal([{ path: ["expect"], text: `"expect" must be a regular expression (${messageOf(error)})` }]);
  }
}

export async function readTaskFile(file: string, id: string): Promise<Task> {
  const folder = dirname(file);
  const yaml = new YamlFile(file, linesOf(file, readBytes(file) ?? Buffer.alloc(0)));
  const given = parse(yaml);
  const { prompt, check, editable, setup } = given;
  const start = await startOf(yaml, given, folder);
  const [hidden, solution] = [join(folder, "hidden"), join(folder, "solution")];
  return {
    id,
    folderName: basename(folder),
    prompt: prompt.trim(),
    start,
    setup,
    check: {
      command: check.trim(),
      expect: patternOf(yaml, given.expect),
      seconds: given.checkSeconds ?? CHECK_SECONDS,
      hidden: filesIn(hidden),
      rules: { editable, kept: [...(given.protected ?? []), ...(editable ? [] : testPathsOf(check))] },
    },
    solution: filesIn(solution),
    hasVisibleTests: true,
    // Each of these may be a link to somewhere else.
    sources: [folder, hidden, solution, ...("repository" in start ? [start.repository] : [])],
  };
}
