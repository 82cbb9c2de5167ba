import { expect, test } from "bun:test";
import * as fs from "node:fs";
import { join } from "node:path";
import { KEY_VARIABLES } from "../../src/models/select.ts";
import { bash, resultsOf, solo, write } from "../support/script.ts";
import { DIVISI, hasSandbox, worlds } from "../support/world.ts";
import { delegate, hasBubblewrap, putOnPath, runIn, sessions } from "../workspace/harness.ts";

const open = sessions();
const makeWorld = worlds();
const sandboxed = test.skipIf(!hasSandbox);
/** Landlock closes nothing inside the workspace. */
const guarded = test.skipIf(process.platform === "linux" ? !hasBubblewrap : !hasSandbox);

sandboxed("a child can commit and fill a package cache, and cannot touch the user's git or home", async () => {
  const world = makeWorld();
  const workspaces = await open(world);
  const { tree } = await workspaces.home().snapshot();
  const child = await workspaces.checkOut("kid", tree, tree);
  const before = [world.files(world.path(".git")), world.files()];
  const commit = "touch a && git add a && git commit -qm Mine && git log -1 --format=%s && touch ~/.npm/entry";
  expect(await runIn(child, commit)).toMatchObject({ ending: 0, output: "Mine\n" });
  await runIn(child, `git config a.b c; git branch -f main; touch ~/escaped ${world.path(".git/hooks/pre-commit")}`);
  expect([world.files(world.path(".git")), world.files()]).toEqual(before);
  expect([".npm/entry", "escaped"].map((path) => fs.existsSync(join(world.home, path)))).toEqual([true, false]);
});

guarded("the lead can commit, and cannot write hooks or config, a submodule's included", async () => {
  const [world, library] = [makeWorld(), makeWorld()];
  world.git("-c", "protocol.file.allow=always", "submodule", "add", library.repo, "libs/one");
  fs.rmSync(world.path(".git/hooks"), { recursive: true, force: true });
  const home = (await open(world)).home();
  expect(await runIn(home, "git commit -qm Mine")).toMatchObject({ ending: 0 });
  for (const path of ["hooks/pre-commit", "config", "modules/libs/one/config"]) {
    expect(await runIn(home, `mkdir -p .git/hooks; echo >> .git/${path}`)).toMatchObject({ ending: 1 });
  }
});

sandboxed("a folder on the PATH that cannot be reached does no harm", async () => {
  const world = makeWorld();
  fs.symlinkSync("loop", join(world.root, "loop"));
  world.env.PATH += `:${world.root}/loop/bin`;
  expect(await runIn((await open(world)).home(), "true")).toMatchObject({ ending: 0 });
});

sandboxed("a refused write is explained, and the settings can allow it", async () => {
  const world = makeWorld();
  const server = world.model(solo(bash("touch ~/extra/a"), write(".divisi/settings.json", "{}")));
  fs.mkdirSync(join(world.home, "extra"));
  await world.ok(["exec", "go"]);
  expect(resultsOf(server)[0]).toContain("The sandbox allows writing only in");
  expect(world.read(".divisi/settings.json")).toBeUndefined();
  world.settings({ sandbox: { writable: ["~/extra"] } });
  await world.ok(["exec", "go"]);
  expect(world.read(join(world.home, "extra/a"))).toBe("");
});

test.each([true, false])("each agent has a temp folder of its own that lasts (confined: %p)", async (confined) => {
  const workspaces = await open(makeWorld(), confined && hasSandbox);
  const home = workspaces.home();
  const { tree } = await home.snapshot();
  const child = await workspaces.checkOut("kid", tree, tree);
  await runIn(home, "echo lead > $TMPDIR/note");
  await runIn(child, "echo kid > $TMPDIR/note");
  expect((await runIn(home, "cat $TMPDIR/note")).output).toBe("lead\n");
  expect((await runIn(child, "cat $TMPDIR/note")).output).toBe("kid\n");
});

test.each([[[]], [["--no-sandbox"]]])("provider keys reach no command, set-up or check (flags: %j)", async (flags) => {
  const world = makeWorld();
  const key = "made-up-key-0123456789";
  const env = { ...Object.fromEntries(KEY_VARIABLES.map((name) => [name, key])), ALIAS: `Bearer ${key}`, KEPT: "yes" };
  world.settings({ worktrees: { setup: "env > setup.txt" } });
  const { seen } = await delegate(world, { kid: [bash("env")] }, { env, flags: [...flags, "--check", "env"] });
  const checked = (await world.events()).find(({ type }) => type === "check.ran").output;
  for (const text of [seen("kid")[0], world.read("setup.txt"), checked]) {
    expect(text).toContain("KEPT=yes");
    expect(text).not.toContain(key);
  }
});

test.skipIf(process.platform !== "linux")("a sandbox that cannot start stops Divisi, with the remedy", async () => {
  const world = makeWorld();
  putOnPath(world, "bwrap", 'echo "bwrap: setting up uid map: Permission denied" >&2; exit 1');
  const server = world.model(solo(bash("touch ran")));
  // Not through the world, which adds --no-sandbox on a machine that has no sandbox.
  const child = Bun.spawn([DIVISI, "exec", "go"], { cwd: world.repo, env: world.env, stdin: "ignore", stderr: "pipe" });
  expect(await child.stderr.text()).toMatch(/uid map.*user namespaces.*sysctl.*--no-sandbox/s);
  expect(await child.exited).toBe(3);
  expect(server.requests).toEqual([]);
  await world.ok(["exec", "--no-sandbox", "go"]);
  expect(world.read("ran")).toBe("");
});
