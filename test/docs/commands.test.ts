/** Each page's `sh` blocks run in order, in one shell, in a scratch repository. */
import { expect, test } from "bun:test";
import { hasSandbox, type World, worlds } from "../support/world.ts";
import { PAGES, tokensOf } from "./pages.ts";
import { type Statement, statementsOf } from "./shell.ts";
import { PROJECT, setStage } from "./stages.ts";

const makeWorld = worlds();

/** A command that calls any other program is never started, and needs a reason below. */
const PROGRAMS = ["divisi", "cat", "cd", "gh", "git", "jq"];

const NOT_RUN: [command: RegExp, reason: string][] = [
  [/^divisi( resume| attach| -.*| ".*")?$/, "It needs a terminal, and test/tui drives the interface in one."],
  [/^divisi index --embeddings/, "It downloads a model and its runtime."],
  [/^divisi share --bind 0\.0\.0\.0/, "It listens beyond loopback."],
  [/^ssh /, "It needs a second machine."],
  [/^npm (ci|link|install)\b/, "It installs packages, in the checkout or for the whole machine."],
  [/^npm run package/, "It builds in the checkout. test/sdk packages and installs it."],
  [/\binstall\.sh\b/, "It needs a release, built or published. test/release tries the script."],
  [/^(\w+=\S+ )?npm test\b/, "It runs tests of the suite that this one is part of."],
];

const isRun = ({ line }: Statement) => !NOT_RUN.some(([command]) => command.test(line));
const isKnown = ({ calls }: Statement) => calls.every(([program]) => PROGRAMS.includes(program!));
const STATEMENTS = PAGES.map((page) => [page, statementsOf(page)] as const);
const ALL = STATEMENTS.flatMap(([, statements]) => statements);

/** These set a whole team to work, so one that stands on several pages runs only on the last. */
const COSTLY = /divisi (demo|workflow run)/;
const runsLater = (statement: Statement) =>
  COSTLY.test(statement.line) && ALL.findLast(({ calls }) => Bun.deepEquals(calls, statement.calls)) !== statement;

test("every command runs or has a reason, and every reason has a command", () => {
  expect(ALL.filter((each) => isRun(each) && !isKnown(each)).map(({ line }) => line)).toEqual([]);
  expect(NOT_RUN.filter(([command]) => !ALL.some(({ line }) => command.test(line)))).toEqual([]);
});

for (const [page, statements] of STATEMENTS) {
  const runnable = statements.filter((each) => isRun(each) && isKnown(each) && !runsLater(each));
  if (runnable.length === 0) continue;
  test.skipIf(!hasSandbox || !Bun.which("jq"))(`${page}: ${runnable.length} commands succeed`, async () => {
    const world = makeWorld(PROJECT);
    const { standIns = {}, onOutput, close } = await setStage(world, page);
    const script = Object.entries(standIns).reduce(
      (text, [theirs, ours]) => text.replaceAll(theirs, ours),
      runnable.map(({ source }) => source).join("\n"),
    );
    const shell = Bun.spawn(["bash", "-exo", "pipefail", "-c", `exec 2>&1\n${script}`], {
      cwd: world.repo,
      env: world.env,
      stdio: ["ignore", "pipe", "ignore"],
    });
    let output = "";
    for await (const text of shell.stdout.pipeThrough(new TextDecoderStream())) {
      output += text;
      await onOutput?.(text);
    }
    close?.();
    expect(await shell.exited, output).toBe(0);
  });
}

const helps = new Map<string, string>();

/** Whether `--help` has each command and flag. A quoted prompt, or a name in capitals, is neither. */
async function isInHelp(world: World, args: string[]) {
  const helpOf = async (path: string[]) => {
    if (!helps.has(path.join())) helps.set(path.join(), (await world.ok([...path, "--help"])).stdout);
    return helps.get(path.join())!;
  };
  const path: string[] = [];
  for (const word of args) {
    const commands = /^[a-z]+$/.test(word) && (await helpOf(path)).split("\nCommands:")[1];
    if (!commands) break;
    if (!commands.includes(`\n  ${word} `)) return false;
    path.push(word);
  }
  const flags = args.flatMap((word) => /^\[?(--?[a-z][a-z-]*)/.exec(word)?.[1] ?? []);
  const known = flags.length > 0 ? (await helpOf(path)).match(/(?<=^ {2}(-\w, )?)--?[a-z-]+/gm) : [];
  return flags.every((flag) => known?.includes(flag));
}

/** The parser checks the values of flags first, and then names the first that it does not know. So nothing runs. */
async function parses(world: World, args: string[]) {
  const end = args.includes("--") ? args.indexOf("--") : args.length;
  const { stderr } = await world.run(args.toSpliced(end, 0, "--only-parse"));
  return stderr.includes("unknown option '--only-parse'") && (await isInHelp(world, args));
}

test("the commands that are not run are ones that Divisi's parser takes", async () => {
  const world = makeWorld();
  const calls = ALL.filter((each) => !isRun(each)).flatMap((each) => each.calls);
  for (const [program, ...args] of calls)
    if (program === "divisi") expect(await parses(world, args), args.join(" ")).toBe(true);
  for (const slip of ["--modle a/b", "share --port many", "reopen"])
    expect(await parses(world, slip.split(" ")), slip).toBe(false);
});

test("the commands and flags that prose and tables name are in Divisi's help", async () => {
  const world = makeWorld();
  const unknown: string[] = [];
  for (const page of PAGES)
    for (const { text } of tokensOf(page, "codespan")) {
      const [program, ...args] = text.split(/\s+/);
      if (program === "divisi" && !(await isInHelp(world, args))) unknown.push(`${page}: ${text}`);
    }
  expect(unknown).toEqual([]);
  for (const slip of ["host halt", "gc --force"]) expect(await isInHelp(world, slip.split(" ")), slip).toBe(false);
});
