/** Each row shows a confinement holding, beside the same action succeeding where it is allowed. */
import { describe, expect, test } from "bun:test";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { explainBlock } from "../../src/sandbox/explain.ts";
import { MATCHES_MAX } from "../../src/sandbox/patterns.ts";
import { platformSandbox } from "../../src/sandbox/sandbox.ts";
import { locate } from "../../src/sandbox/view.ts";
import type { Workspace } from "../../src/workspace/workspace.ts";
import { type World, worlds } from "../support/world.ts";
import { runIn } from "../workspace/harness.ts";
import { access, ENGINES, hostServers, landlockGaps, OUTSIDE, onBubblewrap, onLandlock, teams } from "./engines.ts";

const team = teams();
const makeWorld = worlds();
const serve = hostServers();

const SECRET = "made-up-secret";
const plant = (world: World, ...paths: string[]): void =>
  world.write(Object.fromEntries(paths.map((path) => [join(world.home, path), SECRET])));
const outputOf = async (agent: Workspace, command: string, options = {}): Promise<string> =>
  (await runIn(agent, command, options)).output;

const PRIVATE_FILES = [
  ".ssh/id_ed25519",
  ".aws/credentials",
  ".config/gh/hosts.yml",
  ".netrc",
  ".codex/auth.json",
  ".config/divisi/credentials.json",
  ".local/share/divisi/audit/trail.jsonl",
  ".local/state/divisi/run/other/tmp/note",
  ".cache/divisi/mcp/tools.json",
];

describe.each(ENGINES)("$engine", ({ engine, test }) => {
  test.each(PRIVATE_FILES)("~/%s is unreadable, except outside the sandbox", async (path) => {
    const world = makeWorld();
    plant(world, path);
    const { lead, child } = await team(world, engine);
    for (const agent of [lead, await child()]) {
      const result = await runIn(agent, `cat ~/${path}`);
      expect(result.output).not.toContain(SECRET);
      expect(explainBlock(result, agent.view)).toMatch(/The sandbox hides .*outside_sandbox: true/);
      expect(await outputOf(agent, `cat ~/${path}`, { readOnly: true, ...OUTSIDE })).not.toContain(SECRET);
      expect(await outputOf(agent, `cat ~/${path}`, OUTSIDE)).toBe(SECRET);
    }
  });

  test("linked dotfiles are hidden where they really are, and their neighbours are not", async () => {
    const world = makeWorld();
    plant(world, "dotfiles/aws/credentials", "dotfiles/key", "dotfiles/vimrc", ".npmrc", ".ssh/config");
    fs.symlinkSync("dotfiles/aws", join(world.home, ".aws"));
    fs.symlinkSync("../dotfiles/key", join(world.home, ".ssh/id"));
    const { lead } = await team(world, engine);
    const closed = "cd; cat .aws/credentials dotfiles/aws/credentials .ssh/id dotfiles/key";
    expect(await outputOf(lead, closed)).not.toContain(SECRET);
    expect(await outputOf(lead, "cat ~/dotfiles/vimrc ~/.npmrc")).toBe(SECRET + SECRET);
  });

  test("the settings can open credentials, and never Divisi's own files", async () => {
    const world = makeWorld();
    const [open, closed] = [
      [".aws/credentials", ".ssh/known_hosts"],
      [".ssh/id", ".config/divisi/sub/a"],
    ];
    plant(world, ...open, ...closed);
    const inHome = (paths: string[]) => paths.map((path) => join(world.home, path));
    const readable = inHome([".aws", ".ssh/known_hosts", ".config/divisi", ".config/divisi/sub"]);
    const { lead } = await team(world, engine, { readable, writable: inHome([".config/divisi/sub"]) });
    expect(await outputOf(lead, `cd; cat ${open.join(" ")}`)).toBe(SECRET + SECRET);
    expect(await outputOf(lead, `cd; cat ${closed.join(" ")}`)).not.toContain(SECRET);
  });

  test.each([undefined, "../pool"])("a sibling's worktree is unreadable (worktrees.dir: %p)", async (dir) => {
    const { lead, child } = await team(makeWorld(), engine, { worktrees: { dir, include: [] } });
    const [one, two] = [await child("one"), await child("two")];
    expect(await outputOf(one, `printf ${SECRET} | tee note > $TMPDIR/note; cat note`)).toBe(SECRET);
    const tree = locate(one.view, "note").hostPath;
    const command = `cat ${tree} ${dirname(tree)}/../tmp/note`;
    for (const other of [lead, two]) expect(await outputOf(other, command)).not.toContain(SECRET);
    expect(await outputOf(lead, command, OUTSIDE)).toBe(SECRET + SECRET);
  });

  test("only the workspace is writable, nothing in plan mode, and everything outside", async () => {
    const world = makeWorld();
    const { lead } = await team(world, engine);
    const result = await runIn(lead, "echo a > a && git add a && git commit -qm A && : > ~/.gitconfig");
    expect(world.git("log", "-1", "--format=%s")).toBe("A");
    expect(world.read(join(world.home, ".gitconfig"))).toContain("[user]");
    expect(explainBlock(result, lead.view)).toContain("allows writing only in");
    const plan = { readOnly: true, ...OUTSIDE };
    const planned = await runIn(lead, "touch $TMPDIR/ok && echo temp; touch b ~/b", plan);
    expect(planned.output).toStartWith("temp\n");
    expect(explainBlock(planned, lead.view, plan)).toContain("Plan mode");
    expect([world.read("b"), world.read(join(world.home, "b"))]).toEqual([undefined, undefined]);
    expect(await runIn(lead, "touch ~/b .git/hooks/x && git config a.b c", OUTSIDE)).toMatchObject({ ending: 0 });
  });

  test("a child outside the sandbox still works in its own worktree", async () => {
    const world = makeWorld({ ".gitignore": "node_modules\n", "node_modules/a": "installed\n" });
    const kid = await (await team(world, engine)).child();
    await runIn(kid, "echo mine > file; echo changed > node_modules/a; echo temp > $TMPDIR/t");
    const command = `cat file node_modules/a $TMPDIR/t; git add -A; git commit -qm Kid; touch ${world.root}/made`;
    expect(await runIn(kid, command, OUTSIDE)).toMatchObject({ ending: 0, output: "mine\nchanged\ntemp\n" });
    expect([world.read("file"), world.read("node_modules/a")]).toEqual([undefined, "installed\n"]);
    expect(world.read(join(world.root, "made"))).toBe("");
    expect(await outputOf(kid, "git log -1 --format=%s")).toBe("Kid\n");
  });

  test.each([".mcp.json", ".git/commondir", ".git/config.worktree", ".divisi/settings.json"])(
    "%s cannot be created, except outside the sandbox",
    async (path) => {
      const world = makeWorld();
      const { lead } = await team(world, engine);
      const command = `mkdir -p ${dirname(path)}; echo . > ${path}`;
      const { ending, notes } = await runIn(lead, command);
      expect(world.read(path)).toBeUndefined();
      const moved = /moved to (\S+)\. /.exec(notes?.[0] ?? "")?.[1];
      if (ending === 0) expect(await outputOf(lead, `grep -rh . ${moved}`)).toBe(".\n");
      await runIn(lead, command, OUTSIDE);
      expect((await runIn(lead, "true")).notes).toBeUndefined();
      expect(world.read(path)).toBe(".\n");
    },
  );

  test("a background job cannot create .mcp.json later, nor a command replace a link there", async () => {
    const world = makeWorld({ "servers.json": "{}" });
    const { lead } = await team(world, engine);
    const job = "(until [ -e go ]; do sleep 0.05; done; echo x > .mcp.json; touch done; sleep 99) &";
    await runIn(lead, job, { keepBackground: true });
    const { notes } = await runIn(lead, "touch go; until [ -e done ]; do sleep 0.05; done");
    expect(notes?.join()).toContain(".mcp.json, so it was moved to");
    await lead.shell.stop();
    fs.symlinkSync("servers.json", world.path(".mcp.json"));
    await runIn(lead, "rm .mcp.json; echo x > .mcp.json");
    expect(world.read(".mcp.json")).toBe("{}");
  });

  test.skipIf(engine === "landlock" && landlockGaps.includes("local sockets"))(
    "the host's sockets cannot be used, and the agent's own can",
    async () => {
      const world = makeWorld();
      const sockets = ["agent.sock", "docker.sock", "runtime/bus"].map((name) => join(world.root, name));
      fs.mkdirSync(join(world.root, "runtime"));
      const [agent = "", docker, bus = ""] = sockets;
      Object.assign(world.env, {
        SSH_AUTH_SOCK: agent,
        DOCKER_HOST: `unix://${docker}`,
        XDG_RUNTIME_DIR: dirname(bus),
      });
      for (const path of [...sockets, world.path("own.sock")]) serve.unix(path);
      const { lead } = await team(world, engine);
      const get = (path: string) => `curl -s --noproxy '*' --unix-socket ${path} http://localhost/`;
      for (const path of sockets) {
        expect(await outputOf(lead, get(path))).toBe("");
        expect(await outputOf(lead, get(path), OUTSIDE)).toBe("served");
      }
      expect(await outputOf(lead, get("own.sock"))).toBe("served");
    },
  );

  test.each([false, true])("a launched program sees its agent's view (outside: %p)", async (outside) => {
    const world = makeWorld({ ".gitignore": "node_modules\n", "node_modules/a": "dep ", "sub/file": "parent " });
    plant(world, ".ssh/id");
    const kid = await (await team(world, engine)).child();
    await runIn(kid, "printf 'kid ' > sub/file");
    const script = 'read line; printf "$line$GIVEN$BUN_BE_BUN$HOME "; cat file ../node_modules/a "$0"';
    const env = { PATH: world.env.PATH!, GIVEN: "given" };
    const options = { env, cwd: "sub", access: access({ outside }) };
    const launch = await kid.shell.launch(["sh", "-c", script, join(world.home, ".ssh/id")], options);
    const program = Bun.spawn(launch.argv, { ...launch, stdio: ["pipe", "pipe", "ignore"] });
    expect(await runIn(kid, "touch node_modules/meanwhile")).toMatchObject({ ending: 0 });
    program.stdin.write("said\n");
    await program.stdin.end();
    expect(await program.stdout.text()).toBe(`saidgiven kid dep ${outside ? SECRET : ""}`);
    launch.release();
    await expect(kid.shell.launch(["true"], { ...options, cwd: "missing" })).rejects.toThrow("is not a folder");
  });

  test("a rule hides a path outside the workspace", async () => {
    const world = makeWorld();
    plant(world, "notes/a.txt", "notes/b.md");
    const { lead } = await team(world, engine);
    const options = { access: access({ hidden: [join(world.home, "notes/*.txt")] }) };
    expect(await outputOf(lead, "cat ~/notes/a.txt", options)).not.toContain(SECRET);
    expect(await outputOf(lead, "cat ~/notes/b.md", options)).toBe(SECRET);
  });

  test("a command gets its arguments, environment and signals unchanged", async () => {
    const { lead } = await team(makeWorld(), engine);
    const env = { BUN_OPTIONS: "--preload /missing.js", ODD: "é\n\u2028" };
    const command = 'yes | head -1; printf "%s|" "$BUN_OPTIONS" "$ODD" "" -- "$BUN_BE_BUN"; exit 7';
    const output = `y\n${env.BUN_OPTIONS}|${env.ODD}||--||`;
    expect(await runIn(lead, command, { env })).toMatchObject({ ending: 7, output });
  });
});

describe.each([
  { mode: "confined", engine: "bubblewrap" as const, outside: false },
  { mode: "outside", engine: "bubblewrap" as const, outside: true },
  { mode: "no sandbox", engine: "none" as const, outside: false },
])("path rules, $mode", ({ engine, outside }) => {
  const rules = { access: access({ outside, hidden: ["*.key", "conf/deep/token", "vault/"], frozen: ["db/*.sql"] }) };
  const hiddenFiles = ["a/b/c.key", "conf/deep/token", "vault/x", "node_modules/p/d.key"];
  const files = {
    ...Object.fromEntries(hiddenFiles.map((path) => [path, SECRET])),
    "db/1.sql": "sql",
    "conf/open": "",
  };

  onBubblewrap.each(["lead", "child"])("hold for the %s, against renames and links too", async (who) => {
    const { lead, child } = await team(makeWorld({ ...files, ".gitignore": "node_modules\n" }), engine);
    const agent = who === "lead" ? lead : await child();
    const read = `cat ${hiddenFiles.join(" ")}`;
    const tricks = "mv conf/deep/token t1; ln a/b/c.key t2; mv conf t3; mv conf/deep t4; mv vault t5; mv db t6";
    expect(await outputOf(agent, `${read}; ${tricks}; echo x > db/1.sql; rm db/1.sql`, rules)).not.toContain(SECRET);
    expect(await outputOf(agent, "grep -rs made-up . ; cat db/1.sql", rules)).toBe("sql");
    expect(await runIn(agent, "git mv conf/open db/open", rules)).toMatchObject({ ending: 0 });
    expect(await outputOf(agent, read)).toBe(SECRET.repeat(hiddenFiles.length));
  });

  onBubblewrap("git records no hidden file as deleted or emptied", async () => {
    const world = makeWorld(files);
    const { lead } = await team(world, engine);
    const result = await runIn(lead, "git add -A", rules);
    await runIn(lead, "git commit -qam All; git add vault; git commit -qm Vault", rules);
    expect(explainBlock(result, lead.view, rules)).toContain("':!PATH'");
    const around = "touch new; git add -A -- . ':!*.key' ':!conf/deep/token'; git commit -qm New";
    expect(await runIn(lead, around, rules)).toMatchObject({ ending: 0 });
    expect(world.git("log", "--format=", "--name-only", "-1")).toBe("new");
    for (const path of hiddenFiles) expect(world.git("show", `HEAD:${path}`)).toBe(SECRET);
  });
});

onBubblewrap("a rule covers a file that came after the last command, and the target of a link", async () => {
  const world = makeWorld({ real: SECRET });
  const { lead } = await team(world, "bubblewrap");
  const rules = { access: access({ hidden: [".env"] }) };
  expect(await outputOf(lead, "cat real", rules)).toBe(SECRET);
  world.write({ "new/.env": SECRET });
  fs.symlinkSync("real", world.path(".env"));
  expect(await outputOf(lead, "cat real .env new/.env", rules)).not.toContain(SECRET);
});

onBubblewrap("a rule that fits too many paths stops the command, and one that fits the most does not", async () => {
  const world = makeWorld();
  world.write(Object.fromEntries(Array.from({ length: MATCHES_MAX }, (_, n) => [`keys/${n}.key`, SECRET])));
  const { lead } = await team(world, "bubblewrap");
  const rules = { access: access({ hidden: ["*.key"] }) };
  expect(await outputOf(lead, "cat keys/* 2>/dev/null; echo ran", rules)).toBe("ran\n");
  world.write({ "one-more.key": "" });
  await expect(runIn(lead, "touch ran", rules)).rejects.toThrow(/Nothing ran.*"\*\.key" fits over/);
  expect(world.read("ran")).toBeUndefined();
});

onBubblewrap("settings that exist cannot be changed, and the placeholder neither shows in git nor stays", async () => {
  const [bare, set] = [makeWorld(), makeWorld({ ".divisi/settings.json": "{}", ".mcp.json": "{}" })];
  const { lead } = await team(set, "bubblewrap");
  await runIn(lead, "for f in .divisi/settings.json .mcp.json README.md; do echo x > $f; rm $f; done; mv .divisi x");
  expect(set.files()).toEqual({ ".divisi/settings.json": "{}", ".mcp.json": "{}" });
  const other = await team(bare, "bubblewrap");
  const tidy = "touch junk; git clean -fdq && git status --short && touch junk && git stash -uq";
  expect(await runIn(other.lead, tidy)).toMatchObject({ ending: 0, output: "" });
  await other.workspaces.close([]);
  expect(fs.readdirSync(bare.repo).sort()).toEqual([".git", "README.md"]);
});

onBubblewrap("a project that is the home folder works, with its private parts hidden", async () => {
  const world = makeWorld();
  world.repo = world.home;
  world.write({ ".gitignore": ".local\n.cache\n.config\n.ssh\n.npm\ngo\n.cargo\n" });
  world.git("init", "-q");
  world.commit();
  plant(world, ".ssh/id");
  const { lead, child } = await team(world, "bubblewrap");
  const kid = await child();
  for (const options of [{}, OUTSIDE]) {
    for (const agent of [kid, lead]) {
      const work = "date +%N >> a && touch $TMPDIR/t && git add -A && git commit -qm A";
      expect(await runIn(agent, work, options)).toMatchObject({ ending: 0, output: "" });
    }
  }
  const attempt =
    "cat .ssh/id; mv .ssh s; mv .config c; mkdir -p .config/divisi; echo {} > .config/divisi/settings.json";
  expect(await outputOf(lead, attempt)).not.toContain(SECRET);
  expect([world.read(".ssh/id"), world.read(".config/divisi/settings.json")]).toEqual([SECRET, undefined]);
});

onBubblewrap("the lead's command outside the sandbox has no wrapper", async () => {
  const { lead } = await team(makeWorld(), "bubblewrap");
  const launch = await lead.shell.launch(["ssh"], { env: {}, ...OUTSIDE });
  launch.release();
  expect(launch.argv).toEqual(["ssh"]);
});

test("with no sandbox the view still marks private paths, for the file tools", async () => {
  const world = makeWorld();
  const { lead, child } = await team(world, "none");
  for (const { view } of [lead, await child()]) {
    for (const path of PRIVATE_FILES) expect(locate(view, join(world.home, path)).hidden).toBeString();
    expect(locate(view, "README.md")).toMatchObject({ writable: true });
  }
});

onLandlock("Landlock stands in for a missing bubblewrap, and says what it leaves open", async () => {
  const sandbox = platformSandbox({ PATH: makeWorld().root });
  expect(await sandbox.probe()).toBeUndefined();
  expect(sandbox.name).toBe("landlock");
  expect(sandbox.caveat).toContain("git's hooks and config");
});

onBubblewrap("an ordinary failure is not blamed on the sandbox, and a failed look-up is", async () => {
  const { lead } = await team(makeWorld(), "bubblewrap");
  for (const command of ["./README.md", "cat /missing", "false"])
    expect(explainBlock(await runIn(lead, command), lead.view)).toBeUndefined();
  const output = "ssh: Could not resolve hostname example.test: Temporary failure in name resolution";
  expect(explainBlock({ ending: 255, output }, lead.view)).toMatch(/no DNS.*outside_sandbox: true/);
});
