import { expect, test } from "bun:test";
import * as fs from "node:fs";
import { join } from "node:path";
import { bash, requestsOf, resultsOf, solo, write } from "../support/script.ts";
import { type World, worlds } from "../support/world.ts";
import { delegate, runIn, sessions } from "./harness.ts";

const open = sessions();
const makeWorld = worlds();
const FILES = { "in/a": "a\n", "out/b": "b\n" };

function moveTo(world: World, ...gitArgs: string[]): void {
  world.git(...gitArgs, join(world.root, "other"));
  world.repo = join(world.root, "other");
}

/** Merges one child, and returns what its branch changed as git stores it. */
async function mergeOne(world: World, command: string, cwd?: string) {
  const before = world.gitState();
  let [branch, sinceHead] = ["", ""];
  const between = () => {
    const name = world.branches()[0] ?? "no branch";
    branch = world.git("show", "--format=", "-U0", name);
    sinceHead = world.git("diff", "--name-status", "HEAD", name);
  };
  const run = await delegate(world, { kid: [bash(command)] }, { between, cwd, flags: ["--check", "git status"] });
  expect(run.merged).toContain("kid: landed");
  expect(world.gitState()).toEqual(before);
  return { ...run, branch, sinceHead, output: run.seen("kid")[0] };
}

const LAYOUTS: Record<string, (world: World) => void> = {
  "a shallow clone": (world) => {
    world.commit();
    moveTo(world, "clone", "--depth=1", `file://${world.repo}`);
  },
  "a sparse checkout": (world) => world.git("sparse-checkout", "set", "--sparse-index", "in"),
  "a linked worktree": (world) => moveTo(world, "worktree", "add"),
  "a detached HEAD": (world) => world.git("checkout", "--detach"),
  "a SHA-256 repository": (world) => {
    fs.rmSync(world.path(".git"), { recursive: true });
    world.git("init", "--object-format=sha256");
    world.commit();
  },
};

test.each(Object.keys(LAYOUTS))("in %s a child has a working git, and only its change lands", async (layout) => {
  const world = makeWorld(FILES);
  LAYOUTS[layout]?.(world);
  world.write({ "in/draft": "mine\n" });
  const files = world.files();
  const { output, sinceHead } = await mergeOne(world, "echo more >> in/a; git log >/dev/null && git status --short");
  expect(output).toBe(" M in/a");
  expect(sinceHead).toBe("M\tin/a\nA\tin/draft");
  expect(world.files()).toEqual({ ...files, "in/a": "a\nmore\n" });
});

test("started in a subfolder, children and checks work there", async () => {
  const world = makeWorld(FILES);
  const { merged } = await delegate(
    world,
    { kid: [write("new", ""), bash("echo up > ../out/b")] },
    { cwd: world.path("in"), flags: ["--check", "test -f a -a -f new"] },
  );
  expect(merged).toContain("kid: landed");
  expect(world.files()).toEqual({ ...FILES, "in/new": "", "out/b": "up\n" });
});

test("with autocrlf and a filter, files keep their bytes and the branch holds what git would store", async () => {
  const world = makeWorld({ ".gitattributes": "*.up filter=upper\n" });
  world.git("config", "core.autocrlf", "true");
  world.git("config", "filter.upper.clean", "tr a-z A-Z");
  world.git("config", "filter.upper.smudge", "tr A-Z a-z");
  world.write({ "dos.txt": "one\r\n", "unix.txt": "one\n", "x.up": "one\n" });
  world.commit();
  const files = world.files();
  const { branch, sinceHead } = await mergeOne(world, "printf 'two\\r\\n' >> dos.txt; echo two >> x.up");
  expect(world.files()).toEqual({ ...files, "dos.txt": "one\r\ntwo\r\n", "x.up": "one\ntwo\n" });
  expect(branch.match(/^\+\w.*\r?/gm)).toEqual(["+two", "+TWO"]);
  expect(sinceHead).toBe("M\tdos.txt\nM\tx.up");
});

test("odd names, modes and swaps of file, folder and link all land", async () => {
  const world = makeWorld({ "folder/x": "", file: "", run: "", "报告 é.txt": "" });
  const raw = process.platform === "linux" ? "caf\\351" : "cafe";
  await mergeOne(
    world,
    `rm -r folder file; ln -s run folder; mkdir file; echo 1 | tee file/y 报告*.txt $'a\\nb' $'${raw}'; chmod +x run`,
  );
  expect(["file/y", "报告 é.txt", "a\nb"].map((path) => world.read(path))).toEqual(["1\n", "1\n", "1\n"]);
  expect(fs.readlinkSync(world.path("folder"))).toBe("run");
  expect(fs.statSync(world.path("run")).mode & 0o100).toBe(0o100);
  expect(world.git("status", "--short")).toContain(raw);
});

test("submodules are populated or named as missing, and never recorded as deleted", async () => {
  const [world, library] = [makeWorld(), makeWorld({ lib: "library\n" })];
  for (const path of ["present", "absent"])
    world.git("-c", "protocol.file.allow=always", "submodule", "add", library.repo, path);
  world.commit();
  world.git("submodule", "deinit", "absent");
  const { output, sinceHead, server } = await mergeOne(
    world,
    "cat present/lib; touch new; git add -A && git commit -qm New && git show --name-status --format=",
  );
  expect(output).toBe("library\nA\tnew");
  expect(requestsOf(server, "kid")[0]?.raw).toMatch(/submodules are missing[^.]*absent/);
  expect(sinceHead).toBe("A\tnew");
  expect(world.git("status", "--short")).toBe("?? new");
});

test("LFS files without LFS are named as pointers, and left as they are", async () => {
  const pointer = `version https://git-lfs.github.com/spec/v1\noid sha256:${"0".repeat(64)}\nsize 9\n`;
  const world = makeWorld({ ".gitattributes": "*.bin filter=lfs -text\n", "model.bin": pointer });
  const { sinceHead, server } = await mergeOne(world, "touch new");
  expect(requestsOf(server, "kid")[0]?.raw).toMatch(/LFS pointers[^.]*model\.bin/);
  expect(sinceHead).toBe("A\tnew");
  expect(world.read("model.bin")).toBe(pointer);
});

test("no identity, broken signing and rejecting hooks stop a commit on the user's branch, and nothing else", async () => {
  const world = makeWorld();
  fs.rmSync(join(world.home, ".gitconfig"));
  for (const setting of ["commit.gpgsign true", "gpg.program false", "user.useConfigOnly true"])
    world.git("config", ...setting.split(" "));
  for (const hook of ["pre-commit", "reference-transaction", "post-index-change"]) {
    world.write({ [`.git/hooks/${hook}`]: `#!/bin/sh\necho ${hook} says no; touch ${world.path("hooked")}; exit 1\n` });
    fs.chmodSync(world.path(`.git/hooks/${hook}`), 0o755);
  }
  await mergeOne(world, "echo work > new");
  expect(world.read("hooked")).toBeUndefined();
  const commit = "git -c user.name=A -c user.email=a@b commit -m New";
  const server = world.model(
    solo(bash("git add new; git commit --no-verify -m New"), bash(commit), bash(`${commit} --no-verify`)),
  );
  await world.ok(["exec", "commit"]);
  expect(resultsOf(server)).toEqual(
    ["identity unknown", "pre-commit says no", "failed to sign"].map((text) => expect.stringContaining(text)),
  );
  expect(world.read("new")).toBe("work\n");
});

test("the user's git gc takes nothing from a child at work", async () => {
  const world = makeWorld(FILES);
  world.git("gc", "-q");
  world.write({ draft: "mine\n" });
  const workspaces = await open(world);
  const base = (await workspaces.home().snapshot()).tree;
  const child = await workspaces.checkOut("kid", base, base);
  world.commit();
  world.git("reset", "HEAD~");
  world.git("reflog", "expire", "--expire=now", "--all");
  world.git("gc", "-q", "--prune=now");
  expect((await runIn(child, "echo more >> draft; git show HEAD:draft; git status --short")).output).toBe(
    "mine\n M draft\n",
  );
  const { tree } = await child.snapshot();
  await workspaces.publish({ branch: "kid", id: "1", base, tree, subject: "Work" });
  expect(world.git("show", "kid:draft")).toBe("mine\nmore");
});

test("a folder that is no repository, or has no commit, gets the remedy and no model call", async () => {
  const world = makeWorld();
  const server = world.model(solo());
  fs.rmSync(world.path(".git"), { recursive: true });
  expect(await world.run(["exec", "go"])).toMatchObject({ code: 3, stderr: expect.stringContaining("git init") });
  world.git("init");
  expect(await world.run(["exec", "go"])).toMatchObject({ code: 3, stderr: expect.stringContaining("git commit") });
  expect(server.requests).toEqual([]);
});
