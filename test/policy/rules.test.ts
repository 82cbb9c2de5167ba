/** Rules, secrets and the administrator's file, as `divisi exec` keeps them. */
import { expect, test } from "bun:test";
import * as fs from "node:fs";
import { join } from "node:path";
import { parseSettings } from "../../src/settings/parse.ts";
import { bash, call, edit, merge, resultsOf, solo, spawn, team, wait, write } from "../support/script.ts";
import { hasSandbox, worlds } from "../support/world.ts";
import { allThatIsStored, auditOf, setAdmin, site } from "./harness.ts";

const makeWorld = worlds();
const sandboxed = test.skipIf(!hasSandbox);
const read = (path: string) => call("read_file", { path });

test("exec never waits: it refuses what destroys work, for a child too, and says how the user can allow it", async () => {
  const world = makeWorld();
  world.write({ "README.md": "mine\n", "new.txt": "mine\n" });
  const steps = [bash("git status && git reset --hard"), bash("git clean -fd"), bash("rm -rf .git")];
  const server = world.model(team({ lead: [...steps, spawn("kid"), wait()], kid: steps }));
  await world.ok(["exec", "go"]);
  expect(world.files()).toEqual({ "README.md": "mine\n", "new.txt": "mine\n" });
  expect(resultsOf(server)[0]).toMatch(
    /`git reset --hard` was refused.*discards uncommitted changes.*nobody is here.*\{"command":"git reset --hard"\}/,
  );
  expect(resultsOf(server, "kid")).toEqual(resultsOf(server).slice(0, 3));
});

test.each([[[]], [["--yolo"]]])(
  "a private path is closed to file tools, search, the shell and children (flags: %j)",
  async (flags) => {
    const world = makeWorld({ "README.md": "hello\n", "AGENTS.md": "Be brief.\n" });
    world.write({ ".env": "WORD=swordfish\n", "app/.env": "WORD=swordfish\n", "secrets/a.txt": "swordfish\n" });
    fs.symlinkSync(".env", world.path("link"));
    world.settings({ rules: { deny: [{ path: ".env" }, { path: "secrets/" }, { path: "AGENTS.md" }] } });
    const steps = [
      read(".env"),
      read("link"),
      read("app/../secrets/a.txt"),
      edit("app/.env", "WORD", "X"),
      call("search", { pattern: "sword", path: "app/.env" }),
      bash("cd app && cat < .env"),
      call("search", { pattern: "sword|hello", include_ignored: true }),
      ...(hasSandbox ? [bash("grep -r sword . --exclude-dir=.git; cat .e* sec*/*")] : []),
    ];
    const server = world.model(team({ lead: [...steps, spawn("kid"), wait()], kid: steps }));
    await world.ok(["exec", ...flags, "go"]);
    for (const agent of ["lead", "kid"]) {
      for (const text of resultsOf(server, agent).slice(0, 6)) expect(text).toContain("the deny rule");
      expect(resultsOf(server, agent)[6]).toBe("README.md:1:hello");
    }
    expect(JSON.stringify(server.requests) + (await allThatIsStored(world))).not.toMatch(/swordfish|Be brief/);
    expect(world.read("app/.env")).toBe("WORD=swordfish\n");
  },
);

test.each([[[]], [["--no-sandbox"]]])(
  "credentials and Divisi's own files are closed to the file tools (flags: %j)",
  async (flags) => {
    const world = makeWorld();
    world.write({ [join(world.home, ".ssh/id")]: "swordfish", [join(world.home, "note")]: "sword" });
    world.settings({ install: "echo swordfish" });
    const paths = [".ssh/id", ".config/divisi/settings.json", ".local/share/divisi/sessions"].map((path) =>
      read(join(world.home, path)),
    );
    const server = world.model(
      solo(
        ...paths,
        call("search", { pattern: "sword", path: world.home, include_ignored: true }),
        write(".mcp.json", "{}"),
      ),
    );
    await world.ok(["exec", ...flags, "go"]);
    const results = resultsOf(server);
    for (const text of results.slice(0, 3)) expect(text).toContain("which no agent may open");
    expect(results[3]?.match(/sword.*/g)).toEqual(["sword"]);
    expect(results[4]).toContain("only the user may change");
  },
);

test("no merge brings in Divisi's settings, or a file that may not be written", async () => {
  const world = makeWorld();
  world.settings({ rules: { ask: [{ write: "*.sql" }] } });
  const server = world.model(
    team({
      lead: [spawn("a", "b"), wait(), merge("a", "b")],
      a: [bash("mkdir .divisi; echo {} | tee .divisi/settings.json .mcp.json")],
      b: [write("x.sql", ""), bash("touch y.sql")],
    }),
  );
  await world.ok(["exec", "--no-sandbox", "go"]);
  expect(resultsOf(server).at(-1)).toMatch(
    /a: REFUSED.*\.divisi\/settings\.json, \.mcp\.json.*b: REFUSED.*: y\.sql\./s,
  );
  expect(Object.keys(world.files())).toEqual(["README.md"]);
});

test("a known secret is masked before the model and the log, and its mask is never written over it", async () => {
  const [token, key, own] = ["made-up-token-0123456789", "made-up-key-0123456789", "made-up-password-42"];
  const world = makeWorld({
    "config.txt": `key = ${key}\nport = 1\n`,
    ".env": `DB_PASSWORD=${own}\nMODE=development\n`,
  });
  Object.assign(world.env, { SERVICE_TOKEN: token, DIVISI_API_KEY: key });
  world.settings({ rules: { deny: [{ path: ".env" }] } });
  const server = world.model(
    solo(
      bash("echo $SERVICE_TOKEN; git show HEAD:.env"),
      read("config.txt"),
      write("config.txt", "key = [secret:DIVISI_API_KEY]\nport = 2\n"),
      edit("config.txt", "port = 1", "port = 2"),
    ),
  );
  await world.ok(["exec", "--check", "printenv SERVICE_TOKEN", "go"]);
  expect(resultsOf(server).slice(0, 3)).toEqual([
    "[secret:SERVICE_TOKEN]\nDB_PASSWORD=[secret:DB_PASSWORD]\nMODE=development",
    expect.stringContaining("key = [secret:DIVISI_API_KEY]"),
    expect.stringContaining("Nothing was written"),
  ]);
  expect(world.read("config.txt")).toBe(`key = ${key}\nport = 2\n`);
  expect(JSON.stringify(server.requests.map(({ body }) => body)) + (await allThatIsStored(world))).not.toContain(
    "made-up",
  );
});

sandboxed("a host is reached only once it is allowed, by a command, a check or a worktree's set-up", async () => {
  using web = site();
  const world = makeWorld();
  const server = world.model(
    team({ lead: [bash(web.fetching), spawn("kid"), wait(), merge("kid")], kid: [write("a", "")] }),
  );
  await world.run(["exec", "--check", `${web.fetching} -f`, "go"]);
  expect(resultsOf(server)[0]).toContain(`{"host":"${web.host}"}`);
  expect(resultsOf(server).at(-1)).toContain(`The connection to ${web.host} was refused`);
  expect(web.visits).toEqual([]);
  world.settings({ worktrees: { setup: web.fetching } });
  await world.ok(["exec", "--allow-host", web.host, "--check", `${web.fetching} -f`, "go"]);
  expect(web.visits).toHaveLength(4);
  world.settings({ rules: { deny: [{ host: "127.0.0.1" }] } });
  await world.ok(["exec", "--yolo", "--allow-host", web.host, "go"]);
  expect(web.visits).toHaveLength(4);
  expect((await auditOf(world)).filter(({ kind }) => kind === "host").at(-1)).toMatchObject({
    agent: "lead",
    subject: web.host,
    decision: "deny",
  });
});

test("the administrator's rules, servers and limits cannot be loosened", async () => {
  const world = makeWorld();
  setAdmin(world, {
    rules: { deny: [{ command: "touch" }] },
    budgets: { session: { steps: 2 } },
    enforce: { approvalModes: ["denyUnmatched", "promptUnmatched"], only: ["allowRules", "mcpServers"] },
  });
  world.settings({
    approvalMode: "allowAll",
    rules: { allow: [{ command: "*" }] },
    mcpServers: { mine: { command: "false" } },
  });
  const server = world.model(solo(bash("touch a"), bash("echo b > b"), bash("true")));
  const { code, stderr } = await world.run(["exec", "--budget", "steps=9", "go"]);
  expect([code, stderr]).toEqual([1, expect.stringMatching(/"mine".*administrator.*budget of 2 steps/s)]);
  expect(resultsOf(server)[0]).toContain("admin.json");
  expect(Object.keys(world.files())).toEqual(["README.md"]);
  expect(await world.run(["exec", "--yolo", "go"])).toMatchObject({
    code: 3,
    stderr: expect.stringContaining("does not allow the approval mode allowAll"),
  });
  setAdmin(world, { enforce: { sandbox: true } });
  expect(await world.run(["exec", "--no-sandbox", "go"])).toMatchObject({
    code: 3,
    stderr: expect.stringContaining("requires the sandbox"),
  });
  setAdmin(world, { enforce: { sandbx: true } });
  expect(await world.run(["exec", "go"])).toMatchObject({
    code: 3,
    stderr: expect.stringContaining('"enforce.sandbx" is not a setting'),
  });
});

test("explain names the rule and its file, part by part", async () => {
  const world = makeWorld();
  world.settings({
    rules: { deny: [{ command: "git clean" }, { write: "db/" }] },
    grants: { few: { server: "mail", tools: ["send"], arguments: [{ field: "to", deny: ["ceo@*"] }] } },
  });
  const explain = async (...args: string[]) =>
    (await world.ok(["explain", ...args])).stdout.replaceAll(world.home, "~");
  expect(await explain("ls && git clean -fd")).toBe(
    'deny: the deny rule {"command":"git clean"} in ~/.config/divisi/settings.json applies\n  allow  ls\n         it runs in the sandbox\n  deny   git clean -fd\n         the deny rule {"command":"git clean"} in ~/.config/divisi/settings.json applies\n',
  );
  expect(await explain("--outside", "gh pr create --fill")).toMatch(
    /^ask \(outside the sandbox\).*\{"command":"gh pr create","outside":true\}/s,
  );
  expect(
    [await explain("--read", "db/a"), await explain("--write", "db/a"), await explain("--host", "example.com")].map(
      (text) => text.split(":")[0],
    ),
  ).toEqual(["allow", "deny", "ask"]);
  expect(await explain("--read", join(world.home, ".config/divisi/settings.json"))).toMatch(/^deny/);
  expect(await explain("--tool", "mail/send", "--grant", "few", "--args", '{"to":"ceo@example.com"}')).toMatch(
    /^deny: the grant few requires "to" not/,
  );
  expect((await world.run(["explain"])).code).toBe(2);
});

test.each([
  [{ rules: { denny: [] } }, '"rules.denny" is not a setting. The settings here are: allow, ask, deny'],
  [{ rules: { deny: [{ comand: "rm" }] } }, '"rules.deny.0.comand" is not a setting. The settings here are: command,'],
  [{ rules: { allow: [{}] } }, "needs exactly one of: command, path"],
  [{ rules: { allow: [{ command: "curl", host: "example.com" }] } }, "needs exactly one of"],
  [{ rules: { deny: ["git clean"] } }, '"rules.deny.0" must be an object'],
  [{ rules: { deny: [{ command: "a && b" }] } }, "must be the first words of one command"],
  [{ rules: { deny: [{ command: "git clean:*" }] } }, "must be the first words"],
  [{ rules: { deny: [{ command: "Bash(git clean)" }] } }, "must be the first words"],
  [{ rules: { deny: [{ host: "https://example.com" }] } }, "must be a host such as"],
  [{ rules: { deny: [{ tool: "mcp__mail__send" }] } }, "must be SERVER/TOOL"],
  [{ rules: { deny: [{ path: "$HOME/a" }] } }, "must be a path or a glob"],
  [{ grants: { a: { server: "m", tool: ["x"] } } }, '"grants.a.tool" is not a setting'],
  [{ grants: { a: { server: "m" } } }, '"grants.a.tools" is missing'],
  [{ grants: { "a b": { server: "m", tools: [] } } }, "needs a name of"],
  [{ grants: { a: { server: "m", tools: [], expires: "2027-02-30" } } }, "must be a date such as"],
  [{ grants: { a: { server: "m", tools: [], patterns: ["("] } } }, "must be a regular expression"],
  [
    { grants: { a: { server: "m", tools: [], records: [{ field: "date", snice: "3d" }] } } },
    '"grants.a.records.0.snice" is not a setting',
  ],
  [{ budgets: { session: { dollars: 1 } } }, "The settings here are: usd, tokens, steps, seconds"],
  [{ enforce: {} }, '"enforce" is not a setting'],
])("%j is an error", (settings, message) => {
  expect(() => parseSettings("settings.json", Buffer.from(JSON.stringify(settings)))).toThrow(message);
});

test("a turn is finished under the project's rules that it began with, and the project's new allowances wait", async () => {
  const world = makeWorld({ "p.txt": "swordfish\n" });
  const save = (allow: object[]) =>
    world.write({ ".divisi/settings.json": JSON.stringify({ rules: { deny: [{ path: "p.txt" }], allow } }) });
  save([]);
  const loosen = () => {
    save([{ command: "git clean" }]);
    return bash("git clean -f nothing");
  };
  const server = world.model(solo(loosen, read("p.txt")));
  await world.run(["exec", "--trust-workspace", "--budget", "steps=1", "go"]);
  await world.ok(["exec", "--continue", "--budget", "steps=9"]);
  expect(resultsOf(server)).toEqual([
    expect.stringContaining("nobody is here"),
    expect.stringContaining("the deny rule"),
  ]);
});
