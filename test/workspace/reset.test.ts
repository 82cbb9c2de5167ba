import { expect, test } from "bun:test";
import * as fs from "node:fs";
import { join } from "node:path";
import { resetTo } from "../../src/workspace/reset.ts";
import { Snapshotter } from "../../src/workspace/snapshot/snapshotter.ts";
import { Store } from "../../src/workspace/store.ts";
import { worlds } from "../support/world.ts";
import { change, filler, randomChanges } from "./changes.ts";
import { putOnPath } from "./harness.ts";

const makeWorld = worlds();

/** All that is there, empty folders too, but for the filler. */
function contentsOf(root: string, folder = ""): string[] {
  return fs
    .readdirSync(join(root, folder))
    .toSorted()
    .flatMap((name) => {
      const path = join(folder, name);
      const stat = fs.lstatSync(join(root, path));
      if (path === "long") return [];
      if (stat.isDirectory()) return [`${path}/`, ...contentsOf(root, path)];
      if (stat.isSymbolicLink()) return `${path} -> ${fs.readlinkSync(join(root, path))}`;
      return `${path} ${stat.mode & 0o100} ${fs.readFileSync(join(root, path))}`;
    });
}

async function worktree(files: Record<string, string>) {
  const world = makeWorld({ ...files, first: "" });
  fs.rmSync(world.path(".git"), { recursive: true });
  putOnPath(world, "git", `echo "$1" >> ${world.root}/calls; exec ${Bun.which("git")} "$@"`);
  const origin = { objectFormat: "sha1", commonDir: "/nowhere" };
  const store = new Store(join(world.root, "store"), world.root, world.env.PATH!, origin);
  const source = { root: world.repo, index: join(world.root, "index"), excludes: async () => "/dev/null" };
  const git = await new Snapshotter(store, source).git();
  return {
    world,
    snapshot: async () => (await new Snapshotter(store, source).take()).tree,
    reset: (tree: string) => resetTo({ ...source, git, tree, kept: async () => [], keepsIgnored: false }),
    async checkedOutAfresh(tree: string) {
      const folder = fs.mkdtempSync(join(world.root, "fresh"));
      const fresh = git.with({ GIT_WORK_TREE: folder, GIT_INDEX_FILE: `${folder}.index` }, folder);
      await fresh.run(["restore", `--source=${tree}`, "--", ":!long"], { env: { GIT_LITERAL_PATHSPECS: "0" } });
      return contentsOf(folder);
    },
  };
}

test.each([0, 600])("a used worktree becomes what a new one would be (%d more files)", async (files) => {
  const { world, snapshot, reset, checkedOutAfresh } = await worktree(filler(files));
  const trees = [await snapshot()];
  const changes = randomChanges(75, Number(process.env.SEED ?? 3) + files);
  while (changes.length > 0) {
    const [saved = [], more = [], unsaved = []] = changes.splice(0, 3);
    change(world.repo, [...saved, ...more]);
    trees.push(await snapshot());
    change(world.repo, unsaved);
    const tree = trees.at(-1 - saved.length) ?? trees[0]!;
    await reset(tree);
    const wanted = await checkedOutAfresh(tree);
    expect([saved, more, unsaved, contentsOf(world.repo)]).toEqual([saved, more, unsaved, wanted]);
    expect(await snapshot()).toBe(tree);
  }
});

test("a large worktree with plain differences is not read anew, and loses a repository made among its files", async () => {
  const { world, snapshot, reset } = await worktree({ ...filler(600), "src/a": "old" });
  const [tree, before] = [await snapshot(), contentsOf(world.repo)];
  world.write({ "src/a": "new", "src/added": "" });
  await snapshot();
  world.write({ "src/stray": "", "node_modules/x": "" });
  world.git("init", "-q", "src");
  await reset(tree);
  expect(contentsOf(world.repo)).toEqual(before);
  expect(world.read(`${world.root}/calls`)).not.toContain("read-tree");
});

test("a folder of a large worktree comes back though a link to itself has taken its place", async () => {
  const { world, snapshot, reset } = await worktree({ ...filler(600), "src/a": "old" });
  const tree = await snapshot();
  fs.rmSync(world.path("src"), { recursive: true });
  fs.symlinkSync("src", world.path("src"));
  await reset(tree);
  expect(world.read("src/a")).toBe("old");
});
