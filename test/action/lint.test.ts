/** Lints the action, its example, the workflows and install.sh. `.ci/run` installs the linters. */
import { describe, expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse, stringify } from "yaml";
import { CHECKOUT, worlds } from "../support/world.ts";

const newWorld = worlds();
const ACTION = readFileSync(join(CHECKOUT, "action.yml"), "utf8");
const EXAMPLE = readFileSync(join(CHECKOUT, "action/example.yml"), "utf8");

/** actionlint does not read a composite action's steps, so they are also given to it as a workflow. */
function asWorkflow(action: string): string {
  const { inputs, outputs, runs } = parse(action);
  const typed = Object.fromEntries(Object.keys(inputs).map((name) => [name, { type: "string" }]));
  const values = Object.fromEntries(Object.entries<any>(outputs).map(([name, { value }]) => [name, value]));
  const job = { "runs-on": "ubuntu-latest", outputs: values, steps: runs.steps };
  return stringify({ on: { workflow_call: { inputs: typed } }, jobs: { job } });
}

interface Verdict {
  exitCode: number;
  said: string;
}

function run(linter: string[], files: Record<string, string>): Verdict {
  const { repo, env } = newWorld(files);
  const { exitCode, stdout, stderr } = Bun.spawnSync(linter, { cwd: repo, env });
  return { exitCode, said: `${stdout}${stderr}` };
}

function lint(action: string, example: string): Verdict {
  return run(["actionlint", "-oneline"], {
    "action.yml": action,
    // Only a local action's inputs are checked against its caller.
    ".github/workflows/example.yml": example.replace(/OWNER\/divisi@\S+/, "./"),
    ".github/workflows/steps.yml": asWorkflow(action),
  });
}

describe.skipIf(!Bun.which("actionlint") || !Bun.which("shellcheck"))("actionlint", () => {
  test("accepts the action and the example", () => {
    expect(lint(ACTION, EXAMPLE)).toEqual({ exitCode: 0, said: "" });
  });

  test("accepts this repository's workflows", () => {
    const paths = [".github/workflows/ci.yml", ".github/workflows/release.yml"];
    const files = Object.fromEntries(paths.map((path) => [path, readFileSync(join(CHECKOUT, path), "utf8")]));
    expect(run(["actionlint", "-oneline"], files)).toEqual({ exitCode: 0, said: "" });
  });

  test("finds faults planted in the action or the example", () => {
    const action = ACTION.replace("inputs.checks", "inputs.cheks")
      .replace("persist-credentials", "persist-credential")
      .replace("steps.report.", "steps.reprot.")
      .replace("main.ts push", "main.ts $UNQUOTED")
      .replace("main.ts admit", `main.ts "\${{ github.event.pull_request.title }}"`);
    const { exitCode, said } = lint(action, EXAMPLE.replace("model:", "modle:").replace("needs: test", "needs: tset"));
    expect(exitCode).toBe(1);
    const faults = ["cheks", 'persist-credential"', "reprot", "SC2086", "untrusted", "modle", 'input "model"', "tset"];
    for (const fault of faults) expect(said).toContain(fault);
  });
});

test.skipIf(!Bun.which("shellcheck"))("shellcheck accepts install.sh as POSIX sh", () => {
  const files = { "install.sh": readFileSync(join(CHECKOUT, "install.sh"), "utf8") };
  expect(run(["shellcheck", "--shell=sh", "install.sh"], files)).toEqual({ exitCode: 0, said: "" });
});
