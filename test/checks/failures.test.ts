/** The samples are real output from tiny projects in /repo, with long runs of library frames cut. */
import { describe, expect, test } from "bun:test";
import * as fs from "node:fs";
import { join } from "node:path";
import { systemClock } from "../../src/base/clock.ts";
import { findingsOf, runCheck } from "../../src/checks/checks.ts";
import { type Finding, missingProgram, parseFailures } from "../../src/checks/failures.ts";

const SAMPLES = join(import.meta.dir, "samples");
const NAMES = fs.readdirSync(SAMPLES).flatMap((file) => /(.*)\.txt$/.exec(file)?.[1] ?? []);
const sample = (name: string): string => fs.readFileSync(join(SAMPLES, `${name}.txt`), "utf8");
const parse = (output: string, root = "/repo", cwd = root): Finding[] => parseFailures(output, { root, cwd });
const idsOf = (findings: Finding[]): string[] => findings.map(({ id }) => id).sort();

describe.each(NAMES)("%s", (name) => {
  test("is condensed as its .expected file says", () => {
    const lines = parse(sample(name)).map(
      ({ kind, id, path, line, message }) => `${kind} ${id}\n  ${path ?? "?"}:${line ?? "?"} ${message}\n`,
    );
    expect(lines.join("")).toBe(fs.readFileSync(join(SAMPLES, `${name}.expected`), "utf8"));
  });

  test("keeps its ids in another folder, at other lines and times", () => {
    const moved = sample(name)
      .replaceAll("/repo", "/tmp/work trees/7")
      .replace(/(\.(?:[jt]s|py|go|rs|c|java)(?::\[?|\(|", line ))(\d)/g, "$19$2")
      .replace(/\(line (\d)/g, "(line 9$1")
      .replace(/(\d\.\d+)( ?m?s)\b/g, "$17$2")
      .replace(/0x[0-9a-f]{12}/g, "0x7f0000000001")
      .replace(/-[0-9a-f]{16}\b/g, "-0123456789abcdef")
      .replaceAll("\n", "\r\n");
    expect(idsOf(parse(moved, "/tmp/work trees/7"))).toEqual(idsOf(parse(sample(name))));
  });
});

test.each([
  ["vitest", "Tests  5 failed"],
  ["vitest", "Errors  1 error"],
  ["jest", "Tests:       5 failed"],
  ["jest", "Test Suites: 4 failed"],
  ["bun", " 7 fail"],
  ["mocha", "4 failing"],
  ["node-tap", "# fail 4"],
  ["node-spec", "ℹ fail 4"],
  ["pytest", "= 2 failed"],
  ["unittest", "failures=2"],
  ["cargo-test", "; 2 failed"],
  ["cargo-build", "due to 2"],
  ["maven-test", "Failures: 1, Errors: 1, Skipped: 0\n[INFO]"],
  ["maven-compile", "] 1 error"],
  ["biome", "Found 5"],
  ["eslint", "(2 errors"],
  ["mypy", "Found 1"],
  ["pyright", "1 error,"],
])("%s with higher totals (%j) has one more finding, which differs with the count", (name, totals) => {
  const before = idsOf(parse(sample(name)));
  const added = ["20", "21"].map((count) =>
    idsOf(parse(sample(name).replace(totals, totals.replace(/\d/, count)))).filter((id) => !before.includes(id)),
  );
  expect(added.map(({ length }) => length)).toEqual([1, 1]);
  expect(added[0]).not.toEqual(added[1]!);
});

test.each([
  ["vitest", " Test Files "],
  ["jest", "FAIL test/load"],
  ["bun", "test/late.test.js:"],
  ["node-tap", "# Subtest: hooked"],
  ["pytest", "=== short test summary"],
])("%s that stops early does not look like the run that finished", (name, end) => {
  const text = sample(name);
  const ids = idsOf(parse(text.slice(0, text.indexOf(end))));
  expect(ids.some((id) => id.includes(" stopped #"))).toBe(true);
});

test("a step of make that is not understood is the same failure only with the same output", () => {
  const run = (said: string) => idsOf(parse(`${sample("gcc")}${said}\nmake: *** [Makefile:9: golden] Error 1\n`));
  expect(run("a differs")).toHaveLength(3);
  expect(run("a differs")).toEqual(run("a differs"));
  expect(run("a differs")).not.toEqual(run("b differs"));
});

test("jest's closing repetition is not counted twice", () => {
  const [failures = "", totals] = sample("jest").split("Test Suites:");
  const repeated = `${failures}Summary of all failing tests\n${failures}Test Suites:${totals}`;
  expect(parse(repeated)).toEqual(parse(sample("jest")));
});

test("tools that ran one after another are all read", () => {
  const names = ["tsc", "eslint", "vitest", "pytest", "go-test", "cargo-test"];
  expect(idsOf(parse(names.map(sample).join("")))).toEqual(idsOf(names.flatMap((name) => parse(sample(name)))));
});

test("paths are from the repository's top", () => {
  expect(parse(sample("tsc"), "/repo", "/repo/web")[0]).toMatchObject({ path: "web/src/a.ts", line: 1 });
  const go = "--- FAIL: TestA (0.00s)\n    a_test.go:7: no\nFAIL\nFAIL\tgithub.com/o/r/v2/calc\t0.1s\n";
  expect(parse(go)).toMatchObject([{ path: "calc/a_test.go", line: 7, message: "no" }]);
});

test.each([
  "",
  "something went wrong\nmake: *** [Makefile:2: test] Error 1\n",
  "a.c:2:7: warning: unused variable\n",
  "Found 3 errors.\n",
  "Tests:       2 failed, 2 total\n",
  "web:test: FAIL test/a.test.js\nweb:test: src/a.ts(1,1): error TS1: no\n",
])("has no findings for %j", (output) => {
  expect(parse(output)).toEqual([]);
});

test("messages are bounded", () => {
  expect(parse(`a.c:1:1: error: ${"x".repeat(4e6)}`)[0]?.message).toHaveLength(300);
});

test("a run keeps its findings only if it can keep them all", async () => {
  const findingsAfter = async (count: number) => {
    const output = Array.from({ length: count }, (_, index) => `a.c:1:1: error: no ${index}\n`).join("");
    const shell = { run: async () => ({ ending: 1, output }) };
    const place = { root: "/repo", cwd: "/repo" };
    const options = { timeoutMs: 1000, signal: new AbortController().signal };
    return findingsOf(await runCheck(shell, place, "make", systemClock, options));
  };
  expect(await findingsAfter(2000)).toHaveLength(2000);
  expect(await findingsAfter(2001)).toEqual([]);
});

test("a message that mypy wraps is read whole, and is the same wherever the lines break", () => {
  const source = "        return pad(text)\n                   ^~~~\n";
  const plain = 'app/a.py:9: error: Argument 1 has incompatible type "str"; expected "int"  [arg-type]\n';
  const forms = [plain.replace("has ", "has\n"), plain.replace("error: ", "error:\n").replace("; ", ";\n"), plain];
  for (const form of forms) expect(parse(`${form}${source}${form}${source}`)).toEqual(parse(plain + plain));
  expect(parse(`${plain}Some other tool\n    says more\n`)).toEqual(parse(plain));
});

test("a Maven goal's failure is told by its own warnings, and not by those of goals that passed", () => {
  const run = (compiler: string, style: string): string[] =>
    idsOf(
      parse(
        `[INFO] --- compiler:3.1:compile (default) @ app ---\n${compiler}\n` +
          `[INFO] --- style:1.0:check (default) @ app ---\n${style}\n` +
          "[ERROR] Failed to execute goal org.example:style-maven-plugin:1.0:check (default) on project app: Bad style\n",
      ),
    );
  expect(run("[WARNING] old source level", "[WARN] tabs")).toEqual(run("[INFO] Nothing to compile", "[WARN] tabs"));
  expect(run("", "[WARN] tabs")).not.toEqual(run("", "[WARN] long line"));
});

const unfetched = (name: string): string =>
  `example.invalid/${name}@v1.2.0: Get "https://proxy.invalid/${name}/@v/v1.2.0.zip": Forbidden`;
const UNRESOLVED =
  "[ERROR] Failed to execute goal on project app: Could not transfer artifact org.example:left:pom:1.0 from/to central\n";

test.each<[number, string, string | undefined]>([
  [127, "bash: line 1: pytest: command not found\n", "pytest"],
  [127, "divisi: line 1: .venv/bin/python: No such file or directory\n", "python"],
  [127, "\n> lint\n> eslint src\n\nsh: 1: eslint: not found\n", "eslint"],
  [127, '/bin/bash: line 1: tsc: command not found\nerror: script "lint" exited with code 127\n', "tsc"],
  [127, "/bin/sh: 1: tsc: not found\nerror Command failed with exit code 127.\ninfo Visit the docs.\n", "tsc"],
  [1, "> tsc\n\nsh: 1: tsc: not found\n\u2009ELIFECYCLE\u2009 Command failed.\n", "tsc"],
  [1, "/usr/bin/python3: No module named pytest\n", "pytest"],
  [1, 'npm error Missing script: "test"\nnpm error\nnpm error To see a list of scripts, run:\n', "test"],
  [1, ' ERR_PNPM_NO_SCRIPT  Missing script: lint\n\nCommand "lint" not found.\n', "lint"],
  [1, 'npm error npx canceled due to missing packages and no YES option: ["jest@30.0.0"]\n', "jest"],
  [
    1,
    "npm error code ENOTFOUND\nnpm error network request to https://example.invalid/jest failed, reason: x\n",
    "jest",
  ],
  [101, "error: no such command: `nextest`\n\nhelp: view all installed commands with `cargo --list`\n", "nextest"],
  [2, "bats x\nmake: bats: No such file or directory\nmake: *** [Makefile:2: test] Error 127\n", "bats"],
  [2, "error: Failed to spawn: ruff\n  cause: No such file or directory (os error 2)\n", "ruff"],
  [1, "npm error 403 Forbidden - GET https://example.invalid/tsc\n[The connection to it was refused.]", "tsc"],
  [1, `go: ${unfetched("b")}\ngo: ${unfetched("a")}\n`, "the Go module example.invalid/a@v1.2.0"],
  [1, `a.go:3:8: ${unfetched("a")}\nFAIL\tapp [setup failed]\nFAIL\n`, "the Go module example.invalid/a@v1.2.0"],
  [1, `a.go:3:8: ${unfetched("a")}\nFAIL\tapp [setup failed]\nok  \tapp/other\t0.1s\n`, undefined],
  [1, `a.go:3:8: ${unfetched("a")}\nFAIL\tapp [setup failed]\nFAIL\tapp/other [build failed]\n`, undefined],
  [1, `--- FAIL: TestFetch (0.00s)\n    a_test.go:9: ${unfetched("a")}\n`, undefined],
  [1, "a.go:3:8: no required module provides package example.invalid/typo; to add it:\n", undefined],
  [101, "error: no matching package named `left` found\nlocation searched: crates.io index\n", "the crate left"],
  [101, "error: failed to download `left v1.0.0`\n\nCaused by:\n  --offline was specified\n", "the crate left"],
  [1, "error: could not create temp file /home/a/.rustup/tmp/x: Read-only\n", "the toolchain behind rustup"],
  [1, "error: toolchain '1.60.0' is not installed\n", "the Rust toolchain 1.60.0"],
  [1, `${"[INFO] Scanning\n".repeat(600)}${UNRESOLVED}`, "the Maven artifact org.example:left"],
  [1, `[INFO] Tests run: 3, Failures: 1, Errors: 0, Skipped: 0\n${UNRESOLVED}`, undefined],
  [1, `[ERROR] /repo/core/A.java:[3,9] cannot find symbol\n${UNRESOLVED}`, undefined],
  [
    1,
    "Error: EROFS: read-only file system\n    at installVersion (/usr/lib/corepack/corepack.cjs:7:1)\n",
    "the package manager behind corepack",
  ],
  [0, "sh: 1: optional: not found\n", undefined],
  [1, "sh: 1: optional: not found\n", undefined],
  [1, "ModuleNotFoundError: No module named 'app'\n", undefined],
  [1, "/usr/bin/python3: No module named gone\n1 failed in 0.1s\n", undefined],
  [1, "TAP version 13\nnot ok 1 - a\nsh: 1: x: not found\n ELIFECYCLE  Test failed.\n", undefined],
  [127, "sh: 1: optional: not found\n3 tests failed\n", undefined],
])("exit code %i with %j lacks %p", (exitCode, output, program) => {
  expect(missingProgram(exitCode, output)).toBe(program);
});
