/** The mirror and the watcher must always give what git's own scan would. */
import { expect, spyOn, test } from "bun:test";
import * as fs from "node:fs";
import { join } from "node:path";
import { IgnoredPaths } from "../../src/workspace/snapshot/ignored.ts";
import { Scan } from "../../src/workspace/snapshot/scan.ts";
import { Snapshotter } from "../../src/workspace/snapshot/snapshotter.ts";
import { Store } from "../../src/workspace/store.ts";
import { diffTrees, GitTrees } from "../../src/workspace/trees.ts";
import { type World, worlds } from "../support/world.ts";
import { change, filler, randomChanges } from "./changes.ts";
import { putOnPath } from "./harness.ts";

const makeWorld = worlds();
function snapshotters(world: World, format = "sha1") {
  const store = new Store(join(world.root, "store"), world.root, world.env.PATH!, {
    objectFormat: format,
    commonDir: "/nowhere",
  });
  const source = (name: string) => ({
    root: world.repo,
    index: join(world.root, name),
    excludes: async () => "/dev/null",
  });
  const scan = new Scan(store, source("reference"), undefined);
  const git = store.git.with({ GIT_WORK_TREE: world.repo, GIT_INDEX_FILE: source("reference").index }, world.repo);
  return { store, git, quick: new Snapshotter(store, source("index")), reference: () => scan.run(git) };
}

/** git may name a folder or its files. */
const filesAt = (world: World, paths: string[]) =>
  new Set(
    paths.flatMap((path) =>
      path.endsWith("/") ? Object.keys(world.files(world.path(path))).map((name) => path + name) : path,
    ),
  );

test.each([
  ["a small folder", 0, "sha1"],
  ["a small folder with SHA-256", 0, "sha256"],
  ["a large folder", 600, "sha1"],
])("snapshots of %s equal git's through any changes", async (_, files, format) => {
  const world = makeWorld({ ...filler(files), first: "" });
  const { store, git, quick, reference } = snapshotters(world, format);
  const seed = Number(process.env.SEED ?? 7) + files + format.length;
  const trees = [(await quick.take()).tree];
  for (const actions of randomChanges(80, seed)) {
    change(world.repo, actions);
    if (actions.length === 2) await quick.git();
    const [got, wanted] = [await quick.take(), await reference()];
    expect([actions, await diffTrees(store.git, wanted.tree, got.tree)]).toEqual([actions, []]);
    expect([actions, got.uncovered.toSorted()]).toEqual([actions, wanted.uncovered.toSorted()]);
    if (files > 0 && actions.length !== 1) {
      const [known, fresh] = [await quick.ignored(), await new IgnoredPaths().list(git)];
      expect([actions, filesAt(world, known)]).toEqual([actions, filesAt(world, fresh)]);
    }
    const before = trees.at(-1 - actions.length) ?? trees[0]!;
    expect(await new GitTrees(store).diff(before, got.tree)).toEqual(await diffTrees(store.git, before, got.tree));
    trees.push(got.tree);
  }
  quick.close();
  expect((await store.git.run(["fsck", "--strict", "--no-dangling"])).stderr).not.toContain("error");
});

test.each([
  ["an edit in a small folder", 0, "edited"],
  ["no change in a large folder", 600, undefined],
])("%s starts no git", async (_, files, edit) => {
  if (files > 0 && process.platform !== "linux") return;
  const world = makeWorld({
    ...filler(files),
    "d/a": "first",
    ".gitignore": "*.log\nout/\n",
    "x.log": "",
    "out/x": "",
  });
  putOnPath(world, "git", `echo "$1" >> ${world.root}/calls; exec ${Bun.which("git")} "$@"`);
  const { store, quick } = snapshotters(world);
  await quick.take();
  await quick.take();
  fs.rmSync(`${world.root}/calls`);
  world.write({ "out/x": "ignored", ...(edit && { "d/a": edit }) });
  const { tree } = await quick.take();
  quick.close();
  expect(world.read(`${world.root}/calls`)).toBeUndefined();
  expect(await new GitTrees(store).read(tree, "d/a")).toBe(edit ?? "first");
});

test.each([0, 600])(
  "hard links, and a repository that stops being one, are followed (%d more files)",
  async (files) => {
    const world = makeWorld({ ...filler(files), one: "first\n" });
    world.write({ "nested/a": "a" });
    world.git("init", "-q", "nested");
    fs.linkSync(world.path("one"), world.path("two"));
    const { store, quick } = snapshotters(world);
    const read = async (path: string) => new GitTrees(store).read((await quick.take()).tree, path);
    expect([await read("two"), await read("nested/a")]).toEqual(["first", ""]);
    fs.appendFileSync(world.path("one"), "more\n");
    expect(await read("two")).toBe("first\nmore");
    fs.rmSync(world.path("nested/.git/HEAD"));
    expect(await read("nested/a")).toBe("a");
    quick.close();
  },
);

test("a file that is replaced during a snapshot counts as changed once", async () => {
  const world = makeWorld({ a: "old", "z/b": "b" });
  const { store, quick } = snapshotters(world);
  await quick.take();
  const { tree: before } = await quick.take();
  fs.rmSync(world.path("a"));
  // The moment between looking for the known files and listing the new ones.
  using listing = spyOn(fs, "readdirSync");
  listing.mockImplementationOnce(((path: string) => {
    world.write({ a: "new" });
    return fs.readdirSync(path);
  }) as any);
  world.write({ "z/c": "c" });
  const { tree } = await quick.take();
  expect(await new GitTrees(store).read(tree, "a")).toBe("new");
  expect(await new GitTrees(store).diff(before, tree)).toEqual(await diffTrees(store.git, before, tree));
});
