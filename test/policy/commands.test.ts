import { expect, test } from "bun:test";
import fc from "fast-check";
import { fitsPath, fitsWildcard } from "../../src/base/glob.ts";
import { judgeCommand } from "../../src/policy/judge-command.ts";
import { judgeHost } from "../../src/policy/judge-host.ts";
import { type Standing, standingOf } from "../../src/policy/ruling.ts";
import { type Layer, policyOf } from "../../src/settings/policy.ts";

const view = { root: "/project", cwd: "/project", mounts: [] };
const commands = (...rules: string[]) => rules.map((command) => ({ command }));

function standing(rules: Layer["settings"]["rules"] = {}, more: Partial<Standing> = {}, admin: Layer["settings"] = {}) {
  const layers: Layer[] = [
    { file: "admin.json", origin: "admin", settings: admin },
    { file: "user.json", origin: "user", settings: { rules } },
  ];
  return standingOf({
    policy: policyOf(layers, () => false),
    mode: "onRequest",
    answers: [],
    sandboxed: true,
    home: "/home/u",
    ...more,
  });
}

const judge = (given: Standing, command: string, wantsOutside = false) =>
  judgeCommand(given, { command, view, wantsOutside });

const HIDING_PLACES = [
  (inner: string) => `true && ${inner}`,
  (inner: string) => `true\n${inner}`,
  (inner: string) => `echo $( ${inner}\n)`,
  (inner: string) => `echo "a $( ${inner}\n) b"`,
  (inner: string) => `cat <( ${inner}\n)`,
  (inner: string) => `X=$( ${inner}\n) ls`,
  (inner: string) => `echo \${X:-$( ${inner}\n)}`,
  (inner: string) => `if true; then ${inner}\nfi`,
  (inner: string) => `f() { ${inner}\n}; f`,
  (inner: string) => `for a in b; do ${inner}\ndone`,
  (inner: string) => `case a in a) ${inner}\n;; esac`,
  (inner: string) => `[[ -n $( ${inner}\n) ]]`,
  (inner: string) => `bash -lc '${inner.replaceAll("'", "'\\''")}'`,
  (inner: string) => `eval '${inner.replaceAll("'", "'\\''")}'`,
];
const SPELLINGS = [
  "npm publish",
  "/usr/bin/npm publish --tag next",
  "npm --prefix pkg publish",
  "n'p'm \"publish\"",
  "\\npm $'publish'",
  "CI=1 npm publish",
  "env -i A=b npm publish",
  "sudo -u root timeout 5 npm publish",
  "ls | xargs -n1 npm publish",
  "find . -exec npm publish {} \\;",
  "echo `npm publish`",
  "cat <<END\n$(npm publish)\nEND",
  "sh <<'END'\nnpm publish\nEND",
  "trap 'npm publish' EXIT",
  '"$HOME/bin/npm" publish',
  "uv run npm publish",
  "npm exec -- npm publish",
  "git submodule foreach npm publish",
  "git rebase -x 'npm publish' main",
];

test("a denied command is denied however it is spelt and wherever it stands, in every mode", () => {
  const cases = fc.tuple(
    fc.constantFrom(...SPELLINGS),
    fc.array(fc.constantFrom(...HIDING_PLACES), { maxLength: 3 }),
    fc.constantFrom("allowAll", "onRequest", "promptUnmatched" as const),
  );
  fc.assert(
    fc.property(cases, ([spelling, places, mode]) => {
      const rules = { deny: commands("npm publish"), allow: commands("npm *", "npm publish") };
      const command = places.reduce((inner, place) => place(inner), spelling);
      expect(judge(standing(rules, { mode }), command)).toMatchObject({
        decision: "deny",
        why: expect.stringContaining('{"command":"npm publish"} in user.json'),
      });
    }),
    { seed: 5, numRuns: 600 },
  );
});

test.each([
  "git commit -m clean",
  'echo "git clean"',
  "git checkout clean",
  'git add "$f"',
  "cat <<'E'\n$(git clean)\nE",
  '"$PYTHON" run.py',
  "# git clean",
  "git --no-pager grep clean",
  'git --no-pager diff "$a"',
  "$CC -o a a.c",
  'eval "$(pyenv init -)"',
  "xargs grep -l git clean",
  "command -v git clean",
])("%j is not taken for git clean", (command) =>
  expect(judge(standing({ deny: commands("git clean") }), command).decision).toBe("allow"),
);

test.each([
  "T='git clean'; $T -fd",
  'git "$verb"',
  "$G clean",
  "echo git clean | bash -s x",
  "source <(echo git clean)",
  "git -c alias.x=clean x",
  "git cl{e,}an",
  "echo 'git clean",
])("%j may be a denied command, so it asks, and with no prompts is denied", (command) => {
  const rules = { deny: commands("git clean") };
  expect(judge(standing(rules), command)).toMatchObject({ decision: "ask", offer: undefined });
  expect(judge(standing(rules, { mode: "allowAll" }), command).decision).toBe("deny");
  expect(judge(standing({}, { mode: "allowAll" }), command).decision).toBe("allow");
});

test.each([
  ["git diff | head -5", "allow"],
  ["git diff HEAD~1 2>&1 >/dev/null", "allow"],
  ["git diff > logs/a.txt", "allow"],
  ["git diff > a.txt", "ask"],
  ["git diff > logs/../a.txt", "ask"],
  ["git diff > logs/$X", "ask"],
  ["git diff; touch a", "ask"],
  ["git diff $(touch a)", "ask"],
  ["git difftool", "ask"],
  ["./git diff", "ask"],
  ["git -c core.pager=x diff", "ask"],
  ["GIT_EXTERNAL_DIFF=x git diff", "ask"],
  ["PATH=/tmp; git diff", "ask"],
  ["sudo git diff", "ask"],
  ["git diff (", "ask"],
  ["[[ 'a[$(x)]' -eq 1 ]]; git diff", "ask"],
])("with git diff and head allowed and the rest unmatched, %j: %s", (command, decision) => {
  const rules = { allow: [...commands("git diff", "head"), { write: "logs/" }] };
  expect(judge(standing(rules, { mode: "promptUnmatched" }), command).decision).toBe(decision as "ask");
  expect(judge(standing(rules, { mode: "promptUnmatched", sandboxed: false }), command).decision).toBe(
    decision as "ask",
  );
  expect(judge(standing(rules, { mode: "denyUnmatched" }), command).decision).toBe(
    decision === "ask" ? "deny" : "allow",
  );
});

test.each([
  "rm -rf .git",
  "rm -r ./.git/",
  "rm -rf /project",
  "cd .. && rm -rf project",
  "rm -rf .",
  'rm -rf "$PWD"',
  "rm -rf .g*",
  "rm -rf .git/objects",
  "mv .git old",
  "find . -name .git -exec rm -rf {} +",
  "find . -delete",
  "git reset --hard",
  "git reset HEAD~1 --har",
  "git -C . clean -fdx",
  "git stash drop",
  "git stash clear",
  "cd .git && rm -rf *",
  "rm -rf .git/refs/heads",
  "git restore ./",
  "git restore :/",
  "git branch -df x",
  "git push --force-with-lease",
  "git checkout -- .",
  "git restore .",
  "git restore --staged --worktree .",
  "git push -uf origin main",
  "git push origin +main",
  "sh -c 'git clean -f'",
])("%j destroys work, so it asks, even where all of git and rm is allowed", (command) => {
  expect(judge(standing({ allow: commands("git", "rm", "find") }), command).decision).toBe("ask");
  expect(judge(standing({}, { sandboxed: false }), command).decision).toBe("ask");
  expect(judge(standing({}, { mode: "allowAll" }), command).decision).toBe("allow");
});

test.each([
  "rm -rf build node_modules",
  "rm -rf *",
  "rm .gitignore .github/a",
  "rm -f .git/index.lock",
  "git clean -nd",
  "git reset --soft HEAD~1",
  "git stash",
  "git stash pop",
  "git restore --staged .",
  "git checkout -b fix",
  "git branch -d old",
  "find . -name '*.pyc' -delete",
  "mv a .",
  "cd build && find . -type f -delete",
  "git push --follow-tags",
  "$TOOL build",
  'rm -rf "$dir"',
  "rm -rf /tmp/x/.git",
])("%j needs no approval by default", (command) => expect(judge(standing(), command).decision).toBe("allow"));

test("a rule or an answer that spells the destruction out allows it", () => {
  const { offer } = judge(standing(), "git reset --hard HEAD");
  expect(offer).toEqual(commands("git reset --hard HEAD"));
  expect(judge(standing({}, { answers: offer }), "git reset --hard HEAD").decision).toBe("allow");
  expect(judge(standing({ allow: commands("git clean") }), "git clean -fd").decision).toBe("allow");
});

test.each([
  ["git push origin main", true],
  ["git push 2>&1 | tail -3", true],
  ["git push && cat ~/.ssh/id", false],
  ["git push $(cat key)", false],
  ["git push | head key", false],
  ["git push > ~/.profile", false],
  ["cd other && git push", false],
  ["GIT_SSH=x git push", false],
  ["git push && echo done", true],
  ["((PATH=1)); git push", false],
  ["git push $((PATH=1))", false],
  ["git push {PATH}>/dev/null", false],
  ["for x in '$(id)'; do git push $\u007bx@P}; done", false],
])("an outside rule for git push takes %j outside: %p", (command, outside) => {
  const given = standing({ allow: [{ command: "git push", outside: true }, ...commands("cat", "head", "cd")] });
  expect(judge(given, command)).toMatchObject({ decision: "allow", outside });
  expect(judge(given, command, true).decision).toBe(outside ? "allow" : "ask");
});

test("whatever is offered as a lasting answer does allow the command next time", () => {
  for (const mode of ["onRequest", "promptUnmatched"] as const)
    for (const command of [
      "npm run test -- a",
      "uname -a | sort",
      "CI=1 make",
      "python3 a.py > out.txt",
      "npm --prefix a run deploy",
      "git stash drop",
    ]) {
      const outside = mode === "onRequest" && !command.includes(">");
      const rules = { ask: commands("npm run deploy", "python3") };
      const { decision, offer } = judge(standing(rules, { mode }), command, outside);
      expect({ command, decision, has: !!offer }).toEqual({ command, decision: "ask", has: true });
      expect(judge(standing(rules, { mode, answers: offer }), command, outside).decision).toBe("allow");
    }
});

test("a broad answer does not settle a narrower ask rule, and nothing settles the administrator's", () => {
  expect(
    judge(standing({ ask: commands("npm run deploy") }, { answers: commands("npm run") }), "npm run deploy").decision,
  ).toBe("ask");
  const admin = { rules: { ask: commands("make") }, enforce: { sandbox: true } };
  const loose = standing(
    { allow: [{ command: "make" }, { command: "gh", outside: true }] },
    { mode: "allowAll", answers: commands("make") },
    admin,
  );
  expect(judge(loose, "make")).toMatchObject({ decision: "ask", offer: undefined });
  expect(judge(loose, "gh pr list")).toMatchObject({ decision: "allow", outside: false });
  expect(judge(loose, "gh pr list", true).decision).toBe("deny");
});

test("no text makes the judge throw, and the audit's outline holds no argument", () => {
  const pieces = fc.constantFrom(
    "git",
    " ",
    "'",
    '"',
    "$(",
    ")",
    "`",
    "\n",
    "<<",
    "{",
    "}",
    "\\",
    "|",
    "sh -c ",
    "${",
    "((",
    "clean",
    "\0",
    ">",
    "eval ",
  );
  fc.assert(
    fc.property(
      fc.array(pieces, { maxLength: 30 }),
      (all) => !!judge(standing({ deny: [{ path: ".env" }] }), all.join("")).decision,
    ),
    { seed: 5, numRuns: 2000 },
  );
  expect(judge(standing(), `${"$(".repeat(20_000)}x${")".repeat(20_000)}`).decision).toBe("ask");
  expect(judge(standing(), "TOKEN=abc git commit -m 'my prompt' && curl -u me:pw x | /bin/tail").outline).toBe(
    "git commit; curl; tail",
  );
});

test.each([
  ["example.com", 443, "allow"],
  ["EXAMPLE.com.", 80, "allow"],
  ["a.b.example.org", 443, "allow"],
  ["example.org", 443, "ask"],
  ["badexample.com", 443, "ask"],
  ["private.example.org", 443, "deny"],
  ["example.net", 8443, "allow"],
  ["example.net", 443, "ask"],
  ["0xc0.0.2.1", 80, "deny"],
])("the host %s:%d: %s", (host, port, decision) => {
  const hosts = (...names: string[]) => names.map((name) => ({ host: name }));
  const rules = {
    allow: hosts("example.com", "*.example.org", "example.net:8443"),
    deny: hosts("private.example.org", "192.0.2.1"),
  };
  expect(judgeHost(standing(rules), host, port).decision).toBe(decision as "ask");
});

test("allowing every host leaves out this machine's own", () => {
  const all = standing({ allow: [{ host: "*" }] });
  expect(
    ["example.com", "localhost", "127.1", "[::1]"].map((host) => judgeHost(all, host, 80, "blanket").decision),
  ).toEqual(["allow", "ask", "ask", "ask"]);
});

test.each([
  [".env", "/p/a/.env", true],
  [".env", "/p/.env.local", false],
  [".env*", "/p/.env.local", true],
  ["secrets/", "/p/a/secrets/b", true],
  ["a/b", "/p/x/a/b", false],
  ["./b", "/p/b", true],
  ["./b", "/p/a/b", false],
  ["*.pem", "/p/.hidden/k.pem", true],
  ["db/**", "/p/db", true],
  ["app/[id]", "/p/app/[id]/page", true],
  [".env", "/other/.env", false],
  ["/etc/x", "/etc/x/y", true],
  ["../shared", "/shared/a", true],
])("the path pattern %s fits %s: %p", (pattern, path, fits) => expect(fitsPath(pattern, "/p", path)).toBe(fits));

test("a wildcard fits what the same regular expression does", () => {
  const text = (letters: string[]) =>
    fc.array(fc.constantFrom(...letters), { maxLength: 7 }).map((all) => all.join(""));
  fc.assert(
    fc.property(
      text(["a", "b", "*"]),
      text(["a", "b"]),
      (pattern, given) => fitsWildcard(pattern, given) === new RegExp(`^${pattern.replaceAll("*", ".*")}$`).test(given),
    ),
    { seed: 5, numRuns: 3000 },
  );
});

test("an answer to go outside never opens cat or cd, and takes nothing outside unasked", () => {
  expect(judge(standing(), "cd . && uname && cat README.md", true)).toMatchObject({
    decision: "ask",
    offer: undefined,
  });
  const { offer } = judge(standing(), "git push && echo done", true);
  expect(offer).toEqual([{ command: "git push", outside: true }]);
  expect(judge(standing({}, { answers: offer }), "git push").outside).toBe(false);
});

test("a variable is no reason to stop a command whose line has none of the denied words", () => {
  const strict = standing({ deny: commands("git push --force", "rm -rf /") }, { mode: "allowAll" });
  for (const command of ["git push -u origin $BRANCH", 'rm -f "$f"', "ls | xargs rm"])
    expect(judge(strict, command).decision).toBe("allow");
  expect(judge(strict, "F=--force; git push $F").decision).toBe("deny");
});
